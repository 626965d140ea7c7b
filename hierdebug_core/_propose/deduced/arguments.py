"""Brings calls into line with a signature: a renamed keyword, or what git says was changed."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence

from hierdebug_core._evidence.history import Change
from hierdebug_core._propose.deduced import likeness
from hierdebug_core._propose.deduced.answer import Answer, Edits
from hierdebug_core._propose.deduced.classes import Family, class_of, classes_named
from hierdebug_core._propose.deduced.members import rename_member
from hierdebug_core._propose.deduced.module import Module, covers, last_of, parent_of
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._propose.deduced.signatures import Call, Callee, rename_keyword
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.syntax_trees import every_parameter

_ONLY_ONE_LEFT, _ONE_OF_SEVERAL = 0.75, 0.3
_MOST_CALLEES = 3
_TOO_MANY = re.compile(r"positional arguments? but|got multiple values")


def callees_named(project: Project, qualname: str, module: Module, line: int) -> list[Callee]:
    """What an exception's text may mean. Before Python 3.10 it leaves out the class."""
    qualname, name = qualname.replace(".<locals>", ""), last_of(qualname)
    calls = [each.func for each in module.all(ast.Call) if covers(each, line)]
    if name in ("__init__", "__new__", "<lambda>"):
        classes = [*filter(None, (class_of(project, module, each) for each in calls))]
        classes += classes_named(project, last_of(parent_of(qualname))) if "." in qualname else []
        classes.sort(key=lambda each: each.node.name != last_of(parent_of(qualname)))
        return [*filter(None, (Callee.constructor(project, each) for each in classes[:1]))]
    found = [
        Callee(each, node)
        for each in project.mentioning(name, rf"\bdef +{re.escape(name)}\b")
        for known, node in each.definitions.items()
        if isinstance(node, FunctionNode) and f".{known}".endswith(f".{qualname}")
    ]
    named = (dotted for dotted in map(module.dotted, calls) if last_of(dotted) == name)
    homes = {each.module for each in map(project.resolve, named) if each}
    return [each for each in found if each.module in homes or not homes][:_MOST_CALLEES]


def unexpected_keyword(
    project: Project, callee: Callee, old: str, places: Sequence[Place]
) -> Iterator[Answer]:
    """`places` are the traceback's, innermost first: a wrapper may have passed the keyword on."""
    sites = [
        (module, call, place)
        for place in places
        for module in [project.at(place.path)]
        for call in module.all(ast.Call)
        if covers(call, place.line) and any(each.arg == old for each in call.keywords)
    ]
    if old in callee.keywords or not sites:
        return
    module, call, place = sites[0]
    given = {*callee.positional[: len(call.args)], *(each.arg for each in call.keywords)}
    lacking = [name for name in callee.keywords if name not in given]
    passed = {name: project.count(name, rf"[(,]\s*{name}=(?!=)") > 1 for name in lacking}
    guesses = likeness.by_likeness(old, lacking, lambda name: not passed[name])
    if len(lacking) == 1:
        guesses = [likeness.NewName(lacking[0], _ONLY_ONE_LEFT)]
    blind = [likeness.NewName(name, _ONE_OF_SEVERAL / len(lacking)) for name in lacking[:3]]
    for name, chance, *_ in guesses or blind:
        edits = Edits()
        rename_keyword(project, callee, old, name, edits, place)
        if place != places[0] and project.workspace.is_editable(module.path):
            edits.add(module, *(module.rename(k, old, name) for k in call.keywords if k.arg == old))
        _rename_field(project, callee, old, likeness.NewName(name, chance), edits)
        cause = f"the parameter `{old}` of `{callee.name}` was renamed to `{name}`"
        yield Answer(
            chance, f"`{old}=` became `{name}=` in the calls of `{callee.name}`", edits, cause
        )


def forgotten_self(callee: Callee, message: str) -> Iterator[Answer]:
    """For a method that got too many arguments, because the object was the first."""
    node, module = callee.node, callee.module
    if not callee.owner or not isinstance(node, FunctionNode) or node.decorator_list:
        return
    names = [each.arg for each in every_parameter(node.args)]
    if {"self", "cls"}.isdisjoint(names) and _TOO_MANY.search(message):
        at, edits = module.source.text.index("(", module.span(node)[0]) + 1, Edits()
        edits.add(module, Replacement(at, at, "self, " if names else "self"))
        yield Answer(_ONLY_ONE_LEFT, f"`{node.name}` now takes `self`", edits)


