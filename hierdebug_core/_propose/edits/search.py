"""Proposes small edits to the lines that failing tests ran, each with the odds that it is right."""

import ast
import logging
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

from hierdebug_core._evidence.constants import Constant
from hierdebug_core._evidence.situation import Failure, SuspectFunction
from hierdebug_core._propose.edits import (
    calls,
    combinations,
    conditions,
    containers,
    exceptions,
    guards,
    idioms,
    import_time,
    inputs,
    insertions,
    moves,
    names,
    numbers,
    operators,
    statements,
    strings,
    tidy,
    wrapping,
)
from hierdebug_core._propose.edits.combinations import Weighed
from hierdebug_core._propose.edits.context import Context, Edit, Family, brief
from hierdebug_core._propose.edits.places import signs_of_place
from hierdebug_core._propose.edits.scope import scope_of
from hierdebug_core._propose.edits.signs import NEVER, UNQUOTED, Signs, chance, log_odds
from hierdebug_core._propose.proposal import Proposal
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.functions import Function
from hierdebug_core._source.patch import Replacement, apply_replacements
from hierdebug_core._source.text import SourceFile

_log = logging.getLogger(__name__)

_MODULES = (
    operators, names, numbers, strings, containers, calls, wrapping, conditions, statements,
    moves, insertions, guards, idioms, exceptions, inputs,
)  # fmt: skip
# An edit whose prior is below the floor of its family's effort waits for a higher effort.
_FLOORS = (0.0015, 0.00015, 0.0)
_MOST_OF_A_CONSTANT = 150
_CROWD_OF_A_LINE = 8
# One line can hold a table of any size, so the number of lines does not bound the work.
_MOST_NODES = 1000
_MOST_EDITS_AT_NODE = 1500
_MOST_CHARACTERS_AT_NODE = 2_000_000
_NOT_AT_IMPORT = frozenset({"wrap", "wrap-as-elsewhere", "each-item", "add-operand", "off-by-one"})
_IN_TEXT = ("string", "part-of-string", "pattern", "expected-text", "from-input")
_IN_PATTERNS = frozenset({"number", "attribute", *_IN_TEXT})
_LEFT_UNTIDIED = frozenset({"insert", "guard", "wrap", *_IN_TEXT})

Stop = Callable[[], bool]


class Option(NamedTuple):
    """An edit before it is weighed."""

    effort: int
    """That of its family."""
    line: int
    edit: Edit
    place: Signs


class _Found(NamedTuple):
    effort: int
    line: int
    edit: Edit
    prior: float


def propose_edits(
    suspect: SuspectFunction,
    failures: Sequence[Failure],
    *,
    effort: int,
    stop: Stop = lambda: False,
) -> list[Proposal]:
    """Edits to the suspect lines, likeliest first. Each effort from 0 to 2 gives other ones.

    Once `stop` returns true, it gives those that it has found so far.
    """
    source = suspect.function.source
    text = source.text
    found: list[_Found] = []
    singles: list[Weighed] = []
    for option in options_for(suspect, failures, effort, stop):
        weighed = _weighed(option)
        found.append(_ranked(option.effort, weighed))
        if found[-1].effort <= 1:
            singles.append(weighed)
    if effort >= 1 and not stop():
        found += _combined(1, combinations.repeated(singles, text), text)
    if effort >= 2 and not stop():
        singles.sort(key=lambda each: -chance(each.log_odds) * suspect.lines[each.line])
        best = [
            each._replace(edit=described(source, each.edit))
            for each in singles[: combinations.MOST_PAIRED]
        ]
        found += _combined(2, combinations.paired(best), text)
    return [
        _proposal(suspect.function, each, source, at_import=False)
        for each in _distinct((each for each in found if each.effort <= effort), text)
        if each.effort == effort
    ]


