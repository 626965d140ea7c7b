"""Finds where a module, or a member that a module lacks, has gone."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from hierdebug_core._evidence.history import Change
from hierdebug_core._propose.deduced import importing, likeness
from hierdebug_core._propose.deduced.answer import Answer, Edits
from hierdebug_core._propose.deduced.likeness import CERTAIN, NewName
from hierdebug_core._propose.deduced.module import Module, joined, last_of, parent_of
from hierdebug_core._propose.deduced.moving import follow_move
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._source.text import Located

_SAME_NAME, _SAME_CONTENT = 0.85, 0.7
_SAME_CODE = 0.8
_MOST_PLACES = 3


def missing_member(project: Project, home: Module, name: str, user: Module) -> Iterator[Answer]:
    """`user` is the module that asked for it."""
    old = joined(home.name, name)
    if name in home.names() or old in project.paths:
        return
    renames = likeness.new_names(
        project,
        name,
        [
            each
            for each, node in home.names().items()
            if home.is_package or user is home or not isinstance(node, ast.alias)
        ],
        [(home, Module.names)],
        lambda each: project.count(each) == 1,
    )
    if renames and renames[0].change:
        yield _renamed(project, home, name, renames[0])
        return
    places = definitions_of(project, name)
    change, moved = _moved_by_git(project, home, name)
    for new in [moved] if moved else places:
        chance = CERTAIN if moved else _SAME_NAME / len(places)
        edits = Edits()
        if home.is_package and last_of(new) == name:
            # A package's own names are its interface, which a move inside it does not alter.
            edits.add(home, importing.add_import(project, home, parent_of(new), name))
            yield Answer(
                chance, f"`{home.name}` now imports `{name}` from `{parent_of(new)}`", edits
            )
            chance /= 2
        yield _moved(project, old, new, chance, change)
    for rename in renames:
        yield _renamed(
            project, home, name, rename._replace(chance=rename.chance / (8 if places else 1))
        )
    if home.is_package and not places:
        yield from missing_module(project, old, user)


def missing_module(project: Project, old: str, user: Module) -> Iterator[Answer]:
    """A module counts only if it has all that `user` takes from the missing one."""
    wanted = _taken_from(user, old)
    change, by_git = _file_moved_by_git(project, old)
    is_ours = project.is_own(old)
    scores = {}
    for name, path in project.paths.items():
        is_alike = last_of(name) == last_of(old) or (
            parent_of(name) == parent_of(old) and likeness.is_typo(last_of(name), last_of(old))
        )
        if name == by_git:
            scores[name] = CERTAIN
        elif is_alike and (wanted or is_ours) and project.workspace.is_editable(path):
            scores[name] = _SAME_NAME
    for module in project.mentioning(min(wanted)) if wanted else ():
        if all(isinstance(module.names().get(each), ast.stmt | ast.Name) for each in wanted):
            # A library that is not installed may well have names like the project's.
            is_near = is_ours or likeness.similarity(last_of(old), last_of(module.name)) >= 0.5
            scores.setdefault(module.name, _SAME_CONTENT if is_near else _SAME_CONTENT / 2)
    fitting = [
        name
        for name in sorted(scores, key=lambda name: -scores[name])
        if name not in (user.name, old)
        and (
            name == by_git
            or all(
                project.resolve(joined(name, each)) or joined(name, each) in project.paths
                for each in wanted
            )
        )
    ]
    for rank, name in enumerate(fitting[: 1 if by_git else _MOST_PLACES]):
        yield _moved(project, old, name, scores[name] / (1 + rank), change)


def definitions_of(project: Project, name: str) -> list[str]:
    """The dotted names under which the project defines it."""
    pattern = rf"^[ \t]*((async )?def|class) {re.escape(name)}\b|^{re.escape(name)}\s*[:=,]"
    modules = project.mentioning(name, pattern)
    found = (m for m in modules if isinstance(m.names().get(name), ast.stmt | ast.Name))
    return [joined(module.name, name) for module in found][:_MOST_PLACES]


def _renamed(project: Project, home: Module, old: str, new: NewName) -> Answer:
    if new.is_misspelt:
        return respelt(home, home.names()[new.name], old, new)
    edits = follow_move(project, joined(home.name, old), joined(home.name, new.name))
    return renamed(old, new, edits)


def renamed(old: str, new: NewName, edits: Edits) -> Answer:
    cause = f"`{old}` was renamed to `{new.name}`"
    return Answer(new.chance, f"`{old}` became `{new.name}`", edits, cause, new.change, old)


def respelt(module: Module, definition: Located, wanted: str, found: NewName) -> Answer:
    edits = Edits()
    edits.add(module, module.rename(definition, found.name, wanted))
    return Answer(
        found.chance, f"the misspelt `{found.name}` became `{wanted}`", edits, "", found.change
    )


def _moved(project: Project, old: str, new: str, chance: float, change: Change | None) -> Answer:
    edits = follow_move(project, old, new)
    cause = f"`{old}` was moved to `{new}`"
    return Answer(chance, f"`{old}` became `{new}`", edits, cause, change, is_move=True)


def _moved_by_git(project: Project, home: Module, name: str) -> tuple[Change | None, str]:
    """Where the definition turned up in the change that took it from its module."""
    for change, before, _ in likeness.removals(project, home, name, Module.names):
        was, scores = before.names()[name], {}
        for earlier, module in _edited_by(project, change):
            known = earlier.names() if earlier else {}
            for new, node in module.names().items():
                if new not in known and not isinstance(node, ast.alias):
                    score = likeness.resemblance(before, was, module, node, name, new)
                    scores[joined(module.name, new)] = score + (new == name)
        best = max(scores, key=scores.__getitem__, default="")
        if best and scores[best] >= _SAME_CODE and project.resolve(best):
            return change, best
    return None, ""


def _file_moved_by_git(project: Project, old: str) -> tuple[Change | None, str]:
    history = project.history
    for change in history.changes:
        gone = [
            p
            for p in sorted(change.paths)
            if f"{project.name_of(p)}.".startswith(f"{old}.") and not p.exists()
        ]
        sources = filter(None, (history.before(change, path) for path in gone))
        if (was := max(sources, key=lambda each: len(each.text), default=None)) is None:
            continue
        scores = {
            module.name: SequenceMatcher(None, was.lines, module.source.lines).ratio()
            for earlier, module in _edited_by(project, change)
            if earlier is None and module.name in project.paths
        }
        best = max(scores, key=scores.__getitem__, default="")
        # For a package, one of its modules stands in.
        inner = project.name_of(was.path).removeprefix(old)
        if best and scores[best] >= 0.5 and best.endswith(inner):
            return change, best.removesuffix(inner)
    return None, ""


def _edited_by(project: Project, change: Change) -> Iterator[tuple[Module | None, Module]]:
    history = project.history
    paths: list[Path] = sorted(filter(project.workspace.is_editable, change.paths))
    history.load(change, paths)
    for path in paths:
        before, after = history.before(change, path), history.after(change, path)
        if after and before != after and not project.budget.is_spent():
            yield project.parsed(before) if before else None, project.parsed(after)


def _taken_from(user: Module, module: str) -> set[str]:
    names = [*map(user.target, user.all(ast.alias)), *map(user.dotted, user.all(ast.Attribute))]
    inner = (each.removeprefix(f"{module}.") for each in names if each.startswith(f"{module}."))
    return {each.partition(".")[0] for each in inner} - {"*"}
