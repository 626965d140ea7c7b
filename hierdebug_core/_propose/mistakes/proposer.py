"""Offers the mends of the mistakes in the lines that the failing tests ran."""

import ast
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.constants import Constant
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.signs import Lead
from hierdebug_core._evidence.situation import Failure, SuspectFunction
from hierdebug_core._propose.edits import import_time
from hierdebug_core._propose.edits.context import Context, Edit
from hierdebug_core._propose.edits.scope import scope_of
from hierdebug_core._propose.edits.search import Stop, described, suspect_nodes
from hierdebug_core._propose.mistakes import aliases, expressions, library, loops, order, results
from hierdebug_core._propose.mistakes.mend import LABEL, Check, Mend
from hierdebug_core._propose.proposal import Offer, Proposal, Proposer, SuspectConstant
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.candidate import edited_bodies

_log = logging.getLogger(__name__)

_MODULES = (results, order, aliases, loops, expressions, library)
# Given that the line is at fault. Code that is only often a mistake is also often meant.
_SURE_PRIOR, _LIKELY_PRIOR = 0.5, 0.2


class MistakeProposer(Proposer):
    def offers(self, evidence: Evidence, budget: Budget, *, thorough: bool) -> Iterator[Offer]:
        for suspect in evidence.suspects.values():
            if suspect.lines:
                top = max(suspect.lines.values())
                yield Offer(top * _SURE_PRIOR, partial(_of_function, suspect, budget))
        for lead, score in evidence.ranking.scores.items() if thorough else ():
            if lead.constant:
                make = partial(_of_constant, lead, lead.constant, min(score, 1))
                yield Offer(min(score, 1) * _LIKELY_PRIOR, make)


def _of_function(suspect: SuspectFunction, budget: Budget, evidence: Evidence) -> list[Proposal]:
    return propose_mends(suspect, evidence.failures, budget.is_spent)


def _of_constant(
    lead: Lead, constant: Constant, suspicion: float, evidence: Evidence
) -> list[Proposal]:
    mends = propose_constant_mends(
        evidence.suspects[lead.function.key], lead.read_at, constant, evidence.failures
    )
    suspect = SuspectConstant(Place(lead.statement.source.path, lead.line), suspicion)
    return [replace(each, constant=suspect) for each in mends]


def propose_mends(
    suspect: SuspectFunction, failures: Sequence[Failure], stop: Stop = lambda: False
) -> list[Proposal]:
    # An expression can be nested too deeply for us although Python ran it.
    with suppress(RecursionError):
        if scope := scope_of(suspect.function):
            context = Context(suspect, failures, scope, scope.layout)
            return _proposals(context, _mends_in(context, stop))
    return []


def propose_constant_mends(
    reader: SuspectFunction, line: int, constant: Constant, failures: Sequence[Failure]
) -> list[Proposal]:
    with suppress(RecursionError):
        scope, held = scope_of(reader.function), import_time.value_of(constant, reader.function)
        if scope and held:
            context = Context(reader, failures, scope, held[1])
            parts = islice(context.layout.parts(held[0]), import_time.MOST_PARTS)
            return _proposals(
                context, ((line, mend) for node in parts for _, mend in _mends_at(context, node))
            )
    return []


@cache
def _checks_for(node_type: type) -> list[Check]:
    every = (each for module in _MODULES for each in module.checks)
    return [check for node_types, check in every if issubclass(node_type, node_types)]


def _mends_at(context: Context, node: ast.AST) -> Iterator[tuple[Check, Mend]]:
    node_type: type = type(node)
    for check in _checks_for(node_type):
        yield from ((check, mend) for mend in _apply(check, context, node))


def _apply(check: Check, context: Context, node: ast.AST) -> list[Mend]:
    """Code that trips one check must not cost the user the mends of the others."""
    try:
        return list(check(context, node))
    except Exception:
        _log.debug("%s failed in %s", check, context.suspect.function.qualname, exc_info=True)
        return []


def _mends_in(context: Context, stop: Stop) -> Iterator[tuple[int, Mend]]:
    """Each with the line to blame."""
    together: dict[Check, Mend] = {}
    for node, line in suspect_nodes(context):
        for check, mend in () if stop() else _mends_at(context, node):
            if mend.is_sure and check not in together:
                together[check] = _with_its_like(context, check, mend)
            yield line, together[check] if mend.is_sure else mend


def _with_its_like(context: Context, check: Check, mend: Mend) -> Mend:
    """Adds the function's other sure mistakes of its kind, which no test may have reached yet."""
    edits = [mend.edit]
    for node in (node for unit in context.layout.units for node in unit.nodes):
        node_type: type = type(node)
        for other in _apply(check, context, node) if check in _checks_for(node_type) else ():
            if other.is_sure and not any(_overlap(other.edit, each) for each in edits):
                edits.append(other.edit)
    edits.sort()
    said = ", and ".join(described(context.source, each).description for each in edits)
    return mend._replace(edit=Edit(sum((each.replacements for each in edits), ()), LABEL, said))


def _overlap(one: Edit, other: Edit) -> bool:
    return any(
        a.start <= b.end and b.start <= a.end for a in one.replacements for b in other.replacements
    )


def _proposals(context: Context, mends: Iterable[tuple[int, Mend]]) -> list[Proposal]:
    """One for each patch, which blames the most suspect of the lines that gave it."""
    found: dict[Patch, Proposal] = {}
    suspect = context.suspect
    for line, mend in sorted(mends, key=lambda each: -suspect.lines.get(each[0], 0)):
        edits = {context.source: mend.edit.replacements}
        if (patch := Patch.of(edits)) and patch not in found:
            found[patch] = Proposal(
                edits=edits,
                place=Place(suspect.function.source.path, line),
                functions=(suspect.function,) if edited_bodies(patch) else (),
                prior=_SURE_PRIOR if mend.is_sure else _LIKELY_PRIOR,
                kind=LABEL[0],
                description=described(context.source, mend.edit).description,
                mistake=mend.why,
            )
    return list(found.values())
