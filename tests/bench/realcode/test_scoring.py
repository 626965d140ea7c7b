import json
import os
import socket
import subprocess

import pytest

from realcode_bench._cli.main import main
from realcode_bench._realcode.benchmark import RealCode
from tests.bench.realcode.shapes import (
    AREA,
    FILES,
    HALVE,
    UNTESTED,
    bench,
    commit,
    make_data_set,
    read,
    records,
    run,
    score,
)
from tests.programs import git_program

pytestmark = pytest.mark.slow


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_without_a_model_it_runs_the_self_test(data, tmp_path, capsys):
    out, before = tmp_path / "out", contents(data)
    assert main(["--bench", "--data", str(data), "--out", str(out), "--skip", UNTESTED]) == 0
    assert "hierdebug model pull" in capsys.readouterr().out
    (truth, _), (empty, results) = read(out), read(out / "empty")
    assert (truth["tasks"], truth["pass@1"], truth["exact_match"], truth["drift"]) == (2, 1, 1, {})
    assert (empty["pass@1"], truth["self_test"]["passed"]) == (0, True)
    statuses = {result["id"]: result["samples"][0]["status"] for result in results}
    assert statuses == {AREA: "failed", HALVE: "timeout"}
    assert contents(data) == before


def test_a_body_that_no_test_runs_fails_the_self_test(data, tmp_path, capsys):
    assert bench("--data", data, "--out", tmp_path / "out", "--only", UNTESTED) == 1
    assert read(tmp_path / "out")[0]["statuses"] == {"unscorable": 1}
    assert "pass whatever the body is" in capsys.readouterr().out


def test_foreign_generations_get_each_verdict(data, tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("kept")
    bodies = {
        "    open('note', 'w').close(); return height * width\n": "passed",
        "    return width + height\n": "failed",
        "    return (\n": "compile_error",
        "    import pytest; pytest.skip('<script>')\n": "failed",
        "    import os; os._exit(0)\n": "crashed",
        f"    import os; os.remove({str(precious)!r}); return width * height\n": "stopped",
    }
    summary, (result,) = score(data, tmp_path, {AREA: list(bodies)})
    assert [sample["status"] for sample in result["samples"]] == list(bodies.values())
    assert precious.exists()
    # The sum counts as an exact match, as it does upstream, but not as a pass.
    figures = [summary[name] for name in ("pass@1", "pass@6", "exact_match")]
    assert figures == pytest.approx([1 / 6, 1, 1 / 6])

    out = tmp_path / "out"
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["total"]["Pass@1"] == {"1": summary["pass@1"]}
    assert metrics["nlines_bin"]["compilation_error_rate"] == {"1-2": pytest.approx(1 / 6)}
    assert len(metrics["detailed"][0]["evaluations"]) == 6
    assert json.loads((out / "generations.json").read_text()) == [list(bodies)]
    report = (out / "report.html").read_text()
    assert "&lt;script&gt;" in report and "<script>" not in report


def test_drift_is_reported_and_a_run_resumes(make_project, tmp_path, capsys):
    data, out = make_data_set(make_project(FILES, "data/shapes"), total_tests=4), tmp_path / "out"
    arguments = ("--generator", "ground-truth", "--skip", UNTESTED)
    summary, _ = run(data / "dataset.json", out, *arguments)
    assert summary["pass@1"] == 1
    assert summary["drift"] == {"shapes": {"total_tests": 4, "baseline_tests": 3}}
    assert "Drift in shapes" in capsys.readouterr().out

    lines = (out / "results.jsonl").read_bytes()
    (out / "results.jsonl").write_bytes(lines[:-20])
    assert run(data, out, *arguments)[0] == summary
    assert (out / "results.jsonl").read_bytes() == lines
    assert AREA not in capsys.readouterr().err


def test_an_installed_copy_is_hidden_in_any_layout(make_project, tmp_path):
    files = {path.replace("src/", "lib/"): text for path, text in FILES.items()}
    repository = make_project(files, "data/shapes")
    data = make_data_set(repository)
    installed = next((repository / "venv_bench").rglob("site-packages")) / "shapes"
    installed.symlink_to(repository / "lib" / "shapes")
    bodies = ["    return height * width\n", "    return 0\n"]
    _, (result,) = score(data, tmp_path, {AREA.replace("src/", "lib/"): bodies})
    assert [sample["status"] for sample in result["samples"]] == ["passed", "failed"]


def test_a_missing_repository_is_cloned_at_its_commit(make_project, tmp_path):
    origin = make_project(FILES, "shapes")
    data = tmp_path / "upstream" / "data" / "realcode_v1"
    data.mkdir(parents=True)
    (data / "dataset.json").write_text(json.dumps(records(origin)))
    table = tmp_path / "upstream" / "prepare_data" / "repositories.csv"
    table.parent.mkdir()
    table.write_text(f",name,url,commit\n7,shapes,{origin.as_uri()},{commit(origin)}\n")
    subprocess.run([git_program(), "rm", "-rq", "src/shapes/flat.py"], cwd=origin, check=True)
    commit(origin)
    summary, _ = run(data, tmp_path / "out", "--generator", "ground-truth", "--limit", 1)
    assert summary["pass@1"] == 1


def test_a_suite_that_cannot_run_stops_the_run(make_project, tmp_path, capsys):
    files = FILES | {"src/shapes/__init__.py": "import rulers"}
    data = make_data_set(make_project(files, "data/shapes"))
    assert bench("--data", data, "--out", tmp_path / "out", "--generator", "empty") == 2
    assert "No module named 'rulers'" in capsys.readouterr().err


def test_generated_code_reaches_a_database_only_with_consent(make_project, tmp_path):
    test = f"""
        import sqlite3

        def test_database():
            sqlite3.connect({str(tmp_path / "real.db")!r}).close()
    """
    data = make_data_set(make_project(FILES | {"tests/test_db.py": test}, "data/shapes"))
    arguments = ("--generator", "ground-truth", "--limit", 1)
    counted = [
        run(data, tmp_path / str(len(consent)), *arguments, *consent)[1][0]["samples"][0]["passed"]
        for consent in ((), ("--allow-connections",))
    ]
    assert counted == [3, 4]


def test_a_job_that_crashes_costs_only_its_task(data, tmp_path, monkeypatch):
    class Crash:
        def __reduce__(self):
            return os._exit, (3,)

    calls = RealCode.calls
    monkeypatch.setattr(RealCode, "calls", lambda *given: calls(*given) | {AREA: Crash()})
    options = ("--generator", "ground-truth", "--skip", UNTESTED, "--jobs", 2)
    _, results = run(data, tmp_path / "out", *options)
    statuses = {result["id"]: result["samples"][0]["status"] for result in results}
    assert statuses == {AREA: "error", HALVE: "passed"}


def test_a_model_that_fails_stops_the_run(data, tmp_path, capsys):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert bench("--data", data, "--out", tmp_path / "out", "--model", url) == 2
    assert url in capsys.readouterr().err
    assert read(tmp_path / "out")[1] == []
