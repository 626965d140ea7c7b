"""A training bug's mended function with a slip in it, as a further bug to learn from.

Released packages hold few of the slips that people mend before a commit. A review that had seen
only their bugs would distrust the edits that are right for slips.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from hierdebug_core import Cancellation, Request, Settings
from hierdebug_core._surface.source import Patch, SourceFile, parse
from realcode_bench._corpus.bug import Bug
from realcode_bench._corpus.changes import Function, units_of
from realcode_bench._corpus.judge import Judge
from realcode_bench._fitting.slips import SHARES, Planter

_TRIES = 5
_CPU_SECONDS = 20


@dataclass
class PlantedBug:
    """If no test notices a slip, it has no failing test."""

    bug: Bug
    _judge: Judge = field(init=False)
    _hidden: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.bug.id}-slip"

    @property
    def package(self) -> str:
        return self.bug.package

    def prepare(self, python: str, cancellation: Cancellation) -> None:
        self.bug.prepare(python, cancellation)
        judge, random = self.bug.judge(python, cancellation), Random(self.id)
        runner = replace(judge.runner, cpu_seconds=_CPU_SECONDS)
        self._judge = replace(judge, faulty=judge.fixed)
        file, name = self.bug.file, self.bug.name
        for text in with_slips(file, judge.fixed[file].decode(), name, random):
            faulty = judge.fixed | {file: text.encode()}
            if runner.run(faulty, judge.probes).failed and (failed := runner.run(faulty).failed):
                shown = random.choice(failed)
                probes = list(dict.fromkeys([shown, *judge.probes]))
                self._judge = replace(judge, faulty=faulty, probes=probes)
                # pytest deselects by prefix.
                others = [test for test in failed if not shown.startswith(test)]
                self._hidden = random.choice([others, others, []])
                return

    def lay_out(
        self, root: Path, settings: Settings, cancellation: Cancellation, *, hidden_tests: bool
    ) -> Request:
        python = self._judge.runner.lay_out(self._judge.faulty, root)
        arguments = (*self.bug.suite.arguments(), *(f"--deselect={each}" for each in self._hidden))
        update = {"python": python, "pytest_args": arguments}
        return Request(folder=root, settings=settings.model_copy(update=update))

    def is_right(self, patch: Patch, root: Path, python: str, cancellation: Cancellation) -> bool:
        edited = {each.path.relative_to(root).as_posix(): each.after.to_bytes() for each in patch}
        files = self._judge.faulty | edited
        return files == self._judge.fixed or self._judge.is_right(files)


def with_slips(file: str, text: str, name: str, random: Random) -> list[str]:
    """A few versions of the file, each with one slip in the function of that dotted name."""
    unit = units_of(text.encode()).get(name)
    if unit is None or not isinstance(unit.node, Function):
        return []
    slips = list(Planter(SourceFile(Path(file), text), unit.node, random).slips())
    kinds = [each.kind for each in slips]
    shares = [SHARES[kind] / kinds.count(kind) for kind in kinds]
    drawn = dict.fromkeys(random.choices(slips, shares, k=_TRIES) if slips else ())
    texts = (text[: each.start] + each.text + text[each.end :] for each in drawn)
    return [each for each in texts if each != text and parse(each)]
