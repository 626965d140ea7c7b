"""Writes imports the way that the file's others are written."""

import ast
import re
import sys
from collections.abc import Callable

from hierdebug_core._propose.deduced.module import Import, Module, joined, last_of, parent_of
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.syntax_trees import top_line
from hierdebug_core._source.text import leading_space

_USUAL_WIDTH = 88


def spelling(project: Project, module: Module, origin: str, *, like: Import | None = None) -> str:
    """What the file would write after `from`: relative, if its like imports are."""
    ours, theirs = module.package.split("."), origin.split(".")
    if not module.package or ours[0] != theirs[0]:
        return origin
    own = [
        each for each in module.all(ast.ImportFrom) if module.origin(each).split(".")[0] == ours[0]
    ]
    if isinstance(like, ast.ImportFrom) and like in own:
        own = [like]
    if not own:
        relative, absolute = (
            project.count(f"from {each}", re.escape(f"from {each}"))
            for each in (".", f"{ours[0]}.")
        )
        is_relative = relative > absolute / 2 and module.path.with_name("__init__.py").exists()
    else:
        is_relative = 2 * sum(bool(each.level) for each in own) > len(own)
    shared = next(
        (n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b),
        min(len(ours), len(theirs)),
    )
    return "." * (1 + len(ours) - shared) + ".".join(theirs[shared:]) if is_relative else origin


def statement_for(project: Project, module: Module, origin: str, item: str) -> str:
    """`item` is a name, perhaps with `as`. Without an origin it is a module."""
    return f"from {spelling(project, module, origin)} import {item}" if origin else f"import {item}"


def add_import(project: Project, module: Module, origin: str, item: str) -> Replacement:
    """To the imports at the top of the file."""
    joining = join_import(module, _at_top(module), origin, item)
    text = statement_for(project, module, origin, item)
    return joining or _on_a_new_line(module, text, project.is_own)


def add_standard_import(module: Module, origin: str, name: str) -> Replacement:
    """Its place does not depend on which of the other modules are the project's."""
    joining = join_import(module, _at_top(module), origin, name)
    return joining or _on_a_new_line(module, f"from {origin} import {name}", lambda _: False)


def _on_a_new_line(module: Module, text: str, is_own: Callable[[str], bool]) -> Replacement:
    source, imports = module.source, _at_top(module)
    newline = source.newline
    if not imports:
        return _first_import(module, text)
    new = ast.parse(text).body[0]
    assert isinstance(new, Import)
    section = _section(new, is_own)
    peers = [each for each in imports if _section(each, is_own) == section]
    if peers:
        # Some projects sort all by module, and others put `import` before `from`.
        order = _by_form if _is_sorted([*map(_by_form, peers)]) else _by_module
        earlier = [each for each in peers if order(each) <= order(new)]
        gap, first = "", peers[0]
    else:
        earlier = [each for each in imports if _section(each, is_own) < section]
        lines = source.lines[imports[0].lineno - 1 : imports[-1].lineno]
        is_one_block = (
            all(map(str.strip, lines)) and len({_section(i, is_own) for i in imports}) > 1
        )
        gap, first = "" if is_one_block else newline, imports[0]
    if earlier:
        at = _end_of_line(module, earlier[-1])
        return Replacement(at, at, gap + newline + text)
    at = source.line_start(first.lineno)
    return Replacement(at, at, text + newline + gap)


def join_import(
    module: Module, imports: list[Import], origin: str, item: str
) -> Replacement | None:
    """Adds the item to a statement that already imports from there."""
    same = [
        each
        for each in imports
        if isinstance(each, ast.ImportFrom) and origin and module.origin(each) == origin
    ]
    # Several statements for one module are a style of their own.
    if len(same) != 1 or same[0].names[0].name == "*" or _has_one_name_a_line(module):
        return None
    statement, source = same[0], module.source
    names = [each.name for each in statement.names]
    order = next((key for key in (_by_kind, str.lower) if _is_sorted([*map(key, names)])), None)
    later = [each for each in statement.names if order and order(each.name) > order(item)]
    last = statement.names[-1]
    is_a_column = len({each.lineno for each in statement.names}) == len(names)
    if last.lineno > statement.lineno and is_a_column:
        indent = _indent(module, last)
        if later or re.match(r"\s*,[^)\n]*\n", source.text[module.span(last)[1] :]):
            at = source.line_start(later[0].lineno if later else last.lineno + 1)
            return Replacement(at, at, f"{indent}{item},{source.newline}")
    line, text = source.lines[statement.lineno - 1].rstrip(), module.text(statement)
    width = max(_USUAL_WIDTH, *(len(each.rstrip()) for each in source.lines))
    if len(line) + len(item) + 2 > width and "(" not in text and "\\" not in text:
        items, indent = [*map(module.text, statement.names)], _indent(module, statement)
        items.insert(len(items) - len(later), item)
        rows = ["(", *(f"{indent}    {each}," for each in items), f"{indent})"]
        start = module.span(statement.names[0])[0]
        return Replacement(start, module.span(last)[1], source.newline.join(rows))
    at = module.span(later[0])[0] if later else module.span(last)[1]
    return Replacement(at, at, f"{item}, " if later else f", {item}")


