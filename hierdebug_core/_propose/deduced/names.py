"""Answers a `NameError`: with an import, or with the name that was meant."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hierdebug_core._propose.deduced import importing, likeness, modules, standard
from hierdebug_core._propose.deduced.answer import Answer, Edits
from hierdebug_core._propose.deduced.module import Module, covers, joined, last_of, parent_of
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.syntax_trees import bound_name
from hierdebug_core._source.text import Located

_SURE, _LIKELY = 0.9, 0.75
_MOST_IMPORTS = 3

_Import = tuple[str, str]
"""What follows `from`, if anything, and what follows `import`."""


def undefined_name(project: Project, module: Module, line: int, name: str) -> Iterator[Answer]:
    use = next((n for n in module.all(ast.Name) if n.id == name and covers(n, line)), None)
    if use is None or (scope := module.binder(use, name)) is module.tree:
        return
    local = list(_other_variables(project, module, use))
    if local and local[0].change:
        yield local[0]
        return
    if scope:
        # It is assigned somewhere, so a path that skips that is as likely a cause.
        yield from (replace(each, chance=each.chance / 2) for each in local)
        return
    uses = module.uses(name, None)
    exact = [*(_without_module(module, uses) or _imports(project, module, uses))]
    exact += _through_self(module, uses)
    members = list(modules.missing_member(project, module, name, module))
    if members and members[0].change:
        yield members[0]
        return
    yield from exact
    # An import answers for a definition elsewhere, unless other files look for it here too.
    others = [each for each in members if not exact or len(each.edits.by_module) > 1]
    if exact and others and others[0].is_move:
        yield replace(others.pop(0), chance=likeness.CERTAIN)
    typos = (each for each in dir(builtins) if likeness.is_typo(name, each))
    others += [_renaming(module, uses, likeness.NewName(each, _LIKELY)) for each in typos]
    others = sorted([*local, *others], key=lambda each: -each.chance)
    for rank, each in enumerate(others, start=4 * bool(exact)):
        yield replace(each, chance=each.chance / (1 + rank))


def _other_variables(project: Project, module: Module, use: ast.Name) -> Iterator[Answer]:
    scopes = [each for each in module.scopes(use) if each is not module.tree]
    owners = {name: scope for scope in scopes[::-1] for name in module.names(scope)}
    functions = [each for each in scopes if isinstance(each, FunctionNode)]

    def variables_of(function: FunctionNode) -> likeness.NamesIn:
        def names_in(version: Module) -> dict[str, Located]:
            node = version.definitions.get(module.qualname(function))
            # `total += 1` binds a name, but gives it no first value.
            names = version.names(node).items() if node else ()
            return {n: at for n, at in names if not isinstance(version.parents[at], ast.AugAssign)}

        return names_in

    def is_unused(name: str) -> bool:
        is_read = any(isinstance(n.ctx, ast.Load) for n in module.uses(name, owners[name]))
        return not is_read and name not in ("self", "cls", "_")

    history = [(module, variables_of(each)) for each in functions]
    for new in likeness.new_names(project, use.id, owners, history, is_unused):
        scope = owners[new.name]
        if new.is_misspelt:
            yield modules.respelt(module, module.names(scope)[new.name], use.id, new)
        else:
            uses = module.uses(use.id, module.binder(use, use.id))
            yield _renaming(module, [n for n in uses if scope in module.scopes(n)], new)


def _renaming(module: Module, uses: Sequence[ast.Name], new: likeness.NewName) -> Answer:
    edits = Edits()
    edits.add(module, *(module.put(each, new.name) for each in uses))
    return modules.renamed(uses[0].id, new, edits)


def _through_self(module: Module, uses: Sequence[ast.Name]) -> Iterator[Answer]:
    name, edits = uses[0].id, Edits()
    for use in uses:
        owner = module.class_around(use)
        if owner and name in module.members(owner) and module.binder(use, "self"):
            edits.add(module, module.put(use, f"self.{name}"))
    if edits:
        yield Answer(_LIKELY, f"`{name}` became `self.{name}`", edits)


def _without_module(module: Module, uses: Sequence[ast.Name]) -> list[Answer]:
    """Where `import a` has made way for `from a import b`, but `a.b` is still written."""
    name, edits = uses[0].id, Edits()
    for use in uses:
        whole = module.parents[use]
        if not isinstance(whole, ast.Attribute):
            return []
        alias = module.names(module.binder(use, whole.attr)).get(whole.attr)
        origin = parent_of(module.target(alias)) if isinstance(alias, ast.alias) else ""
        if name not in origin.split("."):
            return []
        edits.add(module, module.put(whole, whole.attr))
    return [Answer(_SURE, f"`{name}.` was dropped, as its members are imported by name", edits)]


def _imports(project: Project, module: Module, uses: Sequence[ast.Name]) -> Iterator[Answer]:
    name = uses[0].id
    earlier = [
        _as_import(before, alias)
        for _, before, _ in likeness.removals(project, module, name, Module.names)
        if isinstance(alias := before.names()[name], ast.alias)
    ]
    own = [(parent_of(each), name) for each in modules.definitions_of(project, name)]
    own += [(parent_of(each), name) for each in project.paths if last_of(each) == name]
    elsewhere = Counter(
        _as_import(other, bound)
        for other in project.mentioning(name)
        if other is not module and isinstance(bound := other.names().get(name), ast.alias)
    )
    found = [
        *earlier,
        *(each for each, _ in elsewhere.most_common()),
        *own,
        *standard.imports_for(module, uses),
    ]
    found = [each for each in dict.fromkeys(found) if _can_work(project, module, each)]
    imported = Counter(parent_of(module.target(each)) for each in module.all(ast.alias))
    found.sort(key=lambda each: (each not in earlier, -imported[each[0]] if each[0] else 0))
    for rank, (origin, item) in enumerate(found[:_MOST_IMPORTS]):
        edits, dotted = Edits(), joined(origin, item)
        references = [importing.reference_to(module, each, dotted) for each in uses]
        if all(references) and origin not in imported and not earlier:
            edits.add(module, *map(module.put, uses, references))
            said = f"`{name}` became `{references[0]}`"
        else:
            edits.add(module, importing.add_import(project, module, origin, item))
            said = f"`{name}` is now imported" + (f" from `{origin}`" if origin else "")
        yield Answer(_SURE / (1 + 2 * rank), said, edits)


def _as_import(module: Module, alias: ast.alias) -> _Import:
    statement = module.parents[alias]
    origin = module.origin(statement) if isinstance(statement, ast.ImportFrom) else ""
    is_renamed = alias.asname not in (None, alias.name)
    return origin, f"{alias.name} as {bound_name(alias)}" if is_renamed else alias.name


def _can_work(project: Project, module: Module, found: _Import) -> bool:
    origin, dotted = found[0], joined(found[0], found[1].split()[0])
    if module.name in (origin, dotted) and not (module.is_package and dotted in project.paths):
        return False
    if not all(part.isidentifier() for part in dotted.split(".")):
        return False
    if dotted in project.paths:
        return project.workspace.is_editable(project.paths[dotted])
    defined = project.resolve(dotted)
    return defined.module is not module if defined else not project.is_own(dotted)
