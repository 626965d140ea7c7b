"""Edits that follow from how the failing test's input or demand differs from the others'."""

import pytest

from hierdebug_core._propose.edits.wanted_errors import WantedErrors
from hierdebug_core._results import Case, Step
from tests.core.edits.helpers import failure, function, priors, suspect_in, versions

MISSED = failure("Failed: DID NOT RAISE <class 'ValueError'>")


def rank(marked, failures=(), **fields):
    """Of the fix among the edits of the first two efforts, from 1. None if it is not there."""
    bug, fix = versions(marked)
    found = priors(suspect_in(bug, **fields), failures, (0, 1))
    return sum(each >= found[fix] for each in found.values()) if fix in found else None


def method(name, body, parameters="self, other"):
    lines = "".join(f"        {line}\n" for line in body.split("\n"))
    return f"class A:\n    def __len__(self): ...\n    def {name}({parameters}):\n{lines}"


@pytest.mark.parametrize(
    ("new", "usual", "value"),
    [
        ("bytes", "str", 'a.decode("utf-8")'),
        ("str", "bytes NoneType", 'a.encode("utf-8")'),
        ("int", "str", "str(a)"),
        ("str", "list", "[a]"),
        ("set", "tuple", "tuple(a)"),
        ("Link", "str", "a.text"),
        ("Link", "str", "a.to_text()"),
    ],
)
def test_a_type_that_no_passing_test_gives_is_converted(new, usual, value):
    marked = "class Link:\n    def to_text(self): ...\n" + function(
        f"«|if isinstance(a, {new}):\n    a = {value}\n»return g(a)"
    )
    seen = {"types": {"a": f"{new} {usual}"}, "attributes": {"Link": ["text"]}}
    assert rank(marked, usual_types={"a": usual}, **seen) <= 10
    assert rank(marked, usual_types=seen["types"], **seen) is None


@pytest.mark.parametrize(
    ("test", "seen", "usual"),
    [
        ("not isinstance(a, int)", "int str", "int"),
        ("not isinstance(a, (float, int))", "float int list", "float int"),
        ("isinstance(a, bool)", "bool float", "float"),
    ],
)
def test_such_a_type_is_refused_if_the_test_waits_for_an_error(test, seen, usual):
    guard = f'if {test}:\n    raise ValueError("invalid input: {test}")\n'
    marked, fields = function(f"«|{guard}»return g(a)"), {"usual_types": {"a": usual}}
    assert rank(marked, [MISSED], types={"a": seen}, **fields) <= 3
    assert rank(marked, [failure()], types={"a": seen}, **fields) is None


def test_an_index_is_checked_against_the_length():
    guard = 'if not 0 <= at < len(self):\n    raise IndexError("out of range")\n'
    marked = method("f", f"«|{guard}»return self.items[at]", "self, at")
    source = 'self.assertRaisesRegex(IndexError, "out of range", box.f, -9)'
    wanted = failure("AssertionError: IndexError not raised by f", source=source)
    assert rank(marked, [wanted], types={"at": "int"}) <= 3


@pytest.mark.parametrize(
    "body",
    [
        'if a == 1:\n    b\nelif a in (2, 3):\n    a«|\nelse:\n    raise ValueError("unknown a")»',
        'if a == 1:\n    return b\nif a == 2:\n    return items«|\nraise ValueError("unknown a")»',
    ],
)
def test_a_value_that_no_branch_takes_is_refused(body):
    assert rank(function(body), [MISSED]) <= 20
    assert rank(function(body), [failure()]) is None


@pytest.mark.parametrize(
    ("body", "held"),
    [
        ('return a«|.lower()» == "yes"', "Yes"),
        ('return a«|.upper()» not in ("GET", "PUT")', "put"),
        ('return a«|.strip()».startswith("#")', "  # note"),
        ('return a«|.lstrip("+-")».startswith("0b")', "-0b11"),
        ('«|a = a.lower()\n»return a == "yes" or a == "on"', "Yes"),
        ("return TABLE[a«|.lower()»]", "RED"),
    ],
)
def test_text_that_nearly_matches_is_respelled(body, held):
    def steps(text):
        constants = {"TABLE": "{'red': 1}"}
        return [Step(file="example.py", line=2, values={"a": repr(text)}, constants=constants)]

    near, far = (rank(function(body), steps=steps(text)) for text in (held, "unlike"))
    assert near <= 3
    assert far is None or far > near


@pytest.mark.parametrize(
    ("body", "raised"),
    [
        ("«|if not isinstance(other, A):\n    return NotImplemented\n»return other.x > 1", True),
        ("if other.x:\n    return self.x\nreturn «False|NotImplemented»", False),
    ],
)
def test_an_operator_declines_a_foreign_operand(body, raised):
    fields = {"raised": {4: "AttributeError"} if raised else {}}
    assert rank(method("__eq__", body), name="__eq__", **fields) <= 10
    assert rank(method("f", body), **fields) is None


@pytest.mark.parametrize(
    ("name", "body", "parameters"),
    [
        ("__reversed__", "«|if not self:\n    return iter(())\n»return g(self[-1])", "self"),
        ("f", "«|if not parts:\n    return self\n»return A(self.x, parts)", "self, *parts"),
    ],
)
def test_an_empty_case_gives_what_such_a_method_gives(name, body, parameters):
    bug, fix = versions(method(name, body, parameters))
    assert fix in priors(suspect_in(bug, name))


