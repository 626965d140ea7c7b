"""`pytest --hierdebug`, as a user runs it."""

import os
import subprocess
import sys

import pytest

from tests.core.check.support import SHOP, SOUND_SHOP
from tests.core.repair.support import snapshot

pytestmark = pytest.mark.slow

FAULT = "shop.py:5  return price + price * percent // 100"
# tests/test_install.py sees that pytest finds the plugin by itself.
ENVIRONMENT = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "hierdebug_pytest"}


def run_pytest(root, *arguments):
    before = snapshot(root)
    result = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments],
        cwd=root,
        env=os.environ | ENVIRONMENT | {"COLUMNS": "120", "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert snapshot(root) == before
    assert "Traceback" not in result.stdout + result.stderr
    return result.returncode, result.stdout.split("= hierdebug =")[1:]


def test_without_the_flag_or_a_failure_nothing_is_loaded_or_said(make_project):
    loaded = """
        import sys

        def test_loaded():
            assert [name for name in sys.modules if "hierdebug" in name] == ["hierdebug_pytest"]
        """
    root = make_project({**SHOP, "test_loaded.py": loaded})
    assert run_pytest(root, "test_loaded.py") == (0, [])
    assert run_pytest(root, "test_shop.py") == (1, [])
    assert run_pytest(root, "--hierdebug", "-k", "tax") == (0, [])


def test_it_explains_the_failure_that_was_selected(make_project):
    root = make_project({**SHOP, "test_a.py": "def test_other():\n    assert False\n"})
    status, (said,) = run_pytest(root, "--hierdebug", "-x", "-k", "discount")
    assert status == 1
    assert FAULT in said
    assert "hierdebug fix --test test_shop.py::test_discount" in said
    assert "test_other" not in said
    assert "short test summary" not in said


def test_under_xdist_it_explains_once(make_project):
    options = ("-p", "xdist.plugin", "-n", "1", "-x")
    _, (said,) = run_pytest(make_project(SHOP), "--hierdebug", *options)
    assert FAULT in said


def test_in_addopts_it_stays_out_of_its_own_runs(make_project):
    conftest = """
        import os

        def pytest_sessionstart(session):
            is_on = session.config.pluginmanager.has_plugin("hierdebug-explainer")
            assert is_on == ("copy" not in os.getcwd().split(os.sep))
        """
    files = {**SHOP, "pytest.ini": "[pytest]\naddopts = --hierdebug\n", "conftest.py": conftest}
    _, (said,) = run_pytest(make_project(files))
    assert FAULT in said


def test_an_error_on_import_is_explained(make_project):
    shop = SOUND_SHOP["shop.py"] + "\n        LEAST = discount(1, None)\n"
    status, (said,) = run_pytest(make_project({**SHOP, "shop.py": shop}), "--hierdebug")
    assert status == 2
    assert "shop.py:5" in said


def test_an_interrupted_run_is_not_explained(make_project):
    root = make_project({**SHOP, "test_z.py": "def test_z():\n    raise KeyboardInterrupt\n"})
    assert run_pytest(root, "--hierdebug") == (2, [])