def options_for(
    suspect: SuspectFunction, failures: Sequence[Failure], effort: int, stop: Stop = lambda: False
) -> Iterator[Option]:
    """What the families up to that effort give. It does not depend on the weights."""
    # An expression can be nested too deeply for us although Python ran it.
    with suppress(RecursionError):
        if scope := scope_of(suspect.function):
            context = Context(suspect, failures, scope, scope.layout)
            nodes = suspect_nodes(context)
            crowds = Counter(line for _, line in nodes)
            for node, line in nodes:
                if stop():
                    break
                place = signs_of_place(context, node, crowds[line])
                for least, edit in _edits_of(context, node, effort, stop):
                    yield Option(least, line, edit, place)


def propose_constant_edits(
    reader: SuspectFunction,
    line: int,
    constant: Constant,
    failures: Sequence[Failure],
    *,
    stop: Stop = lambda: False,
) -> list[Proposal]:
    """Edits to a constant or a default that the line reads, likeliest first."""
    source, options = constant.statement.source, list[Option]()
    with suppress(RecursionError):
        scope, held = scope_of(reader.function), import_time.value_of(constant, reader.function)
        if scope and held:
            context = Context(replace(reader, raised={}), failures, scope, held[1])
            options += _edits_of_value(context, held[0], line, stop)
    found = [_Found(0, line, each.edit, chance(_weighed(each).log_odds)) for each in options]
    found.sort(key=lambda each: -each.prior)
    best = _distinct(found[: 2 * _MOST_OF_A_CONSTANT], source.text)[:_MOST_OF_A_CONSTANT]
    return [_proposal(reader.function, each, source, at_import=True) for each in best]


@cache
def _families_for(node_type: type, effort: int) -> list[tuple[int, Family]]:
    return [
        (least, family)
        for module in _MODULES
        for least, node_types, family in module.families
        if least <= effort and issubclass(node_type, node_types)
    ]


def suspect_nodes(context: Context) -> list[tuple[ast.AST, int]]:
    """The nodes to edit, each with the line to blame."""
    lines = context.suspect.lines
    found = [
        (node, own if (own := getattr(node, "lineno", blamed)) in lines else blamed)
        for unit, blamed in context.units_that_ran()
        for node in unit.nodes
    ]
    if len(found) > _MOST_NODES:
        found.sort(key=lambda each: -lines.get(getattr(each[0], "lineno", each[1]), 0))
    return found[:_MOST_NODES]


def _edits_of_value(context: Context, value: ast.expr, line: int, stop: Stop) -> Iterator[Option]:
    for edit in import_time.fresh_defaults(context, value):
        yield Option(0, line, edit, ())
    parts = list(islice(context.layout.parts(value), import_time.MOST_PARTS))
    for node in parts:
        if stop():
            return
        # In a large table, suspect the table itself and the entries that the failure mentions.
        relevance = import_time.relevance(context, node)
        is_whole = isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict)
        crowd = min(len(parts), _CROWD_OF_A_LINE) if relevance or is_whole else len(parts)
        place = *signs_of_place(context, node, crowd), relevance
        for _, edit in _edits_of(context, node, 1, stop):
            if edit.kind not in _NOT_AT_IMPORT:
                yield Option(0, line, edit, place)


def _edits_of(
    context: Context, node: ast.AST, effort: int, stop: Stop
) -> Iterator[tuple[int, Edit]]:
    quote, text = context.layout.quote_around(node), context.source.text
    node_type: type = type(node)
    in_pattern = isinstance(context.parent(node), ast.MatchValue)
    member, others = tidy.fellow_members(context, node)
    for least, family in _families_for(node_type, effort):
        if stop():
            return
        for edit in _apply(family, context, node):
            kind, changes = edit.kind, edit.replacements
            if NEVER in edit.label or (in_pattern and kind not in _IN_PATTERNS):
                continue
            if all(text[each.start : each.end] == each.text for each in changes):
                continue
            if kind not in _LEFT_UNTIDIED and tidy.adds_idle_operation(text, changes):
                continue
            if others and tidy.repeats_a_member(context, member, others, changes):
                continue
            if legal := _inside_f_string(edit, quote) if quote else edit:
                yield least, legal