def test_an_error_of_a_module_is_caught_and_raised_as_the_test_wants():
    handler = '\nexcept struct.error as error:\n    raise errors.TooBig("too big") from error'
    head = "import struct\nfrom . import errors\nALL = [errors.TooBig]\n"
    marked = head + function(f"«|try:\n    »return struct.pack(b, a)«|{handler}»")
    source = 'with pytest.raises(errors.TooBig, match="too big"):\n    f(300)'
    assert rank(marked, [failure(source=source, statement="f(300)")], raised={5: "error"}) <= 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('return "no %s" % «a|(a,)»', "not all arguments converted during string formatting"),
        (
            '«|items.setdefault("size", 2)\n»return g(a, «size=2, |»**items)',
            "g() got multiple values for keyword argument 'size'",
        ),
    ],
)
def test_a_type_error_with_one_usual_cause_gets_its_answer(body, message):
    assert rank(function(body), [failure(message)], raised={2: "TypeError"}) <= 3


@pytest.mark.parametrize(
    "handler",
    [
        "KeyError«| as error»:\n    raise Gone(a)«| from error»",
        "KeyError:\n    raise Gone(a)«| from None»",
    ],
)
def test_an_exception_gets_the_cause_that_the_test_looks_at(handler):
    marked = function(f"try:\n    return items[a]\nexcept {handler}")
    assert rank(marked, [failure(statement="assert caught.value.__cause__")]) <= 5
    assert rank(marked, [failure()]) is None


@pytest.mark.parametrize(
    ("body", "expected", "actual"),
    [
        ('return "no %«s|r»" % a', "\"no 'x'\"", "'no x'"),
        ('return f"{b}:{a«|:02d»}"', "'9:05'", "'9:5'"),
        ('return a«|.replace("<", "&lt;")»', "'x &lt; y'", "'x < y'"),
    ],
)
def test_the_expected_text_calls_for_a_format_or_an_escape(body, expected, actual):
    bug, fix = versions(function(body))
    hinted = priors(suspect_in(bug), [failure(expected=expected, actual=actual)])
    assert hinted[fix] > 10 * priors(suspect_in(bug)).get(fix, 0)


@pytest.mark.parametrize(
    ("body", "failing"),
    [
        ('return re.match(r"(on|off«|PIPEauto»)$", a)', "auto"),
        ('return re.match(r"(?:<|>«|PIPE\\~»)\\d", a)', "~1"),
    ],
)
def test_a_group_of_choices_gains_the_one_in_the_failing_input(body, failing):
    bug, fix = (each.replace("PIPE", "|") for each in versions(function(body)))
    cases = [Case(inputs={"a": repr(failing)}, actual="None", test_failed=True)]
    assert fix in priors(suspect_in(bug, cases=cases), [failure()], (0, 1))


def test_a_later_branch_goes_first_in_one_replacement():
    number, flag = " isinstance(a, int):\n    b(1)\n", " isinstance(a, bool):\n    b(2)\n"
    rest = "elif a is None:\n    b(3)\n"
    bug, fix = (
        function(f"if{x}elif{y}{rest}return b") for x, y in ((number, flag), (flag, number))
    )
    assert fix in priors(suspect_in(bug))


def test_a_probe_and_the_use_that_it_guards_are_renamed_together():
    marked = function('if hasattr(a, "«viewkeys|keys»"):\n    return a.«viewkeys|keys»()')
    assert rank(marked, types={"a": "dict"})
    assert rank(marked, types={"a": "Old dict"}, attributes={"Old": ["viewkeys"]}) is None


def test_only_an_attribute_that_some_values_have_is_checked_for():
    marked = function('«|if hasattr(a, "close"):\n    »a.close()')
    missing = [failure("AttributeError: 'list' object has no attribute 'close'")]
    assert rank(marked, missing, raised={2: "AttributeError"}, types={"a": "list File"})
    assert rank(marked, missing, raised={2: "AttributeError"}, types={"a": "list"}) is None


def test_a_field_that_the_test_checks_takes_its_namesake():
    head = "class A:\n    def __init__(self):\n        self.size = 0\n    def f(self, size):\n"
    marked = f"{head}«|        self.size = size\n»        return g(size)\n"
    assert rank(marked, [failure(statement="assert a.size == 9")]) <= 5


@pytest.mark.parametrize(
    ("message", "source", "statement", "classes", "wording"),
    [
        ("DID NOT RAISE <class 'app.errors.Gone'>", "", "", ["Gone"], ""),
        ("AssertionError: Gone not raised", "", "", ["Gone"], ""),
        ("KeyError: 1", "with self.assertRaises(app.Gone):\n  f()", "f()", ["Gone"], ""),
        ("KeyError: 1", "g()\nwith raises(Gone, match='x'):\n  f()", "g()", [], ""),
        ("", "with raises(\n Gone, match=r'^no such$'\n):", "with raises(", ["Gone"], "no such"),
        ("", "with raises(Gone, match=r'\\d+ left'):\n  f()", "f()", ["Gone"], ""),
    ],
)
def test_what_a_test_wants_raised_is_read_from_pytest_and_unittest_alike(
    message, source, statement, classes, wording
):
    wanted = WantedErrors([failure(message, source=source, statement=statement)])
    assert (wanted.classes, wanted.wording) == (classes, wording)


def test_an_operator_is_likelier_than_another_method_to_work_on_a_copy():
    def prior(name):
        marked = method(name, "return self«|.copy()».add(other)") + "    def copy(self): ...\n"
        bug, fix = versions(marked)
        return priors(suspect_in(bug, name))[fix]

    assert prior("__add__") > 10 * max(prior("__iadd__"), prior("f"))
