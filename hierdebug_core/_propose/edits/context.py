"""What a family of edits knows about the function, and helpers that build its edits."""

import ast
import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from hierdebug_core._evidence.situation import Failure, SuspectFunction
from hierdebug_core._propose.edits.file_facts import facts_of
from hierdebug_core._propose.edits.hints import Hints
from hierdebug_core._propose.edits.kinds import Kinds
from hierdebug_core._propose.edits.scope import BUILTINS, Reach, Scope, names_in
from hierdebug_core._propose.edits.signs import IN_DOCSTRING, NEVER, Label, Signs, doublings, when
from hierdebug_core._propose.edits.surroundings import is_left_from_a_copy, leading_words
from hierdebug_core._propose.edits.syntax import Binding, Layout, Span, Unit, is_read, number_in
from hierdebug_core._propose.edits.words import is_dunder, words_in
from hierdebug_core._source.patch import Replacement, apply_replacements

MOST_SIBLINGS = 500
"""How many items or statements beside a node a family looks at, as it does so for each node."""
_LONGEST_REUSED = 50
_MOST_NEARBY = 24
_STEPS = 6
"""In how many steps familiarity is counted."""
UNREAD = "unread variable"

_Node = TypeVar("_Node", bound=ast.AST)


class Edit(NamedTuple):
    replacements: tuple[Replacement, ...]
    label: Label
    description: str = ""
    """Empty if the old and the new text say it all."""

    @property
    def kind(self) -> str:
        return self.label[0]


Edits = Iterator[Edit]


def put(span: Span, text: str, label: Label, description: str = "") -> Edit:
    return Edit((Replacement(*span, text),), label, description)


def brief(text: str) -> str:
    """Code as it is quoted in a description."""
    text = " ".join(text.split()) if "\n" in text or "\r" in text else text.strip()
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


def reach_of(reach: Reach) -> str:
    return when(reach != Reach.LOCAL, f"variable {reach.name.lower().replace('_', ' ')}")


