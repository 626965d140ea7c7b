"""What the command line says of an endpoint."""

import json
import sys

import pytest

from hierdebug_core import Settings
from hierdebug_core._doctor import examine
from tests.core.cli.test_end_to_end import hierdebug
from tests.core.model.stand_ins import Service, error, in_turn, stream

pytestmark = pytest.mark.slow

WRONG_FIX = "```python\ndef capital():\n    return 'Rome'\n```"
NO_SEARCH = {"pyproject.toml": '[tool.hierdebug]\nwithout = ["edit-search"]\n'}
PROJECT = {
    "names.py": "def capital():\n    raise NotImplementedError\n",
    "test_names.py": """
        from hashlib import sha256

        from names import capital

        def test_capital():
            assert sha256(capital().encode()).hexdigest().startswith("5dd272b4f316")
            assert capital().istitle()
    """,
}


def problem_in(root, **settings):
    findings = examine(root, Settings(python=sys.executable, **settings))
    (problem,) = (finding for finding in findings if not finding.ok)
    return problem.detail


def test_a_long_function_is_fixed_through_a_rate_limit_and_an_overflow(make_project, serve):
    answers = in_turn(
        error(429, "Slow down", **{"Retry-After": 1}),
        error(400, "This model's maximum context length is 4096 tokens."),
        stream("names.py\n```python\ndef capital():\n    return 'Paris'\n```"),
    )
    steps = "".join(f"    step_{n} = len('{'the same long text ' * 4}') + {n}\n" for n in range(74))
    files = {"names.py": f"def capital():\n{steps}    return 'Rome'\n"}
    service, root = Service(answers), make_project(PROJECT | NO_SEARCH | files)
    result = json.loads(hierdebug(root, "fix", "--model", serve(service), "--json").stdout)
    assert result["status"] == "fixed" and "Paris" in result["diff"], result["message"]
    sizes = [len(str(body["messages"])) / 3 + body["max_tokens"] for body in service.bodies]
    assert sizes[1] > 4096 > sizes[2] and "The model" not in result["message"]
    assert result["stats"]["requests"] == len(service.bodies) - 2


def test_doctor_asks_one_question_and_reports_the_answer_or_the_remedy(make_project, serve):
    service = Service(in_turn(stream("1, 2", reasoning="Easy"), error(401, "Who are you?")))
    root, url = make_project(PROJECT), serve(service)
    run = hierdebug(root, "doctor", "--json", "--model", url)
    found = {it["subject"]: it["detail"] for it in json.loads(run.stdout)["findings"]}
    assert run.returncode == 0 and len(service.bodies) == 1 and "capital" not in str(service.bodies)
    assert found["context"].startswith("32,768 tokens, assumed")
    assert found["prompts"] == "chats only" and found["thinking"].startswith("on")
    assert found["speed"].startswith("answered in")
    assert "Set HIERDEBUG_API_KEY" in problem_in(root, model=url)


def test_doctor_asks_no_remote_model_that_only_the_project_names(make_project, serve):
    service = Service(in_turn(stream("1, 2")))
    settings = f'[tool.hierdebug]\nmodel = "{serve(service)}#large:cloud"\n'
    root = make_project(PROJECT | {"pyproject.toml": settings})
    assert "name that URL yourself" in problem_in(root) and not service.bodies


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (WRONG_FIX, "The model stopped early: It reached the cap on requests"),
        ("", "The model could not help: only gave an empty reply"),
    ],
    ids=["cap", "empty"],
)
def test_a_result_counts_requests_and_says_what_ended_them(make_project, serve, reply, why):
    service = Service(in_turn(stream(reply)))
    root = make_project(PROJECT | NO_SEARCH)
    run = hierdebug(root, "fix", "--model", serve(service), "--max-requests", "1", "--json")
    result = json.loads(run.stdout)
    assert result["status"] == "not_fixed" and len(service.bodies) == 1
    assert why in result["message"]
    assert result["stats"]["requests"] == 1 and result["stats"]["prompt_tokens"] > 0
