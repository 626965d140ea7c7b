"""What a file defines and how it is written: edits reuse its code, and should read like it."""

import ast
import bisect
import builtins
import re
import sys
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from types import ModuleType

from hierdebug_core._propose.edits.syntax import DEFINITIONS, last_name, number_in
from hierdebug_core._propose.edits.words import is_dunder, most_alike
from hierdebug_core._source.functions import FunctionNode, functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.syntax_trees import bound_name
from hierdebug_core._source.text import SourceFile

# Rough tokens, only for statistics, since the file need not be valid Python. An escaped quote
# opens no string, or a line full of them would be read to its end from each one.
_TOKEN = re.compile(
    r"""\#[^\r\n]*|\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''"""
    r"""|(?<!\\)(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')|\w+|[-+*/%<>=!&|^]+|\S"""
)
_LONGEST_GRAM = 4
_LONGEST_LITERAL = 60
_MOST_ALIKE = 16
_MOST_CONVERTERS = 4


class FileFacts:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.body = _parse(source)
        self.globals: dict[str, str] = {}
        """The role of each module-level name: `function`, `class`, `import` or `variable`."""
        self.modules: dict[str, str] = {}
        """The module that each name was bound to by `import`."""
        self.class_constants: set[str] = set()
        self.definitions: defaultdict[str, list[FunctionNode]] = defaultdict(list)
        """By the name that calls them, so `__init__` is under the name of its class."""
        self.members: defaultdict[str, set[str]] = defaultdict(set)
        self.bases: dict[str, list[str]] = {}
        """For a class, the last names of those that it derives from."""
        self.attributes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """By the last name of their receiver."""
        self.attribute_uses: Counter[str] = Counter()
        self.name_uses: Counter[str] = Counter()
        self.calls: defaultdict[str, list[ast.Call]] = defaultdict(list)
        self.applied_to: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """For a name, the functions that are called with it alone."""
        self.indexed_by: defaultdict[str, list[ast.expr]] = defaultdict(list)
        """For a name, the tables that it is looked up in."""
        self.updates: defaultdict[str, dict[str, ast.stmt]] = defaultdict(dict)
        """For a class, the one-line statements that act on `self`, by their text."""
        self.keywords: Counter[str] = Counter()
        self.strings: Counter[str] = Counter()
        self.numbers: Counter[int | float] = Counter()
        self.expressions: set[str] = set()
        self.tests: set[str] = set()
        """The conditions, and their clauses."""
        self.methods: set[str] = set()
        """The functions that are not properties."""
        self._globals_like: dict[str, list[str]] = {}
        self._attributes_like: dict[str, list[str]] = {}
        self._declare(self.body, None)
        for statement in self.body:
            for node in ast.walk(statement):
                self._count(node)
        matches = [match for match in _TOKEN.finditer(source.text) if match.group()[0] != "#"]
        self._starts = [match.start() for match in matches]
        self._tokens = [match.group() for match in matches]
        self._grams: Counter[tuple[str, ...]] = Counter()
        for size in range(2, _LONGEST_GRAM + 1):
            self._grams.update(zip(*(self._tokens[i:] for i in range(size)), strict=False))
        quotes = Counter(token[0] for token in self._tokens if token[:3] != token[0] * 3)
        self.quote = "'" if quotes["'"] > quotes['"'] else '"'

    def familiarity(self, start: int, end: int, text: str | None = None) -> float:
        """The share of short token runs through `text`, put at that span, that the file has
        elsewhere. Without `text`, the same for what stands there now."""
        first, last = bisect.bisect_left(self._starts, start), bisect.bisect_left(self._starts, end)
        reach = _LONGEST_GRAM - 1
        before = self._tokens[max(first - reach, 0) : first]
        middle = self._tokens[first:last] if text is None else _TOKEN.findall(text)
        window = (*before, *middle, *self._tokens[last : last + reach])
        own, count = text is None, self._grams.get
        seen = [
            count(window[at : at + size], 0) > own
            for size in range(2, _LONGEST_GRAM + 1)
            for at in range(max(len(before) - size + 1, 0), len(before) + len(middle))
        ]
        return sum(seen) / len(seen) if seen else 0.0

    @cached_property
    def converters(self) -> list[str]:
        """The file's own or imported functions that it applies to the most names."""
        uses = Counter(callee for callees in self.applied_to.values() for callee in callees)
        own = (name for name, _ in uses.most_common() if "." in name or name in self.globals)
        return [name for name in own if not name.endswith("Error")][:_MOST_CONVERTERS]

    def standard_module(self, spelling: str) -> ModuleType | None:
        """The one that the file writes so, if we have loaded it anyway. Nothing is imported."""
        head, dot, rest = spelling.partition(".")
        name = self.modules.get(head, "")
        is_standard = name.partition(".")[0] in sys.stdlib_module_names
        return sys.modules.get(name + dot + rest) if is_standard else None

    def globals_like(self, name: str) -> list[str]:
        """The module's names, and the built-in ones that it uses, that are most like this one."""
        if name not in self._globals_like:
            used = (other for other in self.name_uses if other in vars(builtins))
            others = {other for other in (*self.globals, *used) if not is_dunder(other)}
            self._globals_like[name] = most_alike(name, others, _MOST_ALIKE)
        return self._globals_like[name]

    def attributes_like(self, name: str) -> list[str]:
        if name not in self._attributes_like:
            self._attributes_like[name] = most_alike(name, self.attribute_uses, _MOST_ALIKE)
        return self._attributes_like[name]

    def text(self, node: ast.expr | ast.stmt) -> str:
        """The text of a node, or nothing if it takes several lines."""
        if node.lineno != node.end_lineno or node.lineno > len(self.source.lines):
            return ""
        line, column = node.lineno, self.source.column
        start, end = column(line, node.col_offset), column(line, node.end_col_offset or 0)
        return self.source.lines[line - 1][start:end]

    def _declare(self, body: list[ast.stmt], owner: str | None) -> None:
        for node in body:
            roles: dict[str, str] = {}
            if isinstance(node, DEFINITIONS):
                roles[node.name] = "function"
            elif isinstance(node, ast.ClassDef):
                roles[node.name] = "class"
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    name = bound_name(alias)
                    roles[name] = "import"
                    if isinstance(node, ast.Import):
                        self.modules[name] = alias.name if alias.asname else name
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for part in getattr(target, "elts", [target]):
                        if isinstance(part, ast.Name):
                            roles[part.id] = "variable"
            else:
                for holder in (node, *getattr(node, "handlers", ())):
                    for field in ("body", "orelse", "finalbody"):
                        self._declare(getattr(holder, field, []), owner)
            roles.pop("*", None)
            if owner is None:
                self.globals.update(roles)
            else:
                self.members[owner].update(roles)
                self.class_constants.update(name for name in roles if roles[name] == "variable")

    def _count(self, node: ast.AST) -> None:
        if isinstance(node, ast.If | ast.While | ast.IfExp):
            self.tests.update(map(self.text, getattr(node.test, "values", [node.test])))
        if isinstance(node, ast.Name):
            self.name_uses[node.id] += isinstance(node.ctx, ast.Load)
        elif isinstance(node, ast.Constant):
            if isinstance(node.value, str) and len(node.value) <= _LONGEST_LITERAL:
                self.strings[node.value] += 1
            elif (number := number_in(node)) is not None:
                self.numbers[number] += 1
        elif isinstance(node, ast.expr):
            self.expressions.add(self.text(node))
            if isinstance(node, ast.Attribute):
                self.attributes[last_name(node.value)][node.attr] += 1
                self.attribute_uses[node.attr] += 1
            elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Name):
                if self.text(node.value).removeprefix("self.").isidentifier():
                    self.indexed_by[node.slice.id].append(node.value)
            elif isinstance(node, ast.Call):
                self.calls[last_name(node)].append(node)
                callee = self.text(node.func)
                if len(node.args) == 1 and callee.removeprefix("self.").isidentifier():
                    self.applied_to[last_name(node.args[0])][callee] = None
                self.keywords.update(keyword.arg for keyword in node.keywords if keyword.arg)
        elif isinstance(node, DEFINITIONS):
            self.definitions[node.name].append(node)
            if not any(
                last_name(each).endswith(("property", "etter")) for each in node.decorator_list
            ):
                self.methods.add(node.name)
        elif isinstance(node, ast.ClassDef):
            self._declare_class(node)

    def _declare_class(self, node: ast.ClassDef) -> None:
        self._declare(node.body, node.name)
        self.bases[node.name] = list(map(last_name, node.bases))
        for member in node.body:
            if isinstance(member, DEFINITIONS) and member.name == "__init__":
                self.definitions[node.name].append(member)
        for part in ast.walk(node):
            if isinstance(part, ast.Attribute) and last_name(part.value) in ("self", "cls"):
                self.members[node.name].add(part.attr)
            elif isinstance(part, ast.Assign | ast.AugAssign | ast.Expr):
                text = self.text(part)
                if text.startswith("self.") and "await " not in text:
                    self.updates[node.name][text] = part


def _parse(source: SourceFile) -> list[ast.stmt]:
    """The file's statements; or, if our Python can't parse it all, the functions that it can."""
    if module := parse(source.text):
        return module.body
    return [found.node for found in functions_in(source) if found.node and not found.outer]


# Each branch of the search has its own version of a file, and a long one's facts take megabytes.
_LONG_FILE_CHARACTERS = 40_000
_of_short_file = lru_cache(maxsize=64)(FileFacts)
_of_long_file = lru_cache(maxsize=12)(FileFacts)


def facts_of(source: SourceFile) -> FileFacts:
    return (_of_long_file if len(source.text) > _LONG_FILE_CHARACTERS else _of_short_file)(source)
