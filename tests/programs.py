"""Programs that some tests need, and that a computer may lack."""

import shutil
import sys

import pytest

QUOTE = '"' if sys.platform == "win32" else "'"
"""What the system's shell has around a word with spaces."""


def git_program():
    """Skips the rest of the test where there is none, as under Wine."""
    return shutil.which("git") or pytest.skip("git is not installed")
