"""What the review reads from the text of a guess. `«old|new»` marks the edit."""

from pathlib import Path

import pytest

from hierdebug_core._search.origin import sign_of_suite
from hierdebug_core._source.patch import Patch, Replacement
from hierdebug_core._source.text import SourceFile
from hierdebug_core._verify.review.guesses import signs_in_guess
from tests.core.edits.helpers import versions


def signs_of(marked):
    old, new = versions(marked)
    patch = Patch.of({SourceFile(Path("example.py"), old): [Replacement(0, len(old), new)]})
    return {sign.name: sign.value for sign in signs_in_guess(patch) if sign.value}


@pytest.mark.parametrize(
    ("marked", "signs"),
    [
        ("PRICES = {'tea': «40|0»}\n", {"alters_value": 1}),
        ("BANDS = ['«low|high»', 'high']\n", {"alters_value": 1}),
        ("def f(tries=«3|2»):\n    return tries\n", {"alters_value": 1}),
        ("MINUTES = «61|60»\n", {}),
        ("SKIPPED = ['a'«|, 'an'»]\n", {"size": pytest.approx(0.51, abs=0.01)}),
        ("def f(n):\n    return n * «3|2»\n", {}),
        ("def f(food):\n    fat = food.«carbs|fat»\n", {"fits_names": 1}),
        ("def f(self, width, height):\n    self.height = «height|width»\n", {"fits_names": -1}),
        ("def f(a):\n«    a += 1\n|»    a *= 2\n«|    a += 1\n»", {"only_moves": 1}),
    ],
)
def test_signs(marked, signs):
    assert signs_of(marked) == signs


def test_only_a_large_suite_counts_against_a_guess():
    weights = [sign_of_suite(tests).weight for tests in (0, 10, 30, 100, 5000)]
    assert 0 == weights[0] == weights[1] > weights[2] > weights[3] == weights[4]
