"""The bundled set of everyday mistakes."""

import ast
import sys

import pytest

from hierdebug_core import Cancellation, Settings
from hierdebug_core._source.patch import Replacement
from realcode_bench._bugs.everyday import EverydayBug
from realcode_bench._bugs.sets import SETS
from realcode_bench._fitting.faults import everyday_faults
from realcode_bench._fitting.training import everyday_bugs
from tests.bench.records import run_bench

RECORD = {
    "format_version": 1,
    "id": "prices",
    "kind": "library",
    "code": "def stem(name):\n    return name.«rstrip¦removesuffix»('.txt')\n",
    "tests": "from prices import stem\ndef test_it():\n    assert stem('cost.txt') == 'cost'\n",
    "hidden_tests": "from prices import stem\ndef test_it():\n    assert stem('tax') == 'tax'\n",
}


def test_every_record_is_python_and_none_is_in_both_splits():
    held_out = SETS["everyday"].load(SETS["everyday"].held_out)[0]
    bugs = [*everyday_bugs(), *held_out]
    assert len({bug.faulty for bug in bugs}) == len(bugs) > len(held_out) > 0
    assert all(ast.dump(ast.parse(bug.faulty)) != ast.dump(ast.parse(bug.fixed)) for bug in bugs)


def test_the_debugger_sees_neither_the_fix_nor_the_hidden_tests(tmp_path):
    EverydayBug(**RECORD).lay_out(tmp_path, Settings(), Cancellation(), hidden_tests=False)
    given = "".join(path.read_text() for path in tmp_path.iterdir())
    assert "rstrip" in given and "removesuffix" not in given and "tax" not in given


@pytest.mark.slow
def test_an_edit_that_only_pleases_the_visible_tests_is_wrong():
    bug = EverydayBug(**RECORD)
    texts = bug.faulty, "def stem(name):\n    return name[:-4]\n", bug.fixed
    assert [bug.passes(text, sys.executable, Cancellation()) for text in texts] == [0, 0, 1]


def test_a_statement_that_moves_is_one_fault():
    old, new = (
        f"def f(a):\n    a {x}\n    a {y}\n" for x, y in (("+= 1", "*= 2"), ("*= 2", "+= 1"))
    )
    (fault,) = everyday_faults("any", old.encode(), new.encode())
    assert fault.is_fixed_by([Replacement(0, len(old), new)])
    assert not fault.is_fixed_by([])


@pytest.mark.slow
def test_a_run_is_judged_by_the_hidden_tests_and_knows_the_faulty_line(tmp_path):
    summary, (result,) = run_bench(tmp_path, [RECORD], name="everyday")
    assert (summary["settings"]["protocol"], summary["precision"]) == ("strict", 1)
    assert result["fault_rank"] == 1 and "removesuffix" in result["diff"]
