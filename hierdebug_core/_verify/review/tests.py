"""Signs of how hard the tests are to pass by chance."""

import math
import re
from collections.abc import Iterator, Sequence

from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.situation import Failure
from hierdebug_core._phrases import count
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.review.sign import Sign

_CHECKS_IN_A_LOOP = 4
_OF_A_CHECK = ("AssertionError", "Failed")
_PLAIN_ANSWERS = (None, "None", "True", "False", "''", "[]", "{}", "()")


def signs_in_failures(mended: Sequence[Failure]) -> Iterator[Sign]:
    tests = max(len(mended), 1)
    checks = max(sum(_checks(each.source) for each in mended), 1)
    yield Sign("any_patch", 1)
    yield Sign("mended_tests", math.log(tests), support=f"It mends {tests} tests." * (tests > 1))
    yield Sign("checks", math.log(checks / tests))
    if checks == 1:
        yield Sign("one_check", 1, "A single assertion tells it from the old code.")
    if any(each.exception not in _OF_A_CHECK for each in mended):
        yield Sign("ends_crash", 1)
    if all(map(_is_easy_to_meet, mended)):
        doubt = "The failed check compares with no telling value, so it is easy to meet by chance."
        yield Sign("plain_answer", 1, doubt)


def signs_in_passing_tests(baseline: Baseline, patch: Patch) -> Iterator[Sign]:
    number = len(tests_through(baseline, patch))
    support = f"The edited code is run by {count(number, 'other test')}, passing before and after."
    yield Sign("passing_tests", math.log1p(number), support=support * (number > 0))


def tests_through(baseline: Baseline, patch: Patch) -> set[str]:
    """The passing tests that are known to run the edited lines."""
    places = (
        Place(change.path, line)
        for change in patch
        for hunk in change.hunks
        for line in hunk.old or (hunk.old.start - 1, hunk.old.start)
    )
    return {test for place in places for test in baseline.passing_at(place, Patch(), ())}


def _is_easy_to_meet(failure: Failure) -> bool:
    if failure.exception in _OF_A_CHECK:
        return failure.expected in _PLAIN_ANSWERS
    return "assert" not in failure.source and "==" not in failure.source + failure.statement


def _checks(test_source: str) -> int:
    """About how many things a test asserts."""
    repeats = _CHECKS_IN_A_LOOP if re.search(r"(?m)^\s*(for\b|@given)", test_source) else 1
    return repeats * max(len(re.findall(r"\bassert|\braises\(", test_source)), 1)
