"""What a run on a set of bugs stores: its options, results and repairs, and their summary."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from hierdebug_core import Settings
from hierdebug_core._surface.results import Status
from hierdebug_core._surface.startup import Part
from realcode_bench._corpus.split import Split
from realcode_bench._report.rates import grouped, rate_fields
from realcode_bench._runs.store import Cost, Options, ProtocolName, Result

Method = Literal[
    "hierarchical",
    "paper",
    "simple-feedback",
    "self-edit",
    "self-debug-explanation",
    "self-debug-trace",
    "ldb-block",
    "ldb-line",
    "ldb-function",
    "reflexion",
]
_LENGTHS = {"1-5": 5, "6-10": 10, "11-20": 20, "21+": math.inf}
_USUAL_ATTEMPTS = 10


class BugOptions(Options, frozen=True):
    # Sets without splits keep their stored settings as they were released.
    split: Split | None = Field(default=None, exclude_if=lambda split: split is None)
    protocol: ProtocolName
    method: Method
    without: list[Part] = Field(default_factory=list)
    attempts: int = 10
    first_attempts: str | None = None
    python: str
    limit: int | None
    sample: int | None
    only: list[str] | None
    missed_in: str | None

    @property
    def is_baseline(self) -> bool:
        return self.method not in ("hierarchical", "paper")

    @property
    def shows_tasks(self) -> bool:
        """Only the totals of a test split are to be read."""
        return self.split != "test"

    @property
    def method_name(self) -> str:
        return f"{self.method} without {', '.join(self.without)}" if self.without else self.method

    def for_debugger(self) -> Settings:
        """For a baseline too, which uses the debugger only to trace."""
        return Settings(
            python=self.python,
            model=self.model,
            method="paper" if self.method == "paper" else "hierarchical",
            without=tuple(self.without),
            attempts=self.attempts,
            budget=self.budget,
        )


class VerifiedRepair(Result):
    """A line of repairs.jsonl: a fix that passed the gate and the judge, and its evidence."""

    bench: str
    protocol: str
    method: str
    model: str
    failing: list[dict[str, Any]]
    tree: dict[str, Any] | None
    trace: dict[str, Any]
    diff: str
    explanation: list[str]
    verification: dict[str, Any]
    files: list[dict[str, str]]
    """`file`, `before` and `after` for each one that the fix edits."""


class BugResult(Cost, Result):
    kind: str | None
    wrong: bool
    status: Status | Literal["already_right"]
    right: bool
    answers: int = 0
    """How many edited programs were judged."""
    attempt: int | None = None
    """The number of the attempt that was right."""
    lines: int | None = None
    candidates: int = 0
    requests: int = 0
    fault_rank: int | None = None
    confidence: str | None = None
    diff: str = ""
    message: str = ""
    repair: VerifiedRepair | None = Field(default=None, exclude=True)
    """It goes to a file of its own."""


def summarise(
    options: BugOptions, results: Sequence[BugResult], *, knows_faults: bool
) -> dict[str, Any]:
    wrong = [result for result in results if result.wrong]
    called_fixed = [result for result in wrong if result.status == "fixed"]
    called_high = [result for result in called_fixed if result.confidence == "high"]
    truly_fixed = sum(map(_is_truly_fixed, called_fixed))
    misses = [result.seconds for result in wrong if result.status == "not_fixed"]
    kinds, lengths = grouped(results, lambda result: result.kind), grouped(results, _length)
    seconds = [result.seconds for result in wrong if result.seconds]
    tokens = [result.prompt_tokens + result.output_tokens for result in wrong]
    summary = {
        **_group(results),
        "called_fixed": len(called_fixed),
        **rate_fields("precision", truly_fixed, len(called_fixed)),
        "called_high": len(called_high),
        **rate_fields("high_precision", sum(map(_is_truly_fixed, called_high)), len(called_high)),
        "median_miss_seconds": statistics.median(misses) if misses else None,
        "statuses": dict(Counter(result.status for result in wrong).most_common()),
        "by_kind": {kind: _group(kinds[kind]) for kind in sorted(kinds)},
        "by_length": {name: _group(lengths[name]) for name in _LENGTHS if name in lengths},
        "by_attempts": _by_attempts(results, options.attempts),
        "median_seconds": round(statistics.median(seconds), 3) if seconds else None,
        "median_requests": statistics.median(r.requests for r in wrong) if wrong else None,
        "median_tokens": statistics.median(tokens) if tokens else None,
        "prompt_tokens": sum(result.prompt_tokens for result in wrong),
        "output_tokens": sum(result.output_tokens for result in wrong),
    }
    if knows_faults:
        ranks = [result.fault_rank for result in wrong if result.fault_rank]
        summary |= {f"fault_in_top_{n}": sum(rank <= n for rank in ranks) for n in (1, 5)}
    return summary


def _length(result: BugResult) -> str | None:
    lines = result.lines
    return None if lines is None else next(name for name in _LENGTHS if lines <= _LENGTHS[name])


def _by_attempts(results: Sequence[BugResult], allowed: int) -> dict[str, Any]:
    """What the rates would have been with fewer attempts."""
    needed = [result.attempt or 1 for result in results if result.wrong and result.right]
    return {
        str(most): _rates(results, fixed=sum(number <= most for number in needed))
        for most in range(1, min(allowed, max([_USUAL_ATTEMPTS, *needed])) + 1)
    }


def _is_truly_fixed(result: BugResult) -> bool:
    """Under the paper protocol a later answer can be right. Only the first was called fixed."""
    return result.right and result.answers == 1


def _group(results: Sequence[BugResult]) -> dict[str, Any]:
    wrong = [result for result in results if result.wrong]

    def mean(amounts: list[float]) -> float | None:
        return round(statistics.fmean(amounts), 3) if amounts else None

    return _rates(results, fixed=sum(result.right for result in wrong)) | {
        "tokens_per_bug": mean([result.prompt_tokens + result.output_tokens for result in wrong]),
        "seconds_per_bug": mean([result.seconds for result in wrong]),
    }


def _rates(results: Sequence[BugResult], *, fixed: int) -> dict[str, Any]:
    wrong = sum(result.wrong for result in results)
    return {
        "tasks": len(results),
        "wrong": wrong,
        "fixed": fixed,
        **rate_fields("rsr", fixed, wrong),
        **rate_fields("accuracy", len(results) - wrong + fixed, len(results)),
    }
