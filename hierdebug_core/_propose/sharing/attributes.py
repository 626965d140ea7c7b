"""Gives each instance its own value of what was a class attribute."""

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hierdebug_core._evidence.leaks import Assignment, assigned_name
from hierdebug_core._propose.sharing.mend import (
    Edit,
    ForInstance,
    Mend,
    at_start_of,
    dedented,
    first_line,
    imported,
    indent_of,
    inserted,
    is_movable,
    replaced,
    starts_its_line,
)
from hierdebug_core._propose.sharing.uses import last_name, mentions
from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.text import SourceFile

_BASES_WITHOUT_INIT = ("object", "ABC", "Generic")


def can_move(owner: ast.ClassDef, statement: Assignment) -> bool:
    """Whether it can leave the class's body, for all that the body shows."""
    assert statement.value
    others = (each for each in owner.body if each is not statement)
    outside = [e.args if isinstance(e, FunctionNode) else e for e in others]
    is_used = any(mentions(each, assigned_name(statement)) for each in outside)
    return not is_used and is_movable(statement.value, set(map(assigned_name, owner.body)))


def for_each_instance(
    source: SourceFile, owner: ast.ClassDef, statement: Assignment, value: str | None
) -> Iterator[Mend]:
    """With a `value`, the class keeps its attribute, and each instance gets that besides."""
    name, init = assigned_name(statement), _init_of(owner)
    phrases = [f"each {owner.name} now gets its own `{name}`"]
    if statement not in owner.body or "__slots__" in map(assigned_name, owner.body):
        return
    if init is None and owner.decorator_list:
        # The decorator may write an `__init__`, and ours would take its place.
        if value is None and (edits := _as_field(source, owner, statement)):
            yield Mend(phrases, edits)
        return
    if not starts_its_line(source, (init or owner).body[0]):
        return
    is_plain = init or all(last_name(base) in _BASES_WITHOUT_INIT for base in owner.bases)
    # A mixin has no base, and still has to pass its arguments on.
    for calls_super in (False,) if init else (False, True) if is_plain else (True,):
        yield Mend(phrases, (), [ForInstance(source, owner, statement, value, calls_super)])


def edits_of(mend: Mend) -> dict[SourceFile, list[Replacement]] | None:
    """None if its parts overlap."""
    edits, found = list(mend.edits), {}
    for owner in dict.fromkeys(each.owner for each in mend.attributes):
        own = {each.statement.lineno: each for each in mend.attributes if each.owner is owner}
        edits += _into_init([own[line] for line in sorted(own)])
    for source in dict(edits):
        found[source] = sorted(each for file, each in edits if file == source)
        if any(one.end > other.start for one, other in pairwise(found[source])):
            return None
    return found


def _init_of(owner: ast.ClassDef) -> FunctionNode | None:
    methods = (each for each in reversed(owner.body) if isinstance(each, FunctionNode))
    return next((each for each in methods if each.name == "__init__"), None)


def _as_field(source: SourceFile, owner: ast.ClassDef, statement: Assignment) -> list[Edit]:
    is_dataclass = any(mentions(each, "dataclass") for each in owner.decorator_list)
    if not is_dataclass or not isinstance(statement, ast.AnnAssign) or not statement.value:
        return []
    match value := statement.value:
        case ast.Call(func) if last_name(func) == "field":
            return []
        case ast.Call(func, [], []):
            factory = source.text_of(func)
        case _:
            factory = f"lambda: {source.text_of(value)}"
    field, imports = imported(source, "dataclasses", "field")
    return [replaced(source, value, f"{field}(default_factory={factory})"), *imports]


def _into_init(attributes: Sequence[ForInstance]) -> Iterator[Edit]:
    source, owner = attributes[0].source, attributes[0].owner
    init, lines, gone = _init_of(owner), [], set[int]()
    this = next((a.arg for a in (*init.args.posonlyargs, *init.args.args)), "") if init else "self"
    for each in attributes:
        statement = each.statement
        if each.value:
            lines.append(f"{this}.{assigned_name(statement)} = {each.value.format(self=this)}")
            continue
        moved = range(first_line(source, statement), _last_line(owner, statement) + 1)
        text = "".join(source.lines[line - 1] for line in moved)
        own = dedented(source, text, statement.lineno)
        own[statement.lineno - moved.start] = f"{this}.{own[statement.lineno - moved.start]}"
        lines += own
        gone.update(moved)
    methods = [each for each in owner.body if isinstance(each, FunctionNode)]
    for line in sorted(gone):
        # No blank line is left over where the statement stood.
        before = next(n for n in range(line, 0, -1) if n not in gone)
        is_first = before < first_line(source, owner.body[0])
        is_after_gap = is_first or not source.lines[before - 1].strip()
        if is_after_gap and line < (owner.end_lineno or 0) and not source.lines[line].strip():
            gone.add(line + 1)
    for line in gone:
        yield source, Replacement(source.line_start(line), source.line_start(line + 1), "")
    if init:
        yield at_start_of(source, init, lines)
        return
    new = _new_init(attributes, lines, is_typed=any(each.returns for each in methods))
    if methods:
        yield inserted(source, first_line(source, methods[0]), [*new, ""])
    else:
        is_alone = all(each.lineno in gone for each in owner.body)
        yield inserted(source, (owner.end_lineno or 0) + 1, new if is_alone else ["", *new])


def _last_line(owner: ast.ClassDef, statement: ast.stmt) -> int:
    """With the attribute's docstring."""
    match owner.body[owner.body.index(statement) + 1 :]:
        case [ast.Expr(ast.Constant(str())) as docstring, *_]:
            return docstring.end_lineno or 0
    return statement.end_lineno or 0


def _new_init(
    attributes: Sequence[ForInstance], lines: Sequence[str], *, is_typed: bool
) -> list[str]:
    source, owner = attributes[0].source, attributes[0].owner
    indent = indent_of(source, owner.body[0].lineno)
    step = indent.removeprefix(indent_of(source, owner.lineno))
    head = f"def __init__(self){' -> None' if is_typed else ''}:"
    if any(each.calls_super for each in attributes):
        head = head.replace("self", "self, *args, **kwargs")
        lines = [*lines, "super().__init__(*args, **kwargs)"]
    return [indent + head, *(indent + step + line if line else "" for line in lines)]
