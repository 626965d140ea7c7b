"""Everyday mistakes, from the failing test to the fix. `«bug|fix»` marks what differs."""

import pytest

from tests.core.edits.helpers import versions
from tests.core.repair.support import run

pytestmark = pytest.mark.slow

CASES = {
    "a guess would also pass": (
        "class Tally:\n    def __init__(self):\n        self.count = 0\n\n"
        "    def add(self, n):\n        «count|self.count» = self.count + n\n",
        "tally = Tally(); tally.add(2); tally.add(3); assert tally.count == 5",
        "only made a local variable",
    ),
    "the failing test leaves before the moved line": (
        "def all_named(rows):\n    for row in rows:\n        if not row:\n"
        "            return False\n«    |»    return True\n",
        "assert all_named(['a']) and not all_named(['a', ''])",
        "on its first turn",
    ),
    "a declaration runs no code": (
        "_last = 0\n\ndef note(n):\n«|    global _last\n»    _last = n\n\n"
        "def last():\n    return _last\n",
        "note(4); assert last() == 4",
        "only made a local variable",
    ),
    "it needs an import": (
        "from datetime import datetime«|, timezone»\n\n"
        "def is_past(moment):\n    return moment < datetime.now(«|timezone.utc»)\n",
        "assert is_past(datetime.fromisoformat('2000-01-01T00:00+00:00'))",
        "no zone",
    ),
    "it is in a constant": (
        "SKIPPED = ['the', 'a'«|,» 'an']\n\n"
        "def words(text):\n    return [each for each in text.split() if each not in SKIPPED]\n",
        "assert words('an owl') == ['owl']",
        "want of a comma",
    ),
}


@pytest.mark.parametrize(("marked", "check", "reason"), CASES.values(), ids=CASES)
def test_it_is_mended_and_the_reason_is_given(make_project, marked, check, reason):
    bug, fix = versions(marked)
    tests = f"from app import *\n\ndef test_it():\n    {check}\n"
    outcome = run(make_project({"app.py": bug, "test_app.py": tests}))
    assert outcome.status == "fixed"
    assert outcome.patch.changes[0].after.text == fix
    assert any(reason in each for each in outcome.confidence.reasons)