class Context:
    def __init__(
        self, suspect: SuspectFunction, failures: Sequence[Failure], scope: Scope, layout: Layout
    ) -> None:
        self.suspect = suspect
        self.source = layout.source
        self.scope = scope
        self.layout = layout
        self.facts = facts_of(self.source)
        self.hints = Hints(suspect, failures)
        self.kinds = Kinds(layout, suspect.types)
        members = self.facts.members.get(suspect.function.class_name or "", ())
        self.members = {name for name in members if not is_dunder(name)}
        """The attributes and methods of the function's class."""
        self.special_methods = {*members} - self.members
        self.parent = layout.parents.get
        self.is_called = layout.is_called
        self.text = layout.text
        self.span = layout.span
        self.operand = layout.operand
        self._variables: dict[ast.AST, list[tuple[str, Signs]]] = {}

    def units_that_ran(self) -> Iterator[tuple[Unit, int]]:
        """Each with the most suspect of its lines."""
        lines = self.suspect.lines
        for unit in self.layout.units:
            if ran := [line for line in unit.lines if line in lines]:
                yield unit, max(ran, key=lambda line: lines[line])

    def raised_at(self, node: ast.expr | ast.stmt) -> str:
        """The class of the exception that passed through the node's lines, if any did."""
        raised, last = self.suspect.raised, node.end_lineno or node.lineno
        return next((raised[line] for line in sorted(raised) if node.lineno <= line <= last), "")

    def rewrite(self, node: ast.AST, text: str, binding: int, label: Label) -> Edit:
        """Puts `text`, whose precedence is `binding`, in the place of `node`."""
        if text in self.facts.expressions and text not in self.text(node):
            label = (*label, "written elsewhere")
        elif len(text) > 4 and text in self.hints.docstring:
            label = (*label, IN_DOCSTRING)
        span, outer = self.span(node), self.layout.outer_span(node)
        parent = self.parent(node)
        if isinstance(node, ast.GeneratorExp) and parent and span[1] == self.span(parent)[1]:
            # A generator that is a call's only argument shares the call's parentheses.
            binding = Binding.YIELD if isinstance(parent, ast.Call) else binding
        slot = self.layout.slot(node)
        if outer == span:
            touches_word = self.source.text[span[0] - 1].isalnum()
            if binding < slot or touches_word:
                text = f"({text})"
        elif binding >= slot and not self.source.text[outer[0] - 1].isalnum():
            grouped = self.source.text[outer[0] : outer[1]]
            # Its parentheses go if only the old expression needed them, or if they moved inside.
            if grouped in text or (slot > self.layout.binding(node) and "\n" not in grouped):
                span = outer
        return put(span, text, label)

    def keep(self, node: ast.AST, part: ast.AST, label: Label) -> Edit:
        """Puts a part of an expression in the place of the whole."""
        if isinstance(part, ast.Constant) and not isinstance(node, ast.UnaryOp | ast.Constant):
            # A fixed answer or a fixed condition removes the feature instead of mending it.
            decides = self.layout.is_condition(node) or type(self.parent(node)) is ast.Return
            label = (*label, NEVER if decides else "leaves a constant")
        text, binding = self.text(part), self.layout.binding(part)
        if "\n" in text and self.layout.outer_span(node) == self.span(node):
            text, binding = f"({text})", Binding.ATOM
        return self.rewrite(node, text, binding, label)

    def exchange(self, one: ast.AST, other: ast.AST, label: Label) -> Edit:
        replacements = (
            *self.keep(one, other, label).replacements,
            *self.keep(other, one, label).replacements,
        )
        said = f"{brief(self.text(one))} and {brief(self.text(other))} changed places"
        return Edit(replacements, label, said)

    def inseparable(self, changes: Sequence[Replacement], label: Label, said: str) -> Edit:
        """As one replacement, since a fix is later rid of each one that no test needs."""
        start, end = min(changes).start, max(changes).end
        text = apply_replacements(self.source.text[start:end], changes, base=start)
        return put((start, end), text, label, said)

    def drop_item(self, items: Sequence[ast.AST], item: ast.AST, label: Label) -> Edit:
        """Removes one of two or more items, with the separator beside it."""
        index = items.index(item)
        start, end = self.layout.outer_span(item)
        if index + 1 < len(items):
            end = self.layout.outer_span(items[index + 1])[0]
        else:
            start = self.layout.outer_span(items[index - 1])[1]
        return put((start, end), "", label, f"{brief(self.text(item))} was removed")

    def choose(self, span: Span, options: Mapping[str, Signs], kind: str, *shared: str) -> Edits:
        """Texts for one place, each with its sub-kind and signs, and how much it reads like the
        rest of the file."""
        old, familiarity = self.source.text[span[0] : span[1]], self.facts.familiarity
        options = {text: own for text, own in options.items() if NEVER not in own and text != old}
        shared += doublings("options", len(options))
        shared += ("old text is familiar",) * round(_STEPS * familiarity(*span))
        leading = leading_words(self.source, span[0])
        shared += (
            when(leading & words_in(old), "old text echoes what leads to it"),
            when(is_left_from_a_copy(self.source, span), "old text is as in a like line"),
        )
        for text, own in options.items():
            familiar = ("familiar",) * round(_STEPS * familiarity(*span, text))
            echo = when(leading & (words_in(text) - words_in(old)), "echoes what leads to it")
            yield put(span, text, (kind, *own, *shared, *familiar, echo))

    def variables(self, node: ast.AST, count: int) -> dict[str, Signs]:
        """The variables most likely to be missing at `node`: the unread, then the nearest."""
        if node not in self._variables:
            scope, visible = self.scope, self.scope.visible(node)
            names = [n for n in visible if n not in ("self", "cls") and self._is_bound(n, node)]
            names.sort(key=lambda n: (not scope.is_unused(n), -visible[n], -scope.bound.get(n, 0)))
            rivals = doublings("variables", len(names))
            self._variables[node] = [
                (name, (when(scope.is_unused(name), UNREAD), reach_of(visible[name]), *rivals))
                for name in names
            ]
        return dict(self._variables[node][:count])

    def _is_bound(self, name: str, at: ast.AST) -> bool:
        return self.scope.visible(at).get(name, 0) >= Reach.ENCLOSING

    def is_global(self, name: str) -> bool:
        return name in BUILTINS or name in self.facts.globals

    def can_read(self, code: ast.AST, at: ast.AST) -> bool:
        """Whether every name that `code` reads has a value at that place."""
        return all(
            self._is_bound(name, at) or (name not in self.scope.bound and self.is_global(name))
            for name in names_in(code, ast.Load)
        )

    def _nearest(self, node: ast.AST, others: Sequence[_Node]) -> list[_Node]:
        """The few of `others`, which are in the order of the text, that are nearest to `node`."""
        start = self.span(node)[0]
        at = bisect.bisect(others, start, key=lambda other: self.span(other)[0])
        around = others[max(at - _MOST_NEARBY, 0) : at + _MOST_NEARBY]
        return sorted(around, key=lambda other: abs(self.span(other)[0] - start))[:_MOST_NEARBY]

    @cached_property
    def _constants(self) -> list[ast.Constant]:
        parts = [node for unit in self.layout.units for node in unit.nodes]
        parts = parts or list(self.layout.parts(self.layout.root))
        return sorted((node for node in parts if isinstance(node, ast.Constant)), key=self.span)

    def constants_near(self, node: ast.AST) -> list[object]:
        values = (other.value for other in self._nearest(node, self._constants))
        return list(dict.fromkeys(value for value in values if not isinstance(value, bool)))

    @cached_property
    def _expressions(self) -> list[ast.expr]:
        compound = ast.Call | ast.Subscript | ast.Attribute | ast.BinOp | ast.Compare
        found = (
            node
            for unit in self.layout.units
            for node in unit.nodes
            if isinstance(node, compound)
            and is_read(node)
            and node.lineno == node.end_lineno
            and len(self.text(node)) <= _LONGEST_REUSED
            and not isinstance(self.parent(node), ast.Expr)
            and not self.is_called(node)
        )
        return sorted(found, key=self.span)

    def nearby_expressions(self, node: ast.AST) -> list[tuple[str, ast.expr]]:
        """Short expressions of the function with their text, nearest first."""
        nearest = self._nearest(node, self._expressions)
        return list({self.text(other): other for other in nearest}.items())

    def returned_values(self, at: ast.AST) -> list[str]:
        """The plain values that the function returns elsewhere."""
        values = (
            unit.statement.value
            for unit in self.layout.units
            if isinstance(unit.statement, ast.Return)
        )
        texts = (
            self.text(value)
            for value in values
            if value
            and (isinstance(value, ast.Constant | ast.Name) or number_in(value) is not None)
            and value.lineno == value.end_lineno
            and self.can_read(value, at)
        )
        return list(dict.fromkeys(texts))

    @cached_property
    def returns_a_value(self) -> bool:
        statements = (unit.statement for unit in self.layout.units)
        return any(isinstance(each, ast.Return) and each.value for each in statements)

    def quoted(self, value: str) -> str:
        body = repr(value)[1:-1]
        quote = self.facts.quote
        return repr(value) if "'" in body or '"' in body else f"{quote}{body}{quote}"


Family = Callable[[Context, Any], Edits]
_Family = TypeVar("_Family", bound=Family)


class Families(list[tuple[int, tuple[type[ast.AST], ...], Family]]):
    """A module's families, each with the least effort at which it runs and the nodes it edits."""

    def add(self, effort: int, *nodes: type[ast.AST]) -> Callable[[_Family], _Family]:
        def register(family: _Family) -> _Family:
            self.append((effort, nodes, family))
            return family

        return register
