"""Messages on the wire, and what a real worker answers to each request."""

import os
import sys
import textwrap
from dataclasses import FrozenInstanceError, replace

import pytest

from hierdebug_core._protocol import replies, requests
from hierdebug_core._protocol.effects import Effect
from hierdebug_core._protocol.requests import Focus, Permissions, RunTests
from hierdebug_core._protocol.wire import decode, encode
from hierdebug_core._runner.launcher import Launcher
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._runner.worker import Worker, can_fork, start_request
from hierdebug_core._settings import Settings
from hierdebug_core._source.workspace import Workspace
from tests.core.guest.guard_lab import posix_only

PYTHON = os.environ.get("HIERDEBUG_TEST_PYTHON", sys.executable)
FILES = {
    "pytest.ini": "[pytest]\ntestpaths = tests\npythonpath = . ../sibling\n",
    # An ordinary user of Windows can't make the link that brings a sibling into the copy.
    "linked.py" if sys.platform == "win32" else "../sibling/linked.py": "",
    "shop.py": '''\
        RATE = 2

        def price(kind):
            """
            >>> price(1)
            2
            """
            return kind + RATE

        def other():
            return 0
        ''',
    "late.py": "open('late.txt', 'w').close()\ndef one():\n    return 0\n",
    "raising.py": "raise KeyError('on import')\n",
    "broken.py": "x = 1\ndef (\n",
    "more/test_more.py": "def test_more(): pass\n",
    "tests/test_shop.py": """\
        import subprocess, sys
        import linked, shop

        def test_price():
            assert shop.price(3) == 6

        def test_child():
            code = "import shop; assert shop.price(3) == 6"
            assert subprocess.call([sys.executable, "-c", code]) == 0

        def test_mocks(monkeypatch):
            for name in ("json.dumps", "json.loads", "json.load", "os.write", "time.monotonic"):
                monkeypatch.setattr(name, None)
            import os
            os._exit(shop.other())
        """,
}


class Project:
    def __init__(self, root):
        self.root = root
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(textwrap.dedent(text))
        self.shop = str(root / "shop.py")
        self.launchers = []

    def worker(self, env=None, **changes):
        workspace, settings = Workspace(self.root), Settings(python=PYTHON, env=env or {})
        self.launchers.append(Launcher(workspace, settings))
        start = replace(start_request(workspace, settings), **changes)
        return Worker(self.launchers[-1], start, may_fork=True, patience=60)

    def edit(self, body):
        return requests.FunctionEdit(self.shop, "price", None, 3, 8, f"def price(kind):\n {body}\n")

    def record(self, worker):
        plan = requests.RecordingPlan(self.shop, "price", 3, 3, 9, 0, 9, True, True, True, [])
        job = RunTests([order("test_price", "cases")], plans=[replace(plan, name="no"), plan])
        return run(worker, job).reports[0]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve() / "project")
    yield project
    for launcher in project.launchers:
        launcher.close()


def order(test, watch=""):
    return requests.TestOrder(test if ":" in test else f"tests/test_shop.py::{test}", 10, 30, watch)


def run(worker, job):
    return worker.run([job], Permissions())[0]


def refocus(worker, focus):
    worker.refocus(focus)
    return worker.suite


@pytest.mark.parametrize(
    "message",
    [
        replies.BatchDone(),
        replies.JobReply(1, replies.Ended("crashed", -9)),
        replies.StepRecord(0, 1, 1, 1, {"kind": "'Ended'", "effects": "'\udc80\n'"}, ["kind"], []),
        replies.NotStarted("pytest-failed", effects=(Effect("write", "/a"),)),
        RunTests([], requests.ConstantEdit("/a.py", [requests.NewValue("N", "1")]), plans=[]),
    ],
)
def test_a_message_comes_back_as_it_was_sent(message):
    assert encode(message).count(b"\n") == 1
    assert decode(encode(message)) == message


def test_a_message_is_a_frozen_dataclass():
    ended = replies.Ended("crashed")
    assert ended == replies.Ended(how="crashed", exit_code=None) != replace(ended, exit_code=1)
    assert ended in {replies.Ended("crashed", None)}
    assert replies.BatchDone() != replies.NotPrimed()
    assert repr(ended) == "Ended(how='crashed', exit_code=None)"
    assert replies.Ended.__match_args__ == ("how", "exit_code")
    with pytest.raises(FrozenInstanceError):
        ended.how = "finished"
    with pytest.raises(FrozenInstanceError):
        del ended.how


