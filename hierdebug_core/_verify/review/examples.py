"""Signs in the examples that docstrings give.

Many projects never run them and they may be stale, so the gate does not insist on them. But they
still say what their author meant.
"""

import ast
from collections.abc import Iterator

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._protocol.replies import ExamplesRun
from hierdebug_core._protocol.requests import RunExamples
from hierdebug_core._runner.runner import ORIGINAL, Runner, Version
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._source.functions import Function
from hierdebug_core._source.parsing import parse
from hierdebug_core._verify.candidate import edited_bodies
from hierdebug_core._verify.review.sign import Sign

_MOST_DOCSTRINGS = 3


def signs_in_examples(runner: Runner, evidence: Evidence, version: Version) -> Iterator[Sign]:
    """Those of the edited functions, and of the roots that lead to them."""
    baseline = evidence.problem.baseline
    if baseline.is_connected:
        return
    candidates = dict.fromkeys([*edited_bodies(version.patch), *evidence.problem.roots])
    functions = [each for each in candidates if ">>>" in _docstring(each)][:_MOST_DOCSTRINGS]
    jobs = [RunExamples(str(each.source.path), _docstring(each)) for each in functions]

    def run_with(side: Version) -> list[ExamplesRun]:
        results = runner.run(jobs, side, baseline.for_made_up_calls)
        answers = (next(iter(each.answers), None) for each in results)
        return [each if isinstance(each, ExamplesRun) else ExamplesRun((), ()) for each in answers]

    try:
        runs = list(zip(functions, run_with(ORIGINAL), run_with(version), strict=True))
    except StartFailed:
        return
    # An example of the very call that a test objects to shows the fault, so every fix breaks it.
    disputed = {call for failure in evidence.failures for call in _calls_in(failure.statement)}
    changes = {
        passes: function.qualname
        for function, before, after in reversed(runs)
        for source, passed, passes in zip(before.sources, before.passed, after.passed, strict=False)
        if passed != passes and (passes or disputed.isdisjoint(_calls_in(source)[:1]))
    }
    if broken := changes.get(False):
        yield Sign("breaks_example", 1, f"It breaks an example in the docstring of {broken}.")
    if mended := changes.get(True):
        support = f"It also mends an example in the docstring of {mended}."
        yield Sign("mends_example", 1, support=support)


def _calls_in(code: str) -> list[str]:
    """The outermost first, written in one way."""
    nodes = ast.walk(tree) if (tree := parse(code.strip())) else ()
    return [ast.unparse(node) for node in nodes if isinstance(node, ast.Call)]


def _docstring(function: Function) -> str:
    return (function.node and ast.get_docstring(function.node)) or ""
