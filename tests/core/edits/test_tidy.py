"""No edit leaves code that nobody would write."""

import ast
import re
import warnings

import pytest

from hierdebug_core._propose.edits import patterns
from tests.core.edits.helpers import failure, priors, suspect_in


def bodies(statement, head="", failures=()):
    start = f"{head}def f(level, other):\n    "
    found = priors(suspect_in(f"{start}{statement}\n"), failures)
    return {text.removeprefix(start).strip() for text in found}


@pytest.mark.parametrize(
    ("statement", "untidy", "tidy"),
    [
        ("return level + 1", r"[-+] 0$|[*/] 1$|\+ -1|1 [-+] 1", "return level"),
        ("return level - other", r"[-+] 0$|0 \+ other|- -1", "return level"),
        ("return 2 * level", r"\b1 \* level|level \* 1$", "return level"),
        ("return g(level // 2)", r"/ 1\)", "return g(level)"),
        ("level += 1\n    return level", r"[-+]= 0\n|[*/]= 1\n", "return level"),
        ("return not level", r"not \(?not", "return level"),
        ("return other[1:]", r"\[0:\]", "return other"),
        ("return level and other", r"^return (\w+) (and|or) \1$", "return level"),
        ("return 2 if level else 1", r"^return (\S+) if .* else \1$", "return 1 if level else 2"),
        ("return level or None", r"None or level", "return level"),
        ("return level in other", r"^return level is (not )?other$", "return level not in other"),
        (
            "return all(x for x in level)",
            r"(^return |str|repr|bool)\(+x for",
            "return any(x for x in level)",
        ),
        ("return level if g() else other", r"^return (\S+) if .* else \1$", "return level"),
    ],
)
def test_an_idle_operation_gives_way_to_the_plain_form(statement, untidy, tidy):
    found = bodies(statement)
    assert [text for text in found if re.search(untidy, text)] == []
    assert tidy in found


@pytest.mark.parametrize(
    ("statement", "tidy"),
    [
        ("return {1, 2, -1}", "return {1, -1}"),
        ("return level in ('a', \"b\", 'c')", "return level in ('a', 'c')"),
        ("return {level, other}", "return {level}"),
        ("return {'level': 1, 'b': 2}", "return {'b': 2}"),
        ("return {other.low: 1, other.high: 2}", "return {other.low: 1}"),
    ],
)
def test_no_member_or_key_is_repeated(statement, tidy):
    found = bodies(statement, failures=[failure("KeyError: 'b'", expected="'b'", actual="'a'")])
    for node in (node for text in found for node in ast.walk(ast.parse(f"def f():\n    {text}"))):
        is_set = isinstance(node, ast.Set) or (isinstance(node, ast.Tuple) and " in " in statement)
        members = [*map(ast.dump, node.elts if is_set else getattr(node, "keys", ()))]
        assert len(members) == len({*members}), ast.unparse(node)
    assert tidy in found


def test_a_dunder_is_no_operand():
    head = "__all__ = ['f']\n__version__ = 1\nLIMIT = 3\nname = f.__name__\n"
    found = bodies("return level.name + LIMIT + other", head)
    assert "return level.name + LIMIT + LIMIT" in found
    assert [text for text in found if "__" in text] == []


@pytest.mark.parametrize("pattern", [r"[a-z0-9_]+\.x", r"[^\w.-]*", r"(?P<a>[a-zA-Z+*])[]\d]{2}"])
@pytest.mark.parametrize("call", ["re.compile(r'{}')", "r'{}'"])
def test_a_character_class_stays_whole(pattern, call):
    start, end = f"return {call}".split("{}")
    found = bodies(start + pattern + end)
    edited = [text[len(start) : -len(end)] for text in found if text.startswith(start)]
    edited = [text for text in edited if start + text + end in found and "'" not in text]
    assert len(edited) > 10
    for new in edited:
        assert new.count("[") == pattern.count("[")
        for members in re.findall(r"\[\^?(\]?[^\]]*)\]", new):
            parts = re.findall(r"\\.|.-.|.", members)
            assert len(parts) == len({*parts})
            assert all(len(each) < 3 or each in ("a-z", "A-Z", "0-9", "1-9") for each in parts), new
            assert not any(each.isalnum() for each in parts), new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[a-z]+", "[a-zA-Z]+"),
        ("[a-z-]", "[a-z_-]"),
        ("[a-z0-9]", "[a-z]"),
        ("[1-9]", "[0-9]"),
        ("[ab]", "[^ab]"),
        (r"\d{2}", r"\d{2,}"),
    ],
)
def test_a_class_gains_or_loses_whole_members(old, new):
    found = [old[:at] + text + old[end:] for at, end, text, _ in patterns.slips(old, is_raw=True)]
    assert new in found
    with warnings.catch_warnings(action="error"):
        assert all(map(re.compile, found))
