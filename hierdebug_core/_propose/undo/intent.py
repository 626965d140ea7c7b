"""Looks for signs that a change was made on purpose, so that it is the test that is behind."""

import ast
import re
from collections.abc import Iterator, Sequence

from hierdebug_core._evidence.history import Change
from hierdebug_core._propose.deduced.likeness import is_typo, words_of
from hierdebug_core._propose.deduced.module import Module, covers
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._propose.deduced.signatures import Callee
from hierdebug_core._propose.undo.pieces import Piece, patch_of
from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.patch import FileChange

_KEEPS_BEHAVIOUR = re.compile(
    r"\b(refactor|tid[yi]|clean|simplif|reformat|lint|style|wip\b|speed|faster|optimi[sz])", re.I
)
_ALTERS_BEHAVIOUR = re.compile(
    r"\b(chang|rais|increas|lower|reduc|decreas|bump|switch|renam|drop|remov|requir|allow|reject"
    r"|forbid|stop|default|instead|now\b|no longer|make|use\b|set\b|round|return|fix)",
    re.I,
)
_OUTRIGHT = re.compile(r"\b(breaking|on purpose|intentional|deliberate)|^\w+(\(.*\))?!:", re.I)
_MOST_TEST_FILES = 50


def sign_of_intent(
    project: Project, change: Change, undone: Sequence[Piece], every: Sequence[Piece]
) -> str:
    """A clause that says why the change looks meant, if it does. `every` are all of its pieces."""
    names: set[str] = set()
    for piece in undone:
        module = project.parsed(piece.source)
        subject = _subject(module, piece)
        names.update(_names_of(module, subject) if subject else ())
        if _comment_in(piece.new) not in ("", _comment_in(piece.old)):
            return "a comment was changed with it"
        for other in (each for each in every if each.is_prose and each.source is piece.source):
            is_within = isinstance(subject, FunctionNode) and covers(subject, other.line)
            is_above = other.lines.stop in (piece.lines.start, subject and subject.lineno)
            if other.new.strip() and (is_within or is_above):
                return "its docstring or comment was changed with it"
    for undoing in patch_of(undone):
        if sign := _new_interface(project.parsed(undoing.after), project.parsed(undoing.before)):
            return sign
    if _is_announced(change.message, names, undone):
        return "the commit's message says so"
    if any(
        names.intersection(re.findall(r"\w+", text)) for text in _new_test_lines(project, change)
    ):
        return "tests of it were changed with it"
    return ""


def _subject(module: Module, piece: Piece) -> ast.stmt | None:
    """The function that holds the piece, or else the statement."""
    around = [each for each in module.all(ast.stmt) if covers(each, piece.line)]
    return next(
        (each for each in around if isinstance(each, FunctionNode)), around[-1] if around else None
    )


def _names_of(module: Module, subject: ast.stmt) -> Iterator[str]:
    if isinstance(subject, FunctionNode) and subject.name.startswith("__"):
        yield module.qualname(subject).partition(".")[0]
    elif isinstance(subject, FunctionNode | ast.ClassDef):
        yield subject.name
    else:
        stored = (each for each in ast.walk(subject) if isinstance(each, ast.Name))
        yield from (each.id for each in stored if isinstance(each.ctx, ast.Store))


def _comment_in(text: str) -> str:
    """Without those that are for tools."""
    comments = re.findall(r"(?:^|\s)# (?!noqa|type:|pragma|pylint|fmt:)([^\r\n]*)", text)
    return " ".join(comments)


def _new_interface(old: Module, new: Module) -> str:
    gone = [name for name in old.definitions if name not in new.definitions]
    added = [name for name in new.definitions if name not in old.definitions]
    if gone and added and not is_typo(gone[0], added[0]):
        return f"it renames `{gone[0]}` to `{added[0]}`"
    for name, node in new.definitions.items():
        now = Callee(new, node)
        if (
            isinstance(node, FunctionNode)
            and (was := now.in_version(old))
            and was.keywords != now.keywords
        ):
            return f"it gives `{name}` a new signature"
    return ""


def _is_announced(message: str, names: set[str], undone: Sequence[Piece]) -> bool:
    if _OUTRIGHT.search(message):
        return True
    if _KEEPS_BEHAVIOUR.search(message.partition("\n")[0]):
        return False
    said = {word.removesuffix("s") for word in words_of(message)}
    new = {word for each in undone for word in set(words_of(each.new)) - set(words_of(each.old))}
    topics = {word for name in names for word in words_of(name)} | new
    topics = {word.removesuffix("s") for word in topics if len(word) > 2 or word.isdigit()}
    shared = said & topics - {"the", "and", "for", "not"}
    return len(shared) > 1 or bool(shared and _ALTERS_BEHAVIOUR.search(message))


def _new_test_lines(project: Project, change: Change) -> Iterator[str]:
    """Only where an old line was rewritten: a test that is merely added blesses no change."""
    history = project.history
    paths = sorted(filter(project.workspace.is_test, change.paths))[:_MOST_TEST_FILES]
    history.load(change, paths)
    for path in paths:
        before, after = history.before(change, path), history.after(change, path)
        for hunk in FileChange(before, after).hunks if before and after else ():
            if after and hunk.old and hunk.new:
                # The call that an expected value belongs to is often a line or two above it.
                yield "".join(after.lines[max(hunk.new.start - 4, 0) : hunk.new.stop - 1])
