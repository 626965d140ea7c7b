"""Tells from their text whether tests or an edit may behave differently in each process."""

import re
from collections.abc import Sequence

from hierdebug_core._evidence.problem import Problem
from hierdebug_core._source.patch import Patch

CHANCE = re.compile(
    r"\b(random|secrets|uuid|urandom|time|now|getpid|id|hash|set|frozenset)\b\s*[.(]"
    r"|\{(?=[^{}:\n]*+\})[^{}:\n]*?(,|\bfor\b)"
)


def depends_on_chance(problem: Problem, fixed: Sequence[str]) -> bool:
    texts = []
    for test in fixed:
        functions = filter(None, map(problem.graph.function, problem.ran.get(test, ())))
        texts += [function.text for function in functions]
        if (site := problem.baseline.alone[test].failure.site) and site.file.endswith(".py"):
            texts.append(problem.workspace.source(site.place.path).text)
    return any(map(CHANCE.search, texts))


def brings_chance(patch: Patch) -> bool:
    """Whether the edit itself asks for something like the time, or the order of a set."""
    return any(
        len(CHANCE.findall(each.after.text)) > len(CHANCE.findall(each.before.text))
        for each in patch
    )
