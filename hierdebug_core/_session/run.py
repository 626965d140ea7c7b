"""What every question starts from: the request, with its settings and model worked out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

from hierdebug_core._budget import Budget, Clock
from hierdebug_core._cancellation import Cancellation
from hierdebug_core._errors import HierdebugError
from hierdebug_core._events import Event, Listener, Phase, Progress
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._model.choice import ModelChoice, choose_model, open_model
from hierdebug_core._model.interface import Limits, Model
from hierdebug_core._protocol.replies import TestReport
from hierdebug_core._request import Request
from hierdebug_core._results import Outcome
from hierdebug_core._settings import Settings, workspace_settings
from hierdebug_core._source.target import names_tests
from hierdebug_core._source.workspace import Workspace

_SECONDS, _SECONDS_WITH_MODEL = 60.0, 300.0
# An endpoint may charge. The paper's method asks for every step of every attempt separately.
_REQUESTS, _REQUESTS_OF_PAPER, _TOKENS = 50, 500, 500_000


@dataclass(frozen=True)
class Run:
    request: Request
    workspace: Workspace
    settings: Settings
    model: Model | None
    model_is_local: bool
    cancellation: Cancellation
    listener: Listener | None
    clock: Clock
    secrets: Secrets

    @classmethod
    def prepare(
        cls, request: Request, cancellation: Cancellation | None, listener: Listener | None
    ) -> "Run":
        cancellation = cancellation or Cancellation()
        workspace = Workspace(request.folder, request.buffers)
        if _is_about_failures(request) and names_tests(workspace, target := request.target or ""):
            request = replace(request, target=None, tests=(*request.tests, target))
        settings = request.settings.over(workspace_settings(workspace.root))
        choice = agreed_model(workspace, request.settings, settings)
        is_local = choice is not None and not choice.is_remote
        secrets = Secrets({**os.environ, **settings.env}, shown=settings.show_secrets)

        def tell(event: Event) -> None:
            assert listener
            listener(secrets.hide(event))

        def on_delay(message: str) -> None:
            if listener:
                tell(Progress(phase="model", message=message.partition(". ")[0]))

        told = tell if listener else None
        model = None
        if choice:
            model = open_model(choice, cancellation, _limits(settings, choice), on_delay)
        return cls(
            request, workspace, settings, model, is_local, cancellation, told, Clock(), secrets
        )

    @property
    def seconds(self) -> float:
        """How long the search may take."""
        return self.settings.budget or (_SECONDS_WITH_MODEL if self.model else _SECONDS)

    @property
    def test_timeout(self) -> float:
        return min(10.0, max(2.0, self.seconds / 3))

    def budget_of(self, seconds: float) -> Budget:
        return Budget(self.clock, self.cancellation, seconds=seconds)

    def say(self, phase: Phase, message: str, node_id: str | None = None) -> None:
        self.cancellation.check()
        if self.listener:
            self.listener(Progress(phase=phase, message=message, node_id=node_id))

    def learn_secrets(self, reports: Iterable[TestReport]) -> None:
        """Notes the secrets that these failures held, so that they are hidden from now on."""
        for report in reports:
            self.secrets.learn(report.failure.secrets)

    def require_model(self, what: str) -> Model:
        if self.model is None:
            message = f"{what} needs a model. Run `hierdebug model pull`, or name one with --model."
            raise HierdebugError(message, slug="no-model")
        return self.model

    def account_for_model(self, outcome: Outcome) -> Outcome:
        if self.model is None:
            return outcome
        stats = replace(
            outcome.stats,
            requests=self.model.requests,
            prompt_tokens=self.model.prompt_tokens,
            output_tokens=self.model.output_tokens,
        )
        # An easy bug is fixed before the model has answered, which is no fault of the model's.
        why = self.model.last_error or (outcome.status != "fixed" and self.model.delay)
        if why and str(why) not in outcome.message:
            # Thoughts count as output, although they are no reply.
            is_mute = isinstance(why, HierdebugError) and why.slug == "model-empty"
            how = "stopped early" if stats.output_tokens and not is_mute else "could not help"
            outcome = replace(outcome, message=f"{outcome.message} The model {how}: {why}")
        return replace(outcome, stats=stats)


def _is_about_failures(request: Request) -> bool:
    """Other questions need the one function in which to look or to evaluate."""
    return request.action in ("fix", "why", "guide") and not (request.value or request.expect)


def agreed_model(workspace: Workspace, given: Settings, settings: Settings) -> ModelChoice | None:
    """`given` are the user's own settings, and `settings` those with the project's."""
    users_own = "model" in given.model_fields_set
    choice = choose_model(settings.model, folder=workspace.folder if users_own else workspace.root)
    if choice and choice.is_remote and not users_own:
        raise HierdebugError(
            f"This project's pyproject.toml would send your code to {choice.url}. To agree, "
            "name that URL yourself with --model or in your editor. Or use --model none.",
            slug="needs-consent-for-model",
        )
    return choice


def _limits(settings: Settings, choice: ModelChoice) -> Limits:
    requests, tokens = settings.max_requests, settings.max_tokens
    if choice.url:
        requests = requests or (_REQUESTS_OF_PAPER if settings.method == "paper" else _REQUESTS)
        tokens = tokens or _TOKENS
    return Limits(context_tokens=settings.model_context, requests=requests, tokens=tokens)
