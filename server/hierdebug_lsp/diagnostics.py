"""Shows the most suspect lines as diagnostics, or the chain of causes that the user asked for."""

from collections import defaultdict
from collections.abc import Iterator

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from hierdebug_core._surface.results import SIMULATED, Suspect, describe_link, printable
from hierdebug_core._surface.source import SourceFile, function_at, functions_in
from hierdebug_lsp.documents import Document, Documents
from hierdebug_lsp.findings import Findings
from hierdebug_lsp.history import History

_SUSPECTS_SHOWN, _LINKS_SHOWN = 3, 15


class Diagnostics:
    def __init__(self, server: LanguageServer, documents: Documents, history: History) -> None:
        self._server = server
        self._documents = documents
        self._history = history
        self._published: set[str] = set()

    def publish(self) -> None:
        by_uri: dict[str, list[types.Diagnostic]] = defaultdict(list)
        for findings in self._history:
            for uri, diagnostic in self._diagnose(findings):
                by_uri[uri].append(diagnostic)
        for uri in sorted(self._published | by_uri.keys()):
            self._server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri=uri, diagnostics=by_uri.get(uri, []))
            )
        self._published = set(by_uri)

    def _diagnose(self, findings: Findings) -> Iterator[tuple[str, types.Diagnostic]]:
        outcome = findings.outcome
        if findings.request.action == "why":
            yield from self._chain(findings)
        yield from self._unrun(findings)
        if findings.is_aside or findings.is_refactoring or findings.is_mended:
            return
        shown = _SUSPECTS_SHOWN
        if outcome.status == "fixed":
            # The edited lines rank first. The fix shows that the other suspects were not at fault.
            shown = min(shown, sum(len(change.hunks) for change in outcome.patch))
        for rank, suspect in enumerate(outcome.suspects[:shown], 1):
            document = self._documents.at(findings.path_of(suspect.file))
            if document and (line := _line_today(suspect, findings, document.source)):
                diagnostic = _diagnostic(document, line, rank, suspect, findings)
                if rank == 1 and outcome.why:
                    diagnostic.related_information = list(self._links(findings))
                yield document.uri, diagnostic

    def _unrun(self, findings: Findings) -> Iterator[tuple[str, types.Diagnostic]]:
        """The edited code that a check found no test for, while its first line stays the same."""
        for place in findings.outcome.check.unrun if findings.outcome.check else ():
            document = self._documents.at(findings.path_of(place.file))
            if document is None or not document.source.lines:
                continue
            first, last = (findings.line_today(place.file, n, document.source) for n in place.lines)
            if findings.code_at(place.file, place.lines[0]) in document.source.lines[first - 1]:
                start, end = _code_on(document, first).start, _code_on(document, last).end
                yield (
                    document.uri,
                    types.Diagnostic(
                        range=types.Range(start=start, end=end),
                        message="No test runs this edited code.",
                        severity=types.DiagnosticSeverity.Information,
                        source="hierdebug",
                    ),
                )

    def _chain(self, findings: Findings) -> Iterator[tuple[str, types.Diagnostic]]:
        for link in self._links(findings):
            yield (
                link.location.uri,
                types.Diagnostic(
                    range=link.location.range,
                    message=link.message,
                    severity=types.DiagnosticSeverity.Information,
                    source="hierdebug",
                ),
            )

    def _links(self, findings: Findings) -> Iterator[types.DiagnosticRelatedInformation]:
        """Those whose lines are still as they ran."""
        for number, link in enumerate(findings.outcome.why[:_LINKS_SHOWN], 1):
            document = self._documents.at(findings.path_of(link.file))
            if document is None or not document.source.lines:
                continue
            line = findings.line_today(link.file, link.line, document.source)
            if findings.code_at(link.file, link.line) in document.source.lines[line - 1]:
                yield types.DiagnosticRelatedInformation(
                    location=types.Location(uri=document.uri, range=_code_on(document, line)),
                    message=printable(f"Why {number}: {describe_link(link)}"),
                )


def _code_on(document: Document, line: int) -> types.Range:
    text = document.source.lines[line - 1].rstrip()
    start = document.source.line_start(line)
    return document.range(start + len(text) - len(text.lstrip()), start + len(text))


def _line_today(suspect: Suspect, findings: Findings, source: SourceFile) -> int | None:
    then = source.with_text(findings.outcome.texts.get(suspect.file, ""))
    if then.text == source.text:
        return suspect.line if suspect.line <= len(source.lines) else None
    original = function_at(then, suspect.line)
    today = (each for each in functions_in(source) if original and each.key == original.key)
    match = next(map(findings.match, today), None)
    if match is None or match.patched:
        return None
    return next((line for line, ran in match.lines.items() if ran == suspect.line), None)


def _diagnostic(
    document: Document, line: int, rank: int, suspect: Suspect, findings: Findings
) -> types.Diagnostic:
    message = "Most suspect line" if rank == 1 else f"Suspect line {rank}"
    if findings.outcome.trace.kind == "simulated":
        message += f" ({SIMULATED})"
    severity = types.DiagnosticSeverity
    return types.Diagnostic(
        range=_code_on(document, line),
        message=printable(f"{message}: {suspect.reason}" if suspect.reason else message),
        severity=severity.Warning if rank == 1 else severity.Information,
        source="hierdebug",
    )
