"""Signs in how the search came by a patch."""

import math
from collections.abc import Iterator

from hierdebug_core._phrases import count
from hierdebug_core._search.branch import Branch
from hierdebug_core._search.frontier import Gain
from hierdebug_core._verify.review.sign import Sign

# What a slip's mend scores. Measured from there, a sign is a doubt only for a stranger edit.
_USUAL_PRIOR, _USUAL_SHARE = 0.03, 0.1
_FEW_TESTS, _WELL_TESTED = 10, 100
_NOTABLY_MANY, _MOST_COUNTED = 4, 6
_REWIRING = frozenset(
    {"number", "sign", "off-by-one", "constant", "literal", "truth", "negation", "comparison",
     "operator", "connective", "order", "condition", "expression", "branch", "pair"}
)  # fmt: skip
SIGN_OF_A_CHOSEN_PLACE = Sign("near_cause", math.log(1 / _USUAL_SHARE))
"""For someone else's edit, whose place is no more a guess than that of a deduced one."""


def signs_in_origin(branch: Branch, mended_tests: int) -> Iterator[Sign]:
    steps = list(zip(branch.ancestors(), [*branch.ancestors()[1:], branch], strict=True))
    drafts = [edit.draft for edit in branch.edits]
    shares = [
        1 if edit.draft.is_deduced else edit.score / edit.draft.prior / (parent.suspicion or 1)
        for (parent, _), edit in zip(steps, branch.edits, strict=True)
    ]
    is_deduced = all(draft.is_deduced for draft in drafts)
    yield _usualness(min(draft.prior for draft in drafts), is_deduced=is_deduced)
    yield Sign(
        "near_cause",
        math.log(min(shares) / _USUAL_SHARE),
        "Little in the failure points at the line that it edits.",
        "The failure points at the line that it edits." * (not is_deduced),
    )
    if all(draft.mistake for draft in drafts):
        yield Sign("mends_mistake", 1, support=drafts[0].mistake)
    if depth := max(edit.features.depth for edit in branch.edits):
        support = "It mends a callee, and does not just make up for it in the caller."
        yield Sign("in_callee", math.log1p(depth), support=support)
    if guesses := sum(child.gain != Gain.FIXES for _, child in steps):
        # Each guess is one more way to fit the tests by chance, and each test one fewer.
        freedom = guesses / max(mended_tests, 1)
        yield Sign("guesses", freedom, "It takes several edits at once to pass a test.")
    if further := len(drafts) - 1 - guesses:
        yield Sign("further_edits", further, "Different tests need different edits.")
    if any(draft.kind == "synthesis" for draft in drafts):
        yield Sign("synthesised", 1, "Its expression was built to fit the tests' values.")


def signs_of_rewiring(branch: Branch, passing_tests: int) -> Iterator[Sign]:
    """Code that passes many tests more often lacks a case than has its logic wrong."""
    if passing_tests and any(edit.draft.kind in _REWIRING for edit in branch.edits):
        share = min(math.log1p(passing_tests) / math.log1p(_WELL_TESTED), 1)
        doubt = f"It changes the logic of code that passes {count(passing_tests, 'test')}."
        yield Sign("rewires", share, doubt)


def sign_of_suite(passing_tests: int) -> Sign:
    """For a guess. The bugs that survive a large suite seldom have one as their fix."""
    share = math.log(max(passing_tests, _FEW_TESTS) / _FEW_TESTS, _WELL_TESTED / _FEW_TESTS)
    doubt = "It is a guess, and a bug that so many other tests miss often needs more than that."
    return Sign("large_suite", min(share, 1), doubt)


def sign_of_many_edits(passing_edits: int) -> Sign:
    number = min(max(passing_edits, 1), _MOST_COUNTED)
    doubt = f"At least {number} edits pass the tests." * (number >= _NOTABLY_MANY)
    return Sign("passing_edits", math.log(number), doubt)


def _usualness(prior: float, *, is_deduced: bool) -> Sign:
    return Sign(
        "usual_edit",
        math.log(prior / _USUAL_PRIOR),
        "People seldom mend code with such an edit, and among many odd edits one passes by chance.",
        "It follows from the failure itself." if is_deduced else "It is a common kind of fix.",
    )