def remove_import(module: Module, alias: ast.alias) -> Replacement:
    statement, source = module.parents[alias], module.source
    assert isinstance(statement, Import)
    whole = statement if len(statement.names) == 1 else alias
    start, end = module.span(whole)
    first = source.line_start(whole.lineno)
    following = source.line_start((whole.end_lineno or 0) + 1)
    ends_its_line = re.fullmatch(r"\s*,?\s*(#.*\s*)?", source.text[end:following])
    if ends_its_line and not source.text[first:start].strip():
        return Replacement(first, following, "")
    if whole is statement:
        return Replacement(start, end, "pass")
    index = statement.names.index(alias)
    if alias is statement.names[-1]:
        return Replacement(module.span(statement.names[index - 1])[1], end, "")
    return Replacement(start, module.span(statement.names[index + 1])[0], "")


def redirect_import(
    project: Project, module: Module, alias: ast.alias, dotted: str, item: str
) -> list[Replacement]:
    """Has one name of a `from` statement come from another module."""
    statement, origin = module.parents[alias], parent_of(dotted)
    assert isinstance(statement, ast.ImportFrom)
    block = ast.iter_child_nodes(module.parents[statement])
    beside = (
        [each for each in block if isinstance(each, Import)]
        if statement in module.tree.body
        else []
    )
    if joining := join_import(module, beside, origin, item):
        return [remove_import(module, alias), joining]
    text = f"from {spelling(project, module, origin, like=statement)} import {item}"
    text = text if origin else f"import {item}"
    if len(statement.names) == 1:
        return [module.put(statement, text)]
    if statement in _at_top(module):
        return [remove_import(module, alias), add_import(project, module, origin, item)]
    at = _end_of_line(module, statement)
    added = module.source.newline + _indent(module, statement) + text
    return [remove_import(module, alias), Replacement(at, at, added)]


def reference_to(module: Module, node: ast.AST, dotted: str) -> str:
    """How the code at the node can already write the name, through a module that it imports."""
    for alias in module.all(ast.alias):
        is_visible = module.scope_of(alias) in module.scopes(node)
        if is_visible and module.target(alias) == parent_of(dotted):
            return joined(alias.asname or alias.name, last_of(dotted))
    return ""


def _at_top(module: Module) -> list[Import]:
    """Those before the first definition."""
    found: list[Import] = []
    for each in module.tree.body:
        if isinstance(each, Import):
            found.append(each)
        elif hasattr(each, "decorator_list") or (found and not isinstance(each, ast.If | ast.Try)):
            break
    return found


def _first_import(module: Module, text: str) -> Replacement:
    source, has_docstring = module.source, ast.get_docstring(module.tree) is not None
    if not (code := module.tree.body[has_docstring:]):
        at, is_open = len(source.text), source.text and not source.text.endswith(("\n", "\r"))
        return Replacement(
            at, at, source.newline * (bool(is_open) + has_docstring) + text + source.newline
        )
    line = top_line(code[0])
    # A comment right above the code belongs to it, unless it is the file's header.
    above = line
    while above > 1 and source.lines[above - 2].startswith("#"):
        above -= 1
    line = above if above > 1 else line
    at, blank_lines = source.line_start(line), 2 if hasattr(code[0], "decorator_list") else 1
    start = at
    while line > 2 and not (source.lines[line - 2] + source.lines[line - 3]).strip():
        line -= 1
        start = source.line_start(line)
    return Replacement(start, at, text + source.newline * (1 + blank_lines))


def _section(statement: Import, is_own: Callable[[str], bool]) -> int:
    """`__future__`, the standard library, other libraries, the project, and relative imports."""
    name = _by_module(statement)
    if name == "__future__" or name.startswith("."):
        return 4 if name.startswith(".") else 0
    return 3 if is_own(name) else 1 if name.split(".")[0] in sys.stdlib_module_names else 2


def _by_module(statement: Import) -> str:
    if isinstance(statement, ast.Import):
        return statement.names[0].name.lower()
    return "." * statement.level + (statement.module or "").lower()


def _by_form(statement: Import) -> str:
    return f"{isinstance(statement, ast.ImportFrom):d}{_by_module(statement)}"


def _by_kind(name: str) -> str:
    """Constants, classes and then the rest, as isort has them."""
    kind = 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
    return f"{kind}{name.lower()}"


def _is_sorted(keys: list[str]) -> bool:
    return keys == sorted(keys)


def _has_one_name_a_line(module: Module) -> bool:
    imports = [each for each in _at_top(module) if isinstance(each, ast.ImportFrom)]
    origins = {module.origin(each) for each in imports}
    return len(origins) < len(imports) and all(len(each.names) == 1 for each in imports)


def _indent(module: Module, node: ast.stmt | ast.alias) -> str:
    return leading_space(module.source.lines[node.lineno - 1])


def _end_of_line(module: Module, statement: ast.stmt) -> int:
    line = statement.end_lineno or 0
    return module.source.line_start(line) + len(module.source.lines[line - 1].rstrip("\r\n"))
