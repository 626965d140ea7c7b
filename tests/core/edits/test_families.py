"""Each family mends its kind of bug. `«bug|fix»` marks the text that differs."""

import pytest

from hierdebug_core._results import Case, Step
from tests.core.edits.helpers import (
    edits_of_constants,
    failure,
    function,
    priors,
    suspect_in,
    versions,
)


def check(marked, effort, failures=(), **fields):
    bug, fix = versions(marked)
    assert fix in priors(suspect_in(bug, **fields), failures, range(effort + 1))


LIKELY = [
    "return a «<|<=» b",
    "return a«==| in »items",
    "return a «is|is not» None",
    "return 0 <= a «<=|<» b",
    "return a «-|+» b",
    "return «a * b|(a + b)» * 3",
    "return (a  # first + second\n    «-|+» b)",
    "a «-=|+=» b\nreturn a",
    "for item in items:\n    a «=|+=» item\nreturn a",
    "return a «and|or» b",
    "return a «or|and» b «or|and» items",
    "if «not |»a:\n    return b",
    "if «|not »a:\n    return b",
    "if «|not »(a and b):\n    return b",
    "return «-|»a",
    "return «b - a|a - b»",
    "return «b if items else a|a if items else b»",
    "return a« + 1|»",
    "return «(a + 1)|a» * b",
    "return a and «b and |»items",
    "return a + «a|b»",
    "return [«a|item» for item in items]",
    "return «itmes|items»",
    "return «min|max»(items)",
    "return a.«lstrip|rstrip»()",
    "return a.width * a.«width|height» + b.height",
    "return sorted(items, «key|reverse»=a)",
    "return a * «3|2»",
    "return items[«-1|0»]",
    "return a & «0xFE|0xFF»",
    "return a * «1.5|0.5»",
    "return «True|False»",
    "while «False|True»:\n    a()",
    "return range(a«| + 1»)",
    "return items[len(items)«| - 1»]",
    "return «','|' '».join(items)",
    "return f'{a «-|+» b}'",
    "return f'{a:.«3|2»f}'",
    r"return re.findall(r'\d«*|+»', a)",
    r"return re.findall('a«.|\\.»b', a)",
    "return «b, a|a, b»",
    "return a in (1, «2, |»3)",
    "return items[«a:|:a»]",
    "return items«[1:]|»",
    "return items[«b][a|a][b»]",
    "return divmod(«b, a|a, b»)",
    "return sorted(items«, reverse=True|»)",
    "return sorted(«item for item in items|(item for item in items), reverse=True»)",
    "return «abs(a)|a»",
    "return «sorted(item for item in items)|(item for item in items)»",
    "return a«.strip()|»",
    "return a.lower«|()»",
    "return «a - b|abs(a - b)»",
    "if a«| is not None»:\n    return b",
    "if «a is None|not a»:\n    return b",
    "return «a or b|a if a is not None else b»",
    "for item in items:\n    if item:\n        «break|continue»\n    a(item)",
    "for item in items:\n    if item:\n        a = item«|\n        break»\nreturn a",
    "«|return »a + b",
    "«|a = »a.strip()\nreturn a",
    "«|raise »ValueError(a)",
    "return «items.sort()|sorted(items)»",
    "yield «|from »items",
    "total = a + b«|\nreturn total»",
    "if a:\n    b += 1\n«if|elif» items:\n    b += 2\nreturn b",
    "«if|while» a > b:\n    a -= b\nreturn a",
    "«a += 1\n|»return a",
    "for item in items:\n    a += item\n«    |»return a",
    "for item in items:\n    a += item\n«|    »b(a)",
    "for item in items:\n    if item:\n        return True\n«    else:\n        |»return False",
    "match a:\n    case «2|1»:\n        return b",
]
WIDER = [
    "return [part.strip()«|.decode()» for part in a.split(b',')]",
    "return «a + b|(a + b)» / 2",
    "return a * b« * a * b|»",
    "return a * «2|b»",
    "return «b in a|a.startswith(b)»",
    "return «type(a) != b|not isinstance(a, b)»",
    "return «int(a / b)|a // b»",
    "return «a|(a + b - 1)» // b",
    "return «items|list(items)»",
    "return a«|.lower()» == b",
    "return «a + b|(a + b).strip()»",
    "for item in items:\n    «|if item not in a:\n        »a.append(item)",
    "return round(a«|, b»)",
    "return b(«|*»items)",
    "return a in (1, 2«|, 3»)",
    "return {«v: k|k: v» for k, v in items}",
    "return items«.get(a)|[a]»",
    "if a > 0«| and b > 0»:\n    return items",
    "return isinstance(a, «int|(int, float)»)",
    "return [item for item in items«| if item»]",
    "return [item for item in items« if item > a|»]",
    "«if a:\n    |»b()\nreturn items",
    "«b = a\na += 1|a += 1\nb = a»\nreturn a, b",
    "«a = 0\n|»for item in items:\n«|    a = 0\n»    a += item\n    b(a)",
    "while a < b:\n    items(a)«|\n    a += 1»",
    "«|if not items:\n    return None\n»return items[0]",
    "return a «<|<=» 1, b «<|<=» 2, items «<|<=» 3",
]
LONG_TAIL = [
    "return «[items]|list(items)»",
    "b(len(items))\nreturn a / «b|len(items)»",
    "return «a|min(a, b)»",
    "if a > 0«| and a != b»:\n    return items",
    "return a«| * b»",
    "for item in items:\n    «|if item:\n        »a.append(item)",
    "items.append(a)«|\nitems.append(b)»",
    "return a «<|<=» b «+|-» 2",
]


