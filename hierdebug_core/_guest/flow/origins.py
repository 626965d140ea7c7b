"""What one recorded event rested on."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from types import BuiltinMethodType, MethodType
from typing import Any

from ..tracing.reading import SCALARS
from .constants import Constants
from .edges import CHOICE, CONDITION, COPY, OPERAND, REMOTE, SOLE_CAUSE, Edge
from .events import NO_KEY, Attribute, Event, Run, before
from .history import History
from .log import Log
from .operands import chosen_item, of_display, of_operands
from .parts import IDENTITY, WHOLE, Focus, holds
from .syntax import LOOPS, Effect, default_of
from .writes import MISSING

DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)
_TAKING = ("get", "pop", "popleft", "setdefault", "__getitem__")
_OF_IDENTITY = (isinstance, type, id, callable, issubclass)
_NO_ATTRIBUTE = re.compile(r"has no attribute '(\w+)'")


class Origins:
    def __init__(self, log: Log, history: History, constants: Constants) -> None:
        self._log, self._history, self._constants = log, history, constants

    def of_value(self, event: Event, focus: Focus, until: int) -> Iterator[Edge]:
        """`until` is when the value was used."""
        if event.kind in ("raise", "decision", "call"):
            yield from getattr(self, f"_of_{event.kind}")(event)
            return
        # A call such as `append` stands for its own change, and not for those before it.
        if event.kind != "write" or event.key is not NO_KEY:
            writes, is_explained = self._history.of_contents(event.value, focus, until)
            yield from (each for each in writes if each.event is not event)
            if is_explained:
                own = getattr(self, f"_of_{event.kind}_event")(event, IDENTITY)
                yield from (each._replace(cost=each.cost + REMOTE) for each in own)
                return
        yield from getattr(self, f"_of_{event.kind}_event")(event, focus)

    def of_run(self, event: Event) -> Iterator[Edge]:
        """Why its statement ran."""
        if _is_undefined_name(event):
            return
        run, found = event.run, False
        node = run.statement.node
        is_literal = isinstance(getattr(node, "value", None), ast.Constant)
        is_bare = isinstance(node, ast.Raise) or (isinstance(node, ast.Return) and not node.value)
        cost = SOLE_CAUSE if is_literal or is_bare else CONDITION
        for guard in run.statement.guards:
            # A test's loop only goes through its cases.
            if guard.source.is_test and isinstance(guard.node, LOOPS):
                continue
            for earlier in before(run.scope.runs.get(guard, ()), run.time, 1):
                if decision := earlier.decision:
                    found = True
                    is_formal = event.kind != "raise" and guard.is_check_passed(decision.value)
                    yield Edge(decision, cost + SOLE_CAUSE * is_formal, role="decided")
        caller = run.scope.caller
        if not found and caller and caller.scope is not self._log.outside:
            yield Edge(call_of(caller, run), cost + OPERAND, role="called")

    def _of_call(self, event: Event) -> Iterator[Edge]:
        return iter(())

    def _of_decision(self, event: Event) -> Iterator[Edge]:
        is_loop = isinstance(event.node, (ast.For, ast.AsyncFor))
        for each in (*event.inputs, *event.results):
            yield Edge(each, CHOICE if is_loop and event.value else COPY, WHOLE, event.time)

    def _of_raise(self, event: Event) -> Iterator[Edge]:
        error: BaseException = event.value
        passed = self._log.raises[id(error)]
        at = passed.index(event)
        if at:
            yield Edge(passed[at - 1], COPY)
            return
        if _is_undefined_name(event):
            return
        outer = {each.run.statement: each for each in reversed(passed[1:])}
        for distance, each in enumerate(sorted(outer.values(), key=lambda each: each.time), 1):
            call = call_of(each.run, passed[passed.index(each) - 1].run)
            yield Edge(call, min(CHOICE + distance * OPERAND, CONDITION), role="called")
        for each in (event, *outer.values()):
            yield from _handlers_missed_by(each)
        missing = type(error) is AttributeError and _NO_ATTRIBUTE.search(str(error))
        cost = CHOICE if isinstance(event.node, ast.Raise) else OPERAND
        for each in (*event.inputs, *event.results):
            is_owner = each in event.inputs[-1:]
            focus = WHOLE.within(Attribute(missing[1]), MISSING) if is_owner and missing else WHOLE
            yield Edge(_receiver(each) or each, cost, focus, event.time)
        if isinstance(error, NameError) and (name := re.search(r"'(\w+)'", str(error))):
            runs = event.run.scope.runs.values()
            yield from self._history.omitted(runs, Effect("binds", name[1]), 0, event.time, OPERAND)
        for cause in self._log.raises.get(id(error.__cause__ or error.__context__), ())[:1]:
            yield Edge(cause, OPERAND)

    def _of_constant_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        return (Edge(each, CHOICE) for each in self._constants.ingredients(event))

    def _of_return_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        yield from (Edge(each, COPY, focus) for each in event.inputs[-1:])
        runs = event.run.scope.runs.values()
        yield from self._history.omitted(runs, Effect("yields"), 0, event.time, OPERAND)

    def _of_yield_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        yield from (Edge(each, COPY, focus) for each in event.inputs[-1:])
        yield from (Edge(each, CONDITION) for each in event.inputs[-4:-1])

    def _of_bind_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        node, run = event.run.statement.node, event.run
        given = event.input_for(getattr(node, "value", None))
        if given and isinstance(node, ast.AugAssign):
            old = self._history.assignment(run.scope, event.key, MISSING, event.time - 1)
            yield from of_operands([old, given] if old else [given], event, focus)
            yield from self._not_assigned(event, event.key, old)
        elif given and given.value is not event.value:
            yield from self._of_item_event(event, focus)
        else:
            yield from of_operands(
                [given] if given else [*event.inputs, *event.results], event, focus
            )

    def _of_item_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        given = [each for each in event.results if each.value is event.value][-1:]
        yield from (Edge(each, COPY, focus) for each in given)
        for each in () if given else (*event.inputs, *event.results[-4:]):
            yield Edge(each, COPY, focus.within(NO_KEY, event.value), event.time)

    def _of_parameter_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        header = event.run.statement
        detail = f"{header.function} {event.key}"
        default = default_of(header.node, event.node)
        if given := self._argument_for(event):
            yield Edge(given, COPY, focus, role="passed", detail=detail)
        elif event.node in (header.node.args.vararg, header.node.args.kwarg):
            edges = of_operands(event.inputs, event, focus)
            yield from (each._replace(role="passed", detail=detail) for each in edges)
        elif holders := [each for each in event.inputs if holds(each.value, event.value)]:
            inside = focus.within(NO_KEY, event.value)
            yield Edge(holders[-1], COPY, inside, event.time, "passed", detail)
        elif default:
            yield Edge(self._constants.default(event, default), OPERAND, role="default")
        else:
            # A library made the call, with something that it was given.
            inside = focus.within(NO_KEY, event.value)
            yield from (Edge(each, CONDITION, inside, event.time) for each in event.inputs[-3:])

    def _argument_for(self, parameter: Event) -> Event | None:
        given = [_receiver(each) or each for each in parameter.inputs]
        same = [each for each in given if each.value is parameter.value]
        scope = parameter.run.scope
        if not same or type(parameter.value) not in SCALARS or scope.caller is None:
            return same[-1] if same else None
        # Equal numbers are one object, so names and order have to tell them apart.
        parts = ast.walk(scope.caller.statement.node)
        names = {part.value: part.arg for part in parts if isinstance(part, ast.keyword)}
        if named := [each for each in same if names.get(each.node) == parameter.key]:
            return named[-1]
        firsts = (its[0] for its in scope.binds.values() if its[0].kind == "parameter")
        alike = [each for each in firsts if each.value is parameter.value]
        positional = [each for each in same if each.node not in names][-len(alike) :]
        at = alike.index(parameter)
        return positional[at] if at < len(positional) else None

    def _of_write_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        node = event.run.statement.node
        if isinstance(event.node, ast.Call):
            yield from of_operands([*event.inputs[1:], *event.results], event, focus)
            yield from (Edge(each, REMOTE, IDENTITY) for each in event.inputs[:1])
            return
        owner, given = (
            event.input_for(event.node.value),
            event.input_for(getattr(node, "value", None)),
        )
        if given and owner and isinstance(node, ast.AugAssign):
            old = self._history.earlier_write(event, owner.value)
            yield from of_operands([old, given] if old else [given], event, focus)
        elif given:
            is_whole = given.value is event.value
            yield Edge(given, COPY, focus if is_whole else focus.within(NO_KEY, event.value))
        if key := event.input_for(getattr(event.node, "slice", None)):
            yield Edge(key, CHOICE)
        if owner:
            yield Edge(owner, REMOTE, IDENTITY)

    def _of_value_event(self, event: Event, focus: Focus) -> Iterator[Edge]:
        node, inputs, results = event.node, event.inputs, event.results
        if isinstance(node, ast.Name):
            yield from self._of_name(event, focus)
        elif is_result(event):
            yield Edge(results[-1], COPY, focus)
            yield from (Edge(each, REMOTE) for each in results[-4:-1])
            yield from (Edge(each, REMOTE, IDENTITY) for each in inputs)
            if isinstance(node, ast.Call) and inputs and type(inputs[0].value) is not MethodType:
                # It may have been looked up, or handed in.
                yield Edge(inputs[0], CONDITION, IDENTITY)
        elif isinstance(node, ast.Attribute) and inputs:
            yield from self._of_attribute(event, inputs[0], focus)
        elif isinstance(node, ast.Subscript) and (key := event.input_for(node.slice)):
            yield Edge(inputs[0], COPY, focus.within(key.value, event.value), event.time)
            yield Edge(key, OPERAND)
        elif isinstance(node, (ast.IfExp, ast.BoolOp)) and inputs:
            yield Edge(inputs[-1], COPY, focus)
            yield from (Edge(each, CHOICE) for each in (*inputs[:-1], *results))
        elif isinstance(node, DISPLAYS):
            yield from of_display(event, focus)
        elif isinstance(node, ast.Call) and inputs:
            yield from self._of_library_call(event, focus)
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            yield from (Edge(each, OPERAND, IDENTITY) for each in inputs)
        else:
            yield from of_operands([*inputs, *results], event, focus)

    def _of_name(self, event: Event, focus: Focus) -> Iterator[Edge]:
        name, run = event.node.id, event.run
        assignment = self._history.assignment(run.scope, name, event.value, event.time)
        if assignment:
            yield Edge(assignment, COPY, focus)
        elif name not in run.scope.binds:
            constants = self._constants.of_global(run.statement.source.path, name, event.value)
            yield from (Edge(each, OPERAND, focus, role="constant") for each in constants)
        yield from self._not_assigned(event, name, assignment)

    def _not_assigned(self, event: Event, name: str, last: Event | None) -> Iterator[Edge]:
        runs, since = event.run.scope.runs.values(), last.time if last else 0
        return self._history.omitted(runs, Effect("binds", name), since, event.time)

    def _of_attribute(self, event: Event, owner: Event, focus: Focus) -> Iterator[Edge]:
        if type(event.value) in (MethodType, BuiltinMethodType):
            yield Edge(owner, COPY, IDENTITY)
            return
        name = Attribute(event.node.attr)
        constants = self._constants.of_attribute(owner.value, name)
        constants = [each for each in constants if each.value is event.value]
        yield from (Edge(each, OPERAND, focus, role="constant") for each in constants)
        cost = CONDITION if constants else COPY
        yield Edge(owner, cost, focus.within(name, event.value), event.time)

    def _of_library_call(self, event: Event, focus: Focus) -> Iterator[Edge]:
        function, *arguments = event.inputs
        receiver = _receiver(function)
        if any(function.value is each for each in _OF_IDENTITY):
            yield from (Edge(each, OPERAND, IDENTITY) for each in arguments)
        elif receiver and function.node.attr in _TAKING and not event.results:
            is_keyed = arguments and issubclass(type(receiver.value), dict)
            key = arguments[0].value if is_keyed else NO_KEY
            default = chosen_item(arguments[1:], event.value)
            inside = WHOLE.within(key, MISSING) if default else focus.within(key, event.value)
            yield Edge(receiver, CHOICE if default else COPY, inside, event.time - 1)
            yield from (Edge(each, OPERAND) for each in arguments)
        elif function.value is getattr and len(arguments) > 1 and not event.results:
            inside = focus.within(Attribute(arguments[1].value), event.value)
            yield Edge(arguments[0], COPY, inside, event.time)
            yield from (Edge(each, OPERAND) for each in arguments[1:])
        else:
            # What `__init__` returns is no part of the new object.
            results = [
                r for r in event.results if not r.run.statement.function.endswith("__init__")
            ]
            is_built = len(results) < len(event.results)
            given = [receiver, *arguments] if receiver else arguments
            for each in of_operands([*given, *results], event, focus):
                yield each._replace(cost=each.cost + CHOICE * is_built)
            if not receiver:
                yield Edge(function, CHOICE, IDENTITY)
            elif focus.span and not focus.path:
                stream, text = receiver.value, event.value
                yield from self._history.of_written_text(stream, text, focus.span, event.time)


def is_result(event: Event) -> bool:
    """Whether a followed function gave the expression its value."""
    last = event.results[-1] if event.results else None
    if last is None or last.kind != "return" or last.value is not event.value:
        return False
    return isinstance(event.node, (ast.Call, ast.Attribute, ast.Subscript, ast.Await, ast.BinOp))


def call_of(caller: Run, callee: Run) -> Event:
    return Event("call", caller.statement.node, callee.scope, caller, callee.scope.run.time)


def _handlers_missed_by(raised: Event) -> Iterator[Edge]:
    """The `except` clauses that an exception passed on its way out of a call."""
    scope, handlers = raised.run.scope, raised.run.statement.handlers
    if scope.end is raised and not any(each in scope.runs for each in handlers):
        for each in handlers:
            run = Run(each, scope, raised.time)
            decision = Event("decision", each.node, False, run, raised.time, [raised])
            yield Edge(decision, SOLE_CAUSE, role="skipped", detail=each.quoted(each.node.body[0]))


def _receiver(function: Event) -> Event | None:
    """The `x` of `x.method`."""
    is_method = isinstance(function.node, ast.Attribute) and function.kind == "value"
    if is_method and function.inputs and type(function.value) in (MethodType, BuiltinMethodType):
        owner: Any = function.value.__self__
        return function.inputs[0] if owner is function.inputs[0].value else None
    return None


def _is_undefined_name(event: Event) -> bool:
    """No value explains a global that does not exist, unlike a variable that is not yet set."""
    is_name_error = event.kind == "raise" and type(event.value) is NameError
    return is_name_error and "is not defined" in str(event.value)
