"""Signs in what a patch does on calls that no test makes."""

from collections.abc import Callable, Iterator, Sequence

from hierdebug_core._evidence.situation import Failure
from hierdebug_core._verify.review.behaviour import Behaviour, Row, simplest_first
from hierdebug_core._verify.review.sign import Sign

CHANGES = frozenset({"near_changes", "far_changes", "untested_changes"})
"""The signs that only count the calls that differ. Even a right fix has some."""
_ENOUGH_INPUTS = 10
_ENOUGH_NEIGHBOURS = 5


def signs_in_calls(behaviour: Behaviour | None, failures: Sequence[Failure]) -> Iterator[Sign]:
    varied = [row for row in behaviour.rows if row.call.varied] if behaviour else []
    if behaviour is None or len(varied) < _ENOUGH_INPUTS:
        yield Sign("unwatched", 1, "It could not be tried on inputs other than the tests' own.")
        return
    near = [row for row in varied if row.call.seed.is_doubtful]
    far = [row for row in varied if not row.call.seed.is_doubtful]
    if near and behaviour.dead_branches > 0:
        yield Sign("dead_branch", 1, "A condition that went both ways now only ever goes one.")
    if failures and not behaviour.shows_the_edit:
        doubt = "What it changes shows in none of the calls that could be tried."
        yield Sign("unwatched", 1, doubt)
        return
    may_raise = any(failure.missed_errors for failure in failures)
    known = {(row.call.function, row.old.kind) for row in behaviour.rows}
    known |= {(row.call.function, row.new.kind) for row in behaviour.rows if not row.call.varied}

    yield from _sign(
        "new_errors",
        varied,
        lambda row: row.old.returns and not may_raise and row.new.kind == "raises",
        "It brings a new exception to {} of {} calls like the tests'",
        f"None of {len(varied)} calls like the tests' raises because of it." * (not may_raise),
    )
    yield from _sign(
        "new_hangs",
        varied,
        lambda row: row.new.kind == "Stuck" != row.old.kind,
        "It brings a hang to {} of {} calls like the tests'",
    )
    yield from _sign(
        "new_types",
        varied,
        lambda row: row.new.returns and (row.call.function, row.new.kind) not in known,
        "It gives a new kind of result on {} of {} calls like the tests'",
    )
    yield from _sign(
        "far_changes",
        [row for row in far if row.old.returns],
        lambda row: row.differs,
        "It changes {} of {} calls like those of the passing tests",
        "Calls like those of the passing tests give what they gave before.",
    )
    yield from _sign(
        "lost_errors",
        far,
        lambda row: row.old.kind == "raises" and row.new.returns,
        "It accepts {} of {} calls that used to be refused",
    )
    yield from _of_working_calls([row for row in behaviour.rows if not row.call.varied])
    yield from _of_neighbours(near, behaviour.errors_of_failing_calls(), ever_works=bool(far))
    yield from _of_variety(varied)


def _sign(
    name: str, rows: Sequence[Row], holds: Callable[[Row], bool], doubt: str, support: str = ""
) -> Iterator[Sign]:
    """One case already says much, so the value starts from a half."""
    if found := [row for row in rows if holds(row)]:
        value = (1 + len(found) / len(rows)) / 2
        yield Sign(name, value, f"{doubt.format(len(found), len(rows))}{_example(found)}.")
    elif len(rows) >= _ENOUGH_INPUTS:
        yield Sign(name, 0, support=support)


def _example(rows: Sequence[Row]) -> str:
    for call, old, new in simplest_first(rows):
        if old.text != new.text:
            return f", such as {call.text}: {old.text} before, {new.text} now"
    return ""


def _of_working_calls(recorded: Sequence[Row]) -> Iterator[Sign]:
    """Where the fault is an exception on some inputs, the others should stay as they are."""
    working = [row for row in recorded if not row.call.seed.is_doubtful and row.old.returns]
    if working:
        changed = [row for row in working if row.differs]
        doubt = f"It changes {len(changed)} of {len(working)} calls in the passing tests, unnoticed"
        support = "The calls in the passing tests give just what they gave before."
        yield Sign(
            "changes_passing",
            len(changed) / len(working),
            f"{doubt}{_example(changed)}.",
            support * (not changed),
        )
    failed = (row for row in recorded if row.call.seed.is_doubtful and row.old.kind == "raises")
    if any(row.new.returns for row in failed) and working and all(row.differs for row in working):
        doubt = "To avoid an exception, it changes what every call in the passing tests does."
        yield Sign("changes_working", 1, doubt)


def _of_neighbours(near: Sequence[Row], errors: set[int], *, ever_works: bool) -> Iterator[Sign]:
    # A varied input that raises something else is more likely invalid than a case of the bug.
    raising = [row for row in near if row.old.fingerprint in errors]
    if len(raising) >= _ENOUGH_NEIGHBOURS:
        left = sum(not row.differs for row in raising)
        doubt = f"{left} of {len(raising)} calls like the failing one still fail as before."
        support = f"It also mends {len(raising)} calls like the failing one."
        yield Sign("neighbours_left", left / len(raising), doubt, support * (not left))
    if len(returning := [row for row in near if row.old.returns]) >= _ENOUGH_INPUTS:
        changed = sum(row.differs for row in returning)
        doubt = f"It changes {changed} of {len(returning)} calls like the failing one."
        if changed or any(row.differs for row in raising):
            # Code that no passing test calls may well be wrong on every input.
            name = "near_changes" if ever_works else "untested_changes"
            yield Sign(name, changed / len(returning), doubt)
        else:
            doubt = f"None of {len(returning)} calls like the failing one changes with it."
            yield Sign("narrow", 1, doubt)


def _of_variety(varied: Sequence[Row]) -> Iterator[Sign]:
    both = [row for row in varied if row.old.returns and row.new.returns]
    before, after = len({row.old.text for row in both}), len({row.new.text for row in both})
    if after < before:
        doubt = f"Calls that gave {before} different results now give only {after}."
        # Squared, since a right fix often merges a few results.
        yield Sign("flattened", (1 - after / before) ** 2, doubt)
