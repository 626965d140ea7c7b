"""What the failures and the docstring say about the fix."""

import ast
import difflib
import re
import string
from collections.abc import Iterable, Sequence
from functools import cached_property

from hierdebug_core._evidence.situation import Failure, SuspectFunction
from hierdebug_core._propose.edits.conversions import conversions_between
from hierdebug_core._propose.edits.signs import IN_DOCSTRING, IN_FAILURE, IN_INPUT, SETS_INPUT_APART
from hierdebug_core._propose.edits.wanted_errors import WantedErrors
from hierdebug_core._propose.edits.words import words_in

_NUMBER = re.compile(r"(?<![\w.])-?\d{1,18}(?:\.\d{1,18})?(?!\w)")
_STRING = re.compile(r"""(?<!\w)[rb]?('(?:\\.|[^'\\\n]){0,200}'|"(?:\\.|[^"\\\n]){0,200}")""")
_PATTERN_SYNTAX = re.compile(r"[\\^$*+|\[]|\(\?")
_LEAST_LIKENESS = 0.5
_LONGEST_TEXT = 2000
_MOST_PAIRS = 6
_MOST_FROM_INPUTS = 8


def numbers_in(text: str) -> list[int | float]:
    return [float(found) if "." in found else int(found) for found in _NUMBER.findall(text)]


def strings_in(text: str) -> list[str]:
    return [_unescaped(found[1:-1]) for found in _STRING.findall(text)]


def _unescaped(text: str) -> str:
    plain = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
    return re.sub(r"\\(.)", lambda match: plain.get(match[1], match[0]), text)


