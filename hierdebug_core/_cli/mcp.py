"""Starts the MCP server, or says how to install the SDK that it needs."""

import importlib.util
import shutil
import sys
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._phrases import shell_line
from hierdebug_core._settings import Settings

SDK = "mcp>=2.3,<3"


def serve(folder: Path, settings: Settings) -> None:
    if not folder.is_dir():
        raise HierdebugError(f"There is no folder {folder}. Check --folder.", slug="bad-usage")
    try:
        from hierdebug_mcp import server
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        message = f"The MCP server needs the MCP SDK. Install it with: {_install_command()}"
        raise HierdebugError(message, slug="no-mcp-sdk") from None
    server.serve(folder.resolve(), settings)


def _install_command() -> str:
    """Names the SDK and not our extra, since `hierdebug` on PyPI would be a stranger's package."""
    python = sys.executable
    # The environments of uv and pipx have no pip of their own.
    if importlib.util.find_spec("pip"):
        words = [python, "-m", "pip", "install", SDK]
    elif shutil.which("uv"):
        words = ["uv", "pip", "install", "--python", python, SDK]
    else:
        words = ["pip", "--python", python, "install", SDK]
    return shell_line(*words)