def changed_signature(
    project: Project, callee: Callee, failing: Place | None, keyword: str = ""
) -> Iterator[Answer]:
    """For the change that took the keyword away, or else the latest, if it shifted parameters."""
    for change, before, after in project.versions(callee.module.path):
        old, new = callee.in_version(before), callee.in_version(after)
        if (
            old is None
            or new is None
            or (old.keywords, old.positional) == (new.keywords, new.positional)
        ):
            continue
        names = _new_names(old, new)
        in_old_order = [names.get(each) for each in old.positional]
        is_shifted = in_old_order != callee.positional[: len(in_old_order)]
        if keyword and (keyword not in old.keywords or keyword in new.keywords):
            continue
        if not keyword and not is_shifted:
            return
        edits = Edits()
        for call in callee.calls(project, failing, edits) if is_shifted else ():
            if _is_older(project, change, call):
                edits.add(call.module, *_rearranged(call, old, callee, names))
        for name in (each for each in old.keywords if each not in callee.keywords):
            if name in names:
                rename_keyword(project, callee, name, names[name], edits, failing)
                _rename_field(
                    project, callee, name, likeness.NewName(names[name], 1, change), edits
                )
                continue
            for call in callee.calls(project, failing, edits, name):
                dropped = [each for each in call.node.keywords if each.arg == name]
                edits.add(call.module, _without(call, dropped[0]))
        was, now = (f"`{callee.name}({', '.join(each.keywords)})`" for each in (old, callee))
        said = f"the calls of `{callee.name}` now follow its new parameters"
        if keyword in names and not is_shifted:
            said = f"`{keyword}=` became `{names[keyword]}=` in the calls of `{callee.name}`"
        yield Answer(likeness.CERTAIN, said, edits, f"{was} became {now}", change)
        return


def _rename_field(
    project: Project, callee: Callee, old: str, new: likeness.NewName, edits: Edits
) -> None:
    """A constructor's parameter is often renamed along with the attribute that keeps it."""
    if callee.owner and callee.is_constructor:
        members = callee.owner.members
        if new.name in members and old not in members:
            rename_member(project, Family(project, callee.owner, None), old, new, edits)


def _new_names(old: Callee, new: Callee) -> dict[str, str]:
    """For each old parameter that is still there, its name now."""
    gone = [each for each in old.keywords if each not in new.keywords]
    added = [each for each in new.keywords if each not in old.keywords]
    names = {each: each for each in old.keywords if each in new.keywords}
    if len(gone) == len(added):
        return names | dict(zip(gone, added, strict=True))
    return names | {
        a: b for a, b in zip(old.keywords, new.keywords, strict=False) if a in gone and b in added
    }


def _is_older(project: Project, change: Change, call: Call) -> bool:
    """Whether the call was written for the old signature: it stood there before the change."""
    source = project.history.before(change, call.module.path)
    if source is None:
        return False
    before, where = project.parsed(source), call.module.qualname(call.node)
    text = ast.dump(call.node)
    same_place = (each for each in before.all(ast.Call) if before.qualname(each) == where)
    return any(ast.dump(each) == text for each in same_place)


def _rearranged(
    call: Call, old: Callee, new: Callee, names: Mapping[str, str]
) -> list[Replacement]:
    module, given = call.module, call.node.args[call.skipped :]
    if len(given) > len(old.positional) or any(isinstance(each, ast.Starred) for each in given):
        return []
    values = {
        names[p]: module.text(a) for p, a in zip(old.positional, given, strict=False) if p in names
    }
    texts = []
    for name in new.positional:
        if name not in values:
            break
        texts.append(values.pop(name))
    texts += [f"{name}={text}" for name, text in values.items()]
    found = [module.put(node, text) for node, text in zip(given, texts, strict=False)]
    return found + [_without(call, each) for each in given[len(texts) :]]


def _without(call: Call, argument: ast.expr | ast.keyword) -> Replacement:
    """Takes the argument out, with the comma before it or else the one after it."""
    text, (start, end) = call.module.source.text, call.module.span(argument)
    before = text[:start].rstrip()
    if before.endswith(","):
        return Replacement(len(before) - 1, end, "")
    comma = re.compile(r"\s*,\s*|").match(text, end)
    return Replacement(start, comma.end() if comma else end, "")
