"""Runs the debugger on a project as any caller would."""

import os
import shutil
import subprocess
import sys

from hierdebug_core import Request, Settings, debug
from tests.programs import git_program


def request_for(root, target=None, *, action="fix", simulate=False, buffers=None, **settings):
    lists = {name: tuple(settings.pop(name, ())) for name in ("tests", "expect", "bindings")}
    # The plugins in our own environment would triple the time that each pytest takes to start.
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **settings.pop("env", {})}
    python = os.environ.get("HIERDEBUG_TEST_PYTHON", sys.executable)
    defaults = {"python": python, "model": "none", "budget": 30, "env": env}
    settings = Settings(**{**defaults, **settings})
    return Request(
        folder=root,
        action=action,
        target=target,
        simulate=simulate,
        buffers=buffers or {},
        settings=settings,
        **lists,
    )


def run(root, target=None, *, on_event=None, **options):
    before = snapshot(root)
    outcome = debug(request_for(root, target, **options), on_event=on_event)
    assert snapshot(root) == before
    return outcome


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def changed_lines(outcome):
    """The lines that the patch puts in, stripped."""
    return [
        change.after.lines[line - 1].strip()
        for change in outcome.patch
        for hunk in change.hunks
        for line in hunk.new
    ]


def node_named(outcome, name):
    return next(node for node in outcome.tree.walk() if node.name == name)


def passes_with_patch(root, outcome):
    """Judges a fix without any of our code: git applies the diff to a copy, and pytest runs."""
    copy = shutil.copytree(root, root.with_name("judged"))
    diff = outcome.patch.diff(root).encode()
    subprocess.run([git_program(), "apply", "-"], input=diff, cwd=copy, check=True)
    command = [sys.executable, "-B", "-m", "pytest", "-q"]
    return subprocess.run(command, cwd=copy, capture_output=True).returncode == 0
