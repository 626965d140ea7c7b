"""A set of bugs as a `Benchmark`: which of its tasks run, and how they are set up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hierdebug_core import Cancellation, HierdebugError
from realcode_bench._bugs.attempt import attempt, is_wrong, result_for
from realcode_bench._bugs.first_attempts import with_first_attempts
from realcode_bench._bugs.formats import BugOptions, BugResult, VerifiedRepair, summarise
from realcode_bench._bugs.judge import check_interpreter
from realcode_bench._bugs.pages import run_page
from realcode_bench._bugs.sets import SETS, BugTask
from realcode_bench._report.page import Page
from realcode_bench._report.rates import Summary
from realcode_bench._report.terminal import progress
from realcode_bench._runs.pool import Calls, Pool, set_up
from realcode_bench._runs.records import sha256_of
from realcode_bench._runs.run import Benchmark
from realcode_bench._runs.store import Store, as_line
from realcode_bench._runs.worker import Failure

_REPAIRS = "repairs.jsonl"


@dataclass
class BugBenchmark(Benchmark[BugResult]):
    tasks: Mapping[str, BugTask]
    options: BugOptions
    pool: Pool
    cancellation: Cancellation
    result_type = BugResult

    def __post_init__(self) -> None:
        self.title = self.options.bench

    def versions(self) -> dict[str, str]:
        python, needs_pytest = self.options.python, not SETS[self.options.bench].own_environments
        found = check_interpreter(python, self.cancellation, needs_pytest=needs_pytest)
        return super().versions() | found

    def choose_tasks(self) -> list[str]:
        """Applies --only, --missed-in, --sample and --limit, in that order."""
        options, wanted = self.options, set(self.tasks)
        if options.only is not None:
            wanted = self._known(set(options.only), "--only")
        if options.missed_in is not None:
            earlier = Store(Path(options.missed_in)).read(BugResult)
            self._known({result.id for result in earlier}, options.missed_in)
            wanted &= {result.id for result in earlier if not result.right}
        if options.sample is not None:
            wanted = self._sample(wanted, options.sample)
        return [task for task in self.tasks if task in wanted][: options.limit]

    def calls(self, tasks: Sequence[str], store: Store) -> Calls[BugResult]:
        # A repair is written just before its result, and a run can be killed between the two.
        repairs = store.resume(VerifiedRepair, _REPAIRS)
        if any(repair.id in tasks for repair in repairs):
            store.write(_REPAIRS, "".join(as_line(r) for r in repairs if r.id not in tasks))
        with progress("Setting up", len(tasks)) as advance:
            ready = self._prepare(tasks, lambda: advance(""))
        return {task.id: partial(attempt, task, self.options) for task in ready}

    def lost(self, task: str, failure: Failure) -> BugResult:
        """It counts against the debugger."""
        verdict = {"wrong": True, "status": "error", "right": False}
        return result_for(self.tasks[task], message=failure.message, **verdict)

    def record(self, result: BugResult, store: Store) -> None:
        if result.repair:
            store.add(result.repair, _REPAIRS)
        store.add(result)

    def describe(self, result: BugResult) -> str:
        if not (result.wrong and self.options.shows_tasks):
            return ""
        if result.status == "error":
            return f"{result.id}: error: {result.message}"
        verdict = "right" if result.right else "wrong"
        return f"{result.id}: {result.status}, {verdict}, {result.seconds:.1f} s"

    def figures(self, results: Sequence[BugResult]) -> dict[str, Any]:
        return summarise(self.options, results, knows_faults=SETS[self.options.bench].knows_faults)

    def page(self, summary: Summary, results: Sequence[BugResult]) -> Page:
        return run_page(self.options, summary, results)

    def _known(self, ids: set[str], origin: str) -> set[str]:
        if unknown := sorted(ids - self.tasks.keys()):
            raise HierdebugError(
                f"{origin} names {unknown[0]}, which is not in this data set. Its ids look like "
                f"{min(self.tasks)}.",
                slug="unknown-task",
            )
        return ids

    def _sample(self, ids: set[str], size: int) -> set[str]:
        """The first wrong programs in a seeded order, so a larger sample holds a smaller one."""
        # A hash, unlike `random.shuffle`, is the same in every Python and for every subset.
        order = sorted(ids, key=lambda task: sha256_of(f"{self.options.seed} {task}".encode()))
        found: set[str] = set()
        with progress("Sampling wrong programs", size) as advance:
            while order and (missing := size - len(found)):
                ready, order = self._prepare(order[:missing], lambda: None), order[missing:]
                calls = {task.id: partial(is_wrong, task, self.options.python) for task in ready}
                for task_id, wrong in self.pool.run(calls):
                    if wrong:
                        found.add(task_id)
                        advance("")
        return found

    def _prepare(self, ids: Sequence[str], on_ready: Callable[[], None]) -> list[BugTask]:
        options, tasks = self.options, [self.tasks[task] for task in ids]
        if options.first_attempts:
            path = Path(options.first_attempts)
            return with_first_attempts(tasks, path, options.model, self.pool, on_ready)
        for _ in set_up(self.pool, {t.id: partial(t.prepare, options.python) for t in tasks}):
            on_ready()
        return tasks
