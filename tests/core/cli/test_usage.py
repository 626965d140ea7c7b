"""What the command line asks of the debugger, and what it makes of each kind of answer."""

import json
from pathlib import Path

import pytest

import hierdebug_core
from hierdebug_core import HierdebugError, Outcome
from hierdebug_core._cli.main import main
from hierdebug_core._results import Case, FailingTest, Node, Step, Stopped, Suspect, Trace
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._source.text import SourceFile
from tests.programs import QUOTE

CONTRACT = {"status", "message", "diff", "suspects", "tree", "trace", "stats"}


@pytest.fixture
def answer_with(monkeypatch):
    """Scripts the debugger's answer, and returns the list of requests that it gets."""

    def script(answer):
        requests = []

        def debug(request, **_):
            requests.append(request)
            print("a library's stray output")
            if isinstance(answer, Exception):
                raise answer
            return answer

        monkeypatch.setattr(hierdebug_core, "debug", debug)
        return requests

    return script


def test_only_given_settings_are_passed_on(answer_with):
    requests = answer_with(Outcome(status="no_failing_test", message=""))
    main(["fix"])
    main(
        [
            "fix",
            "--test",
            "a",
            "--test",
            "b",
            "--expect",
            "c",
            "--budget",
            "5",
            "--allow-write",
            "out",
            "--",
            "-k",
            "x",
            "--json",
        ]
    )
    plain, full = requests
    assert not plain.settings.model_fields_set
    assert (full.target, full.tests, full.expect) == (None, ("a", "b"), ("c",))
    assert full.settings.model_dump(exclude_unset=True) == {
        "budget": 5,
        "allow_write": (str(Path.cwd() / "out"),),
        "pytest_args": ("-k", "x", "--json"),
    }


@pytest.mark.parametrize("command", ["fix", "why", "trace", "tree"])
def test_a_call_or_a_script_takes_the_place_of_a_test(answer_with, command):
    requests = answer_with(Outcome(status="no_failing_test", message=""))
    assert main([command, "--call", "f(3)"]) == main([command, "--script", "a.py 'b c' -d"]) == 0
    assert [(each.action, each.call, each.script) for each in requests] == [
        (command, "f(3)", ()),
        (command, None, ("a.py", "b c", "-d")),
    ]


def test_why_takes_a_value(answer_with):
    requests = answer_with(Outcome(status="not_fixed", message=""))
    assert main(["why", "a.py:3", "--value", "self.size"]) == 0
    assert (requests[0].target, requests[0].value) == ("a.py:3", "self.size")


@pytest.mark.parametrize("flags", [["--verbose"], ["--no-such-flag" + "g" * 9000]])
def test_an_error_is_brief_too(capsys, flags):
    assert main(["fix", "--brief", *flags]) == 2
    out = capsys.readouterr().out
    assert len(out) <= 8000
    assert json.loads(out)["slug"] == "bad-usage"


@pytest.mark.parametrize(
    ("command", "status", "exit_status"),
    [
        ("fix", "fixed", 0),
        ("fix", "no_failing_test", 0),
        ("fix", "partial", 1),
        ("fix", "suggested", 1),
        ("fix", "not_fixed", 1),
        ("trace", "not_fixed", 0),
        ("tree", "not_fixed", 0),
    ],
)
def test_exit_status(answer_with, capsys, command, status, exit_status):
    answer_with(Outcome(status=status, message=""))
    assert main([command, "a.py:1", "--json"]) == exit_status
    assert json.loads(capsys.readouterr().out)["status"] == status


@pytest.mark.parametrize(
    ("arguments", "answer", "cause"),
    [
        ("fix --bud 3", None, "--budget"),
        ("fix --budget 0", None, "greater than 0"),
        ("fix --budget nan", None, "budget"),
        ("fix --method guess", None, "guess"),
        ("trace", None, "TARGET"),
        ("why --script 'crash.py", None, "Close any quotes"),
        ("fxi", None, "Did you mean 'fix'?"),
        ("fix", HierdebugError("No pytest. Install it.", slug="no-pytest"), "No pytest."),
        ("fix", KeyError("oops"), "a bug of its own"),
    ],
)
def test_an_error_is_one_whole_object(answer_with, capsys, arguments, answer, cause):
    answer_with(answer)
    assert main([*arguments.split(), "--json"]) == 2
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert result.keys() >= CONTRACT
    assert result["status"] == "error"
    assert cause in result["message"]
    assert "Traceback" not in err


@pytest.mark.parametrize(
    ("status", "flags", "written"),
    [
        ("fixed", ["--apply"], True),
        ("fixed", [], False),
        ("partial", ["--apply"], False),
        ("suggested", ["--apply"], False),
    ],
)
def test_only_a_verified_fix_is_written_and_only_when_asked(
    answer_with, make_project, status, flags, written
):
    root = make_project({"a.py": "old"})
    source = SourceFile.read(root / "a.py")
    patch = Patch((FileChange(source, source.with_text("new")),))
    answer_with(Outcome(status=status, message="", root=root, patch=patch))
    main(["fix", *flags])
    assert (root / "a.py").read_text() == ("new" if written else "old")


@pytest.mark.parametrize("command", ["fix", "trace", "tree"])
def test_users_text_stays_text(answer_with, capsys, command):
    text = "[/b][red]:smile:\x1b[2J\x9b"
    case = Case(inputs={"x": text}, actual=text, expected="1", origin="model")
    place = {"file": text, "line": 1, "function": text}
    step = Step(values={"x": text}, changed=("x",), **place)
    node = Node(id="", kind="block", name=text, file=text, lines=(1, 1), cases=(case,))
    answer_with(
        Outcome(
            status="not_fixed",
            message=text,
            tree=node,
            texts={text: text},
            trace=Trace(kind="simulated", steps=(step,), test=text),
            suspects=(Suspect(reason=text, **place),),
            failing=(FailingTest(id=text, message=text),),
            stopped=(Stopped(action="write", subject="/my data"),),
        )
    )
    main([command, "a.py:1"])
    out = capsys.readouterr().out
    assert r"[/b][red]:smile:\x1b[2J\x9b" in out
    assert not {"\x1b", "\x9b", "😄"} & set(out)
    assert f"--allow-write {QUOTE}/my data{QUOTE}" in out
    assert ("the model's guess" if command == "tree" else "simulated: x =") in " ".join(out.split())