def is_proposed(body, effort):
    bug, fix = map(function, versions(body))
    return fix in priors(suspect_in(bug), efforts=range(effort + 1))


@pytest.mark.parametrize("body", [*LIKELY, *WIDER, *LONG_TAIL])
def test_fix_is_proposed_without_any_evidence(body):
    assert is_proposed(body, 2)


@pytest.mark.parametrize(
    ("table", "effort", "share"), [(LIKELY, 0, 0.8), (LIKELY, 1, 1), (WIDER, 1, 0.7)]
)
def test_the_fitted_weights_hold_back_few_of_the_common_fixes(table, effort, share):
    late = [body for body in table if not is_proposed(body, effort)]
    assert len(late) <= (1 - share) * len(table), late


@pytest.mark.parametrize(
    ("body", "exception"),
    [
        ("return items«[a]|.get(a, 0)»", "KeyError"),
        ("if «|a in items and »items[a] > b:\n    return a", "KeyError"),
        ("return «a / b|a / b if b else 0»", "ZeroDivisionError"),
        ("«|if a >= len(items):\n    return None\n»return items[a]", "IndexError"),
        ("«|if a in items:\n    »items.remove(a)", "ValueError"),
        ("«|try:\n    »return int(a)«|\nexcept ValueError:\n    return None»", "ValueError"),
    ],
)
def test_exception_gets_a_guard_or_a_handler(body, exception):
    bug, fix = map(function, versions(body))
    assert fix in priors(suspect_in(bug, raised={2: exception}), efforts=(0, 1))


@pytest.mark.parametrize(
    ("body", "expected", "actual"),
    [
        ("return f'«Helo|Hello», {a}!'", "'Hello, Ann!'", "'Helo, Ann!'"),
        ("return f'{a}:«| »{b}'", "'x: y'", "'x:y'"),
        ('return a«| + "/"» + b', "'x/y'", "'xy'"),
        ("return «|f»'{a} items'", "'3 items'", "'{a} items'"),
        ('return a«|.rstrip("/")»', "'x/y'", "'x/y/'"),
        ("return a or «17|443»", "443", "17"),
        ("«|if not items:\n    return -1\n»return b(items)", "-1", "7"),
    ],
)
def test_expected_value_supplies_the_literal(body, expected, actual):
    bug, fix = map(function, versions(body))
    assert fix in priors(suspect_in(bug), [failure(expected=expected, actual=actual)], (0, 1))


@pytest.mark.parametrize(
    "marked",
    [
        'def f(hours):\n    """A week has 168 hours."""\n    return hours / «24|168»\n',
        "def g(x, strict=False): ...\ndef f(x, strict):\n    return g(x«|, strict=strict»)\n",
        "def f(x, **options):\n    return g(x«|, **options»)\n",
        "async def g(): ...\nasync def f():\n    return («g()|await g()»).x\n",
        "count = 0\ndef f():\n«|    global count\n»    count += 1\n",
        "class A:\n    size = 1\n    def f(self):\n        return «|self.»size\n",
        "class A:\n    def f(self, a, b):\n        self.a = a\n«|        self.b = b\n»",
        "class A:\n    def g(self):\n        self.cache.clear()\n"
        "    def f(self, x):\n        self.x = x\n«|        self.cache.clear()\n»",
        "class A:\n    def f(self):\n        return «A|type(self)»()\n",
        "class A:\n    on = True\n    def f(self, x):\n        return x > 0«| and self.on»\n",
        "def g(name):\n    return tidy(name)\ndef f(name):\n    return «name|tidy(name)»\n",
    ],
)
def test_material_comes_from_the_file(marked):
    check(marked, 2)


