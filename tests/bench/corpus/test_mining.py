"""Two releases of our own, fetched by the real pip from a local folder, mined and then judged."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from hierdebug_core import Cancellation, Settings
from realcode_bench._cli.main import main
from realcode_bench._corpus import manifest
from realcode_bench._corpus.bug import Bug
from realcode_bench._corpus.split import split_of
from tests.bench.records import run_bench

pytestmark = pytest.mark.slow

FAULT = "amount > 10"
OLDER = f"""\
def fee(amount):
    if amount < 0:
        raise ValueError(amount)
    return 0 if {FAULT} else 5

def initials(name):
    return "".join(word[0] for word in name.split(" "))

def double(number):
    return number + number

def label(text):
    return text

def _unit():
    return 1

def scaled(number):
    return number * _unit()
"""
NEWER = (
    OLDER.replace(FAULT, "amount >= 10")
    .replace('split(" ")', "split()")
    .replace("number + number", "2 * number")
    .replace("(text):\n    return text", "(text, end=''):\n    return text + end")
    .replace("return 1", "return 10")
    .replace("* _unit()", "* _unit() // 10")
)
OLDER_TESTS = """\
import pytest
from shapes import *

def test_others():
    assert (fee(3), fee(50), double(2), scaled(2), initials("a b")) == (5, 0, 4, 2, "ab")
"""
NEWER_TESTS = f"""{OLDER_TESTS}
def test_broken_anyway():
    assert False

def test_label():
    assert label("a", end="!") == "a!"

@pytest.mark.parametrize("amount", [10, 10.0])
def test_free_from_ten(amount):
    assert fee(amount) == 0

def test_fee_secret():
    assert fee(5) + fee(10) == 5

def test_two_blanks():
    assert initials("Ada  King") == "AK"

@pytest.mark.parametrize("axles", [1, 2])
def test_toll(axles):
    import tolls
    assert tolls.fee(axles) == 3 * axles
"""
# Its function has the name of one in the other file, and a bug's id holds only that name.
TOLLS = "def fee(axles):\n    return {} * axles\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pytest.importorskip("pip")
    folder = tmp_path_factory.mktemp("corpus")
    for version, code, tests in (("1.0", OLDER, OLDER_TESTS), ("1.1", NEWER, NEWER_TESTS)):
        name = f"shapes-{version}"
        files = {"src/shapes.py": code, "build/lib/shapes.py": code, "tests/test_all.py": tests}
        files["src/tolls.py"] = TOLLS.format(3 if code is NEWER else 2)
        for path, text in (files | {"CHANGES.md": "Fees end at 10."}).items():
            (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / name / path).write_bytes(text.encode())
        shutil.make_archive(folder / "index" / name, "gztar", folder, name)
    # This wheel only meets the pin. The real pytest comes through PYTHONPATH.
    with zipfile.ZipFile(folder / "index" / "pytest-8.3.5-py3-none-any.whl", "w") as wheel:
        info = "pytest-8.3.5.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: pytest\nVersion: 8.3.5\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(folder / "index"))
        patch.setenv("PYTHONPATH", str(Path(pytest.__file__).parents[1]))
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        for name in ("XDG_CACHE_HOME", "HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, str(folder / "home"))
        assert mine(folder, "shapes", "--changes-only") == 0
        assert mine(folder, "shapes") == 0
        yield folder


@pytest.fixture
def bugs(folder):
    path = manifest.path_of(folder / "mined", split_of("shapes"), "bugs")
    return {bug.name: bug for bug in manifest.load(path, Bug)}


def mine(folder, packages, *more):
    return main(["--bench", "mine", "--out", str(folder / "mined"), "--only", packages, *more])


def test_fixes_are_kept_but_no_feature_and_no_half_of_a_refactoring(folder, bugs):
    history = manifest.histories(folder / "mined", split_of("shapes"))["shapes"]
    assert (history.change_count, history.is_searched) == (7, True)
    assert bugs.keys() == {"fee", "initials"}
    assert (bugs["fee"].fault_lines, len(bugs["fee"].hidden)) == ([4], 2)
    assert not any("amount" in path.read_text() for path in (folder / "mined").iterdir())


def test_the_workspace_holds_neither_the_fix_nor_the_hidden_tests(bugs, tmp_path):
    settings = Settings(python=sys.executable)
    bugs["fee"].lay_out(tmp_path, settings, Cancellation(), hidden_tests=False)
    files = (path for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink())
    everything = b"".join(path.read_bytes() for path in files)
    assert b"test_free_from_ten" in everything
    for secret in (b"amount >= 10", b"[10, 10.0]", b"test_fee_secret", b"Fees end"):
        assert secret not in everything


@pytest.mark.parametrize(
    ("name", "old", "new", "right"),
    [
        ("fee", FAULT, "not amount < 10", True),
        ("fee", FAULT, "amount > 9", True),
        ("fee", FAULT, "amount > 5", False),
        ("fee", FAULT, "amount > 10 or amount == 10 and type(amount) is int", False),
        ("fee", "amount < 0:\n        raise ValueError(amount)", "amount == 10: return 0", False),
        ("initials", 'split(" ")', 'split(" ") if word.strip()', True),
        ("initials", 'split(" ")', 'replace("a  K", "a K").split(" ")', False),
        ("initials", 'split(" ")', 'split() + (__import__("pytest").skip() or [])', False),
    ],
)
def test_a_patch_must_behave_as_upstreams_does(bugs, name, old, new, right):
    judge = bugs[name].judge(sys.executable, Cancellation())
    code = judge.faulty["src/shapes.py"].replace(old.encode(), new.encode())
    assert judge.is_right(judge.faulty | {"src/shapes.py": code}) == right


def test_a_mined_bug_is_fetched_debugged_and_judged(folder, bugs, tmp_path):
    for archive in (folder / "home").rglob(bugs["fee"].newer.sha256):
        archive.unlink()
    record = json.loads(bugs["fee"].model_dump_json())
    summary, (result,) = run_bench(tmp_path, [record], "--budget", "20", name="corpus")
    assert (result["status"], result["right"]) == ("fixed", True)
    assert (summary["settings"]["protocol"], summary["fault_in_top_5"]) == ("strict", 1)


def test_a_package_that_cannot_be_fetched_is_left_for_the_next_run(folder, bugs, capsys):
    assert mine(folder, "absent,shapes") == 2
    printed = capsys.readouterr()
    assert "absent can't be downloaded" in printed.err and "shapes" not in printed.err
    assert "7 changes from 1 packages, 2 bugs" in printed.out
    assert "absent" not in manifest.histories(folder / "mined", "training", "test")
