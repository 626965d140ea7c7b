"""A tiny repository with a src layout, its tasks, and ways to run them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from realcode_bench._cli.main import main
from realcode_bench._realcode.task import holes_in
from tests.programs import git_program

OUR_LIBRARIES = Path(pytest.__file__).parents[1]
FILES = {
    "pytest.ini": "[pytest]\naddopts = -q\n",
    "src/shapes/__init__.py": "",
    "src/shapes/flat.py": '''
        def area(width, height):
            """Of a rectangle."""
            return width * height


        def untested():
            return 1


        def halve(size):
            return size // 2
    ''',
    "tests/test_flat.py": """
        from shapes.flat import area, halve

        def test_wide():
            print(" 99 passed")
            assert area(7, 3) == 21 and area(11, 5) == 55

        def test_tall():
            assert area(2, 9) == 18 and area(4, 13) == 52

        def test_halve():
            size = 8
            while size != 1:
                size = halve(size) or size
            assert [halve(10), halve(7)] == [5, 3]

        def test_broken():
            assert False
    """,
}
AREA, UNTESTED, HALVE = (f"shapes/src/shapes/flat.py:{line}" for line in (3, 7, 11))


def records(repository, total_tests=3):
    tasks = holes_in(repository.name, repository)
    return [task.model_dump(exclude={"doc"}) | {"total_tests": total_tests} for task in tasks]


def make_data_set(repository, **fields):
    venv = repository / "venv_bench"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.rglob("site-packages"))
    (site / "editable.pth").write_text(f"{repository / 'src'}\n{OUR_LIBRARIES}\n")
    (repository.parent / "dataset.json").write_text(json.dumps(records(repository, **fields)))
    return repository.parent


def bench(*arguments):
    return main(["--bench", "realcode", *map(str, arguments)])


def run(data, out, *arguments):
    assert bench("--data", data, "--out", out, *arguments) == 0
    return read(out)


def read(out):
    lines = (out / "results.jsonl").read_text().splitlines()
    return json.loads((out / "summary.json").read_text()), [json.loads(line) for line in lines]


def score(data, tmp_path, bodies, *arguments):
    """`bodies` are the samples of each task, by its id."""
    file = tmp_path / "generations.json"
    file.write_text(json.dumps(list(bodies.values())))
    chosen = ("--generations", file, "--only", ",".join(bodies))
    return run(data, tmp_path / "out", *chosen, *arguments)


def commit(repository):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "src", "tests"], [*identity, "commit", "-m", "Add"]):
        subprocess.run([git_program(), *arguments], cwd=repository, check=True, capture_output=True)
    return subprocess.check_output(
        [git_program(), "rev-parse", "HEAD"], cwd=repository, text=True
    ).strip()
