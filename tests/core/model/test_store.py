import hashlib
import json
import subprocess
import sys

import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from hierdebug_core._cli.model import app
from hierdebug_core._errors import HierdebugError
from hierdebug_core._model import choice, store
from hierdebug_core._model.choice import choose_model

NAME = "owner/repository/tiny.gguf"
DATA = b"GGUF" + bytes(range(256)) * 50_000


class Hub:
    def __init__(self):
        self.content = DATA
        self.ranges = []

    def answer(self, request):
        if not request.path.startswith("/owner/"):
            return 403, {}, b""
        headers = {"ETag": f'"{hashlib.sha256(DATA).hexdigest()}"', "X-Repo-Commit": "0" * 40}
        start = int(request.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        if request.command == "GET":
            self.ranges.append(start)
        return 206 if start else 200, headers, self.content[start:]


@pytest.fixture
def hub(serve, monkeypatch):
    hub = Hub()
    url = serve(hub.answer)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(choice, "has_runtime", lambda: True)
    return hub


def pull(name=NAME):
    return store.pull(name, lambda *progress: None)


def failure_of(function, *arguments):
    with pytest.raises(HierdebugError) as raised:
        function(*arguments)
    return raised.value


def test_pull_list_and_remove(hub):
    pulled = CliRunner().invoke(app, ["pull", NAME])
    (model,) = store.installed_models()
    assert pulled.stdout == f"{model.path}\n" and "100% of 13 MB" in pulled.stderr
    assert model.path.read_bytes() == DATA
    assert NAME in CliRunner().invoke(app, ["list"]).stdout
    assert {choose_model(setting).path for setting in (None, "local", NAME)} == {model.path}
    assert choose_model("none") is None
    CliRunner().invoke(app, ["remove", NAME])
    assert store.installed_models() == [] and choose_model(None) is None


def test_an_interrupted_pull_resumes_and_a_finished_one_needs_no_network(hub):
    def interrupt(activity, done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.pull(NAME, interrupt)
    assert store.installed_models() == []
    assert pull().path.read_bytes() == DATA
    assert len(hub.ranges) == 2 and hub.ranges[1] > 0
    pull()
    assert len(hub.ranges) == 2


def test_a_damaged_download_is_not_kept(hub):
    hub.content = DATA[:-1] + b"?"
    assert failure_of(pull).slug == "model-damaged"
    hub.content = DATA
    assert pull().path.read_bytes() == DATA


def test_without_the_default_model_another_is_offered(hub):
    assert "hierdebug model pull smollm3-3b" in str(failure_of(pull, None))


def test_local_means_the_model_pulled_last(hub):
    first, second = pull(), pull("owner/other/tiny.gguf")
    assert choose_model("local").path == second.path
    pull()
    assert choose_model("local").path == first.path


@pytest.mark.parametrize("change", [{"format_version": 2}, {"size_bytes": 1}, {"file": None}])
def test_a_model_with_a_manifest_that_does_not_fit_is_not_used(hub, change):
    manifest = pull().path.with_name("manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert store.installed_models() == []


@pytest.mark.parametrize("name", ["..", "../..", "a/../..", "/etc", "", "a/b/../c.gguf"])
def test_remove_takes_no_path(name):
    assert failure_of(store.remove, name).slug == "unknown-model"


@pytest.mark.parametrize(
    ("setting", "slug"),
    [
        ("local", "model-not-pulled"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "model-not-pulled"),
        ("nonsense", "unknown-model"),
        ("missing.gguf", "bad-model"),
        ("ftp://localhost", "bad-model"),
        ("http://[::1", "bad-model"),
        ("http://localhost:port", "bad-model"),
        ("http://user:secret@localhost", "bad-model"),
    ],
)
def test_a_bad_setting_is_a_clear_error(setting, slug):
    error = failure_of(choose_model, setting)
    assert error.slug == slug and "secret" not in str(error)


@pytest.mark.parametrize(
    ("url", "is_remote"),
    [
        ("http://localhost:1", False),
        ("http://127.0.0.2/v1/", False),
        ("http://[::1]:1", False),
        ("https://localhost.example.invalid/v1", True),
        ("http://192.0.2.1", True),
        ("http://127.0.0.1:1/vscode/0f3a/v1", True),
    ],
)
def test_only_loopback_that_relays_nothing_is_not_remote(url, is_remote):
    chosen = choose_model(f"{url}#a:7b")
    assert (chosen.is_remote, chosen.served_name) == (is_remote, "a:7b")
    assert chosen.url.endswith("/v1")


def test_choosing_imports_nothing_heavy():
    code = (
        "import sys, hierdebug_core._model.choice as c, hierdebug_core._cli.model;"
        "c.choose_model(None);"
        "assert not {'numpy', 'openai', 'llama_cpp', 'huggingface_hub'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
