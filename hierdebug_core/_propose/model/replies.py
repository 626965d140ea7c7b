"""Finds the functions in a chat reply."""

import re
import textwrap
from dataclasses import dataclass

from hierdebug_core._propose.model.lines import Line, block_end, logical_lines, plain_text, shifted
from hierdebug_core._source.functions import Function, functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import with_line_feeds

END_OF_CODE = r"(?s)\A(?>.*?```).*?\n[ \t]*```"
"""As `Prompt.until`, spares the explanation that models add after their code."""

ONLY_CODE = r"""root ::= "```python\n" [^`]+ "```"
"""
"""As `Prompt.grammar`, spares the introduction."""

_FENCED = re.compile(r"```[^\n`]*\n(.*?)(?:\n[ \t]*```|\Z)", re.DOTALL)
_START_OF_CODE = re.compile(r"^[ \t]*(?:async def|def|class|import|from \S+ import) ", re.MULTILINE)


@dataclass(frozen=True)
class Program:
    functions: dict[str, list[Line]]
    """Each from its `def`, at the depth 0, and without its docstring."""
    imports: list[Line]

    def reached_from(self, name: str) -> list[str]:
        """The function and those that it uses, each after those that it uses in turn."""
        order: list[str] = []
        entered = set()

        def visit(caller: str) -> None:
            entered.add(caller)
            for callee in self.callees(caller):
                if callee not in entered:
                    visit(callee)
            order.append(caller)

        visit(name)
        return order

    def callees(self, name: str) -> list[str]:
        tokens = (token for line in self.functions[name][1:] for token in line.tokens)
        return [each for each in dict.fromkeys(tokens) if each in self.functions and each != name]

    def body_for(self, function: Function) -> list[Line]:
        """The function's new body. What else it needs goes inside, since only it is replaced."""
        *helpers, _ = self.reached_from(function.name)
        nested = [line for name in helpers for line in self.functions[name]]
        own = self.functions[function.name][1:]
        used = {token for line in (*nested, *own) for token in line.tokens if token.isidentifier()}
        present = set(with_line_feeds(function.source.text).split("\n"))
        imports = [
            line
            for line in self.imports
            if line.text not in present
            and not (used - {"from", "import", "as"}).isdisjoint(line.tokens)
        ]
        return [*shifted([*imports, *nested], 1), *own]


def code_in(reply: str) -> str:
    reply = with_line_feeds(reply)
    blocks = _FENCED.findall(reply)
    if blocks:
        return str(next((block for block in blocks if "def " in block), blocks[0]))
    start = _START_OF_CODE.search(reply)
    return reply[start.start() :] if start else reply


def program_in(reply: str, about: Function, *, cut_off: bool) -> Program:
    """The reply's valid functions, less those that would replace others in the user's file."""
    lines = logical_lines(textwrap.dedent(code_in(reply)))
    taken = {other.name for other in functions_in(about.source) if not other.outer} - {about.name}
    program = Program({}, [])
    index = 0
    while index < len(lines):
        line = lines[index]
        end = block_end(lines, index) if line.defines else index + 1
        found = shifted(lines[index:end], -line.depth)
        if len(found) > 2 and found[1].is_string:
            del found[1]
        is_whole = (end < len(lines) or not cut_off) and parse(plain_text(found))
        if is_whole and line.defines and line.defines not in taken:
            program.functions[line.defines] = found
        elif is_whole and line.tokens[0] in ("import", "from") and "*" not in line.tokens:
            program.imports.extend(found)
        index = end
    return program