def test_attributes_come_from_the_objects_seen():
    marked = "def f(box):\n    return box.«top|bottom»\n"
    check(marked, 0, types={"box": "Box"}, attributes={"Box": ["top", "bottom"]})


def test_handler_takes_the_exception_seen():
    body = "try:\n    return a[b]\nexcept «KeyError|(KeyError, IndexError)»:\n    return None"
    check(function(body), 1, raised={3: "IndexError"})


def test_error_takes_the_class_that_the_test_expects():
    marked = "class Empty(Exception): ...\ndef f():\n    raise «KeyError|Empty»('none')\n"
    check(marked, 0, [failure(source="with raises(Empty): f()")], raised={3: "KeyError"})


def test_missing_attribute_gets_a_default():
    marked = 'def f(a):\n    return «a.name|getattr(a, "name", None)»\n'
    check(marked, 1, [failure("'int' object has no attribute 'name'")])


def test_missing_error_is_raised():
    marked = 'def f(n):\n«|    if n < 0:\n        raise ValueError("negative")\n»    return n\n'
    test = 'with pytest.raises(ValueError, match="negative"): f(-1)'
    check(marked, 1, [failure("DID NOT RAISE <class 'ValueError'>", source=test)])


@pytest.mark.parametrize(
    "marked",
    [
        "def f(a, step=«2|1»):\n    return a + step\n",
        "def f(a, *, strict=«True|False»):\n    return a and strict\n",
        "LIMIT = «11|10»\ndef f(a):\n    return a < LIMIT\n",
        "HOUR = 60 «+|*» 60\nDAY = 24 * HOUR\ndef f(a):\n    return a * DAY\n",
        "SIZES = {'s': 1, 'm': «3|2»}\ndef f(a):\n    return SIZES[a]\n",
        "import re\nWORD = re.compile(r'\\w«|+»')\ndef f(a):\n    return WORD.findall(a)\n",
        "class A:\n    rate = «0.4|0.5»\n    def f(self):\n        return self.rate\n",
        "def f(seen=«[]|None»):\n«|    if seen is None:\n        seen = []\n»    return seen\n",
    ],
)
def test_import_time_fix_is_proposed(marked):
    bug, fix = versions(marked)
    suspect = suspect_in(bug)
    proposals = edits_of_constants(suspect, [failure(exception="NameError")])
    assert fix in [proposal.patch.changes[0].after.text for proposal in proposals[:20]]
    assert all(each.function is None and each.place.line in suspect.lines for each in proposals)


def test_constants_that_the_lines_do_not_read_are_left_alone():
    text = "A = 1\nB = 2\ndef f(a):\n    if a:\n        return A\n    return B\n"
    proposals = edits_of_constants(suspect_in(text, lines=[4, 6]), [])
    assert proposals
    assert all(each.patch.changes[0].after.text.startswith("A = 1\n") for each in proposals)


def test_a_branch_that_always_runs_keeps_its_comments():
    inner = "    if a:\n        # First.\n        a += 1\n\n        # Then.\n        b += a\n"
    outer = "    # First.\n    a += 1\n\n    # Then.\n    b += a\n"
    check(f"def f(a, b):\n«{inner}|{outer}»    return b\n", 1)


@pytest.mark.parametrize(
    ("body", "expected", "actual"),
    [
        ("return a«|.lower()», b", "(b'text/html', 1)", "(b'Text/HTML', 1)"),
        ("return «items|sorted(items, reverse=True)»", "[3, 2, 1]", "[2, 3, 1]"),
        ("return {'n': «a|abs(a)»}", "{'n': 4}", "{'n': -4}"),
    ],
)
def test_a_conversion_that_gives_the_expected_value_is_far_likelier(body, expected, actual):
    bug, fix = map(function, versions(body))
    hinted = priors(suspect_in(bug), [failure(expected=expected, actual=actual)])
    assert hinted[fix] > 10 * priors(suspect_in(bug))[fix]


