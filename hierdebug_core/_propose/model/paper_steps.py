"""What the model is asked in MGDebugger's steps, other than to simulate."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from hierdebug_core._evidence.situation import Failure
from hierdebug_core._model.interface import Model
from hierdebug_core._propose.model import prompts
from hierdebug_core._propose.model.body import Body
from hierdebug_core._propose.model.lines import Line, plain_text
from hierdebug_core._propose.model.replies import END_OF_CODE, ONLY_CODE, Program, program_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import with_line_feeds

_MOST_SUBFUNCTIONS = 6
_TESTS_A_SUBFUNCTION = 2
_DEBUGGING_TEMPERATURE = 0.8


@dataclass(frozen=True)
class DerivedTest:
    inputs: dict[str, str]
    expected: str


@dataclass(frozen=True)
class Steps:
    model: Model
    body: Body
    failures: Sequence[Failure]
    stop: prompts.Stop

    def decompose(self) -> Program:
        """A tree of subfunctions, or the function as it is if the reply is no such thing."""
        function = self.body.function
        program = self._ask_for_code(
            f"{prompts.fenced(function.text)}\nRewrite this as small helper functions that each "
            f"do one thing, followed by `{function.name}`, which calls them. Keep its signature "
            "and its behaviour. Write no docstrings, comments or examples.",
            max_tokens=96 + len(self.body.without_docstring()),
        )
        if (
            function.name in program.functions
            and len(program.reached_from(function.name)) <= 1 + _MOST_SUBFUNCTIONS
        ):
            return program
        return self.undivided()

    def undivided(self) -> Program:
        return Program({self.body.function.name: self.body.as_function()}, [])

    def derive_tests(self, program: Program, name: str) -> list[DerivedTest]:
        code = _text_of(program, self.body.function.name)
        tests = prompts.section("Failing tests", prompts.failure_lines(self.failures, 3))
        question = (
            f"{self._purpose()}{prompts.fenced(code)}\n\n{tests}"
            f"Work out from those tests what `{name}` is given and what it should return. Write up "
            f"to {_TESTS_A_SUBFUNCTION} lines like `assert {name}(...) == ...`, with literals only."
        )
        line = rf'{prompts.literal(f"assert {name}(")} [^\n=]* ") == " [^\n]+ "\n"'
        grammar = f"root ::= ({line}){{1,{_TESTS_A_SUBFUNCTION}}}"
        prompt = prompts.chat(question, max_tokens=56 * _TESTS_A_SUBFUNCTION, grammar=grammar)
        reply = prompts.ask(self.model, [prompt], self.stop)
        rows = with_line_feeds(reply.whole_lines).split("\n") if reply else []
        found = (_test_in(row, program.functions[name]) for row in dict.fromkeys(rows))
        return list(filter(None, found))[:_TESTS_A_SUBFUNCTION]

    def fix(self, program: Program, name: str, evidence: str, seed: int) -> None:
        """Replaces the subfunction in the program, if the reply has a valid one."""
        code = _text_of(program, name)
        fixed = self._ask_for_code(
            f"{self._purpose()}`{name}` has a bug:\n{prompts.fenced(code)}\n\n{evidence}"
            f"Write a corrected `{name}`, with the same signature and no docstring or comments.",
            max_tokens=96 + len(code) // 2,
            temperature=_DEBUGGING_TEMPERATURE,
            seed=seed,
        )
        if name in fixed.functions:
            merged = fixed.functions | program.functions | {name: fixed.functions[name]}
            program.functions.update(merged)
            program.imports.extend(line for line in fixed.imports if line not in program.imports)

    def _ask_for_code(
        self, question: str, *, max_tokens: int, temperature: float = 0, seed: int = 0
    ) -> Program:
        prompt = prompts.chat(
            question,
            max_tokens=min(max_tokens, self.model.abilities.context_tokens // 2),
            grammar=ONLY_CODE,
            until=END_OF_CODE,
            temperature=temperature,
            seed=seed,
        )
        if reply := prompts.ask(self.model, [prompt], self.stop):
            return program_in(reply.text, self.body.function, cut_off=reply.cut_off)
        return Program({}, [])

    def _purpose(self) -> str:
        docstring = self.body.docstring
        stated = prompts.clip_lines(docstring.text, 1200) if docstring else ""
        return f"What `{self.body.function.name}` is for:\n{stated}\n\n" if stated else ""


def parameters_of(lines: Sequence[Line]) -> list[str]:
    match parse(plain_text(lines)):
        case ast.Module(body=[ast.FunctionDef(args=args) | ast.AsyncFunctionDef(args=args)]):
            return [each.arg for each in (*args.posonlyargs, *args.args, *args.kwonlyargs)]
    return []


def _test_in(row: str, lines: Sequence[Line]) -> DerivedTest | None:
    """Reads `assert name(literals) == literal` about the function with these lines."""
    match parse(row.strip(" \t`")):
        case ast.Module([ast.Assert(ast.Compare(call, [ast.Eq() | ast.Is()], [result]))]):
            if not isinstance(call, ast.Call) or getattr(call.func, "id", "") != lines[0].defines:
                return None
            parameters = parameters_of(lines)
            inputs = prompts.literal_arguments(call, parameters, parameters)
            expected = prompts.as_value(ast.unparse(result))
            if expected and inputs is not None and len(inputs) == len(call.args + call.keywords):
                return DerivedTest(inputs, expected)
    return None


def _text_of(program: Program, name: str) -> str:
    """The subfunction with all that it calls."""
    return "\n".join(plain_text(program.functions[each]) for each in program.reached_from(name))
