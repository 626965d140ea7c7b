"""Runs of the project's own tests on the unchanged code, good until the workspace changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hierdebug_core._protocol.replies import TestReport
from hierdebug_core._protocol.requests import TYPED, RecordingPlan, Watch
from hierdebug_core._source.functions import Function
from hierdebug_core._tree.call_graph import Key

Plans = Mapping[Key, RecordingPlan]


@dataclass
class EarlierRuns:
    in_suite: dict[str, TestReport] = field(default_factory=dict)
    alone: dict[tuple[str, Watch], tuple[TestReport, float]] = field(default_factory=dict)
    """Each with the time that it took."""
    recorded: dict[str, tuple[Plans, TestReport]] = field(default_factory=dict)
    flows: dict[str, TestReport] = field(default_factory=dict)
    static_callees: dict[Key, list[tuple[int, Function]]] = field(default_factory=dict)

    def forget_failures(self) -> None:
        self.in_suite = {test: each for test, each in self.in_suite.items() if not each.fails}
        self.alone = {key: each for key, each in self.alone.items() if key[0] in self.in_suite}
        self.recorded = {t: each for t, each in self.recorded.items() if t in self.in_suite}
        self.flows = {t: each for t, each in self.flows.items() if t in self.in_suite}


def is_reusable(report: TestReport) -> bool:
    """Another question may have other limits, and give the same id to another expectation."""
    return report.status != "timeout" and not report.test.startswith(TYPED)
