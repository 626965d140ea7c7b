"""What only Windows has: drive letters, names without case, cmd, and no signals or links."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from hierdebug_core._phrases import shell_line
from tests.core.cli.projects import (
    CALC,
    CHECKOUT,
    FIXED_CALC,
    ONE_BUG,
    TEST_CALC,
    is_gone,
    wait_for,
)
from tests.core.cli.test_end_to_end import HIERDEBUG, OPTIONS, hierdebug
from tests.core.guest.guard_lab import lab_fixture  # noqa: F401
from tests.core.repair.support import run
from tests.server.conftest import start_editor  # noqa: F401

pytestmark = [pytest.mark.windows, pytest.mark.skipif(os.name != "nt", reason="needs Windows")]
slow = pytest.mark.slow


def crlf(text):
    return text.replace("\n", "\r\n")


CRLF_BUG = {"src/calc.py": crlf(CALC).encode(), "tests/test_calc.py": crlf(TEST_CALC).encode()}
CRLF_BUG["pytest.ini"] = b"[pytest]\r\npythonpath = src\r\n"


@slow
def test_why_check_and_fix_on_files_with_crlf(make_project):
    root = make_project(CRLF_BUG, "my projéct")
    why = json.loads(hierdebug(root, "why", "--json").stdout)["why"]
    assert ("src/calc.py", 4) in [(step["file"], step["line"]) for step in why]

    found = json.loads(hierdebug(root, "fix", r"SRC\Calc.py::add_up", "--json").stdout)
    assert "+++ b/src/calc.py\n" in found["diff"]
    # As PowerShell's `>` saves it.
    (patch := root.parent / "fix.diff").write_text(found["diff"].replace("\r", ""), "utf-16")
    checked = json.loads(hierdebug(root, "check", str(patch), "--json").stdout)
    assert checked["status"] == "fixed"

    assert hierdebug(root, "fix", "--test", r"tests\test_calc.py", "--apply").returncode == 0
    assert (root / "src/calc.py").read_bytes() == crlf(FIXED_CALC).encode()


@slow
def test_a_project_on_another_drive_than_python_and_the_temporary_folder():
    if CHECKOUT.drive == Path(tempfile.gettempdir()).drive:
        pytest.skip("no second drive is known")
    example = CHECKOUT / "examples" / "bookshop"
    outcome = run(Path(str(example).lower()), action="why")
    assert outcome.why[0].file == "tests/test_checkout.py"
    assert "bookshop/checkout.py" in {step.file for step in outcome.why}


@slow
async def test_an_editor_may_spell_the_drive_either_way(start_editor, make_project):  # noqa: F811
    root = make_project({**CRLF_BUG, "src/calc.py": FIXED_CALC}, "my projéct #1")
    editor = await start_editor(root)
    editor.open("src/calc.py", crlf(CALC))
    assert "%3A/" in editor.uri("src/calc.py")

    reply = await editor.execute("debug", uri=(root / "src/calc.py").as_uri(), line=1)

    assert (reply["status"], editor.text("src/calc.py")) == ("fixed", crlf(FIXED_CALC))
    [change] = editor.edits[0].document_changes
    assert change.text_document.uri == editor.uri("src/calc.py")


@slow
def test_an_orphan_ends_with_a_killed_host_though_the_test_is_stuck_in_c(make_project, tmp_path):
    tests = """
        import os, subprocess, sys

        def test_stuck():
            sleeper = [sys._base_executable, "-c", "import time; time.sleep(120)"]
            starter = f"import subprocess; print(subprocess.Popen({sleeper}, stdout=-3).pid)"
            orphan = subprocess.Popen([sys.executable, "-c", starter], stdout=-1).stdout.readline()
            with open(os.environ["PIDS"] + ".tmp", "w") as file:
                print(os.getpid(), int(orphan), file=file)
            os.rename(file.name, os.environ["PIDS"])
            9**9**9
    """
    (temporary := tmp_path / "temporary").mkdir()
    pids = tmp_path / "pids"
    environment = os.environ | {"PIDS": str(pids), "TMPDIR": str(temporary)}
    root = make_project({"test_stuck.py": tests})
    with psutil.Popen([HIERDEBUG, "fix", *OPTIONS], cwd=root, env=environment) as launcher:
        wait_for(pids.exists, 120)
        processes = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
        launcher.kill()
    wait_for(lambda: all(map(is_gone, processes)) and not any(temporary.iterdir()), 30)


@slow
def test_nothing_beside_the_project_is_copied(make_project, tmp_path):
    (tmp_path / "download.iso").write_text("large")
    test = "import os\ndef test_it():\n    assert not os.path.isfile('../download.iso') or "
    test += "os.path.islink('../download.iso')\n"
    assert run(make_project({**ONE_BUG, "test_calc.py": test})).status == "no_failing_test"


@pytest.mark.parametrize("word", ["a b", "C:\\my files\\", "f('a') == \"b\"", "a&b", "t[x>1]", ""])
def test_a_suggested_command_survives_cmd(word):
    line = shell_line(sys.executable, "-c", "import sys; print(sys.argv[1])", word)
    assert subprocess.check_output(line, shell=True, text=True) == f"{word}\n"


@pytest.mark.parametrize("spelling", ["'KEEP.TXT'", "'base\\\\..\\\\keep.txt'", "'keep.txt.'"])
def test_the_guard_knows_a_file_by_any_spelling(lab, spelling):
    code = f"open({spelling}, 'w').close()"
    assert lab.check_stopped(code).public == [("write", lab.path("keep.txt"))]
    lab.check_clean(code, lab.observe("open('keep.txt', 'w').close()").effects)


@pytest.mark.parametrize(
    "code",
    [
        "subprocess.run(['cmd', '/c', 'del', 'keep.txt'])",
        "subprocess.run('del keep.txt', shell=True)",
        "os.system('del keep.txt')",
        "subprocess.run(f'copy keep.txt {tempfile.mkdtemp()}', shell=True)",
    ],
)
def test_the_guard_stops_a_command_unless_it_was_observed(lab, code):
    code = f"import subprocess; {code}"
    assert lab.check_stopped(code).public[0][0] == "command"
    allowed = lab.observe(code).effects
    lab.reset()
    lab.check_clean(code, allowed)


def test_the_user_can_allow_a_program_but_not_what_follows_it(lab):
    options = {"allow_command": ["HOSTNAME.EXE"], "before": "import subprocess"}
    lab.check_clean("subprocess.run('hostname'); subprocess.run('hostname', shell=True)", **options)
    lab.check_stopped("subprocess.run('hostname & del keep.txt', shell=True)", **options)


def test_the_guard_lets_no_other_process_be_ended(lab):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        # On Windows, any signal but a console's ends the process.
        lab.check_stopped(f"os.kill({bystander.pid}, 9)")
        assert bystander.poll() is None
        bystander.kill()
