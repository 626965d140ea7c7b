"""The `hierdebug` command's entry point: whatever goes wrong ends as one message."""

import atexit
import contextlib
import errno
import gc
import io
import os
import sys
import traceback
from collections.abc import Sequence

import typer

from hierdebug_core._cli.commands import app
from hierdebug_core._cli.run import print_outcome_json
from hierdebug_core._cli.signals import Interrupted
from hierdebug_core._errors import HierdebugError
from hierdebug_core._phrases import describe_crash, printable
from hierdebug_core._results import Outcome


def main(argv: Sequence[str] | None = None) -> int:
    # Python would otherwise spend a tenth of a short run on collecting garbage as it ends.
    atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if argv is None else argv)
    # Split here: the option parser would take pytest's first argument for the target.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    ours, pytest_args = arguments[:end], tuple(arguments[end + 1 :])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    status = 2
    try:
        command = typer.main.get_command(app)
        result = command.main(
            ours or ["--help"], prog_name="hierdebug", standalone_mode=False, obj=pytest_args
        )
        return int(result or 0) if ours else 2
    except HierdebugError as error:
        message, slug = str(error), error.slug
    except typer.TyperException as error:
        message, slug = _describe_misuse(error), "bad-usage"
    except Interrupted as error:
        message, slug, status = "Cancelled. No file was changed.", "cancelled", error.exit_status
    except (KeyboardInterrupt, typer.Abort):
        message, slug, status = "Cancelled.", "cancelled", 130
    except Exception as error:
        message, slug = _describe_failure(error)

    # The streams themselves may be what failed.
    with contextlib.suppress(OSError):
        print(f"hierdebug: {printable(message, keep_lines=True)}", file=sys.stderr)
        if "--json" in ours or "--brief" in ours:
            outcome = Outcome(status="error", message=message, slug=slug)
            print_outcome_json(outcome, brief="--brief" in ours, applied=False)
    return status


def _describe_failure(error: Exception) -> tuple[str, str]:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The output can't be written: the disk is full. Free some space.", "disk-full"
    try:
        os.getcwd()
    except OSError:
        return "The current folder no longer exists. Change to your project's.", "bad-usage"
    if os.environ.get("HIERDEBUG_TRACEBACK"):
        traceback.print_exception(error)
    advice = "Set HIERDEBUG_TRACEBACK=1 for details to report."
    return f"{describe_crash(error)} {advice}", "internal-error"


def _describe_misuse(error: typer.TyperException) -> str:
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "hierdebug"
    cause = error.format_message().strip()
    if cause.startswith("Usage:"):
        # A group that was given no command answers with its help.
        cause = "Missing command."
    if cause and not cause.endswith((".", "?", "?)")):
        cause += "."
    return f"{cause} See `{command} --help`.".lstrip()


if __name__ == "__main__":
    sys.exit(main())
