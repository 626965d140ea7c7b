"""Which name was meant by one that does not exist: by git's record, or else by likeness."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from hierdebug_core._evidence.history import Change
from hierdebug_core._propose.deduced.module import Module
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._source.text import Located

CERTAIN = 0.95
_TYPO, _CLEAR, _PLAUSIBLE, _LONG_SHOT = 0.8, 0.6, 0.25, 0.05
_MOST_GUESSES = 3
_SAME_DEFINITION = 0.6
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")

NamesIn = Callable[[Module], Mapping[str, Located]]
"""Gives one scope's names in any version of its module."""


class NewName(NamedTuple):
    name: str
    chance: float
    change: Change | None = None
    is_misspelt: bool = False
    """Whether the slip is in this name's definition, and the missing name is the right one."""


def new_names(
    project: Project,
    old: str,
    candidates: Iterable[str],
    scopes: Iterable[tuple[Module, NamesIn]],
    is_unused: Callable[[str], bool],
) -> list[NewName]:
    """Likeliest first. `scopes` are those in which git may know of the old name."""
    names = [name for name in dict.fromkeys(candidates) if name != old]
    was_deleted = False
    for module, names_in in scopes:
        for change, before, after in removals(project, module, old, names_in):
            earlier = names_in(before)
            if _still_exists(project, before, earlier[old]):
                continue
            added = {n: node for n, node in names_in(after).items() if n not in earlier}
            scores = {
                name: resemblance(before, earlier[old], after, node, old, name)
                for name, node in added.items()
                if name in names
            }
            if scores and scores[new := max(scores, key=scores.__getitem__)] >= _SAME_DEFINITION:
                return [NewName(new, CERTAIN, change, _is_misspelt(project, new, old))]
            was_deleted = True
    guesses = by_likeness(old, names, is_unused)
    return [
        NewName(name, min(chance, _LONG_SHOT) if was_deleted else chance, None, misspelt)
        for name, chance, *_ in guesses
        for misspelt in [is_unused(name) and _is_misspelt(project, name, old)]
    ]


def _still_exists(project: Project, before: Module, node: Located) -> bool:
    """Whether only an import of the name was dropped, which is no rename."""
    if not isinstance(node, ast.alias):
        return False
    target = before.target(node)
    return target in project.paths or not project.is_own(target) or bool(project.resolve(target))


def removals(
    project: Project, module: Module, name: str, names_in: NamesIn
) -> Iterator[tuple[Change, Module, Module]]:
    """The recent changes that took a name out of a scope."""
    for change, before, after in project.versions(module.path):
        if name in before.source.text and name in names_in(before) and name not in names_in(after):
            yield change, before, after


def resemblance(
    before: Module, was: Located, after: Module, now: Located, old: str, new: str
) -> float:
    """About 1 if the two are one definition under two names."""
    if type(was) is not type(now):
        return 0.0
    if isinstance(was, ast.arg):
        places = (
            list(ast.iter_child_nodes(m.parents[n])).index(n)
            for m, n in ((before, was), (after, now))
        )
        return float(len(set(places)) == 1)
    ours, theirs = (
        [
            token
            for token in re.findall(r"\w+|[^\s\w(),:=.]", m.text(m.statement_of(n)))
            if token != "self"
        ]
        for m, n in ((before, was), (after, now))
    )
    ours, theirs = ([new if each == old else each for each in side] for side in (ours, theirs))
    # Several attributes can start with one value, so names and lines break ties.
    hint = 0.05 * similarity(old, new) + 0.05 / (1 + abs(was.lineno - now.lineno))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio() + hint


def by_likeness(old: str, names: Iterable[str], is_unused: Callable[[str], bool]) -> list[NewName]:
    """A definition that nothing uses has probably lost its callers to a rename."""
    others = (name for name in names if name != old and not name.endswith("__"))
    ranked = sorted(others, key=lambda name: (-similarity(old, name), name))[: 10 * _MOST_GUESSES]
    scored = []
    for name in ranked:
        alike = similarity(old, name)
        if is_typo(old, name):
            # Swapped letters are a likelier slip than a stray one.
            scored.append(NewName(name, _TYPO if sorted(old) == sorted(name) else _TYPO - 0.05))
        elif is_unused(name):
            # A public name may well be there only for the project's users.
            is_clear = alike >= 0.5 or (name.startswith("_") and old.startswith("_"))
            scored.append(NewName(name, _CLEAR if is_clear else _PLAUSIBLE))
        elif alike >= 0.5:
            scored.append(NewName(name, _PLAUSIBLE if alike >= 0.65 else _LONG_SHOT))
    scored.sort(key=lambda each: -each.chance)
    if len(scored) > 1 and scored[0].chance == scored[1].chance:
        scored[0] = scored[0]._replace(chance=scored[0].chance * 0.6)
    return [
        each._replace(chance=min(each.chance, scored[0].chance / (1 + rank)))
        for rank, each in enumerate(scored[:_MOST_GUESSES])
    ]


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def similarity(one: str, other: str) -> float:
    """From 0 to 1, by letters or by whole words."""
    ours, theirs = set(words_of(one)), set(words_of(other))
    by_words = 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)
    return max(by_words, SequenceMatcher(None, one.lower(), other.lower()).ratio())


def is_typo(one: str, other: str) -> bool:
    """Whether they differ in case and underscores, or by one slip of a finger."""
    one, other = (name.lower().replace("_", "") for name in (one, other))
    if one == other or max(len(one), len(other)) < 4:
        return one == other
    at = next(n for n in range(len(one) + 1) if one[n : n + 1] != other[n : n + 1])
    one, other = one[at:], other[at:]
    # Another first letter makes another word, as in `get` and `set`.
    is_replaced = at > 0 and one[1:] == other[1:]
    is_swapped = one[:2] == other[:2][::-1] and one[2:] == other[2:]
    return is_replaced or is_swapped or one[1:] == other or one == other[1:]


def _is_misspelt(project: Project, defined: str, wanted: str) -> bool:
    """Whether the defined name has a word that is found nowhere else, unlike the wanted one's."""
    pairs = zip(words_of(defined), words_of(wanted), strict=False)
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    if not is_typo(defined, wanted) or len(differing) != 1:
        return False
    odd, usual = differing[0]
    if odd.rstrip("s") == usual.rstrip("s") or _is_english(odd) or not odd.isalpha():
        return False
    lines = [project.count(name, rf"(?m)^.*?\b{name}\b") for name in (defined, wanted)]
    return lines[0] == 1 and (_is_english(usual) or lines[1] > 1)


def _is_english(word: str) -> bool:
    return any(word + ending in _english() for ending in ("", "s", "d", "ed", "ing"))


@cache
def _english() -> set[str]:
    """Python's own reference manual is a dictionary of the words that programmers use."""
    from pydoc_data.topics import topics

    return set(re.findall("[a-z]+", " ".join(topics.values()).lower()))
