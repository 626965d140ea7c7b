"""Has quick tests take turns in one fork, where it can be seen that this changes nothing."""

import re
import time
from collections.abc import Sequence

from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._protocol.replies import TestReport
from hierdebug_core._protocol.requests import Permissions, RunTests
from hierdebug_core._runner.jobs import JobResult
from hierdebug_core._runner.runner import Runner, RunRules, Version

# Fewer than this would save less than the checks cost.
_LEAST_JOBS, _LEAST_SHARE = 8, 4
_QUICK_SECONDS = 0.06
_NO_EFFECTS = RunRules(Permissions())
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


def run_passing(
    runner: Runner, jobs: Sequence[RunTests], version: Version, rules: RunRules, seconds: float
) -> list[JobResult]:
    """For tests that are known to pass. One that does not pass after others gets its own fork."""
    deadline = time.monotonic() + seconds
    share = runner.share_of_a_fork(jobs, rules) if len(jobs) >= _LEAST_JOBS else 1
    results = runner.run(jobs, version, rules, seconds=seconds, jobs_a_fork=share)
    upset = [at for at, each in enumerate(results) if not all(r.passed for r in each.reports)]
    return _with_own_forks(
        runner, jobs, results, upset if share > 1 else [], version, rules, deadline
    )


def run_variants(
    runner: Runner, baseline: Baseline, jobs: Sequence[RunTests], version: Version, seconds: float
) -> list[JobResult]:
    """For guarded jobs that run the same few tests, each with an edit of its own.

    The project's own state is put back between them, but a library may keep what one computed.
    So each fork also runs the tests without an edit, first and last. Unless both runs take the
    same lines to the same end, its jobs are done again apart. So is a job that the guard stops,
    since jobs that go side by side may not even do what the project's other tests do.
    """
    rules, deadline = baseline.guarded, time.monotonic() + seconds
    share = runner.share_of_a_fork(jobs, _NO_EFFECTS)
    tests = {order.id for job in jobs for order in job.tests}
    is_worthwhile = runner.forks and len(jobs) >= _LEAST_JOBS and share >= _LEAST_SHARE
    # A library's own writes are unseen, and only the user's word shows that a test needs them.
    is_worthwhile &= not baseline.consent.allow_write
    if not is_worthwhile or not all(_is_light(baseline.alone.get(test)) for test in tests):
        return runner.run(jobs, version, rules, seconds=seconds)
    with_controls: list[RunTests] = []
    for start in range(0, len(jobs), share):
        group = jobs[start : start + share]
        own = dict.fromkeys(order.id for job in group for order in job.tests)
        control = RunTests([baseline.order(test, "calls") for test in own])
        with_controls += [control, *group, control]
    # If the version has to be imported, that may do what the usual imports do.
    runner.suite_of(version, rules)
    answers = runner.run(
        with_controls, version, _NO_EFFECTS, seconds=seconds, jobs_a_fork=share + 2
    )
    results: list[JobResult] = []
    doubtful: list[int] = []
    for start in range(0, len(with_controls), share + 2):
        first, *between, last = answers[start : start + share + 2]
        is_steady = not last.ended or _what_happened(first) == _what_happened(last)
        for result in between:
            doubtful += [len(results)] if result.effects or not is_steady else []
            results.append(result)
    return _with_own_forks(runner, jobs, results, doubtful, version, rules, deadline)


def _with_own_forks(
    runner: Runner,
    jobs: Sequence[RunTests],
    results: Sequence[JobResult],
    places: Sequence[int],
    version: Version,
    rules: RunRules,
    deadline: float,
) -> list[JobResult]:
    seconds = deadline - time.monotonic()
    again = runner.run([jobs[at] for at in places], version, rules, seconds=seconds)
    new = dict(zip(places, again, strict=True))
    return [new.get(at, each) for at, each in enumerate(results)]


def _is_light(report: TestReport | None) -> bool:
    if report is None or report.status not in ("passed", "failed"):
        return False
    return report.cpu_seconds < _QUICK_SECONDS and not report.effects


def _what_happened(result: JobResult) -> list[object]:
    return [
        (
            each.status,
            each.failure.site,
            _ADDRESS.sub("", f"{each.failure.message} {each.failure.actual}"),
            each.coverage.lines,
            [sorted(part.counts) for part in each.covered],
        )
        for each in result.reports
    ]
