"""What a check for a mistake gives."""

import ast
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from hierdebug_core._propose.edits.context import Context, Edit, put
from hierdebug_core._propose.edits.syntax import Binding, Span
from hierdebug_core._propose.sharing.mend import imported

LABEL = "mistake", ""


class Mend(NamedTuple):
    edit: Edit
    why: str
    """A sentence that says what is wrong with the old code."""
    is_sure: bool = False
    """Whether such code is hardly ever meant, and is so worth mending where no test reaches it."""


Mends = Iterator[Mend]
Check = Callable[[Context, Any], Mends]
_Check = TypeVar("_Check", bound=Check)


class Checks(list[tuple[tuple[type[ast.AST], ...], Check]]):
    """A module's checks, each with the nodes that it looks at."""

    def add(self, *nodes: type[ast.AST]) -> Callable[[_Check], _Check]:
        def register(check: _Check) -> _Check:
            self.append((nodes, check))
            return check

        return register


def rewritten(context: Context, node: ast.AST, text: str, binding: int = Binding.ATOM) -> Edit:
    return context.rewrite(node, text, binding, LABEL)


def replaced(span: Span, text: str, description: str = "") -> Edit:
    return put(span, text, LABEL, description)


def using(context: Context, dotted: str, make: Callable[[str], Edit]) -> Edit:
    """The edit that `make` builds from the spelling of a standard name, with any import."""
    spelling, imports = imported(context.source, *dotted.split("."))
    edit = make(spelling)
    return edit._replace(replacements=(*edit.replacements, *(each for _, each in imports)))
