"""Small projects under git, and the real exception that one of their scripts raises."""

import json
import subprocess
import sys
import textwrap

from hierdebug_core._budget import Budget, Clock
from hierdebug_core._cancellation import Cancellation
from hierdebug_core._evidence.history import History
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._propose.deduced.proposer import deduce, deduce_from_signatures
from hierdebug_core._protocol.replies import FailureReport, Frame
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Workspace
from tests.programs import git_program

# Starting pytest for each of these many cases would take fifty times as long.
_RUN = """
import json, os, sys
sys.path.insert(0, os.getcwd())
try:
    import test_it
except Exception as error:
    frames, entry = [], error.__traceback__
    while entry := entry.tb_next:
        frames.append((entry.tb_frame.f_code.co_filename, entry.tb_lineno))
    print(json.dumps([type(error).__name__, str(error), frames]))
"""


def git(root, *arguments):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    command = [git_program(), *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


def commit(root, message="Start"):
    """Gives the short hash."""
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", message)
    return git(root, "rev-parse", "--short", "HEAD").strip()


def edit(root, name, old, new):
    data = (root / name).read_bytes()
    assert old.encode() in data
    (root / name).write_bytes(data.replace(old.encode(), new.encode()))


def project_at(root):
    workspace, budget = Workspace(root), Budget(Clock(), Cancellation())
    history = History(workspace)
    return Project(workspace, history, budget, patch=Patch(), sys_path=[str(root)], imported=())


def failure_of(root):
    """How importing test_it.py fails, if it does."""
    printed = subprocess.check_output([sys.executable, "-SB", "-c", _RUN], cwd=root)
    if not printed:
        return None
    name, text, places = json.loads(printed)
    site, *frames = (Frame(file, line, name) for file, line in places if file.startswith(str(root)))
    return FailureReport(f"{name}: {text}", name, frames, site)


def proposals_for(root, ran=()):
    keys = {(str(root / file), name, 0) for file, name in ran}
    project = project_at(root)
    return deduce(project, [failure_of(root)]) or deduce_from_signatures(project, keys)


def check(root, expected, *, ran=()):
    """The first proposal is a confident one that mends the failure with just these changes.

    `expected` has, for each file that changes, its new text or pairs of old and new text.
    """
    proposal = proposals_for(root, ran)[0]
    wanted = {}
    for name, changes in expected.items():
        text = (root / name).read_bytes().decode()
        for old, new in changes.items() if isinstance(changes, dict) else ():
            assert old in text
            text = text.replace(old, new)
        wanted[name] = text if isinstance(changes, dict) else textwrap.dedent(changes).lstrip("\n")
    texts = {each.path.relative_to(root).as_posix(): each.after.text for each in proposal.patch}
    assert texts == wanted, texts
    assert proposal.is_deduced and proposal.prior >= 0.5
    for change in proposal.patch:
        change.path.write_bytes(change.after.to_bytes())
    assert failure_of(root) is None
    return proposal
