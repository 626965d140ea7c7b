"""A real Dask scheduler and real workers, each a process of its own on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from realcode_bench._cli.main import main
from realcode_bench._runs import cluster as cluster_module
from tests.bench.records import RIGHT, WRONG, arguments, is_alive, run_bench, seed_record, wait_for

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def started(folder, *words):
    with subprocess.Popen([sys.executable, "-m", *map(str, words)], cwd=folder) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the two workers."""
    with ExitStack() as stack:

        def dask(role, *more):
            words = ["dask", role, *ON_LOOPBACK, "--scheduler-file", tmp_path / "scheduler.json"]
            return stack.enter_context(started(tmp_path, *words, *more))

        dask("scheduler", "--port", 0)
        one_thread = ["--no-nanny", "--nthreads", 1, "--local-directory", tmp_path]
        workers = [psutil.Process(dask("worker", *one_thread).pid) for _ in range(2)]
        wait_for(lambda: [f for f in tmp_path.glob("scheduler.json") if f.stat().st_size])
        yield json.loads((tmp_path / "scheduler.json").read_text())["address"], workers


def running(worker, script):
    """All that the worker has started, once that includes this script."""
    try:
        family = worker.children(recursive=True)
        return family if any(script in " ".join(each.cmdline()) for each in family) else []
    except psutil.Error:
        return []


def verdicts(folder):
    results = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
    return sorted((each["id"], each["status"], each["right"], each["diff"]) for each in results)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster, tmp_path):
    address, workers = cluster
    records = [seed_record(f"t{n}", solution=WRONG if n else RIGHT) for n in range(3)]
    given = arguments(tmp_path, records, "--scheduler", address, out="cluster")
    with started(tmp_path, "hierdebug_lsp", *given) as client:
        victim = wait_for(lambda: [each for each in workers if running(each, "launch.py /")])[0]
        orphans = victim.children(recursive=True)
        victim.kill()
        assert client.wait(120) == 0
    summary, _ = run_bench(tmp_path, records, "--jobs", "2", out="local")
    assert (summary["fixed"], verdicts(tmp_path / "cluster")) == (2, verdicts(tmp_path / "local"))
    wait_for(lambda: not any(map(is_alive, orphans)))

    # The remaining worker also stops its work when the client is killed.
    (survivor,) = set(workers) - {victim}
    sleepy = [seed_record(solution="import time\ntime.sleep(600)\n")]
    given = arguments(tmp_path, sleepy, "--scheduler", address, out="killed")
    with started(tmp_path, "hierdebug_lsp", *given):
        wait_for(lambda: running(survivor, "judge_script"))
    wait_for(lambda: not any(map(is_alive, survivor.children(recursive=True))))


@pytest.mark.skipif(
    sys.platform == "win32",
    reason="Dask waits for a clock that ticks as slowly as Windows' does, and Wine's never does",
)
def test_a_missing_scheduler_or_dask_is_named(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        given = arguments(tmp_path, [seed_record()], "--scheduler", url)
        assert main(given) == 2
        assert f"The scheduler at {url} can't be reached" in capsys.readouterr().err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert main(given) == 2
    assert "pip install distributed" in capsys.readouterr().err
