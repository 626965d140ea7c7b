"""Gathers the signs that a patch shows by itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._runner.runner import Runner, Version
from hierdebug_core._verify.review.behaviour import Behaviour, behaviours_of
from hierdebug_core._verify.review.calls import signs_in_calls
from hierdebug_core._verify.review.examples import signs_in_examples
from hierdebug_core._verify.review.reach import signs_in_reach, signs_of_new_handler
from hierdebug_core._verify.review.sign import Sign
from hierdebug_core._verify.review.special_cases import special_cases_a_test
from hierdebug_core._verify.review.tests import signs_in_passing_tests
from hierdebug_core._verify.review.text import signs_in_text

_OF_PASSING_TESTS = ("changes_passing", "reroutes_passing")


@dataclass(frozen=True)
class Review:
    signs: Sequence[Sign]
    behaviour: Behaviour | None


def review(
    runner: Runner, secrets: Secrets, evidence: Evidence, versions: Sequence[Version]
) -> list[Review]:
    """`evidence` is of the unchanged code."""
    behaviours = behaviours_of(runner, secrets, evidence, versions)
    return [review_with(runner, evidence, *pair) for pair in zip(versions, behaviours, strict=True)]


def review_with(
    runner: Runner, evidence: Evidence, version: Version, behaviour: Behaviour | None
) -> Review:
    signs = [
        *signs_in_text(version.patch, evidence.failures),
        *signs_in_calls(behaviour, evidence.failures),
        *signs_in_reach(runner, evidence, version, behaviour),
        *signs_in_passing_tests(evidence.problem.baseline, version.patch),
        *signs_in_examples(runner, evidence, version),
    ]
    if evidence.problem.question.bound:
        # The user has typed another value for a call, which a passing test may well have made.
        signs = [sign for sign in signs if sign.name not in _OF_PASSING_TESTS]
    if any(sign.name == "adds_handler" for sign in signs):
        signs += signs_of_new_handler(evidence)
    if special_cases_a_test(version.patch, evidence):
        signs.append(Sign("special_case", 1, "It only special-cases a test's input."))
    return Review(signs, behaviour)
