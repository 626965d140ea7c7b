"""What happened to an object or a variable up to some time, and what failed to happen."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from ..tracing.reading import SCALARS
from .edges import CHOICE, CONDITION, COPY, OMISSION, OPERAND, REMOTE, Edge
from .events import NO_KEY, Attribute, Event, Run, Scope, before
from .log import Log
from .parts import WHOLE, Focus, Part, holds, span_in
from .syntax import LOOPS, Effect, Statement
from .writes import MISSING, is_same_key

_MOST_WRITES, _MOST_SEARCHED, _MOST_RUNS, _MOST_HOLDERS = 40, 2000, 30, 40


class History:
    def __init__(self, log: Log, statements: Sequence[Statement]) -> None:
        self._log, self._statements = log, statements

    def of_contents(self, value: object, focus: Focus, until: int) -> tuple[list[Edge], bool]:
        """The writes that made what matters in an object. Also whether one made all of that."""
        if type(value) in SCALARS or (focus.is_identity and not focus.path):
            return [], False
        owners = [value, *(part.value for part in focus.path)]
        edges = [] if focus.is_identity else list(self._of_whole(owners[-1], until))
        for level in reversed(range(len(focus.path))):
            owner, part = owners[level], focus.path[level]
            write = self._write_of(owner, part, until)
            edges += self._missed(owner, part, write.time if write else 0, until)
            rest = focus._replace(path=focus.path[level:])
            if write:
                is_keyed = write.key is not NO_KEY
                return [Edge(write, COPY, rest.inner() if is_keyed else rest, until), *edges], True
            if type(part.key) is not Attribute:
                others = (w for w in self._writes(owner, until) if w.key is NO_KEY)
                cost = OPERAND if part.value is MISSING else CONDITION
                edges += (Edge(each, cost, rest.moved(), until) for each in others)
        return edges, False

    def earlier_write(self, write: Event, owner: object) -> Event | None:
        earlier = before(self._log.writes.get(id(owner), ()), write.time - 1, _MOST_SEARCHED)
        return next((each for each in earlier if is_same_key(each.key, write.key)), None)

    def is_written(self, owner: object, since: int, key: object = NO_KEY) -> bool:
        """With a key, only the writes that name it count."""
        latest = before(self._log.writes.get(id(owner), ()), self._log.time, _MOST_SEARCHED)
        later = takewhile(lambda write: write.time > since, latest)
        return any(key is NO_KEY or is_same_key(write.key, key) for write in later)

    def of_written_text(
        self, stream: object, text: object, span: tuple[int, int], until: int
    ) -> Iterator[Edge]:
        """For a text that was read from a stream, what was written at its wrong part."""
        for write in self._writes(stream, until, _MOST_SEARCHED):
            for given in write.inputs[1:]:
                if (piece := span_in(text, span, given.value)) and piece.span:
                    yield Edge(given, COPY, piece)

    def text_at(self, value: object, time: int) -> str | None:
        """How an object read then, if that was noted since it had last changed."""
        write = next(self._writes(value, time), None)
        holder = next(before(self._log.holders.get(id(value), ()), time, 1), None)
        if holder and (write is None or write.time <= holder.time):
            return holder.text
        return write.text if write and write.value is value else None

    def assignment(self, scope: Scope, name: str, value: object, time: int) -> Event | None:
        """Of this value to the variable, or with `MISSING` of any."""
        own = list(before(scope.binds.get(name, ()), time, _MOST_RUNS))
        shared = before(self._log.shared.get(name, ()), time, _MOST_SEARCHED if not own else 3)
        same = (each for each in (*own, *shared) if value is MISSING or each.value is value)
        return next(same, None)

    def omitted(
        self,
        runs: Iterable[Sequence[Run]],
        effect: Effect,
        since: int,
        until: int,
        cost: float = OMISSION,
    ) -> Iterator[Edge]:
        """The conditions that kept it from happening. `runs` are those of each statement."""
        for its in runs:
            if not isinstance(its[0].statement.node, (ast.If, *LOOPS)):
                continue
            for run in before(its, until, _MOST_RUNS):
                decision, statement = run.decision, run.statement
                if run.time < since or decision is None:
                    continue
                if node := statement.omissions(decision.value).get(effect):
                    # Every loop ends, so that says less.
                    more = CHOICE * (isinstance(statement.node, LOOPS) and len(its) > 1)
                    yield Edge(decision, cost + more, role="skipped", detail=statement.quoted(node))
                    break

    def omitted_anywhere(
        self, effect: Effect, since: int, until: int, cost: float
    ) -> Iterator[Edge]:
        return self.omitted(self._deciding.get(effect, ()), effect, since, until, cost)

    @cached_property
    def _deciding(self) -> dict[Effect, list[list[Run]]]:
        found: dict[Effect, list[list[Run]]] = {}
        for each in self._statements:
            if each.runs and isinstance(each.node, (ast.If, *LOOPS)) and not each.source.is_test:
                for effect in {*each.omissions(True), *each.omissions(False)}:
                    found.setdefault(effect, []).append(each.runs)
        return found

    def _writes(self, owner: object, until: int, most: int = _MOST_WRITES) -> Iterator[Event]:
        return before(self._log.writes.get(id(owner), ()), until, most)

    def _of_whole(self, value: object, until: int) -> Iterator[Edge]:
        if type(value) in SCALARS or value is MISSING:
            return
        keys: list[object] = []
        for write in self._writes(value, until):
            if write.key is NO_KEY or not any(is_same_key(write.key, key) for key in keys):
                keys.append(write.key)
                is_field = type(write.key) is Attribute
                yield Edge(write, CHOICE if is_field else OPERAND, WHOLE, until, "changed")
        yield from self._missed(value, Part(NO_KEY, MISSING), 0, until)
        for raised in self._log.raises.get(id(value), ())[:1]:
            yield Edge(raised, OPERAND)

    def _write_of(self, owner: object, part: Part, until: int) -> Event | None:
        writes = list(self._writes(owner, until, _MOST_SEARCHED))
        is_index = type(part.key) is int and len(writes) > part.key >= 0
        if is_index and all(each.key is NO_KEY for each in writes):
            # Equal numbers are one object, but a list that began empty has an append for each.
            writes.insert(0, writes[-1 - part.key])
        for write in writes:
            if write.key is not NO_KEY:
                is_there = part.key is NO_KEY or is_same_key(write.key, part.key)
                if is_there and write.value is part.value:
                    return write
            elif type(part.key) is not Attribute:
                given = (each.value for each in write.inputs[1:] if each.value is not owner)
                if any(each is part.value or holds(each, part.value) for each in given):
                    return write
        return None

    def _missed(self, owner: object, part: Part, since: int, until: int) -> Iterator[Edge]:
        cost = OMISSION
        if type(part.key) is Attribute:
            yield from self.omitted_anywhere(Effect("sets", str(part.key)), since, until, OMISSION)
            if part.value is MISSING:
                # Of all the methods that left a misspelt attribute unset, none is to blame.
                return
            # A method that was not called is likelier to have filled a list than to have set this.
            cost = OMISSION + OPERAND if type(part.value) in (list, dict, set) else REMOTE
        for holder in self._holders(owner, until):
            scope, changes = holder.run.scope, Effect("changes", holder.key)
            yield from self.omitted(
                scope.runs.values(), changes, max(since, holder.time), until, cost
            )
            end, caller = scope.end, scope.caller
            is_between = end and since < holder.time and end.time <= until
            is_for_effect = caller and isinstance(caller.statement.node, ast.Expr)
            if end and is_between and is_for_effect and holder.kind == "parameter":
                yield Edge(end, REMOTE, role="unchanged", detail=holder.key)

    def _holders(self, owner: object, until: int) -> list[Event]:
        """The latest of each assignment and parameter that gave the object a name."""
        found: dict[ast.AST, Event] = {}
        for each in before(self._log.holders.get(id(owner), ()), until, _MOST_SEARCHED):
            if not each.run.statement.source.is_test:
                found.setdefault(each.node, each)
        return list(found.values())[:_MOST_HOLDERS]
