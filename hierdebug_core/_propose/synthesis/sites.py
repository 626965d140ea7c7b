"""The expressions that may be wrong, and what in their scope could take their place."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hierdebug_core._evidence.situation import Failure, Situation, SuspectFunction
from hierdebug_core._propose.edits.context import Context
from hierdebug_core._propose.edits.scope import scope_of
from hierdebug_core._propose.edits.signs import IN_INPUT
from hierdebug_core._propose.edits.syntax import Binding, last_name

_MOST_SUSPECTS = 12
_MOST_VARIABLES, _MOST_TERMS = 10, 40


@dataclass(frozen=True, eq=False)
class Site:
    context: Context
    node: ast.expr
    line: int
    is_condition: bool

    @property
    def suspect(self) -> SuspectFunction:
        return self.context.suspect

    @property
    def suspicion(self) -> float:
        return self.suspect.lines[self.line]

    @cached_property
    def terms(self) -> list[str]:
        """Expressions that are safe to evaluate there, and need no parentheses."""
        context, node = self.context, self.node
        names = list(context.variables(node, _MOST_VARIABLES))
        owners = {*names, "self"}.intersection(context.scope.visible(node))
        fields = [
            each for each in self.suspect.types if "." in each and each.split(".")[0] in owners
        ]
        # A private name would be mangled, which `eval` does not do.
        fields = [each for each in fields if ".__" not in each]
        nearby = [
            text
            for text, other in context.nearby_expressions(node)
            if context.layout.binding(other) == Binding.ATOM
            and context.can_read(other, node)
            and all(last_name(each) == "len" for each in ast.walk(other) if type(each) is ast.Call)
        ]
        return list(dict.fromkeys([*names, *nearby, *fields]))[:_MOST_TERMS]

    @cached_property
    def constants(self) -> list[object]:
        """From the function, its docstring and the expected values; never from a test's input."""
        hints = self.context.hints
        strings = [text for text, origin in hints.strings.items() if origin != IN_INPUT]
        found = [0, 1, 2, *self.context.constants_near(self.node), *hints.numbers, *strings]
        usable = (each for each in found if type(each) in (int, str) and len(str(each)) <= 20)
        return list(dict.fromkeys(usable))[:16]


def find_sites(situation: Situation, *, most: int) -> list[Site]:
    """The `most` likeliest conditions, and as many values."""
    suspects = situation.suspects[:_MOST_SUSPECTS]
    sites = [site for suspect in suspects for site in _sites_of(suspect, situation.failures)]
    sites.sort(key=lambda site: -site.suspicion)
    return [
        site
        for kind in (True, False)
        for site in [each for each in sites if each.is_condition == kind][:most]
    ]


def _sites_of(suspect: SuspectFunction, failures: Sequence[Failure]) -> Iterator[Site]:
    scope = scope_of(suspect.function)
    if scope is None:
        return
    context = Context(suspect, failures, scope, scope.layout)
    for unit in scope.layout.units:
        line = next((line for line in unit.lines if line in suspect.lines), None)
        if line is None:
            continue
        for node in unit.nodes:
            match node:
                case ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test):
                    if not isinstance(test, ast.Constant):
                        yield Site(context, test, line, is_condition=True)
                case ast.comprehension(ifs=[test]):
                    yield Site(context, test, line, is_condition=True)
                case (
                    ast.Return(value=ast.expr() as value)
                    | ast.Assign(value=value)
                    | ast.AugAssign(value=value)
                ) if not isinstance(value, ast.Constant | ast.Yield | ast.YieldFrom | ast.Lambda):
                    yield Site(context, value, line, is_condition=False)
