"""What the VS Code extension's checks need: its npm packages and a browser."""

import hashlib
import shutil
import subprocess
import sys

from environment import ROOT, say
from programs import install_with_apt

_STAMP = ROOT / "node_modules" / ".installed"


def has_packages() -> bool:
    return bool(shutil.which("npm")) and _STAMP.is_file() and _STAMP.read_text() == _locked()


def provide_packages() -> bool:
    npm = shutil.which("npm")
    if npm and not has_packages():
        say("Installing the extension's packages in node_modules")
        install = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        if subprocess.run(install, cwd=ROOT, stdout=sys.stderr).returncode == 0:
            _STAMP.write_text(_locked())
    return has_packages()


def provide_browser() -> bool:
    if not shutil.which("chromium"):
        install_with_apt("chromium", "fonts-dejavu-core")
    return bool(shutil.which("chromium"))


def _locked() -> str:
    return hashlib.sha256((ROOT / "package-lock.json").read_bytes()).hexdigest()
