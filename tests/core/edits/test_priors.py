"""Hints move the likelier fix ahead, and some edits are never worth proposing."""

import re

import pytest

from tests.core.edits.helpers import failure, function, priors, suspect_in


def check_order(text, old, better, worse, failures=(), **fields):
    found = priors(suspect_in(text, **fields), failures)
    assert found[text.replace(old, better)] > found.get(text.replace(old, worse), 0)


def test_boundary_slip_beats_a_reversed_comparison():
    check_order("def f(a, b):\n    return a < b\n", "<", "<=", ">=")


def test_unused_parameter_is_the_likelier_name():
    text = "def f(p, q, r):\n    g(p, q)\n    return [p]\n"
    check_order(text, "[p]", "[r]", "[q]")


def test_similar_name_is_likelier():
    text = "def f(min_x, max_x, colour):\n    g(min_x, max_x, colour)\n    return [min_x]\n"
    check_order(text, "[min_x]", "[max_x]", "[colour]")


def test_name_of_the_same_type_is_likelier():
    text = "def f(p, q, r):\n    g(p, q, r)\n    return [p]\n"
    check_order(text, "[p]", "[r]", "[q]", types={"p": "int", "q": "str", "r": "int"})


def test_name_of_another_type_is_tried_early_after_a_type_error():
    text = "def f(items, count):\n    return len(count), items\n"
    suspect = suspect_in(text, types={"items": "list", "count": "int"}, raised={2: "TypeError"})
    assert text.replace("len(count)", "len(items)") in priors(suspect, efforts=[0])


def test_shape_that_the_file_has_elsewhere_is_likelier():
    text = "def g(n):\n    return n % 7 == 0\ndef f(n):\n    return n * 7 == 0\n"
    check_order(text, "n * 7", "n % 7", "n + 7")


def test_docstring_speaks_for_a_wrapper():
    def prior_of_set(docstring):
        text = f'def f(xs):\n    """{docstring}"""\n    return xs\n'
        found = priors(suspect_in(text, types={"xs": "list"}))
        return found[text.replace("return xs", "return set(xs)")]

    assert prior_of_set("The distinct items.") > 2 * prior_of_set("The items.")


def test_signature_picks_the_arguments_to_swap():
    text = "def g(src, dst, mode): ...\ndef f(src, dst, mode):\n    g(src, mode, dst)\n"
    check_order(text, "(src, mode, dst)", "(src, dst, mode)", "(mode, src, dst)")


def test_message_is_edited_early_only_if_the_failure_quotes_it():
    text = "def f(a):\n    raise ValueError('bad colour')\n"
    assert not [new for new in priors(suspect_in(text), efforts=[0]) if "'bad colour'" not in new]
    seen = failure("Regex pattern did not match.\n Regex: 'bad color'\n Input: 'bad colour'")
    assert text.replace("colour", "color") in priors(suspect_in(text), [seen], [0])


@pytest.mark.parametrize("pattern", ["(?i)bad col", "^bad col.*r$", "teal"])
def test_a_message_is_not_replaced_by_the_pattern_that_looks_for_it(pattern):
    text = "def f(a):\n    raise ValueError('bad_hue')\n"
    seen = failure(f"Regex pattern did not match.\n Regex: {pattern!r}\n Input: 'bad_hue'")
    assert text.replace("bad_hue", pattern) not in priors(suspect_in(text), [seen], [0])


@pytest.mark.parametrize(
    "cheat", [r"return 120\n", r"== 5\b", r"if (True|False|\d+|g|n == n):", r"return 1\n\Z"]
)
def test_nothing_fixes_the_answer_or_the_condition(cheat):
    text = "def g(): ...\ndef f(n, m):\n    if n == m:\n        return m\n    return n * m + 1\n"
    seen = failure(statement="assert f(5, 2) == 120", expected="120", actual="11")
    assert not [new for new in priors(suspect_in(text), [seen]) if re.search(cheat, new)]


def test_an_iterator_that_may_be_empty_gets_a_handler_not_a_truth_test():
    text = "def f(rows: Iterable):\n    first = next(iter(rows))\n    yield first\n"
    found = priors(suspect_in(text, types={"rows": "list"}, raised={2: "StopIteration"}))
    handler, check = (
        max(prior for new, prior in found.items() if words in new)
        for words in ("except StopIteration:", "if not rows:")
    )
    assert handler > 10 * check


def test_a_value_that_is_overwritten_unread_is_the_likelier_name():
    text = "def f(p, q, r):\n    q = g(p, q, r)\n    q = h([p])\n    return q\n"
    check_order(text, "[p]", "[q]", "[r]")


def test_an_unused_parameter_may_be_what_should_be_called():
    text = "def f(done, count, work):\n    work(count)\n    count()\n"
    check_order(text, "count()", "done()", "work()")


def test_a_round_number_is_seldom_off_by_one():
    def prior(old, new):
        return priors(suspect_in(function(f"return a > {old}")))[function(f"return a > {new}")]

    assert prior(501, 500) > 5 * prior(500, 499)
