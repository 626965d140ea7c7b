"""What holds for every proposal, whatever the code."""

from unittest import TestCase

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hierdebug_core._propose.edits.search import propose_edits
from tests.core.edits.helpers import compiles, edits_of_constants, failure, priors, suspect_in

STATEMENTS = [
    "total = (a + b) * 2 - len(items)  # 🙂 a + b",
    "label = '🙂é' + f\"{a!r:>{b}} {items[0]}\" 'tail'",
    "if a<b and not(items or b):\n\treturn(a)\nelif a is None:\n\tb = -1\nelse:\n\tb **= 2",
    "for i, item in enumerate(items[1:-1]):\n\tif item:\n\t\tcontinue\n\ta += item[i]",
    "while a:\n\ta -= 1\n\tif b: break\nelse:\n\tb = 0",
    "b = sum(x * x for x in items if x > a)",
    "b = g(\n\ta,  # first\n\t*items,\n\tkey=lambda x: -x,\n\t**b,\n)",
    "try:\n\ta = items[b] / a\nexcept (KeyError, OSError) as error:\n\traise E('x') from error",
    "with open(a, 'rb') as file:\n\tb = file.read().split(b'\\n')",
    'a = """one\ntwo""".strip(); b = {"k": 1, **items}',
    "a, b = b, a if items else 1.5e3",
    "if (n := len(items)) > 0x10 \\\n\t\tor a:\n\tdel items[n]",
    "assert 0 <= a < b, 'range'",
    "match a:\n\tcase 1 | -2 if b:\n\t\treturn b\n\tcase _:\n\t\tpass",
    "return (a\n\t+ b).real, {x: 1e999 for x in items}, ...",
]


@st.composite
def files(draw):
    statements = draw(st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=2))
    body = "".join(f"\t{line}\n" for statement in statements for line in statement.split("\n"))
    text = f"LIMIT = '🙂'\n\n@cache(3)\ndef f(a: int, b, items=()) -> T[1]:\n\t'''Doc 7.'''\n{body}"
    text = draw(st.sampled_from([text + "\ndef g(x):\n\treturn x\n", text.rstrip("\n")]))
    text = text.replace("\t", draw(st.sampled_from(["\t", "  ", "    "])))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@pytest.mark.slow
@settings(max_examples=15, phases=[Phase.generate])
@given(text=files(), raised=st.sampled_from(["", "KeyError", "ZeroDivisionError", "TypeError"]))
def test_proposals_are_distinct_valid_and_confined_to_the_body(text, raised):
    suspect = suspect_in(text, raised=dict.fromkeys(range(6, 12), raised))
    failures = [failure("NoneType", expected="['a b', 3]", actual="['a-b', 4]")]
    with TestCase().assertNoLogs("hierdebug_core._propose.edits", "DEBUG"):
        proposals = [
            each for at in range(3) for each in propose_edits(suspect, failures, effort=at)
        ]
    results = [proposal.patch.changes[0].after.text for proposal in proposals]
    assert len({text, *results}) == len(results) + 1
    broken = [
        each.description for each in proposals if not compiles(each.patch.changes[0].after.text)
    ]
    assert len(broken) <= len(proposals) / 100, broken
    head, tail = text[: text.index("7.'''") + 5], text[suspect.function.end :]
    for proposal, result in zip(proposals, results, strict=True):
        assert result.startswith(head) and result.endswith(tail)
        assert result.count("\r") == (result.count("\n") if "\r" in text else 0)
        assert "\t" in text or "\t" not in result
        assert "\t" not in text or "\n " not in result
        assert proposal.function is suspect.function and proposal.place.line in suspect.lines
        assert 0 < proposal.prior <= 1 and proposal.description


def test_only_the_token_changes():
    text = "def f(a,b):\r\n\treturn ( '🙂' , a<b )  # a<b 🙂\r\n"
    assert text.replace("a<b )", "a<=b )") in priors(suspect_in(text), efforts=[0])


def test_lines_that_did_not_run_are_left_alone():
    text = "def f(a):\n    if a:\n        return a + 1\n    return a - 1\n"
    assert all("return a + 1" in new for new in priors(suspect_in(text, lines=[4])))


def test_one_line_of_a_statement_stands_for_all():
    text = "def f(a, b):\n    return (\n        a\n        + b\n    )\n"
    proposals = propose_edits(suspect_in(text, lines=[3]), [], effort=0)
    assert {proposal.place.line for proposal in proposals} == {3}
    assert "`+` became `-`" in [proposal.description for proposal in proposals]


def test_nested_function_is_a_suspect_of_its_own():
    text = "def f(a):\n    def g(b):\n        return b + 1\n    return g(a)\n"
    assert all("return b + 1" in new for new in priors(suspect_in(text)))
    assert text.replace("b + 1", "a + 1") in priors(suspect_in(text, "g"))


def test_broken_code_elsewhere_in_the_file_does_no_harm():
    text = "def f(a):\n    return a + 1\n\nprint 'old'\n"
    assert text.replace("+", "-") in priors(suspect_in(text), efforts=[0])


def test_function_that_does_not_parse_gets_nothing():
    suspect = suspect_in("def f(a):\n    print 'old'\n")
    assert priors(suspect) == {}
    assert edits_of_constants(suspect, []) == []


def test_very_deep_expression_does_not_raise():
    suspect = suspect_in("def f(a):\n    return " + " + ".join(["a"] * 1500) + "\n")
    assert propose_edits(suspect, [], effort=0) == []
