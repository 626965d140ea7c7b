"""The first message: all that is known of the bug, in the room that the model has for it."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.history import History
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._propose.conversation.excerpts import Excerpts
from hierdebug_core._propose.conversation.files import code_of, fenced
from hierdebug_core._propose.model.prompts import call_text, clip, clip_lines, section
from hierdebug_core._protocol.replies import Frame, TestReport
from hierdebug_core._results import Case
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.patch import FileChange
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.call_graph import Key
from hierdebug_core._tree.outline import Outline, build_outlines

_LINES_BEFORE_FAILURE, _LINES_AFTER_FAILURE = 30, 24
_MOST_FRAMES, _MOST_OTHER_TESTS, _MOST_CALLS = 8, 4, 24
_MOST_RECENT_FILES = 4
_DEEPEST_INDENT, _MOST_DECORATOR_LINES = 10, 12


def opening(evidence: Evidence, history: History, secrets: Secrets, chars: int) -> str:
    """About `chars` long. The code gets whatever room the facts leave."""
    workspace, (first, *others) = evidence.problem.workspace, _reports(evidence)
    excerpts, functions = Excerpts(workspace, secrets), _by_suspicion(evidence)
    failure = f"{secrets.hide(first.test)} fails.\n"
    failure += clip_lines(_test(workspace, first, secrets), chars // 6)
    failure += f"\n{failure_text(workspace, first, secrets, {}, chars // 6)}\n\n"
    also = (secrets.hide(f"{each.test}: {clip(each.failure.message, 160)}") for each in others)
    facts = [
        failure,
        section("These fail too", _within(also, chars // 20, _MOST_OTHER_TESTS)),
        section(
            "From the failure back to where its values came from",
            _within(_chain(evidence, secrets), chars // 6),
        ),
        section(
            "Its calls, callees under callers, with the values of each one's last call",
            _calls(evidence, first.test, functions, secrets, chars // 7),
        ),
        section("Experiments", _within(_forced(evidence, secrets), chars // 20)),
    ]
    recent = section(
        "Recent changes in git, which may have nothing to do with it",
        _within(_recent(functions, history, workspace, secrets), chars // 10),
    )
    room = chars - sum(map(len, facts)) - len(recent)
    excerpts.fill(evidence, functions, max(room, chars // 3))
    code = f"Some of the code that it ran. The fault may be elsewhere.\n\n{excerpts.text()}\n\n"
    return "".join([*facts, code, recent])


def failure_text(
    workspace: Workspace,
    report: TestReport,
    secrets: Secrets,
    edited: Mapping[Path, SourceFile],
    chars: int,
) -> str:
    """The traceback within the project, the error, and both sides of a comparison."""
    failure = report.failure
    secrets.learn(failure.secrets)

    def describe(frame: Frame) -> str:
        path, line = frame.place
        is_readable = path.suffix == ".py" and path.is_file()
        source = edited.get(path) or (workspace.source(path) if is_readable else None)
        code = clip(code_of(source, [line], secrets), 160) if source else ""
        return f"  {workspace.relative(path)}:{line}: {code}"

    frames = [*([failure.site] if failure.site else []), *failure.frames[-_MOST_FRAMES:]]
    message = secrets.hide(failure.with_difference or f"It ended as {report.status}.")
    sides = (("left", failure.actual), ("right", failure.expected))
    shown = (f"{name}: {secrets.hide(side)}" for name, side in sides if side is not None)
    cut = (each for each in shown if each.partition(": ")[2] not in message)
    return "\n".join([*dict.fromkeys(map(describe, frames)), clip_lines(message, chars), *cut])


def _reports(evidence: Evidence) -> list[TestReport]:
    """The one that the chain of causes and the trace are about comes first."""
    traced = [trace.test for trace in evidence.recording.traces]
    tests = dict.fromkeys([*traced[:1], *evidence.problem.goals, *evidence.failing])
    return [evidence.failing[test] for test in tests if test in evidence.failing]


def _test(workspace: Workspace, report: TestReport, secrets: Secrets) -> str:
    site = report.failure.site
    if site is None or not site.file.endswith(".py"):
        return secrets.hide_in_code(report.failure.statement)
    source = workspace.source(site.place.path)
    function = function_at(source, site.line)
    lines = {site.line}
    if function:
        near = range(site.line - _LINES_BEFORE_FAILURE, site.line + _LINES_AFTER_FAILURE)
        test = function.outermost
        # A long table of parameters says little of the one row that fails.
        is_short = test.def_line - test.first_line <= _MOST_DECORATOR_LINES
        whole = range(test.first_line if is_short else test.def_line, test.last_line + 1)
        lines = {test.def_line, *(line for line in near if line in whole)}
    code = textwrap.dedent(code_of(source, lines, secrets))
    is_cut = function and function.outermost.last_line not in lines
    return fenced(f"{code}\n    # ..." if is_cut else code)


def _by_suspicion(evidence: Evidence) -> list[Function]:
    scores: dict[Function, float] = {}
    for lead, score in evidence.ranking.scores.items():
        scores[lead.function] = max(scores.get(lead.function, 0), score)
    return sorted(scores, key=lambda each: -scores[each]) or list(evidence.recorded_functions)


def _chain(evidence: Evidence, secrets: Secrets) -> Iterator[str]:
    workspace = evidence.problem.workspace
    for link in evidence.why:
        source = workspace.source(workspace.root / link.file)
        code = clip(code_of(source, [link.line], secrets), 90)
        value = f"{clip(link.name, 40)} = {clip(link.value, 90)}"
        yield f"{source.path.name}:{link.line} `{code}`: {value} ({clip(link.reason, 120)})"


def _calls(
    evidence: Evidence, test: str, functions: Sequence[Function], secrets: Secrets, chars: int
) -> list[str]:
    """The paths to the suspects, as many as fit. Values go to the most suspect first."""
    outlines = build_outlines(evidence.problem.roots, evidence.graph)
    valued: dict[Key, str] = {}

    def rows(outline: Outline, depth: int) -> list[str]:
        below = [row for _, callee in outline.callees for row in rows(callee, depth + 1)]
        key, indent = outline.function.key, " " * min(depth, _DEEPEST_INDENT)
        own = valued.get(key, outline.function.qualname)
        return [indent + own, *below] if below or key in valued else []

    kept: list[str] = []
    for function in functions[:_MOST_CALLS]:
        cases = (each for each in evidence.cases_of(function.key) if each.block is None)
        last = [each.case for each in cases if each.case.test == test][-1:]
        valued[function.key] = _call(function, secrets.hide(last[0])) if last else function.qualname
        tried = [row for outline in outlines for row in rows(outline, 0)]
        if sum(map(len, tried)) > chars:
            break
        kept = tried
    return kept


def _call(function: Function, case: Case) -> str:
    inputs = {name: clip(value, 60) for name, value in case.inputs.items() if name != "cls"}
    return f"{clip(call_text(function.qualname, inputs), 170)} -> {clip(case.actual, 80)}"


def _forced(evidence: Evidence, secrets: Secrets) -> Iterator[str]:
    for each in evidence.recording.cases:
        if (
            each.case.origin == "forced"
            and each.block is None
            and each.function in evidence.suspects
        ):
            case, name = secrets.hide(each.case), each.function[1]
            yield (
                f"The test passes if call {case.call} of {name} is made to give "
                f"{clip(case.expected or '', 80)} instead of {clip(case.actual, 80)}."
            )


def _recent(
    functions: Sequence[Function], history: History, workspace: Workspace, secrets: Secrets
) -> Iterator[str]:
    for path in list(dict.fromkeys(each.source.path for each in functions))[:_MOST_RECENT_FILES]:
        undoing = next((change for change, _ in history.undoings_of(path) if change.hunks), None)
        if undoing:
            yield from hunks_of(FileChange(undoing.after, undoing.before), workspace, secrets)


def hunks_of(change: FileChange, workspace: Workspace, secrets: Secrets) -> Iterator[str]:
    for hunk in change.hunks:
        sides = (("-", change.before, hunk.old), ("+", change.after, hunk.new))
        rows = (
            sign + code_of(source, [n], secrets) for sign, source, lines in sides for n in lines
        )
        yield "\n".join([f"{workspace.relative(change.path)}:{hunk.old.start}", *rows])


def _within(entries: Iterable[str], chars: int, most: int = 100) -> list[str]:
    kept, left_out = list[str](), 0
    for entry in entries:
        if len(entry) <= chars and len(kept) < most:
            kept.append(entry)
            chars -= len(entry)
        else:
            left_out += 1
    return [*kept, f"({left_out} more)"] if left_out and kept else kept
