"""What it takes to let a program ask the questions: its edits, its code, and what it may see."""

import re

from hierdebug_core._cli.next_step import flag_for as flag_for
from hierdebug_core._cli.trace_view import telling_calls as telling_calls
from hierdebug_core._errors import HierdebugError
from hierdebug_core._events import Listener as Listener
from hierdebug_core._evidence.secrets import MASK as MASK
from hierdebug_core._evidence.secrets import Secrets as Secrets
from hierdebug_core._propose.conversation.answers import read_answer
from hierdebug_core._propose.conversation.edits import patch_from
from hierdebug_core._propose.conversation.files import Unusable
from hierdebug_core._request import UntrustedRequest as UntrustedRequest
from hierdebug_core._source.incoming.placing import edit_from
from hierdebug_core._source.looking import only_looks as only_looks
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.snapshot import snapshot_of as snapshot_of
from hierdebug_core._source.workspace import Workspace

_UNIFIED = re.compile(r"^--- .*\n\+\+\+ ", re.MULTILINE)


def patch_in(text: str, workspace: Workspace, secrets: Secrets) -> Patch:
    """Takes a unified diff as `check` does, or an edit in any form that a model may answer with."""
    try:
        if _UNIFIED.search(text):
            return _of_diff(text, workspace)
        if blocks := read_answer(text).edits:
            return patch_from(blocks, workspace, (), secrets, Patch())
        raise Unusable("Give a unified diff, or a fenced block under a line with its path.")
    except Unusable as problem:
        raise HierdebugError(f"The edit can't be tried. {problem}", slug="bad-patch") from None


def _of_diff(diff: str, workspace: Workspace) -> Patch:
    edit = edit_from(diff, workspace)
    if edit.is_applied:
        raise Unusable("The files hold it already. Give it to `check`.")
    patch = edit.patch(workspace)
    for path in (*(each.path for each in edit), *edit.left_out):
        if not patch.change_to(path):
            cause = f"{workspace.relative(path)} is no existing module of the code under test"
            raise Unusable(f"{cause}. Give it to `check`, which takes any files.")
    return patch
