"""Writes a function's cases as a pytest file."""

import ast
import builtins
import itertools
import textwrap
from pathlib import Path

from hierdebug_core import _phrases as phrases
from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.secrets import MASK
from hierdebug_core._export.subject import function_of
from hierdebug_core._results import Case, Node, Outcome
from hierdebug_core._source.functions import Function, FunctionNode

_ACCESSORS = {
    "property": ".fget",
    "setter": ".fset",
    "deleter": ".fdel",
    "cached_property": ".func",
}
_HEADER = '''"""Cases of {name}, derived by hierdebug.

Each says where its expected value comes from. They run without the fixtures and mocks of the tests
in which they were seen.
"""
'''
_UNPICKLER = '''def recorded(pickled):
    """The positional and keyword arguments of a call that can't be written as literals."""
    return pickle.loads(base64.b64decode(pickled))
'''


def derive_tests(outcome: Outcome, node: Node) -> str:
    """The file's text. Raises `HierdebugError` if no case can be written as a test."""
    function = function_of(outcome, node)
    if function is None or function.node is None or function.outer or node.kind != "function":
        raise HierdebugError(
            f"A test can't import {node.name}. Choose a function or a method; a block becomes one "
            "when you extract the subfunctions and debug again.",
            slug="no-derived-tests",
        )
    writer = _Writer(function, function.node, _module_name(outcome, node, function.source.path))
    tests: dict[str, Case] = {}
    left_out = 0
    for case in phrases.telling_cases(node.cases):
        if body := writer.body(case):
            tests.setdefault(body, case)
        else:
            left_out += 1
    if not tests:
        raise HierdebugError(
            f"No case of {node.name} has inputs and an expected value that a test can spell out. "
            "Say what it should give, or find a fix first. Cases that hold secrets are left out.",
            slug="no-derived-tests",
        )
    header = _HEADER.format(name=function.qualname)
    parts = [f"{header}\n{writer.imports()}", *[_UNPICKLER] * ("pickle" in writer.needs)]
    for number, (body, case) in enumerate(tests.items(), 1):
        lines = textwrap.indent(_comments(case) + body, "    ")
        parts.append(f"def test_{function.name.strip('_')}_{number}():\n{lines}\n")
    if left_out:
        cases = phrases.count(left_out, "case")
        parts.append(
            f"# Left out: {cases} whose values are unknown, secret or can't be spelt out.\n"
        )
    return "\n\n".join(parts)


def free_path(outcome: Outcome, node: Node) -> Path:
    """An unused name beside the tests that the cases come from, where their imports work."""
    test_file = _test_file(outcome, node)
    folder = test_file.parent if test_file else outcome.root
    stem = f"test_{node.name.replace('.', '_').strip('_').lower()}_derived"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := folder / f"{name}.py").exists())


def save_tests(text: str, path: Path) -> None:
    """Never writes over a file."""
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise HierdebugError(
            f"The tests can't be saved as {path}: {error.strerror}. Name a new file in a folder "
            "that exists.",
            slug="cannot-write",
        ) from None


