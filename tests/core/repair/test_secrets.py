"""Secrets stay out of results, events, saved tests and prompts."""

import json
import re

import pytest

from hierdebug_core import HierdebugError, Session, Settings, debug
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._export.derived_tests import derive_tests
from hierdebug_core._results import Disagreement, Link, Step, Stopped
from hierdebug_core._session import run as run_module
from hierdebug_core._settings import workspace_settings
from tests.core.assist.scripted import ScriptedModel
from tests.core.repair.support import changed_lines, node_named, request_for, run

ENV = {"DB_PASSWORD": "zq81-horse-battery-staple-correct", "REGION": "zq82-north"}
PROJECT = {
    "conftest.py": "import os\nos.environ['MAIL_TOKEN'] = 'zq' + '83-loaded-late'",
    "conf.py": """
        import os

        class Account:
            def __init__(self, name):
                self.name, self.api_key = name, "zq" + "84-made-up"

        def port(env):
            return int(env.get("PORT", "80"))

        def label(account):
            return account.name

        def double(number):
            return 2 * number

        def address(host):
            env = dict(os.environ)
            word, mail = env["DB_PASSWORD"], env["MAIL_TOKEN"]
            padded = "x" * 150 + word
            user = label(Account("ann"))
            return f"{user}/{word}/{mail}/{host}:{port(env) - double(1)}"
    """,
    "test_conf.py": """
        from conf import address, double

        def test_address():
            assert address("db").endswith(":82")

        def test_another_host():
            assert address("mail").endswith("mail:82") and double(4) == 8
    """,
}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a zq81-horse-battery-staple-correct b", "a <hidden> b"),
        ("'zq81-hor...ple-correct' == 1", "'<hidden>' == 1"),
        ("'x zq81-ho…", "'x <hidden>…"),
        ("environ({'REGION': 'zq82-north'})", "environ({<hidden>})"),
        ("Db(user='a', password='b c')", "Db(user='a', password='<hidden>')"),
        ("{'accessToken': b'x', 'n': 'y'}", "{'accessToken': b'<hidden>', 'n': 'y'}"),
        ("postgres://ann:pw@db/x?token=abc&n=1", "postgres://ann:<hidden>@db/x?token=<hidden>&n=1"),
        ("mysql --password abc -u ann", "mysql --password <hidden> -u ann"),
        ("Authorization: Bearer abc", "Authorization: <hidden>"),
        *[
            (text, text)
            for text in (
                "f(max_tokens=5, token=None)",
                "bad token: 3",
                "push(token='SELECT')",
                "`f(secret=key)`",
                "zq82-north",
            )
        ],
    ],
)
def test_text(text, shown):
    secrets = Secrets(ENV)
    assert secrets.hide(text) == shown
    assert secrets.hide(Stopped(action="command", subject=text)).subject == shown
    told = secrets.hide(Disagreement(call=text, with_fix=text, with_alternative=text))
    assert set(vars(told).values()) == {shown}


@pytest.mark.parametrize(
    ("name", "value", "is_shown"),
    [
        ("token", "<Keyword 'SELECT'>", True),
        ("token", "<Parenthesis '(a, b1...' at 0x7f>", True),
        ("closing_token", "Name(text='order_items.table1')", True),
        ("openToken", "'('", True),
        ("token", "'sqrt'", True),
        ("token", "'3.14'", True),
        ("token", "'select total_2 from t'", True),
        ("token", "'hunter2'", False),
        ("token", "b'sk_live_abcdef'", False),
        ("token", "'mysecret'", False),
        ("token", "'Bearer abc'", False),
        ("token", "'492817'", False),
        ("prev_token", "Token('gh_1a2b3c4d')", False),
        ("api_token", "Key('abcd')", False),
        ("github_token", "'correcthorse'", False),
        ("admin_token", "'12345'", False),
        ("slack_token", "Tok(v='xoxb-1234-5678-ab12cd')", False),
        ("password_token", "'word'", False),
    ],
)
def test_a_parser_s_token_can_be_read_and_a_credential_can_not(name, value, is_shown):
    step = Secrets({}).hide(Step(file="a.py", line=1, values={name: value}))
    assert ("<hidden>" not in step.values[name]) == is_shown


