"""From the `model` setting to a model. Nothing here downloads or loads one."""

import importlib.util
import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from hierdebug_core._cancellation import Cancellation
from hierdebug_core._errors import HierdebugError
from hierdebug_core._model import store
from hierdebug_core._model.interface import Limits, Model

INSTALL_RUNTIME = "Run `hierdebug model install-runtime`."

_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_GEMINI_HOST = "generativelanguage.googleapis.com"
# The extension's relay to one of the editor's own models: see its loopback.ts.
_LENT_BY_VSCODE = re.compile(r"/vscode/\w+/v1")


@dataclass(frozen=True)
class ModelChoice:
    name: str
    path: Path | None = None
    url: str | None = None
    served_name: str | None = None
    """Which of the endpoint's models to use."""

    @property
    def is_remote(self) -> bool:
        """Whether using it sends code to another computer."""
        # A local Ollama passes these on to its makers' service.
        is_relayed = (self.served_name or "").lower().endswith((":cloud", "-cloud"))
        is_lent = bool(_LENT_BY_VSCODE.fullmatch(urlsplit(self.url or "").path))
        return self.url is not None and (is_relayed or is_lent or not self.is_loopback)

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url or "").hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


def choose_model(setting: str | None, *, folder: Path | None = None) -> ModelChoice | None:
    """None means to work without a model. A relative path starts at `folder`."""
    setting = (setting or "").strip()
    if setting.lower() == "none":
        return None
    if "://" in setting:
        return _endpoint(setting)
    if not setting:
        # A pulled model that can't be run must not stop those who never asked for it.
        pulled = store.installed_models()
        return ModelChoice(pulled[0].name, pulled[0].path) if pulled and has_runtime() else None
    choice = _local(setting, folder or Path())
    if not has_runtime():
        raise HierdebugError(
            f"{choice.name} needs llama-cpp-python. {INSTALL_RUNTIME}", slug="no-model-runtime"
        )
    return choice


def open_model(
    choice: ModelChoice,
    cancellation: Cancellation,
    limits: Limits | None = None,
    on_delay: Callable[[str], None] | None = None,
) -> Model:
    """Returns at once. The model is loaded when it is first used, unless it still is."""
    from hierdebug_core._model.client import WorkerModel

    return WorkerModel(choice, cancellation, limits or Limits(), on_delay)


def has_runtime() -> bool:
    return importlib.util.find_spec("llama_cpp") is not None


def _local(setting: str, folder: Path) -> ModelChoice:
    pulled = store.installed_models()
    if setting.lower() == "local":
        model = next(iter(pulled), None)
        missing = "No model has been pulled. Run `hierdebug model pull`."
    elif setting.lower().endswith(".gguf"):
        named = next((model for model in pulled if model.name.lower() == setting.lower()), None)
        return ModelChoice(named.name, named.path) if named else _file(setting, folder)
    else:
        model = store.find_model(setting)
        missing = f"{setting} has not been pulled. Run `hierdebug model pull {setting}`."
    if model is None:
        raise HierdebugError(missing, slug="model-not-pulled")
    return ModelChoice(model.name, model.path)


def _file(setting: str, folder: Path) -> ModelChoice:
    try:
        path = (folder / Path(setting).expanduser()).resolve()
        with path.open("rb") as stream:
            magic = stream.read(4)
    except (OSError, ValueError, RuntimeError) as error:
        raise HierdebugError(
            f"The model {setting} can't be read: {getattr(error, 'strerror', error)}. Check the "
            "path, or run `hierdebug model pull`.",
            slug="bad-model",
        ) from None
    if magic != b"GGUF":
        raise HierdebugError(f"{path} is not a GGUF file. Name one that is.", slug="bad-model")
    return ModelChoice(path.name, path)


def _endpoint(setting: str) -> ModelChoice:
    try:
        parts = urlsplit(setting)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    # Parsers disagree on which host a URL with a backslash or a blank names.
    if not valid or "\\" in setting or not setting.isprintable() or " " in parts.netloc:
        raise HierdebugError(
            "The model's URL is not valid. Write it like http://localhost:8080/v1#NAME.",
            slug="bad-model",
        )
    # People paste the URL of one route, where the API's base is wanted.
    path = re.sub(r"/((chat/)?completions|responses)$", "", parts.path.rstrip("/"))
    name, query = unquote(parts.fragment), parts.query
    if (parts.hostname or "").endswith(_AZURE_HOSTS):
        # Its portal shows a dated URL for each deployment. The plain API takes that as the model.
        deployment = re.search(r"/deployments/([^/]+)", path)
        name = name or (unquote(deployment[1]) if deployment else "")
        path, query = "/openai/v1", re.sub(r"^api-version=[\w-]+$", "", query)
    elif parts.hostname == _GEMINI_HOST and "openai" not in path:
        path = "/v1beta/openai"
    if "@" in parts.netloc or query:
        raise HierdebugError(
            "The model's URL holds credentials or a query. Remove them, and put the key in "
            "HIERDEBUG_API_KEY.",
            slug="bad-model",
        )
    url = f"{parts.scheme}://{parts.netloc}{path or '/v1'}"
    return ModelChoice(url, url=url, served_name=name or None)