@pytest.mark.parametrize(
    ("marked", "source"),
    [
        ('MARKS = {\n    "a": ",",\n«|    "c": ",",\n»}\n', 'assert f("c") == ","'),
        ('MARKS = {"a": ",", "b": "."«|, "c": "."»}\n', 'key = "c"\nassert f(key) == "."'),
        ('MARKS = [\n    "a",\n«|    "c",\n»]\n', 'key = "c"\nassert f(key)'),
        (f"MARKS = {[*map(str, range(40))]}"[:-1] + "«, 'exit'|»]\n", "assert not f('exit 1')"),
    ],
)
def test_a_table_gains_or_loses_what_the_test_names(marked, source):
    bug, fix = versions(f"{marked}def f(a):\n    return look_up(MARKS, a)\n")
    proposals = edits_of_constants(suspect_in(bug), [failure(source=source)])
    assert fix in [proposal.patch.changes[0].after.text for proposal in proposals]


def test_an_if_is_deleted_whole_and_not_left_empty():
    offered = priors(suspect_in(function("if a < 0:\n    a += b\nreturn a")))
    assert function("return a") in offered
    assert function("if a < 0:\n    pass\nreturn a") not in offered


def calls_with(failing, passing):
    return [
        Case(inputs={"a": repr(text)}, actual="None", test_failed=text is failing)
        for text in (failing, passing)
    ]


@pytest.mark.parametrize(
    ("body", "failing", "passing"),
    [
        ('return a[0] in ("+", "-"«|, "~"»)', "~1", "-1"),
        ('return a[0] in "+-«|~»"', "~1", "-1"),
        ('return a.split()[0].upper() in ("GET", "PUT"«|, "PATCH"»)', "patch /", "get /"),
        ('return re.match(r"«\\w|[\\w.]»+=", a)', "x.y=1", "x=1"),
        ('return re.match(r"[a-z«|+»-]*=", a)', "x+y=1", "x-y=1"),
        ('return re.match("[a-z«|\\\\^»]*=", a)', "x^y=1", "x=1"),
    ],
)
def test_what_sets_the_failing_input_apart_is_let_in(body, failing, passing):
    bug, fix = map(function, versions(body))
    apart = priors(suspect_in(bug, cases=calls_with(failing, passing)), [failure()])
    alike = priors(suspect_in(bug, cases=calls_with(failing, f"{failing} ")), [failure()])
    assert apart[fix] > 5 * alike.get(fix, 0)


def test_a_collection_gains_the_value_that_was_looked_for_in_it():
    steps = [Step(file="example.py", line=2, values={"a": "'on hold'"})]
    check(function('return a in ("open", "closed"«|, "on hold"»)'), 1, steps=steps)


@pytest.mark.parametrize(
    ("marked", "fields"),
    [
        ("def f(a):\n    return isinstance(a, «int|(int, range)»)\n", {"types": {"a": "range"}}),
        ("def f(a):\n    return a in (Mode.A, Mode.B«|, Mode.C»)\nLAST = Mode.C\n", {}),
        ("def f(a):\n    return re.match(r'\\d{«|1,»4}', a)\n", {}),
        ("def f(a):\n    return re.match(r'^%s«$|\\Z»' % a, a)\n", {}),
        ("def f(a):\n    return re.match('x', a, re.I«| | re.DOTALL»)\n", {}),
        ("def f(a):\n    warnings.warn(a«|, stacklevel=2»)\n", {}),
        ("def f(a):\n    return re.match(r'\\d+«$|\\Z»', a)\n", {}),
        ("def f(a):\n    return «a|{item.lower() for item in a}»\n", {"types": {"a": "set"}}),
        ("T = {}\ndef g(key):\n    del T[key]\ndef f(key):\n    return «key|T[key]»\n", {}),
        (
            "class A:\n    def copy(s): ...\n    def f(self):\n        return self«|.copy()».g()\n",
            {},
        ),
    ],
)
def test_code_is_widened_with_what_is_at_hand(marked, fields):
    check(marked, 2, **fields)


@pytest.mark.parametrize(
    ("body", "exception", "message"),
    [
        ("return next(a«|, None»)", "StopIteration", ""),
        ("return max(items«|, default=0»)", "ValueError", ""),
        ("x, y«|, *_» = a\nreturn x, y", "ValueError", "too many values to unpack (expected 2)"),
        ('return ",".join(«items|[str(item) for item in items]»)', "TypeError", ""),
    ],
)
def test_the_usual_answer_to_an_exception_is_far_likelier_after_it(body, exception, message):
    bug, fix = map(function, versions(body))
    hinted = priors(suspect_in(bug, raised={2: exception}), [failure(message)])
    assert hinted[fix] > 10 * priors(suspect_in(bug)).get(fix, 0)
