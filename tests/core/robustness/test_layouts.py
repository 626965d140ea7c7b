"""Layouts and environments, as projects have them."""

import os
import subprocess
import sys
import sysconfig
import venv

import pytest

from hierdebug_core import HierdebugError, Settings
from hierdebug_core._doctor import examine
from hierdebug_core._runner.interpreter import find_interpreters
from hierdebug_core._source.workspace import Workspace
from tests.core.repair.support import changed_lines, run
from tests.programs import git_program

GAP = "def gap(a, b):\n    return a + b\n"
TEST = "from {} import gap\ndef test_it():\n    assert gap(9, 2) == 7\n"
slow = pytest.mark.slow
posix = pytest.mark.skipif(os.name == "nt", reason="needs links or shell scripts")


def environment_at(folder):
    """A virtual environment that borrows our pytest. Returns its site-packages."""
    venv.create(folder, symlinks=os.name != "nt")
    (packages,) = folder.glob("[Ll]ib/**/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages


@slow
@posix
def test_an_editable_namespace_package_in_an_environment_that_is_not_active(make_project):
    tests = TEST.format("acme.maths.gaps") + (
        "import subprocess\ndef test_script():\n    assert subprocess.call(['acme-tool']) == 0\n"
    )
    root = make_project({"src/acme/maths/gaps.py": GAP, "tests/test_gaps.py": tests}, "my app")
    (environment_at(root / "env") / "acme.pth").write_text(str(root / "src"))
    script = root / "env/bin/acme-tool"
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    link = root.with_name("link")
    link.symlink_to(root)
    outcome = run(link, python=None)
    assert "+++ b/src/acme/maths/gaps.py" in outcome.to_json()["diff"]
    assert (outcome.status, outcome.verification.still_passing) == ("fixed", 1)


@slow
def test_one_project_of_several_that_share_their_pytest_settings(make_project):
    tests = (
        "from gaps import gap\ndef test_it():\n    assert gap(9, 2) == int(open('seven').read())"
    )
    files = {
        "a/pyproject.toml": "",
        "a/tests/test_gaps.py": "def test_other(): assert False\n",
        "b/pyproject.toml": "",
        "b/seven": "7",
        "b/lib/gaps.py": GAP,
        "b/tests/conftest.py": "import sys\nsys.path.insert(0, 'lib')\n",
        "b/tests/test_gaps.py": tests,
    }
    outcome = run(make_project(files) / "b/lib", "gaps.py::gap")
    assert changed_lines(outcome) == ["return a - b"]
    assert outcome.verification.now_passing == ("b/tests/test_gaps.py::test_it",)


def test_an_expectation_in_a_namespace_package_with_relative_imports(make_project):
    code = "from .units import ONE\ndef more(n):\n    return n + ONE\n"
    root = make_project({"acme/units.py": "ONE = 1\n", "acme/sums.py": code})
    outcome = run(root, "acme/sums.py::more", action="trace", expect=["more(1) == 2"])
    assert outcome.status == "no_failing_test"


LATE_TEST = "def test_it():\n    from shop.gaps import gap\n    assert gap(9, 2) == 7\n"


@pytest.mark.parametrize(
    "tests, target, named",
    [
        (TEST.format("shop.gaps"), None, []),
        (LATE_TEST, "src/shop/gaps.py::gap", ["test_gaps.py::test_it"]),
    ],
    ids=["without a target", "imported by a named test"],
)
def test_another_checkout_that_is_imported_instead_is_named(make_project, tests, target, named):
    files = {"src/shop/__init__.py": "", "src/shop/gaps.py": GAP, "test_gaps.py": tests}
    other = make_project(files, "other")
    env = {"PYTHONPATH": str(other / "src"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    root = make_project(files)
    with pytest.raises(HierdebugError, match="instead of src/shop/") as caught:
        run(root, target, tests=named, env=env)
    assert caught.value.slug == "installed-copy"
    assert str(other) in str(caught.value)
    if target is None:
        findings = examine(root, Settings(python=sys.executable, env=env))
        assert [each.detail for each in findings if not each.ok] == [str(caught.value)]


@posix
@pytest.mark.parametrize("marker, manager", [("poetry.lock", "poetry"), ("Pipfile", "pipenv")])
def test_a_manager_is_asked_for_its_environment(make_project, monkeypatch, marker, manager):
    tools = make_project({manager: '#!/bin/sh\necho "${0%/*}"\n', "bin/python": ""}, "tools")
    (tools / manager).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    workspace = Workspace(make_project({marker: ""}))
    assert find_interpreters(None, workspace) == [tools / "bin/python"]


@slow
def test_a_latin_1_file_with_carriage_returns_alone(make_project):
    template = b"# coding: latin-1\rdef gap(a, b):\r    return a %s b  # caf\xe9\r"
    root = make_project({"gaps.py": template % b"+", "test_gaps.py": TEST.format("gaps")})
    diff = run(root, "gaps.py::gap").to_json()["diff"]
    subprocess.run([git_program(), "apply"], input=diff.encode(), cwd=root, check=True)
    assert (root / "gaps.py").read_bytes() == template % b"-"
