"""Builds suspect functions from source text."""

import re
import warnings
from pathlib import Path

from hierdebug_core._evidence.constants import Constants
from hierdebug_core._evidence.situation import Failure, SuspectFunction
from hierdebug_core._evidence.statements import statements_at
from hierdebug_core._propose.edits.search import propose_constant_edits, propose_edits
from hierdebug_core._source.functions import functions_in
from hierdebug_core._source.text import SourceFile

_CHANGE = re.compile(r"«(.*?)\|(.*?)»", re.DOTALL)


def versions(marked):
    """The bug and the fix. `«bug|fix»` marks the text that differs."""
    return _CHANGE.sub(r"\1", marked), _CHANGE.sub(r"\2", marked)


def function(body):
    return "def f(a, b, items):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


def _kinds(types):
    return {variable: frozenset(names.split()) for variable, names in (types or {}).items()}


def suspect_in(text, name="f", lines=None, types=None, usual_types=None, ordinal=0, **fields):
    """The function `name` as a suspect, all of whose lines ran unless `lines` says otherwise."""
    source = SourceFile(Path("example.py"), text)
    wanted = [found for found in functions_in(source) if found.name == name][ordinal]
    lines = lines or range(wanted.def_line, wanted.last_line + 1)
    return SuspectFunction(
        function=wanted,
        lines=dict.fromkeys(lines, 1.0),
        types=_kinds(types),
        usual_types=_kinds(usual_types),
        **fields,
    )


def edits_of_constants(suspect, failures, propose=propose_constant_edits, **options):
    """To all that the suspect's lines read, likeliest first."""
    reader = suspect.function
    constants = Constants((), [reader.source], lambda _: None)
    found = [
        proposal
        for statement, lines in statements_at(reader, suspect.lines).items()
        for constant in constants.read_by(reader, statement)
        for proposal in propose(suspect, lines[0], constant, failures, **options)
    ]
    return sorted(found, key=lambda each: -each.prior)


def failure(message="", **fields):
    return Failure(test="test_it", message=message, **fields)


def compiles(text):
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "example.py", "exec")
    except SyntaxError:
        return False
    return True


def priors(suspect, failures=(), efforts=(0, 1, 2)):
    """The prior of each text that is proposed for the file."""
    return {
        proposal.patch.changes[0].after.text: proposal.prior
        for effort in efforts
        for proposal in propose_edits(suspect, failures, effort=effort)
    }