@pytest.mark.parametrize(
    ("values", "named"),
    [((), {}), (("a", 1, 2), {}), (("a",), {"how": "b"}), (("a",), {"other": 1})],
)
def test_a_message_takes_each_of_its_fields_once(values, named):
    with pytest.raises(TypeError):
        replies.Ended(*values, **named)


@pytest.mark.parametrize("line", [b"hello\n", b"\xff\n", b"3\n", b'{"kind": "BatchDone"}\n'])
def test_other_lines_are_no_messages(line):
    with pytest.raises(ValueError):
        decode(line)


def test_noise_before_the_first_message_is_skipped(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('hello\\n{}', flush=True)")
    assert len(project.worker(env={"PYTHONPATH": str(tmp_path)}).suite.tests) == 3


@pytest.mark.slow
def test_the_suite_tells_usual_paths_and_linked_files(project):
    # Our own pytest plugin is installed as editable, so it would be a linked file too.
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    suite = project.worker(env, test_files=[str(project.root / "more/test_more.py")]).suite
    assert "more/test_more.py::test_more" in suite.tests
    assert suite.usual_paths == [str(project.root / "tests")]
    assert suite.linked_files == [str(project.root.parent / "sibling/linked.py")]
    named = project.worker(arguments=["tests/test_shop.py::test_price"]).suite
    assert named.usual_paths == [str(project.root / "tests/test_shop.py")]


@pytest.mark.slow
def test_refocusing_gives_the_suite_of_a_new_worker(project):
    first = Focus(project.shop, "price", expect=["price(1) == 2"], doctest_files=[project.shop])
    second = Focus(project.shop, "other", expect=["other() == 0"])
    late = Focus(str(project.root / "late.py"), "one", expect=["one() == 1"])
    worker = project.worker(focus=first)
    assert worker.suite.extra_tests == ["shop.py::shop.price", "expect: price(1) == 2"]
    for focus in (second, Focus(), first, late):
        warm, new = refocus(worker, focus), project.worker(focus=focus).suite
        # Each process has a temporary folder of its own, which may be on its path.
        assert replace(warm, sys_path=[]) == replace(new, sys_path=[])
        assert len(warm.sys_path) == len(new.sys_path)
        assert warm.has_extra_imports == (focus is late)


@pytest.mark.skipif(not can_fork(), reason="a worker that can't fork is started again")
def test_what_a_focus_imports_is_watched_and_can_be_edited(project):
    worker, late = project.worker(), str(project.root / "late.py")
    assert not worker.suite.effects
    suite = refocus(worker, Focus(late, "one", expect=["one() == 1"]))
    assert late in suite.imported.lines
    edit = requests.FunctionEdit(late, "one", None, 2, 3, "def one():\n return 1\n")
    job = RunTests([order("expect: one() == 1")], edit)
    assert run(worker, job).reports[0].passed
    suite = refocus(worker, Focus())
    assert suite.has_extra_imports
    assert suite.effects == (Effect("write", str(project.root / "late.txt")),)
    assert run(worker, job).reports[0].status == "missing"


def test_errors_go_with_the_focus_that_met_them(project):
    raising = Focus(str(project.root / "raising.py"), "f", expect=["True"])
    worker = project.worker(focus=raising)
    errors = worker.suite.errors
    assert errors[raising.file].exception == "KeyError"
    assert not refocus(worker, Focus()).errors
    assert refocus(worker, raising).errors == errors
    with pytest.raises(StartFailed) as failure:
        refocus(worker, Focus(compile=[str(project.root / "broken.py")]))
    assert (failure.value.cause.reason, failure.value.cause.line) == ("syntax", 2)


def test_a_variable_called_kind_is_recorded(project):
    report = project.record(project.worker())
    (case,) = report.record.cases
    assert (case.function, case.inputs, case.actual, case.expected) == (1, {"kind": "3"}, "5", "6")
    assert report.record.steps[-1].values == {"kind": "3", "return": "5"}
    assert (report.failure.site.line, report.failure.exception) == (5, "AssertionError")


def test_edits_are_screened_and_compared(project):
    worker = project.worker()
    (case,) = project.record(worker).record.cases
    call = requests.RecordedCall(
        project.shop, "price", 3, case.frozen, case.frozen_expected, None, case.route, case.actual
    )
    right, invalid = project.edit("return kind * 2"), project.edit("return +")
    job = requests.ScreenEdits([call], [right, invalid])
    usable, replayed, refusal, steady = run(worker, job).answers
    assert (usable.usable, replayed.calls[0][0], steady.steady) == ([True], "expected", True)
    assert refusal == replies.EditRefused("invalid", "invalid syntax (line 4)")
    job = requests.CompareEdits([call], [[right], [project.edit("return 6")], [invalid]], 4)
    varied, one, other, refused = run(worker, job).answers
    assert varied.calls[0] == [0, False, "3"]
    assert one.outcomes[0] == other.outcomes[0]
    assert one.outcomes != other.outcomes
    assert refused == refusal


@pytest.mark.parametrize(
    ("name", "value", "refusal"),
    [("RATE", "{}['a']", ("invalid", "KeyError: 'a'")), ("NEW", "1", ("needs_import",))],
)
def test_a_constant_that_can_not_be_set_is_refused(project, name, value, refusal):
    edit = requests.ConstantEdit(project.shop, [requests.NewValue(name, value)])
    result = run(project.worker(), RunTests([order("test_price")], edit))
    assert result.refusal == replies.EditRefused(*refusal)


def test_values_are_forced(project):
    worker, edit = project.worker(), project.edit(f"return {requests.FORCE}(kind + RATE)")
    job = RunTests([order("test_price")], edit, force=requests.ForceOutput("5", 1, "6"))
    assert run(worker, job).reports[0].passed
    job = replace(job, force=requests.ForceExpression(False, 1, "6", ["kind"]))
    assert run(worker, job).reports[0].evaluations == [replies.Evaluation(1, True, "5", "6", ["3"])]


def test_a_test_s_subprocess_gets_the_edit_and_is_covered(project):
    worker, job = project.worker(), RunTests([order("test_child", "lines")])
    (unchanged,) = worker.run([job], None)
    job = replace(job, edit=project.edit("return kind * 2"))
    assert run(worker, job).reports[0].failure.exception == "Stopped"
    (report,) = worker.run([job], Permissions(unchanged.effects))[0].reports
    assert report.passed
    assert report.coverage.ran(replies.Place(project.root / "shop.py", 4))


@posix_only
def test_coverage_is_sent_while_a_test_mocks_json_os_and_time(project):
    worker, job = project.worker(), RunTests([order("test_mocks", "lines")])
    assert run(worker, job).reports[0].status == "crashed"
    assert run(worker, job).reports[0].coverage.lines == {project.root / "shop.py": {11}}


@pytest.mark.parametrize("no_fork", ["", "1"])
@pytest.mark.slow
def test_a_recorded_case_becomes_a_test(project, monkeypatch, no_fork):
    monkeypatch.setenv("HIERDEBUG_NO_FORK", no_fork)
    worker = project.worker()
    (case,) = project.record(worker).record.cases
    test = requests.CaseTest(
        "case: 1", project.shop, "price", 0, None, "", [], case.frozen, "value", "6"
    )
    assert refocus(worker, Focus(cases=[test])).extra_tests == [test.id]
    edits = [project.edit("return 6"), None, project.edit("return +")]
    edited, unchanged, invalid = worker.run(
        [RunTests([order(test.id)], e) for e in edits], Permissions()
    )
    assert edited.reports[0].passed
    assert unchanged.reports[0].failure.message == "5 is not 6"
    assert invalid.refusal.detail == "invalid syntax (line 4)"


@pytest.mark.skipif(not can_fork(), reason="priming needs forks")
@pytest.mark.slow
def test_a_costly_session_fixture_is_set_up_once_for_a_batch(project):
    (project.root / "tests/conftest.py").write_text(
        "import pytest, time\n"
        "@pytest.fixture(scope='session', autouse=True)\n"
        "def costly():\n"
        "    end = time.process_time() + 0.3\n"
        "    while time.process_time() < end: pass\n"
    )
    worker, job = project.worker(), RunTests([order("test_price")])
    assert worker.run([job], None)[0].reports[0].cpu_seconds > 0.3
    results = worker.run([replace(job, edit=project.edit("return 6"))] * 4, Permissions())
    assert [(r.reports[0].passed, r.reports[0].cpu_seconds < 0.3) for r in results] == [
        (True, True)
    ] * 4
