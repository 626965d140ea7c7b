"""The oldest and the newest Python and pytest that a user's project may have."""

import shutil
import subprocess

import platformdirs
import pytest

from hierdebug_core._evidence.observer import run_each
from hierdebug_core._runner.runner import ORIGINAL
from tests.core.repair.support import changed_lines, node_named, run
from tests.core.search.support import opened

pytestmark = pytest.mark.slow

PROJECT = {
    "words.py": '''
        def words(text):
            for word in text.split():
                yield word

        def longest(text):
            """
            >>> longest("a bb")
            'bb'
            """
            best = ""
            for word in words(text):
                if len(word) < len(best):
                    best = word
            return best
    ''',
    "test_words.py": """
        from words import longest

        def test_longest():
            assert longest("to be continued") == "continued"
            assert longest("one two a") == "one"
    """,
}


@pytest.fixture(params=[("3.9", "7.0.1"), ("3.14", "9.2.0")], ids="-".join)
def python(request):
    version, pytest_version = request.param
    folder = platformdirs.user_cache_path("hierdebug") / "tests" / f"{version}-{pytest_version}"
    python = folder / "bin" / "python"
    if not (folder / "bin" / "pytest").exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"micromamba is needed to fetch Python {version}")
        create = ["micromamba", "create", "-qyp", folder, "-c", "conda-forge"]
        subprocess.run([*create, f"python={version}", "pip"], check=True)
        subprocess.run(
            [python, "-m", "pip", "-q", "install", f"pytest=={pytest_version}"], check=True
        )
    return str(python)


def test_the_whole_job(make_project, python):
    outcome = run(make_project(PROJECT), "words.py::longest", python=python, budget=60)
    assert changed_lines(outcome) in (["if len(word) > len(best):"], ["if len(best) < len(word):"])
    assert outcome.verification.now_passing == ("test_words.py::test_longest",)
    assert node_named(outcome, "words").cases[0].actual == "yields ['to', 'be', 'continued']"
    assert outcome.tree.cases[0].expected == "'continued'"
    assert outcome.trace.steps[-1].values["return"] == "''"
    assert ("len(word) < len(best)", "False") in [(each.name, each.value) for each in outcome.why]


SHAPES = {
    "shapes.py": """
        import functools, threading

        double = lambda n: 2 * n
        def one(): return 1

        @functools.lru_cache
        def sign(n):
            if n < 0:
                return -1
            return one()

        def doubled(numbers):
            for n in numbers:
                yield double(n)

        def aside(n):
            thread = threading.Thread(target=sign, args=[n])
            thread.start()
            thread.join()
            return True
    """,
    "test_shapes.py": """
        import pytest
        from shapes import *

        @pytest.mark.parametrize("n", range(-4, 4))
        def test_it(n):
            assert aside(n) and list(doubled(range(n))) == list(range(0, 2 * n, 2))
    """,
}


def test_lines_are_covered_alike_with_and_without_a_tracer(make_project, python):
    """Where Python has `sys.monitoring`, that watches the lines if no calls are wanted."""
    with opened(make_project(SHAPES), python=python) as project:
        runner, baseline = project.inquiry.runner, project.problem.baseline
        tests = baseline.suite.tests
        traced = run_each(runner, baseline, tests, ORIGINAL, watch="calls")
        monitored = run_each(runner, baseline, tests, ORIGINAL, watch="lines", in_turns=True)
    assert [monitored[t].coverage.lines for t in tests] == [traced[t].coverage.lines for t in tests]
    (lines,) = monitored[tests[-1]].coverage.lines.values()
    assert lines == {3, 4, 8, 10, 13, 14, 17, 18, 19, 20}
