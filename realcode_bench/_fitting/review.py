"""Fits the review to the right and wrong edits that the search finds for training bugs."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from hierdebug_core import Cancellation, Request, Settings
from hierdebug_core._surface.source import Patch
from hierdebug_core._surface.weights import (
    CHIEF_RIVALS,
    HIGH_CHANCE,
    LEAST_CHANCE,
    UNKNOWN_RIVALRY,
    chance_of,
    weights_of,
)
from realcode_bench._bugs.everyday import EverydayBug
from realcode_bench._bugs.judge import suite_passes
from realcode_bench._bugs.realbugs import RealBug
from realcode_bench._corpus.bug import Bug
from realcode_bench._fitting.linear import Choice, Fitted, fit
from realcode_bench._fitting.planted import PlantedBug
from realcode_bench._fitting.small_programs import SmallProgram, small_programs
from realcode_bench._fitting.training import everyday_bugs, training_bugs
from realcode_bench._runs.cache import cached
from realcode_bench._runs.processes import temporary_folder
from realcode_bench._runs.worker import run_debugger

Task = Bug | EverydayBug | RealBug | PlantedBug | SmallProgram

# Where each weight starts, in the logarithm of the odds. That of a rare sign stays near it.
START = {
    "any_patch": 2.0,
    "usual_edit": 0.8,
    "near_cause": 0.6,
    "mends_mistake": 2.0,
    "in_callee": 0.3,
    "ends_crash": 0.3,
    "guesses": -1.5,
    "further_edits": -0.5,
    "rewires": -0.5,
    "passing_edits": -0.2,
    "synthesised": 0.0,
    "model_prefers": 1.5,
    "model_checks_hold": 2.0,
    "mended_tests": 1.2,
    "checks": 0.7,
    "one_check": -0.3,
    "plain_answer": -0.4,
    "passing_tests": 0.2,
    "size": -0.3,
    "only_moves": 1.0,
    "fits_names": 0.7,
    "alters_value": -1.5,
    "only_removes": -1.0,
    "unfamiliar": -0.5,
    "drops_check": -2.0,
    "avoids_undefined_name": -3.0,
    "adds_exit": -0.7,
    "adds_condition": -0.3,
    "adds_handler": -1.0,
    "adds_type_test": -1.0,
    "drops_effect": -0.7,
    "inverts_check": -2.0,
    "leaves_unused": -1.5,
    "uses_unused": 1.0,
    "copies_value": -0.7,
    "special_case": -12.0,
    "unwatched": -0.3,
    "new_errors": -3.0,
    "new_hangs": -4.0,
    "new_types": -2.5,
    "far_changes": -0.7,
    "lost_errors": -1.0,
    "neighbours_left": -1.0,
    "near_changes": -1.5,
    "untested_changes": -0.3,
    "narrow": -0.5,
    "flattened": -6.0,
    "dead_branch": -3.5,
    "check_is_off": -6.0,
    "loosens_check": -3.5,
    "silences_check": -6.0,
    "changes_working": -3.5,
    "changes_passing": -1.0,
    "reroutes_passing": -0.7,
    "lost_raise": -1.0,
    "lost_effect": -2.0,
    "lost_lines": -0.5,
    "raises_into_handler": -3.0,
    "breaks_example": -2.5,
    "mends_example": 1.5,
}
# The kinds of edit were written after reading the real training bugs, so guesses do better on
# those than on others, and a fit would not see the need for this.
STATED = {"large_suite": -0.7}
# From 2 to 8 the loss on packages left out is the same, and a larger one steadies the rare signs.
_PENALTY = 8.0
# The judge accepts some odd edits that nobody would merge, which draws `usual_edit` down until
# `weight + 1 > limit` rivals `weight >= limit`.
_OWN_BOUNDS = {"any_patch": (None, None), "usual_edit": (0.35, None)}
_BUGS_A_SLIP = 3
_SUITE_SECONDS = 30
# Half the default: an edit that takes longer to find is seldom among the likeliest.
_SEARCH_SECONDS = 30
_LEVELS = (
    ("high", HIGH_CHANCE, 2),
    ("medium", LEAST_CHANCE, HIGH_CHANCE),
    ("low", 0, LEAST_CHANCE),
)


class Edit(BaseModel):
    signs: dict[str, float]
    is_right: bool
    diff: str


class Lesson(BaseModel):
    """One bug's likeliest edits among those that pass its visible tests."""

    id: str
    package: str
    status: str
    seconds: float
    edits: list[Edit]


