"""Points every use of a module, or of a module's member, at its new name or place."""

import ast
import builtins
import re

from hierdebug_core._propose.deduced import importing
from hierdebug_core._propose.deduced.answer import Edits
from hierdebug_core._propose.deduced.module import Module, joined, last_of, parent_of
from hierdebug_core._propose.deduced.project import Project, starred
from hierdebug_core._source.patch import Replacement


def follow_move(project: Project, old: str, new: str) -> Edits:
    """Both are dotted names."""
    edits, waiting, seen = Edits(), [(old, new)], {old}
    modules = list(project.mentioning(last_of(old)))
    for move in waiting:
        for module in modules:
            mover = _Mover(project, module, *move)
            edits.add(module, *mover.replacements())
            # Whoever got the name through this module now has to use its new one too.
            passed_on = joined(module.name, last_of(old))
            if mover.renames_global and passed_on not in seen:
                seen.add(passed_on)
                waiting.append((passed_on, joined(module.name, last_of(new))))
    return edits


class _Mover:
    def __init__(self, project: Project, module: Module, old: str, new: str) -> None:
        self._project, self._module = project, module
        self._old, self._new = old, new
        self._old_name, self._new_name = last_of(old), last_of(new)
        self._is_in_place = parent_of(old) == parent_of(new)
        self.renames_global = False

    def replacements(self) -> list[Replacement]:
        module, found = self._module, self._bare_uses()
        for statement in module.all(ast.ImportFrom):
            if self._is_within(origin := module.origin(statement)):
                found.append(self._new_origin(statement, origin))
        for alias in module.all(ast.alias):
            is_plain = isinstance(module.parents[alias], ast.Import)
            if is_plain and self._is_within(module.target(alias)):
                found += self._plain_import(alias)
            elif module.target(alias) == self._old:
                found += self._from_import(alias)
        return found + self._qualified_uses()

    def _is_within(self, dotted: str) -> bool:
        return f"{dotted}.".startswith(f"{self._old}.")

    def _bare_uses(self) -> list[Replacement]:
        """In the module that had it, and in those that import `*` from there."""
        module, home = self._module, parent_of(self._old)
        if home != module.name and home not in starred(module):
            return []
        if self._old_name in module.names() or hasattr(builtins, self._old_name):
            return []
        uses = module.uses(self._old_name, None)
        found = [module.put(each, self._new_name) for each in uses] + self._in_strings()
        has_it = parent_of(self._new) in (module.name, *starred(module))
        if found and not has_it and self._new_name not in module.names():
            origin = parent_of(self._new)
            found.append(importing.add_import(self._project, module, origin, self._new_name))
        return found

    def _in_strings(self) -> list[Replacement]:
        """In `__all__`, and in annotations."""
        module, word = self._module, re.compile(rf"(?<![\w.]){self._old_name}\b")
        strings = (*module.exported, *module.quoted_annotations)
        found = (
            m for each in strings for m in word.finditer(module.source.text, *module.span(each))
        )
        return [Replacement(*each.span(), self._new_name) for each in found]

    def _new_origin(self, statement: ast.ImportFrom, origin: str) -> Replacement:
        module = self._module
        origin = self._new + origin.removeprefix(self._old)
        text = importing.spelling(self._project, module, origin, like=statement)
        start = module.span(statement)[0] + len("from")
        end = module.source.text.rindex("import", start, module.span(statement.names[0])[0])
        return Replacement(start, end, f" {text} ")

    def _plain_import(self, alias: ast.alias) -> list[Replacement]:
        module = self._module
        name = self._new + module.target(alias).removeprefix(self._old)
        if alias.asname:
            return [module.put(alias, f"{name} as {alias.asname}")]
        first = alias.name.partition(".")[0]
        uses: list[ast.expr] = [*module.all(ast.Name), *module.all(ast.Attribute)]
        uses = [each for each in uses if module.dotted(each) == self._old]
        if first != name.partition(".")[0] and self._is_taken(name.partition(".")[0], uses):
            return [module.put(alias, f"{name} as {first}")]
        return [module.put(alias, name), *(module.put(each, self._new) for each in uses)]

    def _from_import(self, alias: ast.alias) -> list[Replacement]:
        module, old, new = self._module, self._old_name, self._new_name
        scope, found = module.scope_of(alias), []
        beside = (a for a in module.all(ast.alias) if module.scope_of(a) is scope and not a.asname)
        has_it = self._new in (joined(module.name, new), *map(module.target, beside))
        uses: list[ast.expr] = [*module.uses(old, scope)]
        if alias.asname and alias.asname != old:
            item, has_it = new if alias.asname == new else f"{new} as {alias.asname}", False
        elif new != old and not has_it and self._is_taken(new, uses):
            item = f"{new} as {old}"
        else:
            item = f"{new} as {new}" if alias.asname else new
            found = [module.put(each, new) for each in uses if new != old]
            if scope is module.tree and new != old:
                self.renames_global = True
                found += self._in_strings()
        if has_it:
            return [*found, importing.remove_import(module, alias)]
        if self._is_in_place:
            return [*found, module.put(alias, item)]
        return found + importing.redirect_import(self._project, module, alias, self._new, item)

    def _is_taken(self, name: str, uses: list[ast.expr]) -> bool:
        module = self._module
        return bool(module.uses(name, None)) or any(module.binder(each, name) for each in uses)

    def _qualified_uses(self) -> list[Replacement]:
        module, found = self._module, []
        named = (each for each in module.all(ast.Attribute) if each.attr == self._old_name)
        uses = [each for each in named if module.dotted(each) == self._old]
        if self._is_in_place:
            return [module.rename(each, self._old_name, self._new_name) for each in uses]
        if self._old in map(module.target, module.all(ast.alias)):
            return []
        home, needless = parent_of(self._new), self._needless_import(uses)
        for use in uses:
            text = (
                self._new_name
                if home == module.name
                else importing.reference_to(module, use, self._new)
            )
            if not text:
                is_dotted = module.text(use) == self._old or self._is_taken(last_of(home), [use])
                origin, item = ("", home) if is_dotted else (parent_of(home), last_of(home))
                text = joined(item, self._new_name)
                if needless and parent_of(module.target(needless)) == origin:
                    found.append(module.put(needless, item))
                else:
                    found.append(importing.add_import(self._project, module, origin, item))
            found.append(module.put(use, text))
        if needless and all((each.start, each.end) != module.span(needless) for each in found):
            found.append(importing.remove_import(module, needless))
        return found

    def _needless_import(self, uses: list[ast.Attribute]) -> ast.alias | None:
        """That of the old module, if these were its only uses."""
        module, owners = self._module, {each.value for each in uses}
        for name in (each for each in owners if isinstance(each, ast.Name)):
            alias = module.names().get(name.id)
            is_idle = owners.issuperset(module.uses(name.id, module.tree)) and not module.is_package
            if isinstance(alias, ast.alias) and is_idle:
                return alias
        return None
