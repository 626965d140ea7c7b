"""Tasks that are a reported bug in a package's source release, with the package's own suite."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from pydantic import BaseModel, Field

from hierdebug_core import Cancellation, HierdebugError, Outcome, Request, Settings
from hierdebug_core._surface.source import Patch
from realcode_bench._bugs.judge import suite_passes
from realcode_bench._report.ranks import rank_of_fault
from realcode_bench._runs.environments import create_environment, libraries
from realcode_bench._runs.processes import temporary_folder
from realcode_bench._runs.records import RelativePath, Requirement, Sha256, Word, sha256_of
from realcode_bench._runs.releases import download_source, unpack_source

_REPORTED_TEST = "test_reported_bug.py"
_HIDDEN_TEST = "test_hidden_check.py"


class RealBug(BaseModel):
    id: str = Field(min_length=1)
    kind: str | None = Field(default=None, alias="fix_kind")
    package: Word
    version: Word
    sdist: Word
    sha256: Sha256
    requires: list[Requirement] = Field(min_length=1)
    build_constraints: list[str] = []
    """pip reads a release's metadata as it downloads, which can need an older build back end."""
    import_root: RelativePath
    suite: list[RelativePath] = Field(min_length=1)
    deselect: list[str]
    entry: str
    failing_test: str
    hidden_test: str
    file: str
    fault_lines: list[int]

    @property
    def lines(self) -> None:
        """None: only single programs are grouped by length."""

    def prepare(self, python: str, cancellation: Cancellation) -> None:
        if not self._archive.exists():
            with _staging(self._archive.parent) as folder:
                constraints = self.build_constraints
                download_source(self.package, self.version, folder, cancellation, constraints)
                self._check_archive(folder / self.sdist)
        self._check_archive(self._archive)
        libraries(self.requires, python, cancellation)

    def lay_out(
        self, root: Path, settings: Settings, cancellation: Cancellation, *, hidden_tests: bool
    ) -> Request:
        assert settings.python
        python = self._unpack(root, settings.python, cancellation)
        added = self._add_tests(root, hidden=hidden_tests)
        update = {"python": python, "pytest_args": self._suite_arguments(added)}
        return Request(folder=root, target=self.entry, settings=settings.model_copy(update=update))

    def is_right(self, patch: Patch, root: Path, python: str, cancellation: Cancellation) -> bool:
        with temporary_folder("judge") as copy:
            python = self._unpack(copy, python, cancellation)
            for change in patch:
                (copy / change.path.relative_to(root)).write_bytes(change.after.to_bytes())
            added = self._add_tests(copy, hidden=True)
            # The added tests go first and alone: they are quick, and most verdicts end there.
            runs = (added, self._suite_arguments(added))
            return all(suite_passes(copy, arguments, python, cancellation) for arguments in runs)

    def fault_rank(self, outcome: Outcome) -> int | None:
        return rank_of_fault(outcome.suspects, self.file, self.fault_lines)

    @property
    def _archive(self) -> Path:
        return _cache() / "sources" / self.sha256[:16] / self.sdist

    def _check_archive(self, path: Path) -> None:
        if not path.is_file() or sha256_of(path.read_bytes()) != self.sha256:
            raise HierdebugError(
                f"{self.sdist} does not have the checksum that {self.id} gives. Check the record, "
                f"and remove {self._archive.parent} if it exists.",
                slug="bad-download",
            )

    def _unpack(self, root: Path, base_python: str, cancellation: Cancellation) -> str:
        """Puts the release and an environment for it in `root`. Returns that one's Python."""
        unpack_source(self._archive, root)
        return create_environment(root, self.import_root, self.requires, base_python, cancellation)

    def _add_tests(self, root: Path, *, hidden: bool) -> list[str]:
        """Writes them where a user would: in the suite's folder, if it has one."""
        folder = f"{self.suite[0]}/" if (root / self.suite[0]).is_dir() else ""
        tests = {folder + _REPORTED_TEST: self.failing_test}
        if hidden:
            tests[folder + _HIDDEN_TEST] = self.hidden_test
        for path, text in tests.items():
            (root / path).write_bytes(text.encode())
        return list(tests)

    def _suite_arguments(self, added: list[str]) -> tuple[str, ...]:
        outside = [path for path in added if "/" not in path]
        return (*self.suite, *outside, *(f"--deselect={test}" for test in self.deselect))


def _cache() -> Path:
    return platformdirs.user_cache_path("hierdebug") / "realbugs-1"


@contextmanager
def _staging(destination: Path) -> Iterator[Path]:
    """A folder that becomes `destination` only once it is complete."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        folder = Path(scratch) / "staged"
        folder.mkdir()
        yield folder
        try:
            folder.rename(destination)
        except OSError:
            # Another job may have been quicker.
            if not destination.exists():
                raise
