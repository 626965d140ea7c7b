"""What can be said of a function without running it."""

import ast
import doctest
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.question import Question
from hierdebug_core._results import Case, Outcome
from hierdebug_core._session.run import Run
from hierdebug_core._source.functions import Function, functions_in
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import FOREIGN_FOLDERS, Workspace
from hierdebug_core._tree.call_graph import CallGraph
from hierdebug_core._tree.callees import CalleeFinder
from hierdebug_core._tree.nodes import Findings, build_tree
from hierdebug_core._tree.outline import Outline, build_outlines

_STATIC_SECONDS = 3


@dataclass(frozen=True)
class Example:
    """A test's use of the function, read from its text."""

    test: str
    statement: str
    source: str
    expected: str | None = None


def static_outline(run: Run, function: Function) -> Outline:
    workspace, budget = run.workspace, run.budget_of(_STATIC_SECONDS)
    graph = CallGraph(workspace)
    folders = [str(workspace.root), str(workspace.root / "src")]
    graph.add_static([function], CalleeFinder(workspace, folders).callees, stop=budget.is_spent)
    return build_outlines([function], graph)[0]


def outcome_without_running(
    run: Run, function: Function, outcome: Outcome, cases: Sequence[Case] = ()
) -> Outcome:
    """Adds the tree. Only a verified patch marks a node as fixed."""
    workspace = run.workspace
    findings = Findings(
        cases={(function.key, None): cases},
        patch=outcome.patch if outcome.verification else Patch(),
        solved=outcome.status == "fixed",
    )
    tree = build_tree(workspace, [static_outline(run, function)], findings)
    files = sorted({node.file for node in tree.walk()}) if tree else []
    texts = {file: workspace.source(workspace.root / file).text for file in files}
    return replace(outcome, root=workspace.root, tree=tree, texts=texts)


def examples_for(workspace: Workspace, question: Question, function: Function) -> Iterator[Example]:
    """The user's expectations and named tests, or else the suite's tests and then doctests."""
    for expression in question.expect:
        claim = ast.parse(expression, mode="eval").body
        yield Example(f"expect: {expression}", expression, expression, _expected(claim, function))
    if given := question.call:
        yield Example(given.id, given.text, given.text)
    for named in question.tests:
        wanted = named.rest.partition("[")[0].replace("::", ".")
        yield from _in_test_file(workspace, named.path, function, wanted)
    if question.expect or question.tests or question.call:
        return
    for path in _test_files(workspace):
        yield from _in_test_file(workspace, path, function, "")
    docstring = ast.get_docstring(function.node) if function.node else None
    try:
        examples = doctest.DocTestParser().get_examples(docstring or "")
    except ValueError:
        examples = []
    for example in examples:
        call = example.source.strip()
        if function.name in call:
            yield Example(f"doctest: {call}", call, call, example.want.strip() or None)


def _test_files(workspace: Workspace) -> Iterator[Path]:
    for folder, folders, names in os.walk(workspace.root):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in FOREIGN_FOLDERS)
        paths = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from filter(workspace.is_test, paths)


def _in_test_file(
    workspace: Workspace, path: Path, function: Function, wanted: str
) -> Iterator[Example]:
    try:
        source = workspace.source(path)
    except HierdebugError:
        return
    for test in functions_in(source) if function.name in source.text or wanted else ():
        if (
            not test.node
            or not test.name.startswith("test")
            or not test.qualname.startswith(wanted)
        ):
            continue
        name = f"{workspace.relative(path)}::{test.qualname.replace('.', '::')}"
        statements = (node for node in ast.walk(test.node) if not hasattr(node, "body"))
        uses = [s for s in statements if isinstance(s, ast.stmt) and _calls(s, function)]
        for use in uses:
            expected = _expected(use.test, function) if isinstance(use, ast.Assert) else None
            yield Example(name, ast.unparse(use), test.text, expected)
        if wanted and not uses:
            yield Example(name, "", test.text)


def _calls(node: ast.AST, function: Function) -> bool:
    return any(_is_call(each, function) for each in ast.walk(node))


def _is_call(node: ast.AST, function: Function) -> bool:
    if not isinstance(node, ast.Call):
        return False
    return function.name in (getattr(node.func, "id", None), getattr(node.func, "attr", None))


def _expected(claim: ast.expr, function: Function) -> str | None:
    if not isinstance(claim, ast.Compare) or not isinstance(claim.ops[0], ast.Eq | ast.Is):
        return None
    sides = [claim.left, claim.comparators[0]]
    for call, other in (sides, sides[::-1]):
        if _is_call(call, function):
            try:
                return repr(ast.literal_eval(other))
            except (ValueError, TypeError):
                return None
    return None
