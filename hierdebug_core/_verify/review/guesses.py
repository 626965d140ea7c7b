"""Signs in the text of a guess, which nothing but the tests speaks for."""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from hierdebug_core._source.functions import function_at
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._verify.candidate import edited_bodies
from hierdebug_core._verify.review.sign import Sign
from hierdebug_core._verify.review.text import TOKEN, edited_lines

_WORD = re.compile(r"[A-Z]{3,}(?![a-z])|[A-Z]?[a-z]{2,}")
_IDLE_WORDS = frozenset({"self", "return", "for", "not", "and", "if", "in", "is", "or"})
_USUAL_TOKENS = 2
_KEPT_PATCHES = 256


@lru_cache(maxsize=_KEPT_PATCHES)
def signs_in_guess(patch: Patch) -> tuple[Sign, ...]:
    """Kept, since each passing patch is weighed many times."""
    return tuple(_signs(patch)) if patch else ()


def _signs(patch: Patch) -> Iterator[Sign]:
    old, new = edited_lines(patch)
    was, now = Counter(TOKEN.findall(old)), Counter(TOKEN.findall(new))
    lost, won = was - now, now - was
    size = (1 + max(lost.total() + won.total(), _USUAL_TOKENS)) / (1 + _USUAL_TOKENS)
    yield Sign("size", math.log(size), "It is a long edit, and so has many ways to fit the tests.")
    if _lines_of(old) == _lines_of(new):
        yield Sign("only_moves", 1, support="It only moves a statement, and invents nothing.")
    if not edited_bodies(patch):
        yield from (sign for change in patch for sign in _of_stated_values(change))
    yield from _of_names(patch.changes[0], _words(" ".join(lost)), _words(" ".join(won)))


def _lines_of(text: str) -> list[str]:
    return sorted(line.strip() for line in text.splitlines())


def _words(code: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(code)} - _IDLE_WORDS


def _of_names(change: FileChange, lost: set[str], won: set[str]) -> Iterator[Sign]:
    """Code tends to use the words of its function, of what it assigns, and of its condition."""
    line = min(change.hunks[0].old.start, len(change.before.lines))
    function = function_at(change.before, line)
    above = change.before.lines[max(line - 2, 0)].strip()
    target, equals, _ = change.before.lines[line - 1].partition("= ")
    is_header = above.endswith(":") and not above.startswith(("def ", "async def "))
    around = _words(
        f"{function.name if function else ''} {target * bool(equals)} {above * is_header}"
    )
    gained, dropped = sorted((won - lost) & around), sorted((lost - won) & around)
    if gained and not dropped:
        yield Sign("fits_names", 1, support=f"`{gained[0]}` agrees with the names around it.")
    elif dropped and not gained:
        doubt = f"It drops `{dropped[0]}`, which agreed with the names around it."
        yield Sign("fits_names", -1, doubt)


def _of_stated_values(change: FileChange) -> Iterator[Sign]:
    """A price or a limit can nearly always be bent until one test passes."""
    trees = [tree for each in (change.before, change.after) if (tree := parse(each.text))]
    was, now = ([*_stated_values(tree)] for tree in trees) if len(trees) == 2 else ([], [])
    for old, new in zip(was, now, strict=True) if len(was) == len(now) else ():
        is_word = isinstance(old, str) and re.fullmatch(r"[\w -]+", old)
        if old != new and (is_word or type(old) in (int, float)) and not _rounds(old, new):
            doubt = "It alters the value of a constant or a default, which may well be right."
            yield Sign("alters_value", 1, doubt)
            return


def _rounds(old: object, new: object) -> bool:
    """As from 61 to 60, where the old number looks like the slip."""
    if not (isinstance(old, int) and isinstance(new, int)):
        return False
    return abs(old - new) == 1 and new > 0 and new % 10 == 0


def _stated_values(node: ast.AST) -> Iterator[object]:
    """The literals of constants and defaults, in the order of the text."""
    match node:
        case ast.Constant(value):
            yield value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            yield -value
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield from _stated_values(node.args)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _stated_values(child)
