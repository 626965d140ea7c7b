"""Answers an `AttributeError` with the member that was meant, wherever the old name is used."""

import ast
import builtins
import re
from collections.abc import Iterator

from hierdebug_core._propose.deduced import likeness, modules
from hierdebug_core._propose.deduced.answer import Answer, Edits
from hierdebug_core._propose.deduced.classes import Class, Family, classes_named, lineage
from hierdebug_core._propose.deduced.module import Module, covers
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._propose.deduced.signatures import Callee, rename_keyword
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.text import Located


def missing_attribute(
    project: Project, module: Module, line: int, owner: str, name: str
) -> Iterator[Answer]:
    """`owner` is the name of the class, or of a library's module, if the exception gives it."""
    uses = [each for each in module.all(ast.Attribute) if each.attr == name and covers(each, line)]
    if not uses:
        return
    use, place = uses[0], Place(module.path, line)
    around = module.class_around(use)
    if owner == "super" and around:
        classes = lineage(project, Class(module, around))[1:2]
    else:
        classes = classes_named(project, owner or module.text(use.value).rpartition(".")[2])
    if len(classes) > 1:
        owners = project.types.owners(module, use)
        classes.sort(
            key=lambda c: (
                (c.module.path, c.node.name) not in owners,
                c.module is not module,
                c.module.path not in project.imported,
            )
        )
    if classes:
        yield from _of_class(project, classes[0], module, use, place)
    elif project.workspace.is_editable(module.path):
        yield from _of_library(project, module, use, owner)


def _of_class(
    project: Project, owner: Class, module: Module, use: ast.Attribute, place: Place
) -> Iterator[Answer]:
    old, relatives = use.attr, lineage(project, owner)
    definers = {name: each for each in relatives[::-1] for name in each.members}
    parent = module.parents[use]
    is_called = isinstance(parent, ast.Call) and parent.func is use
    fitting = [
        name
        for name, each in definers.items()
        if _is_method(each.members[name]) == is_called or likeness.is_typo(old, name)
    ]
    # A method is no likely new name for itself.
    inside = {each.name for each in module.around(use) if isinstance(each, FunctionNode)}

    def is_unused(name: str) -> bool:
        reads = project.count(name, rf"\.{re.escape(name)}\b(?!\s*(:[^=\n]+)?=[^=])")
        return not reads and name not in inside

    history = [(each.module, _members_of(each)) for each in relatives]
    for new in likeness.new_names(project, old, fitting, history, is_unused):
        head = definers[new.name]
        if new.is_misspelt:
            yield modules.respelt(head.module, head.members[new.name], old, new)
            continue
        if old in definers and not new.change:
            # Some method does set it, so that may only have been left out.
            new = new._replace(chance=new.chance / 2)
        head = [each for each in relatives if new.name in each.members][-1]
        edits = Edits()
        rename_member(project, Family(project, head, place), old, new, edits)
        constructor = Callee.constructor(project, head)
        if constructor and new.name in constructor.keywords and old not in constructor.keywords:
            rename_keyword(project, constructor, old, new.name, edits, None)
        yield modules.renamed(old, new, edits)


def rename_member(
    project: Project, family: Family, old: str, new: likeness.NewName, edits: Edits
) -> None:
    overrides = [each for each in family.classes[1:] if old in each.module.names(each.node)]
    if new.change and not any(new.name in each.module.names(each.node) for each in overrides):
        # Left under the old name, an override would silently stop being one.
        for module, node in overrides:
            edits.add(module, module.rename(module.names(node)[old], old, new.name))
    else:
        family.drop_overriders_of(old)
    for module, use, is_ours in family.uses(old):
        if is_ours:
            edits.add(module, module.rename(use, old, new.name))
        elif is_ours is None:
            edits.unsure.append(project.place(module, use))


def _members_of(owner: Class) -> likeness.NamesIn:
    """Without those that only a later method sets, which a half-done rename leaves behind."""
    qualname = owner.module.qualname(owner.node)

    def names_in(version: Module) -> dict[str, Located]:
        node = version.definitions.get(qualname)
        if not isinstance(node, ast.ClassDef):
            return {}
        first = (f"{qualname}.__init__", f"{qualname}.__post_init__")
        found = dict(version.names(node))
        for method in filter(None, map(version.definitions.get, first)):
            for each in ast.walk(method):
                match each:
                    case ast.Attribute(ast.Name("self"), name, ast.Store()):
                        found.setdefault(name, each)
        return found

    return names_in


def _is_method(node: Located) -> bool:
    if not isinstance(node, FunctionNode):
        return isinstance(node, ast.ClassDef)
    return not any(re.search("property|setter", ast.unparse(d)) for d in node.decorator_list)


def _of_library(
    project: Project, module: Module, use: ast.Attribute, owner: str
) -> Iterator[Answer]:
    """Only a slip of the finger is mechanical there. Otherwise the value may be the wrong one."""
    kind = getattr(builtins, owner, None)
    names = dir(kind) if isinstance(kind, type) else project.types.attributes(module, use)
    typos = [name for name in names if name != use.attr and likeness.is_typo(use.attr, name)]
    for new in likeness.by_likeness(use.attr, typos, lambda _: False):
        edits = Edits()
        for each in module.all(ast.Attribute):
            is_near = module.dotted(use) or module.scope_of(each) is module.scope_of(use)
            if is_near and module.text(each) == module.text(use):
                edits.add(module, module.rename(each, use.attr, new.name))
        yield modules.renamed(use.attr, new, edits)
