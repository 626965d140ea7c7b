"""Sets up what the tests need, then lints and tests the project."""

import argparse
import os
import shutil
import subprocess
import sys

from environment import ROOT, TEST_PACKAGES, Environment, say
from extension import has_packages, provide_browser, provide_packages
from programs import PROGRAMS, provide
from wine import Wine

Command = list[str]

LINT: list[Command] = [
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["mypy"],
    ["lint-imports"],
]
LINT_EXTENSION: list[Command] = [["npm", "run", "--silent", name] for name in ("lint", "typecheck")]
QUICK, ON_WINDOWS = "not slow", "not slow or windows"


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/test",
        description=__doc__,
        epilog="Other arguments go to pytest.",
        allow_abbrev=False,
    )
    parser.add_argument("--quick", action="store_true", help="leave out the slow tests")
    parser.add_argument(
        "--windows",
        action="store_true",
        help="only run the quick tests and those marked `windows`, in Windows Python under Wine",
    )
    options, for_pytest = parser.parse_known_args()

    if options.windows:
        return run_under_wine(["-m", QUICK if options.quick else ON_WINDOWS, *for_pytest])

    environment = Environment(".venv")
    environment.install(TEST_PACKAGES)
    missing = [] if options.quick else set_up_slow_tests(environment)
    os.environ["PATH"] = f"{environment.bin}{os.pathsep}{os.environ.get('PATH', '')}"
    # Where Python may not cache bytecode, each of the tests' processes would compile it anew.
    subprocess.run([environment.python, "-m", "compileall", "-q", ROOT / "hierdebug_core"])

    pytest = ["pytest", "-ra", *(["-m", QUICK] if options.quick else []), *for_pytest]
    lint = [*LINT, *LINT_EXTENSION] if has_packages() else LINT
    failed = [command for command in [*lint, pytest] if not passes(command)]

    for problem in missing:
        say(problem)
    for command in failed:
        say(f"FAILED: {' '.join(command)}")
    # In CI, a test that can't run must not look like one that passed.
    return 1 if failed or (missing and os.environ.get("CI")) else 0


def run_under_wine(for_pytest: list[str]) -> int:
    wine = Wine()
    wine.install()
    say(f"pytest {' '.join(for_pytest)}, under Wine")
    return wine.run(wine.python, "-m", "pytest", "-ra", *for_pytest)


def set_up_slow_tests(environment: Environment) -> list[str]:
    """Returns a sentence for each thing that could not be had."""
    missing = [
        f"{program} is missing, so its tests were skipped. Install it, or micromamba to fetch it."
        for program in PROGRAMS
        if not provide(program)
    ]
    if not provide_packages():
        missing.append("`npm ci` did not succeed, so the VS Code extension was not checked.")
    if not provide_browser():
        missing.append("chromium is missing, so the VS Code test was skipped. Put it on PATH.")
    install_llama = ["bash", "scripts/install-llama", environment.folder.name]
    if not shutil.which("bash") or subprocess.run(install_llama, cwd=ROOT).returncode:
        missing.append(
            "llama-cpp-python could not be built, so the model tests were skipped. It needs bash "
            "and a C++ compiler."
        )
    return missing


def passes(command: Command) -> bool:
    say(" ".join(command))
    program, *arguments = command
    # The environment's own programs come first on PATH.
    return subprocess.run([shutil.which(program) or program, *arguments], cwd=ROOT).returncode == 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
