"""The settings of a run: one model for the command line, `pyproject.toml` and editors."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel, to_snake

from hierdebug_core._errors import HierdebugError

KEY_VARIABLE = "HIERDEBUG_API_KEY"
"""An endpoint's key is no setting, since settings end up in files that people share."""

# A workspace's own files can't give consent on the user's behalf.
_CONSENTS = frozenset({"allow_connections", "allow_write", "allow_command", "show_secrets"})

Part = Literal["hierarchy", "derived-tests", "trace", "real-trace", "edit-search"]


class Settings(BaseModel):
    """Only the fields that were given override `[tool.hierdebug]`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, populate_by_name=True
    )

    python: str | None = Field(default=None, description="The interpreter that runs the tests.")
    pytest_args: tuple[str, ...] = Field(default=(), description="Arguments for pytest.")
    env: dict[str, str] = Field(default={}, description="Environment variables for the tests.")
    model: str | None = Field(default=None, description="none, local, a name, a GGUF or a URL.")
    model_context: int | None = Field(
        default=None, ge=512, lt=2**31, description="Tokens of a prompt and its reply together."
    )
    max_requests: int | None = Field(
        default=None, ge=1, lt=2**63, description="The most requests to the model in one run."
    )
    max_tokens: int | None = Field(
        default=None, ge=1, lt=2**63, description="The most tokens read and written in one run."
    )
    method: Literal["hierarchical", "paper"] = Field(
        default="hierarchical", description="How to debug."
    )
    attempts: int = Field(default=10, ge=1, description="How often the paper's method may try.")
    without: tuple[Part, ...] = Field(
        default=(), description="Parts of the method to leave out, to measure what they earn."
    )
    budget: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description="Seconds that the search may take."
    )
    test_timeout: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        description="Seconds of CPU after which a test counts as hanging.",
    )
    allow_connections: bool = Field(
        default=False, description="Search even though the tests open connections or databases."
    )
    allow_write: tuple[str, ...] = Field(
        default=(), description="Further files and folders that candidate fixes may change."
    )
    allow_command: tuple[str, ...] = Field(
        default=(), description="Further programs that candidate fixes may start."
    )
    show_secrets: bool = Field(
        default=False, description="Show passwords, tokens and the environment, also to a model."
    )
    format_version: Literal[1] = Field(default=1, description="The version of this format.")

    @classmethod
    def parse(cls, values: Mapping[str, Any], *, origin: str) -> "Settings":
        """Reads camelCase, snake_case or kebab-case keys. `origin` goes into error messages."""
        try:
            return cls.model_validate({to_snake(key): value for key, value in values.items()})
        except ValidationError as error:
            problem = error.errors()[0]
            name = to_snake(str(problem["loc"][0]))
            key = next((key for key in values if to_snake(key) == name), name)
            if problem["type"] == "extra_forbidden":
                near = difflib.get_close_matches(name, cls.model_fields, n=1)
                remedy = f"Did you mean {to_camel(near[0])}?" if near else "Remove it."
                message = f"{origin} has the unknown setting {key}. {remedy}"
            else:
                message = f"{origin} gives {key} the value {problem['input']!r}. {problem['msg']}."
            raise HierdebugError(message, slug="bad-settings") from None

    def over(self, base: "Settings") -> "Settings":
        """These settings, with `base` filling in whatever they do not name."""
        return base.model_copy(update={name: getattr(self, name) for name in self.model_fields_set})


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise HierdebugError(
            f"{path} can't be read as TOML: {error}. Correct the file.", slug="bad-settings"
        ) from None


def workspace_settings(root: Path) -> Settings:
    path = root / "pyproject.toml"
    if not path.is_file():
        return Settings()
    origin = f"[tool.hierdebug] in {path}"
    tools = read_toml(path).get("tool", {})
    table = tools.get("hierdebug", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise HierdebugError(f"{origin} is not a table. Make it one.", slug="bad-settings")
    settings = Settings.parse(table, origin=origin)
    if consents := sorted(_CONSENTS & settings.model_fields_set):
        raise HierdebugError(
            f"{origin} sets {to_camel(consents[0])}, which only you can allow. Remove it there and "
            f"pass --{consents[0].replace('_', '-')}, or set it in your editor.",
            slug="bad-settings",
        )
    return settings
