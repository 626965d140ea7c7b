"""The commands and their options."""

import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from hierdebug_core._cli.model import app as model_app
from hierdebug_core._cli.run import Form, run
from hierdebug_core._errors import HierdebugError
from hierdebug_core._phrases import printable
from hierdebug_core._request import Request
from hierdebug_core._settings import Settings

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.add_typer(model_app, name="model")

_PYTEST_ARGS = "Arguments after -- go to pytest."
_TARGET = "path.py::Class.method or path.py:LINE."

Target = Annotated[str, Argument(metavar="TARGET", help=_TARGET)]
OptionalTarget = Annotated[
    str | None,
    Argument(metavar="TARGET", help=f"{_TARGET} Or tests, as for pytest. By default, all of them."),
]
TargetUnlessCalled = Annotated[
    str | None, Argument(metavar="TARGET", help=f"{_TARGET} Optional with --call or --script.")
]
Tests = Annotated[
    list[str] | None, Option("--test", metavar="NODEID", help="Use this test. Repeatable.")
]
Expect = Annotated[
    list[str] | None,
    Option(metavar="EXPRESSION", help='Something that must hold, like "f(3) == 6". Repeatable.'),
]
Call = Annotated[
    str | None, Option(metavar="EXPRESSION", help='Run a call, like "f(3)", in place of a test.')
]
Script = Annotated[
    str | None,
    Option(metavar="COMMAND", help='Take a script, like "crash.py ARGS", as the failing test.'),
]
Simulate = Annotated[
    bool, Option("--simulate", help="Have the model predict the trace instead of running the code.")
]
Python = Annotated[str | None, Option(metavar="EXE", help="The interpreter that runs the tests.")]
Model = Annotated[
    str | None,
    Option("--model", metavar="MODEL", help="none, local, a name, FILE.gguf or an endpoint's URL."),
]
ModelContext = Annotated[
    int | None, Option(metavar="TOKENS", help="The model's room for a prompt and its reply.")
]
MaxRequests = Annotated[
    int | None, Option(metavar="COUNT", help="Cap on model requests: by default 50 to an endpoint.")
]
MaxTokens = Annotated[
    int | None,
    Option(metavar="TOKENS", help="Cap on the model's tokens: by default 500,000 at an endpoint."),
]
Method = Annotated[Literal["hierarchical", "paper"] | None, Option(help="How to debug.")]
Budget = Annotated[
    float | None,
    Option(metavar="SECONDS", help="Time for the search: by default 60, or 300 with a model."),
]
TestTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="CPU time after which a test counts as hanging.")
]
AllowConnections = Annotated[
    bool,
    Option("--allow-connections", help="Search even if the tests open connections or databases."),
]
AllowWrite = Annotated[
    list[str] | None,
    Option(metavar="PATH", help="Let candidate fixes change this file or folder. Repeatable."),
]
AllowCommand = Annotated[
    list[str] | None,
    Option(metavar="PROGRAM", help="Let candidate fixes start this program. Repeatable."),
]
ShowSecrets = Annotated[
    bool,
    Option("--show-secrets", help="Show passwords, tokens and the environment, also to a model."),
]
Apply = Annotated[bool, Option("--apply", help="Write a verified fix to the files.")]
SaveTests = Annotated[
    Path | None, Option(metavar="FILE", help="Write the target's cases as a new pytest file.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Brief = Annotated[bool, Option("--brief", help="Print one JSON object of at most 8 kB.")]
Verbose = Annotated[bool, Option("--verbose", help="Print everything, not only one screen.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hierdebug {version('hierdebug')}")
        raise typer.Exit


@app.callback()
def hierdebug(
    version: Annotated[
        bool, Option("--version", is_eager=True, callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Hierarchical debugging for Python: from a failing pytest test to a verified fix."""


@app.command(epilog=_PYTEST_ARGS)
def fix(
    context: typer.Context,
    target: OptionalTarget = None,
    tests: Tests = None,
    expect: Expect = None,
    call: Call = None,
    script: Script = None,
    simulate: Simulate = False,
    apply: Apply = False,
    guided: Annotated[
        bool, Option("--guide", help="Ask me about calls if the search can't decide by itself.")
    ] = False,
    save_tests: SaveTests = None,
    python: Python = None,
    model: Model = None,
    model_context: ModelContext = None,
    max_requests: MaxRequests = None,
    max_tokens: MaxTokens = None,
    method: Method = None,
    budget: Budget = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
    show_secrets: ShowSecrets = False,
    as_json: Json = False,
    brief: Brief = False,
    verbose: Verbose = False,
) -> int:
    """Find the smallest edit that makes the failing tests pass."""
    if guided and simulate:
        message = "--guide asks about real calls, and --simulate makes none. Give one of them."
        raise HierdebugError(message, slug="bad-usage")
    request = _request("fix", context)
    return run(request, _form(context), apply=apply, tests_file=save_tests, guided=guided)


@app.command(epilog=_PYTEST_ARGS)
def guide(
    context: typer.Context,
    target: OptionalTarget = None,
    tests: Tests = None,
    expect: Expect = None,
    call: Call = None,
    script: Script = None,
    apply: Apply = False,
    python: Python = None,
    model: Model = None,
    model_context: ModelContext = None,
    max_requests: MaxRequests = None,
    max_tokens: MaxTokens = None,
    budget: Budget = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
    show_secrets: ShowSecrets = False,
    as_json: Json = False,
    brief: Brief = False,
    verbose: Verbose = False,
) -> int:
    """Say whether a few calls went right or wrong, then have the faulty function repaired."""
    return run(_request("guide", context), _form(context), apply=apply, guided=True)


@app.command(epilog=_PYTEST_ARGS)
def why(
    context: typer.Context,
    target: OptionalTarget = None,
    value: Annotated[
        str | None,
        Option(
            metavar="EXPRESSION", help="Start from this value at the target, not the assertion."
        ),
    ] = None,
    tests: Tests = None,
    expect: Expect = None,
    call: Call = None,
    script: Script = None,
    python: Python = None,
    model: Model = None,
    model_context: ModelContext = None,
    max_requests: MaxRequests = None,
    max_tokens: MaxTokens = None,
    method: Method = None,
    budget: Budget = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
    show_secrets: ShowSecrets = False,
    as_json: Json = False,
    brief: Brief = False,
    verbose: Verbose = False,
) -> int:
    """Go back from the failed assertion, or from a value, to its causes."""
    return run(_request("why", context), _form(context))


@app.command(epilog=_PYTEST_ARGS)
def trace(
    context: typer.Context,
    target: TargetUnlessCalled = None,
    tests: Tests = None,
    expect: Expect = None,
    call: Call = None,
    script: Script = None,
    simulate: Simulate = False,
    python: Python = None,
    model: Model = None,
    model_context: ModelContext = None,
    max_requests: MaxRequests = None,
    max_tokens: MaxTokens = None,
    method: Method = None,
    budget: Budget = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
    show_secrets: ShowSecrets = False,
    as_json: Json = False,
    brief: Brief = False,
    verbose: Verbose = False,
) -> int:
    """Show what each variable held, line by line, in a failing test."""
    return run(_request("trace", context), _form(context))


@app.command(epilog=_PYTEST_ARGS)
def tree(
    context: typer.Context,
    target: TargetUnlessCalled = None,
    tests: Tests = None,
    expect: Expect = None,
    call: Call = None,
    script: Script = None,
    save_tests: SaveTests = None,
    python: Python = None,
    model: Model = None,
    model_context: ModelContext = None,
    max_requests: MaxRequests = None,
    max_tokens: MaxTokens = None,
    method: Method = None,
    budget: Budget = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
    show_secrets: ShowSecrets = False,
    as_json: Json = False,
    brief: Brief = False,
    verbose: Verbose = False,
) -> int:
    """Show a function as a tree of subfunctions, with their cases."""
    return run(_request("tree", context), _form(context), tests_file=save_tests)


@app.command(epilog=_PYTEST_ARGS)
def extract(
    context: typer.Context,
    target: Target,
    apply: Annotated[bool, Option("--apply", help="Write a verified refactoring.")] = False,
    python: Python = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
    show_secrets: ShowSecrets = False,
    as_json: Json = False,
    brief: Brief = False,
    verbose: Verbose = False,
) -> int:
    """Refactor a function into its subfunctions, and verify that the tests still pass."""
    return run(_request("extract", context), _form(context), apply=apply)


@app.command(epilog=_PYTEST_ARGS)
def check(
    context: typer.Context,
    patch: Annotated[
        str | None,
        Argument(
            metavar="PATCH",
            help="A unified diff, or - to read one from a pipe. By default, what is uncommitted.",
        ),
    ] = None,
    tests: Annotated[
        list[str] | None,
        Option("--test", metavar="NODEID", help="Only this test has to be mended. Repeatable."),
    ] = None,
    call: Call = None,
    script: Script = None,
    python: Python = None,
    # No model is asked, but a script may give every command the same options.
    model: Annotated[str | None, Option("--model", hidden=True)] = None,
    budget: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Time to find the lines that no test runs: by default 60."),
    ] = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
    show_secrets: ShowSecrets = False,
    as_json: Json = False,
    brief: Brief = False,
    verbose: Verbose = False,
) -> int:
    """Show what anyone's patch does: to the tests, and to calls that no test makes."""
    from hierdebug_core._cli.check import run_check

    return run_check(_request("fix", context), patch, _form(context))


@app.command(epilog=_PYTEST_ARGS)
def doctor(
    context: typer.Context,
    python: Python = None,
    model: Model = None,
    model_context: ModelContext = None,
    as_json: Json = False,
) -> int:
    """Show what hierdebug finds in this project and what is wrong, and try the model."""
    from hierdebug_core._doctor import examine

    findings = examine(Path.cwd(), _settings(context))
    healthy = all(finding.ok for finding in findings)
    if as_json:
        listed = [asdict(finding) for finding in findings]
        print(json.dumps({"format_version": 1, "ok": healthy, "findings": listed}))
    else:
        width = max((len(finding.subject) for finding in findings), default=0)
        for finding in findings:
            mark = typer.style("ok     ", "green") if finding.ok else typer.style("problem", "red")
            typer.echo(f"{mark}  {printable(f'{finding.subject:{width}}  {finding.detail}')}")
    return 0 if healthy else 2


@app.command(epilog=_PYTEST_ARGS)
def mcp(
    context: typer.Context,
    folder: Annotated[
        Path | None, Option(metavar="PATH", help="The project, if not the current folder.")
    ] = None,
    python: Python = None,
    model: Model = None,
    model_context: ModelContext = None,
    max_requests: MaxRequests = None,
    max_tokens: MaxTokens = None,
    budget: Budget = None,
    test_timeout: TestTimeout = None,
    allow_connections: AllowConnections = False,
    allow_write: AllowWrite = None,
    allow_command: AllowCommand = None,
) -> int:
    """Serve coding agents over the Model Context Protocol, on standard input and output."""
    from hierdebug_core._cli.mcp import serve

    serve(folder or Path.cwd(), _settings(context))
    return 0


def _request(
    action: Literal["fix", "guide", "why", "trace", "tree", "extract"], context: typer.Context
) -> Request:
    options = context.params
    request = Request(
        folder=Path.cwd(),
        action=action,
        target=options.get("target"),
        tests=tuple(options.get("tests") or ()),
        expect=tuple(options.get("expect") or ()),
        call=options.get("call"),
        script=_words_of_script(options.get("script")),
        value=options.get("value"),
        simulate=options.get("simulate", False),
        settings=_settings(context),
    )
    if action in ("trace", "tree") and not (request.target or request.call or request.script):
        message = (
            "Missing argument 'TARGET'. Name a function or a test, or give --call or --script. "
            "`hierdebug why` starts from the failing tests without any."
        )
        raise HierdebugError(message, slug="bad-usage")
    return request


def _words_of_script(command: str | None) -> tuple[str, ...]:
    if command is None:
        return ()
    try:
        # On Windows a backslash is part of a path.
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError:
        words = []
    if not words:
        raise HierdebugError(
            f"--script can't be read as a file and its arguments: {command!r}. Close any quotes, "
            'and write it as in --script "crash.py ARGS".',
            slug="bad-usage",
        )
    return tuple(words)


def _form(context: typer.Context) -> Form:
    options = context.params
    if options["brief"] and options["verbose"]:
        raise HierdebugError("--brief and --verbose are opposites. Give one.", slug="bad-usage")
    if options["brief"] or options["as_json"]:
        return "brief" if options["brief"] else "json"
    return "verbose" if options["verbose"] else "short"


def _settings(context: typer.Context) -> Settings:
    """The options that are named like a setting, if given: the rest come from `pyproject.toml`."""
    options = context.params | {
        "pytest_args": context.obj,
        "allow_write": [os.path.abspath(path) for path in context.params.get("allow_write") or ()],
    }
    given = {
        name.replace("_", "-"): value
        for name, value in options.items()
        # Not `if value`: a budget of 0 has to be refused, not dropped.
        if name in Settings.model_fields and value is not False and value not in (None, (), [])
    }
    return Settings.parse(given, origin="The command line")