class Hints:
    def __init__(self, suspect: SuspectFunction, failures: Sequence[Failure]) -> None:
        self._suspect, node = suspect, suspect.function.node
        failures = failures[:_MOST_PAIRS]
        self.docstring = ((ast.get_docstring(node) if node else "") or "")[:_LONGEST_TEXT]
        self.words = words_in(f"{self.docstring} {suspect.function.name}")
        self.exceptions = {*suspect.raised.values(), *(failure.exception for failure in failures)}
        self.messages = "\n".join(failure.message[:_LONGEST_TEXT] for failure in failures)
        self.statements = "\n".join(failure.statement[:_LONGEST_TEXT] for failure in failures)
        self.tests = "\n".join(failure.source[:_LONGEST_TEXT] for failure in failures)
        self.errors = WantedErrors(failures)
        self._parameters = [
            failure.test.partition("[")[2].removesuffix("]") for failure in failures
        ]
        compared: list[tuple[str | None, str | None]]
        compared = [(case.expected, case.actual) for case in suspect.cases if case.wrong]
        compared = compared[:_MOST_PAIRS] + [(each.expected, each.actual) for each in failures]
        self.pairs = [
            (expected[:_LONGEST_TEXT], actual[:_LONGEST_TEXT])
            for expected, actual in dict.fromkeys(compared)
            if expected is not None and actual is not None
        ]
        self.expected = "\n".join(expected for expected, _ in self.pairs)

    def mentions(self, words: str) -> bool:
        """Whether the docstring or the function's name has one of these words."""
        return not self.words.isdisjoint(words.split())

    @cached_property
    def numbers(self) -> dict[int | float, str]:
        """Numbers that the code may lack, each with its origin. Examples are left out."""
        prose = re.sub(r"(?m)^.*[(\[=>].*", "", self.docstring)
        found = dict.fromkeys(numbers_in(self.expected)[:4], IN_FAILURE)
        return found | dict.fromkeys(numbers_in(prose)[:8], IN_DOCSTRING)

    @cached_property
    def number_pairs(self) -> list[tuple[int | float, int | float]]:
        """Numbers that were expected, each with the one that came in its place."""
        found = []
        for expected, actual in self.pairs:
            wanted, got = numbers_in(expected), numbers_in(actual)
            if len(wanted) == len(got):
                found += [pair for pair in zip(wanted, got, strict=True) if pair[0] != pair[1]][:3]
        return found

    @cached_property
    def strings(self) -> dict[str, str]:
        """Strings that the code may lack, each with its origin."""
        found = dict.fromkeys(strings_in(self.statements)[:6], IN_INPUT)
        found |= dict.fromkeys(strings_in(self.expected)[:6], IN_FAILURE)
        prose = re.sub(r"(?m)^.*(?:>>>|\w\(|=>|==).*", "", self.docstring)
        return found | dict.fromkeys(strings_in(prose)[:12], IN_DOCSTRING)

    @cached_property
    def words_of_tests(self) -> set[object]:
        return set(re.findall(r"\w+", " ".join([self.tests, *self._parameters])))

    @cached_property
    def possible_keys(self) -> list[str]:
        """Short strings of the tests and their failures, which a table may lack."""
        found = [*strings_in(self.statements), *strings_in(self.messages)]
        # pytest joins a case's parameters with hyphens.
        found += (part for text in self._parameters for part in text.split("-") if part.isalpha())
        found += strings_in(self.tests)
        return list(dict.fromkeys(each for each in found if re.fullmatch(r"\S{1,30}", each)))[:6]

    @cached_property
    def marks(self) -> dict[str, str]:
        """The punctuation in the failing inputs, each with its origin. The telling ones first."""
        return self._parts_of_inputs(f"[{re.escape(string.punctuation)}]")

    @cached_property
    def words_of_inputs(self) -> dict[str, str]:
        """Likewise."""
        return self._parts_of_inputs(r"[A-Za-z]\w{1,29}")

    def _parts_of_inputs(self, pattern: str) -> dict[str, str]:
        def parts(texts: Iterable[str]) -> list[str]:
            strings = (each for text in texts for each in strings_in(text))
            return re.findall(pattern, " ".join(strings))

        def of_calls(*, failed: bool) -> list[str]:
            cases = (case for case in self._suspect.cases if case.test_failed == failed)
            return parts(value for case in cases for value in case.inputs.values())

        nearest, passing = parts([self.statements, self.messages]), of_calls(failed=False)
        own = dict.fromkeys([*nearest, *of_calls(failed=True), *parts([self.tests])])
        telling = sorted(own, key=passing.__contains__)[:_MOST_FROM_INPUTS]
        return {each: IN_INPUT if each in passing else SETS_INPUT_APART for each in telling}

    def strings_held_by(self, name: str) -> list[str]:
        """By a variable or an attribute in the failing test, the latest first."""
        steps = self._suspect.steps[::-1]
        texts = (step.values.get(name) or step.reads.get(name, "") for step in steps)
        held = (each for text in texts if _STRING.fullmatch(text) for each in strings_in(text))
        return [each for each in dict.fromkeys(held) if len(each) <= 30][: 3 * _MOST_FROM_INPUTS]

    @cached_property
    def conversions(self) -> set[str]:
        return conversions_between(self.pairs)

    @cached_property
    def corrections(self) -> list[tuple[str, str, str, str]]:
        """Where actual text differs from the expected: (before, got, wanted, after)."""
        texts: list[tuple[str, str]] = []
        for expected, actual in self.pairs:
            texts += zip(strings_in(actual)[:8], strings_in(expected), strict=False)
        if self.errors.is_misworded:
            wanted, got = [*strings_in(self.messages), "", ""][:2]
            # A pattern, or a mere keyword, says little about how the whole message should read.
            is_prose = not _PATTERN_SYNTAX.search(wanted)
            if is_prose and difflib.SequenceMatcher(None, got, wanted).ratio() >= _LEAST_LIKENESS:
                texts.append((got, wanted))
        found = []
        for got, wanted in texts:
            # Texts that differ only in punctuation are compared by character, others by word.
            same_letters = re.sub(r"[\W_]", "", got) == re.sub(r"[\W_]", "", wanted)
            token = r"(?s)." if same_letters else r"(?s)\w+|."
            old, new = re.findall(token, got), re.findall(token, wanted)
            for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
                if tag != "equal":
                    parts = old[max(i - 1, 0) : i], old[i:i_end], new[j:j_end], old[i_end:][:1]
                    before, was, becomes, after = map("".join, parts)
                    found.append((before, was, becomes, after))
        return list(dict.fromkeys(found))[:12]