@pytest.mark.parametrize(
    ("name", "is_shown"),
    [
        ("join(token.text for token in row)", True),
        ("token.strip()", False),
    ],
)
def test_a_value_that_is_made_from_a_token(name, is_shown):
    link = Link(file="a.py", line=1, function="f", name=name, value="'a1b2c3d4'", reason="")
    assert (Secrets({}).hide(link).value == link.value) == is_shown


def test_only_the_user_can_turn_it_off(make_project):
    root = make_project({"pyproject.toml": "[tool.hierdebug]\nshow-secrets = true\n"})
    with pytest.raises(HierdebugError, match="pass --show-secrets"):
        workspace_settings(root)
    assert not Settings().show_secrets


@pytest.mark.slow
def test_a_fix_is_found_and_nothing_shows_a_secret(make_project):
    events = []
    request = request_for(make_project(PROJECT), "conf.py::address", env=ENV)
    outcome = debug(request, on_event=events.append)
    assert "port(env) + double(1)" in changed_lines(outcome)[0]
    everything = [outcome.to_json(), repr(outcome.traces_after), repr(events)]
    assert "zq8" not in json.dumps(everything)
    assert node_named(outcome, "address").cases[0].actual == "'ann/<hidden>/<hidden>/db:78'"
    assert "assert double(1) == 2" in derive_tests(outcome, node_named(outcome, "double"))
    for name in ("port", "label", "address"):
        with pytest.raises(HierdebugError, match="hold secrets"):
            derive_tests(outcome, node_named(outcome, name))


@pytest.mark.slow
def test_the_setting_shows_them_and_a_trial_hides_them(make_project):
    root = make_project(PROJECT)
    text = (root / "conf.py").read_text().replace("- double", "* double")
    with Session() as session:
        request = request_for(root, "conf.py::address", action="trace", env=ENV, show_secrets=True)
        assert ENV["DB_PASSWORD"] in repr(session.debug(request).trace)
        trial = session.try_patch(request_for(root, env=ENV), {root / "conf.py": text})
    assert "<hidden>" in trial.message
    assert not re.search(r"zq8\d", repr(trial))


@pytest.mark.slow
def test_a_model_sees_no_secret_and_cannot_write_the_mask(make_project, monkeypatch):
    model = ScriptedModel(
        '```python\ndef address(host):\n    return "<hidden>:82"\n```',
        is_strong=True,
        can_continue=False,
    )
    model.prompt_tokens, model.output_tokens, model.last_error = 0, 0, None
    monkeypatch.setattr(run_module, "open_model", lambda *_: model)
    settings = {"model": "http://127.0.0.1:9/v1#never-contacted", "without": ("edit-search",)}
    outcome = run(make_project(PROJECT), "conf.py::address", env=ENV, **settings)
    prompts = "".join(prompt.whole_text for prompt in model.asked)
    assert ("ann/<hidden>" in prompts, "zq8" in prompts, bool(outcome.patch)) == (
        True,
        False,
        False,
    )


@pytest.mark.slow
def test_a_secret_that_a_test_expects_is_not_written_into_the_code(make_project):
    tests = "import os, db\ndef test_it():\n    assert db.word() == os.environ['DB_PASSWORD']\n"
    root = make_project({"db.py": "def word():\n    return 'none'\n", "test_db.py": tests})
    outcome = run(root, env=ENV, budget=3)
    assert outcome.status == "not_fixed"
    assert "zq8" not in json.dumps(outcome.to_json())
    assert node_named(outcome, "word").cases[0].expected == "'<hidden>'"
