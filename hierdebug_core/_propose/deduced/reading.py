"""Tells from a failure which kind of slip it may be, and asks for the answers to that kind."""

import re
from collections.abc import Iterator
from itertools import takewhile

from hierdebug_core._propose.deduced import arguments, members, modules, names, standard
from hierdebug_core._propose.deduced.answer import Answer
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._protocol.replies import FailureReport, Place

_UNDEFINED = re.compile(r"(?:Name|UnboundLocal)Error: .*?(?:name|variable) '(\w+)'")
_NOT_IN_MODULE = re.compile(
    r"ImportError: cannot import name '(?P<name>\w+)' from [\w ]*'(?P<module>[\w.]+)'"
)
_NOT_ON_MODULE = re.compile(
    r"AttributeError: [\w ]*module '(?P<module>[\w.]+)'.* has no attribute '(?P<name>\w+)'"
)
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
# An enumeration gives only the member's name.
_NO_ATTRIBUTE = re.compile(
    r"AttributeError: (?:(?:type object )?'([\w.]+)' (?:object )?has no attribute '(\w+)'|(\w+)$)"
)
_BAD_CALL = re.compile(
    r"TypeError: ([\w.<>]+)\(\) (?:got an unexpected keyword argument '(\w+)'|takes|missing|got)"
)


def places_of(failure: FailureReport) -> list[Place]:
    """The traceback's lines, innermost first, without those of the exception's causes."""
    frames = takewhile(lambda frame: frame.exception == failure.exception, failure.frames)
    known = reversed([failure.site, *frames])
    return [each.place for each in known if each and each.file.endswith(".py")]


def answers_to(project: Project, failure: FailureReport) -> Iterator[Answer]:
    """Reads no file unless the exception is of a kind that it knows."""
    message, places = failure.message, places_of(failure)
    if not places:
        return
    path, line = places[0]
    if found := _UNDEFINED.match(message):
        if project.workspace.is_editable(path):
            yield from names.undefined_name(project, project.at(path), line, found[1])
    elif found := _NOT_IN_MODULE.match(message) or _NOT_ON_MODULE.match(message):
        home, user, name = project.named(found["module"]), project.at(path), found["name"]
        if home is None and project.is_own(found["module"]):
            yield from modules.missing_module(project, f"{found['module']}.{name}", user)
        elif home is None:
            yield from standard.missing_member(project, found["module"], name)
            yield from members.missing_attribute(project, user, line, found["module"], name)
        elif project.workspace.is_editable(home.path):
            yield from modules.missing_member(project, home, name, user)
    elif found := _NO_MODULE.match(message):
        yield from modules.missing_module(project, found[1], project.at(path))
    elif (found := _NO_ATTRIBUTE.match(message)) and found[1] != "NoneType":
        owner, name = found[1] or "", found[2] or found[3]
        yield from members.missing_attribute(project, project.at(path), line, owner, name)
    elif found := _BAD_CALL.match(message):
        for callee in arguments.callees_named(project, found[1], project.at(path), line):
            keyword = found[2] or ""
            by_git = list(arguments.changed_signature(project, callee, places[0], keyword))
            yield from by_git
            yield from arguments.forgotten_self(callee, message)
            if keyword and not by_git:
                yield from arguments.unexpected_keyword(project, callee, keyword, places)
