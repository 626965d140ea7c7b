"""Proposing edits stops when asked, and takes bounded work and memory whatever the code."""

import gc
import subprocess
import sys
import weakref
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierdebug_core._propose.edits.search import (
    _net_change,
    options_for,
    propose_edits,
)
from hierdebug_core._source.patch import Replacement, apply_replacements
from tests.core.edits.helpers import edits_of_constants, failure, suspect_in

SCRIPT = Path(__file__).parents[3] / "scripts" / "check-edits"
TEXT = "RATES = [1, 2, 3]\n\ndef f(a, b):\n    c = a + RATES[b]\n    return c * 2 < b\n"


def after(answers):
    asked = count()
    return lambda: next(asked) >= answers


@pytest.mark.parametrize(
    ("propose", "last_edit"),
    [(partial(propose_edits, effort=0), ("<", "<=")), (edits_of_constants, ("3", "4"))],
)
def test_a_stop_gives_what_was_found_so_far(propose, last_edit):
    def texts(**options):
        return {
            each.patch.changes[0].after.text for each in propose(suspect_in(TEXT), [], **options)
        }

    early = texts(stop=after(12))
    assert early and TEXT.replace(*last_edit) in texts() - early
    assert texts(stop=after(0)) == set()
    assert texts(stop=after(10_000)) == texts()


def test_nothing_is_combined_after_a_stop():
    kinds = {each.kind for each in propose_edits(suspect_in(TEXT), [], effort=2, stop=after(80))}
    assert kinds and "pair" not in kinds


@pytest.mark.slow
@pytest.mark.parametrize(
    "statement",
    [
        lambda size: f"return [{'a, 1, ' * size}]",
        lambda size: "return " + " or ".join(["a[1]"] * size),
        lambda size: "return " + "'text 1' " * size,
    ],
    ids=["items", "operands", "pieces"],
)
def test_a_longer_line_gets_no_more_edits(statement):
    def edits(size):
        suspect = suspect_in(f"def f(a):\n    {statement(size)}\n")
        return len(list(options_for(suspect, [], effort=0)))

    assert 0 < edits(3200) <= 1.1 * edits(1600)


def test_a_long_string_is_edited_without_copies():
    text = f"def f():\n    return '{'1 ' * 10_000}cat'\n"
    failures = [failure(expected="'dog'", actual="'cat'")]
    text_without_digits = text.replace("1", "x")
    fixes = propose_edits(suspect_in(text_without_digits), failures, effort=0)
    assert fixes[0].patch.changes[0].after.text == text_without_digits.replace("cat", "dog")
    proposals = propose_edits(suspect_in(text), failures, effort=0)
    edits = [parts for each in proposals for parts in each.edits.values()]
    assert 0 < sum(len(part.text) for parts in edits for part in parts) < len(text)


def test_old_versions_of_a_file_are_forgotten():
    versions = []
    for version in range(200):
        suspect = suspect_in(f"def f(a):\n    a.g({version})\n")
        propose_edits(suspect, [], effort=0)
        versions.append(weakref.ref(suspect.function.source))
    gc.collect()
    assert not any(version() for version in versions[:100])


@given(st.text("ab", min_size=1, max_size=6))
def test_edits_count_as_one_exactly_if_they_give_one_text(text):
    edits = [
        [Replacement(start, end, new)]
        for end in range(len(text) + 1)
        for start in range(end + 1)
        for new in ("", "a", "b", "ab", "ba", "aab")
    ]
    pairs = {(_net_change(text, edit), apply_replacements(text, edit)) for edit in edits}
    assert len(pairs) == len({change for change, _ in pairs}) == len({new for _, new in pairs})
    assert (None, text) in pairs


def check_edits(*arguments):
    # The timeout only keeps a hang from holding up the suite.
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.slow
def test_text_that_would_make_a_pattern_backtrack(tmp_path):
    size = 300_000
    bodies = [
        "return a + 1\n" + "#" * size,
        "return r'" + "[" * size + "'",
        "return r'" + r"\N{" * size + "'",
        "return '{" + "a" * size + "'",
        'return "' + r"\"" * size + '\\\n"',
        "a +\n    " + r'\"""' * size,
        "a +\n    # " + "except " * size,
    ]
    for index, body in enumerate(bodies):
        (tmp_path / f"case_{index}.py").write_text(f"def f(a):\n    {body}\n")
    finished = check_edits(tmp_path, "--limit", "300", "--compile", "1")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert finished.stdout.startswith(f"{len(bodies)} functions")


@pytest.mark.slow
def test_the_check_reports_on_a_real_module():
    finished = check_edits("textwrap", "--sample", "3", "--limit", "0")
    assert finished.returncode == 1
    assert finished.stdout.startswith("3 functions")
    assert "\n0 exceptions in families\n" in finished.stdout
    assert check_edits("no_such_package").returncode == 2