def _apply(family: Family, context: Context, node: ast.AST) -> Iterator[Edit]:
    """Code that trips one family must not cost the user the edits of all the others."""
    characters = 0
    try:
        for edit in islice(family(context, node), _MOST_EDITS_AT_NODE):
            yield edit
            characters += sum(len(change.text) for change in edit.replacements)
            if characters > _MOST_CHARACTERS_AT_NODE:
                return
    except Exception:
        _log.debug("%s failed in %s", family, context.suspect.function.qualname, exc_info=True)


def _weighed(option: Option) -> Weighed:
    place = option.place
    if option.edit.kind == "expected-text":
        place = tuple(sign for sign in place if sign != UNQUOTED)
    return Weighed(option.line, option.edit, log_odds(option.edit.label, place))


def _ranked(least: int, weighed: Weighed) -> _Found:
    prior = chance(weighed.log_odds)
    while prior < _FLOORS[least]:
        least += 1
    return _Found(least, weighed.line, weighed.edit, prior)


def _combined(effort: int, edits: Iterable[Weighed], text: str) -> Iterator[_Found]:
    for each in edits:
        if not tidy.adds_idle_operation(text, each.edit.replacements):
            yield _ranked(effort, each)


def _inside_f_string(edit: Edit, quote: str) -> Edit | None:
    """Before Python 3.12, a field can hold neither a backslash nor the string's own quote."""
    other = "'" if quote == '"' else '"'
    changes = tuple(
        Replacement(change.start, change.end, change.text.replace(quote, other))
        for change in edit.replacements
    )
    illegal = any(re.search(r"[\\#]|^\{|lambda", change.text) for change in changes)
    return None if illegal else edit._replace(replacements=changes)


def _distinct(found: Iterable[_Found], text: str) -> list[_Found]:
    """Keeps one edit for each new text: the one that is tried first."""
    kept: dict[tuple[int, int, str], _Found] = {}
    for each in sorted(found, key=lambda each: (each.effort, -each.prior)):
        if change := _net_change(text, each.edit.replacements):
            kept.setdefault(change, each)
    return list(kept.values())


def _net_change(text: str, replacements: Sequence[Replacement]) -> tuple[int, int, str] | None:
    """The same for all edits that give the same text, and far cheaper to make than that text."""
    start, end = min(each.start for each in replacements), max(each.end for each in replacements)
    old = text[start:end]
    new = apply_replacements(old, replacements, base=start)
    if new == old:
        return None
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    start, end, new = start + head, end - tail, new[head : len(new) - tail]
    if new and start < end:
        return start, end, new
    # Adding or removing `ab` anywhere in `ababa` gives one text, so take the last such place.
    moved = new or text[start:end]
    while text.startswith(moved, end):
        start, end = start + len(moved), end + len(moved)
    step = _shared_start(moved, text[end : end + len(moved)])
    return start + step, end + step, new[step:] + new[:step]


def _shared_start(one: str, other: str) -> int:
    return bisect_left(range(len(one)), True, key=lambda at: not other.startswith(one[: at + 1]))


def described(source: SourceFile, edit: Edit) -> Edit:
    if edit.description:
        return edit
    change = edit.replacements[0]
    old = source.text[change.start : change.end]
    return edit._replace(description=f"{brief(old)} became {brief(change.text)}")


def _proposal(
    function: Function, found: _Found, edited: SourceFile, *, at_import: bool
) -> Proposal:
    edit = described(edited, found.edit)
    return Proposal(
        edits={edited: edit.replacements},
        place=Place(function.source.path, found.line),
        functions=() if at_import else (function,),
        prior=found.prior,
        kind=edit.kind,
        description=edit.description,
    )