class _Writer:
    def __init__(self, function: Function, syntax: FunctionNode, module: str) -> None:
        self._function = function
        self._syntax = syntax
        self._module = module
        self._decorators = {ast.unparse(each).rpartition(".")[2] for each in syntax.decorator_list}
        self._names = {function.qualname.partition(".")[0]}
        self.needs: set[str] = set()

    def imports(self) -> str:
        groups = [
            "".join(f"import {name}\n" for name in sorted(self.needs - {"pytest"})),
            "import pytest\n" * ("pytest" in self.needs),
            f"from {self._module} import {', '.join(sorted(self._names))}\n",
        ]
        return "\n".join(filter(None, groups))

    def body(self, case: Case) -> str | None:
        if case.expected is None or any(MASK in each for each in case.inputs.values()):
            return None
        word, _, rest = case.expected.partition(" ")
        expected = rest if word in ("raises", "yields", "return") else case.expected
        if word == "raises":
            expected = expected.partition(":")[0].strip()
        elif case.origin == "user" and not _is_literal(expected):
            expected = self._in_module(expected)
        elif not _is_literal(expected) or MASK in expected:
            return None
        if not (found := self._call(case)):
            return None
        set_up, call = found
        if case.actual.startswith("yields ") or word == "yields":
            if isinstance(self._syntax, ast.AsyncFunctionDef):
                return None
            call = f"list({call})"
        elif isinstance(self._syntax, ast.AsyncFunctionDef):
            self.needs.add("asyncio")
            call = f"asyncio.run({call})"
        if word != "raises":
            return f"{set_up}assert {call} {'is' if expected == 'None' else '=='} {expected}"
        self.needs.add("pytest")
        if hasattr(builtins, expected):
            return f"{set_up}with pytest.raises({expected}):\n    {call}"
        check = f"assert caught.typename == {expected.rpartition('.')[2]!r}"
        return f"{set_up}with pytest.raises(Exception) as caught:\n    {call}\n{check}"

    def _in_module(self, expression: str) -> str:
        """The user's values are read among the module's names, so those are imported."""
        tree = ast.parse(expression.strip(), mode="eval")
        names = [each for each in ast.walk(tree) if isinstance(each, ast.Name)]
        bound = {each.id for each in names if isinstance(each.ctx, ast.Store)}
        self._names |= {each.id for each in names} - bound - set(dir(builtins))
        return f"({ast.unparse(tree)})"

    def _call(self, case: Case) -> tuple[str, str] | None:
        """The lines that prepare the call, and the call."""
        callee = self._function.qualname
        name = self._function.name
        if self._function.class_name and name.startswith("__") and not name.endswith("__"):
            callee = f"{callee.removesuffix(name)}_{self._function.class_name.lstrip('_')}{name}"
        for decorator, attribute in _ACCESSORS.items():
            callee += attribute * (decorator in self._decorators)
        signature = self._syntax.args
        prefixes = {each.arg: "" for each in (*signature.posonlyargs, *signature.args)}
        prefixes |= {signature.vararg.arg: "*"} if signature.vararg else {}
        prefixes |= {each.arg: f"{each.arg}=" for each in signature.kwonlyargs}
        prefixes |= {signature.kwarg.arg: "**"} if signature.kwarg else {}
        is_bound = "classmethod" in self._decorators
        given = list(prefixes.items())[is_bound:]
        if all(_is_literal(case.inputs.get(name, "")) for name, _ in given):
            arguments = (prefix + case.inputs[name] for name, prefix in given)
            spelt = (each for each in arguments if each not in ("*()", "**{}"))
            return "", f"{callee}({', '.join(spelt)})"
        if case.frozen is None or case.private:
            return None
        self.needs |= {"base64", "pickle"}
        shown = ", ".join(f"{name}={text}" for name, text in case.inputs.items())
        chunks = "".join(f'    "{chunk}"\n' for chunk in textwrap.wrap(case.frozen, 76))
        set_up = f"# {phrases.printable(shown)}\nargs, kwargs = recorded(\n{chunks})\n"
        return set_up, f"{callee}(*args{'[1:]' * is_bound}, **kwargs)"


def _comments(case: Case) -> str:
    binding = case.origin in ("suite", "user")
    lines = [f"Expected: {phrases.ORIGINS[case.origin]}{'' if binding else ' (not binding)'}."]
    if case.simulated:
        lines.append(f"The inputs were {phrases.SIMULATED}.")
    elif case.test:
        lines.append(f"Seen in {case.test}")
    return "".join(f"# {phrases.printable(line)}\n" for line in lines)


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError):
        return False
    return "\n" not in text


def _test_file(outcome: Outcome, node: Node) -> Path | None:
    files = dict.fromkeys(case.test.partition("::")[0] for case in node.cases if "::" in case.test)
    paths = (outcome.root / file for file in files if file.endswith(".py") and file != node.file)
    return next((path for path in paths if path.is_file()), None)


def _module_name(outcome: Outcome, node: Node, path: Path) -> str:
    parts = [] if path.stem == "__init__" else [path.stem]
    folder = path.parent
    while (folder / "__init__.py").is_file():
        parts.insert(0, folder.name)
        folder = folder.parent
    # Only the tests' own imports show whether the folders above are namespace packages.
    test_file = _test_file(outcome, node)
    imports = test_file.read_text("utf-8", "replace") if test_file else ""
    above = folder.relative_to(outcome.root).parts if folder.is_relative_to(outcome.root) else ()
    for start in range(len(above)):
        package = ".".join(above[start:])
        forms = f"from {package}.", f"from {package} ", f"import {package}."
        if any(form in imports for form in forms):
            return ".".join([package, *parts])
    return ".".join(parts)