def lesson_of(task: Task, python: str, cancellation: Cancellation) -> Lesson:
    """Kept until the weights that order the search change."""

    def fill(folder: Path) -> None:
        lesson = _learn(task, python, cancellation)
        (folder / "lesson.json").write_text(lesson.model_dump_json(), "utf-8")

    order = json.dumps([dict(weights_of(model)) for model in ("edits", "lines")])
    folder = cached("review", [task.id, order, *START], fill, cancellation)
    return Lesson.model_validate_json((folder / "lesson.json").read_bytes())


def tasks_to_learn_from(mbpp: Path | None, python: str, cancellation: Cancellation) -> list[Task]:
    bugs = training_bugs()
    planted = [PlantedBug(bug) for bug in bugs if isinstance(bug, Bug)][::_BUGS_A_SLIP]
    return [*small_programs(mbpp, python, cancellation), *everyday_bugs(), *bugs, *planted]


def fit_review(mbpp: Path | None, python: str, cancellation: Cancellation) -> Fitted:
    tasks = tasks_to_learn_from(mbpp, python, cancellation)
    lessons = [lesson_of(task, python, cancellation) for task in tasks]
    return Fitted(fit_to(lessons), calibration(lessons))


def fit_to(lessons: Sequence[Lesson]) -> dict[str, float]:
    choices = [
        # The empty option stands for a fix that the search did not find.
        Choice(
            [*(_fitted_signs(edit) for edit in each.edits), {}],
            [at for at, edit in enumerate(each.edits) if edit.is_right] or [len(each.edits)],
        )
        for each in lessons
        if each.edits
    ]
    # A doubt must not turn into a merit by chance, since its sentence is shown as a doubt.
    bounds = {name: (0, None) if start > 0 else (None, 0) for name, start in START.items()}
    return fit(choices, penalty=_PENALTY, centre=START, bounds=bounds | _OWN_BOUNDS) | STATED


def _fitted_signs(edit: Edit) -> dict[str, float]:
    return {name: value for name, value in edit.signs.items() if name not in STATED}


def calibration(lessons: Sequence[Lesson]) -> str:
    """Judges each package's bugs with weights that were fitted to the other packages."""
    found: list[tuple[float, bool]] = []
    for package in {each.package for each in lessons}:
        weights = fit_to([each for each in lessons if each.package != package])
        found += (_likeliest(e.edits, weights) for e in lessons if e.package == package and e.edits)
    lines = [f"{len(found)} of {len(lessons)} bugs have an edit that passes."]
    for level, low, high in _LEVELS:
        rights = [is_right for chance, is_right in found if low <= chance < high]
        lines.append(f"Confidence {level}: {sum(rights)} of {len(rights)} are right")
    return "\n".join(lines)


def _likeliest(edits: Sequence[Edit], weights: Mapping[str, float]) -> tuple[float, bool]:
    """Its chance against the others, and whether it is right."""
    sums = (sum(v * weights.get(name, 0) for name, v in each.signs.items()) for each in edits)
    odds = [*map(math.exp, sums)]
    best = max(odds)
    # A lesson does not say which of its edits behave alike.
    rivals = UNKNOWN_RIVALRY * (sum(odds) - best)
    return chance_of(best, [rivals]), edits[odds.index(best)].is_right


def _learn(task: Task, python: str, cancellation: Cancellation) -> Lesson:
    task.prepare(python, cancellation)
    with temporary_folder("fit") as root:
        settings = Settings(python=python, model="none", budget=_SEARCH_SECONDS)
        request = task.lay_out(root, settings, cancellation, hidden_tests=False)
        outcome = run_debugger(request, cancellation)
        found = list(zip(outcome.alternatives, outcome.confidence_of_alternatives, strict=True))
        if outcome.status == "fixed" and outcome.confidence:
            found.insert(0, (outcome.patch, outcome.confidence))
        edits = []
        for patch, confidence in found[: 1 + CHIEF_RIVALS] if outcome.status != "partial" else ():
            is_right = task.is_right(patch, root, python, cancellation)
            if is_right or patch is outcome.patch or _passes(request, patch, cancellation):
                signs = dict(confidence.signs)
                edits.append(Edit(signs=signs, is_right=is_right, diff=patch.diff(root)))
    status, seconds = outcome.status, outcome.stats.seconds
    return Lesson(id=task.id, package=task.package, status=status, seconds=seconds, edits=edits)


def _passes(request: Request, patch: Patch, cancellation: Cancellation) -> bool:
    """The gate would stop an edit that does not, so the review need not learn to."""
    settings = request.settings
    assert settings.python
    arguments = ["-x", *settings.pytest_args]
    for change in patch:
        change.path.write_bytes(change.after.to_bytes())
    passes = suite_passes(
        request.folder, arguments, settings.python, cancellation, cpu_seconds=_SUITE_SECONDS
    )
    for change in patch:
        change.path.write_bytes(change.before.to_bytes())
    return passes
