"""Each check mends its mistake, and leaves sound code alone. `«bug|fix»` marks what differs."""

import logging
import sys
from collections import defaultdict

import pytest

from hierdebug_core._propose.mistakes.proposer import propose_constant_mends, propose_mends
from hierdebug_core._results import Step
from tests.core.edits.helpers import edits_of_constants, failure, suspect_in, versions

# The last line of each is a check, which fails with the bug and holds with the fix.
RESULTS = [
    "def f(d):\n d['k'] «==|=» 1\n return d\nf({'k': 0}) == {'k': 1}",
    "def f(n):\n n «+|+=» 1\n return n\nf(1) == 2",
    "def f(s):\n «|s = »s.strip().lower()\n return s\nf(' A') == 'a'",
    "def f(xs):\n «|xs = »sorted(xs)\n return xs\nf([2, 1]) == [1, 2]",
    "import re\ndef f(s):\n «|s = »re.sub('a', 'b', s)\n return s\nf('a') == 'b'",
    "def f(n):\n try:\n  «|raise »KeyError(n)\n except KeyError:\n  return 1\nf(0) == 1",
    "def g():\n yield 1\ndef f():\n yield 0\n «|yield from »g()\nlist(f()) == [0, 1]",
    "def f(n):\n if n == 0:\n  return 7\n if n > 0:\n  «|return »f(n - 1)\n else:\n"
    "  «|return »f(n + 1)\nf(1) == 7",
    "def wrap(g):\n def f(n):\n  «|return »g(n)\n return f\nwrap(abs)(-1) == 1",
    "def f(xs):\n «xs = |»xs.append(1)\n return xs\nf([]) == [1]",
    "def f(xs):\n return «xs.sort(key=abs)|sorted(xs, key=abs)»\nf([2, 1]) == [1, 2]",
    "def f(xs):\n return «xs.reverse()|xs[::-1]»\nf([2, 1]) == [1, 2]",
    "def f(xs):\n «return xs.append(1)|xs.append(1)\n return xs»\nf([]) == [1]",
    "class C:\n _n = 0\n def f(self):\n  «n|self._n» = 1\n  return self._n\nC().f() == 1",
    "N = 0\ndef f():\n«| global N\n» N = 1\n(f(), N) == (None, 1)",
    "def f(a, b):\n «a = b\n b = a|a, b = b, a»\n return a, b\nf(1, 2) == (2, 1)",
    "def f(a, b):\n «a = b\n b = a + b|a, b = b, a + b»\n return a, b\nf(1, 2) == (2, 3)",
    "def f(xs):\n seen = set()\n for x in xs:\n  if x in seen:\n   return x\n«|  seen.add(x)\n»"
    "f([1, 1]) == 1",
]
ORDER = [
    "def f(d):\n try:\n  return d[0]\n except «LookupError|KeyError»:\n  return «1|2»\n"
    " except «KeyError|LookupError»:\n  return «2|1»\nf({}) == 2",
    "class A(Exception): pass\nclass B(A): pass\ndef f():\n try:\n  raise B\n except «A|B»:\n"
    "  return «1|2»\n except «B|A»:\n  return «2|1»\nf() == 2",
    "def f(n):\n if n > «1|9»:\n  return «1|9»\n elif n >= 5:\n  return 5\n elif n > «9|1»:\n"
    "  return «9|1»\nf(6) == 5",
    "def f(a, b):\n if a«| and b»:\n  return «1|2»\n if a« and b|»:\n  return «2|1»\nf(1, 1) == 2",
    "def f(xs):\n try:\n«  xs.append(1)\n|»  if len(xs) < 9:\n   raise KeyError\n"
    "«|  xs.append(1)\n» except KeyError:\n  return xs\nf([]) == []",
    "def f(s):\n«| s = s.strip()\n» if not s:\n  return None\n« s = s.strip()\n|» return s\n"
    "f(' ') is None",
    "def f(xs):\n return «sorted(xs[:1], key=abs)|sorted(xs, key=abs)[:1]»\nf([2, 1]) == [1]",
]
ALIASES = [
    "def f():\n g = «[[0] * 1] * 2|[[0] * 1 for _ in range(2)]»\n g[0][0] = 1\n return g\n"
    "f() == [[1], [0]]",
    "def f(ks):\n d = «dict.fromkeys(ks, [])|{key: [] for key in ks}»\n d[1].append(1)\n"
    " return d\nf([1, 2])[2] == []",
    "def f():\n return [lambda«| n=n»: n for n in (1, 2)]\nf()[0]() == 1",
    "def f(out):\n for n in (1, 2):\n  def g(x«|, n=n»):\n   return n\n  out.append(g)\n"
    " return out\nf([])[0](0) == 1",
    "def f(row, out):\n for n in (1, 2):\n  row.append(n)\n  out.append(row«|.copy()»)\n"
    " return out\nf([], [])[0] == [1]",
    "def f(out):\n« row = {}\n|» for n in (1, 2):\n«|  row = {}\n»  row[0] = n\n  out.append(row)\n"
    " return out\nf([])[0] == {0: 1}",
    "def f(xs, out):\n out.append(xs)\n «xs.clear()|xs = []»\n return out\nf([1], []) == [[1]]",
    "def f(xs):\n ys = xs«|.copy()»\n ys.append(1)\n return xs\nf([]) == []",
    "import os\n«|from copy import deepcopy\n»def f(d):\n e = «dict(d)|deepcopy(d)»\n e[0][0] = 1\n"
    " return d\nf({0: [0]}) == {0: [0]}",
]
LOOPS = [
    "def f(xs):\n for x in «xs|list(xs)»:\n  xs.remove(x)\n return xs\nf([1, 2]) == []",
    "def f(d):\n for k in «d.keys()|list(d.keys())»:\n  del d[k]\n return d\nf({1: 1}) == {}",
    "def f(xs):\n ys = «(x for x in xs)|[x for x in xs]»\n return sum(ys) + sum(ys)\nf([1]) == 2",
    "def f(xs):\n«| xs = list(xs)\n» return sum(xs) + sum(xs)\nf(map(abs, [1])) == 2",
    "def f(xs):\n for x in xs:\n  if x:\n   return 1\n« |» return 0\nf([0, 1]) == 1",
    "def f(xs, out):\n run = []\n for x in xs:\n  if len(run) == 2:\n   out.append(run)\n"
    "   run = []\n  run.append(x)\n«| if run:\n  out.append(run)\n» return out\n"
    "f([1], []) == [[1]]",
    'def f(xs):\n top = «0|float("-inf")»\n for x in xs:\n  if x > top:\n   top = x\n return top\n'
    "f([-1]) == -1",
    'def f(xs):\n low = «0|float("inf")»\n for x in xs:\n  low = min(low, x)\n return low\n'
    "f([1]) == 1",
]
EXPRESSIONS = [
    "def f(s):\n return «s == 'a' or 'b'|s in ('a', 'b')»\nnot f('c')",
    "def f(s):\n return 'a'«| in s» or 'b' in s\nnot f('c')",
    "def f(s):\n return s != 'a' «or|and» s != 'b'\nnot f('a')",
    "def f(s):\n return 1 if s.isdigit«|()» else 0\nf('a') == 0",
    "def f(n):\n return n «is|==» 1.5\nf(float('1.5'))",
    "def f(s):\n at = s.find('a')\n return at «>|>=» 0\nf('a')",
    "import enum\nclass E(enum.Enum):\n A = 1\ndef f(n):\n return n == E.A«|.value»\nf(1)",
    "import math\ndef f(x):\n return «x == 0.3|math.isclose(x, 0.3)»\nf(0.1 + 0.2)",
    "def f(n=None):\n return «n or 5|5 if n is None else n»\nf(0) == 0",
    "def f(d):\n n = d.get(1)\n if «not n|n is None»:\n  return 5\n return n\nf({1: 0}) == 0",
    "def f(xs, n):\n return xs[-n:]«| if n else []»\nf([1], 0) == []",
    "def f(xs, n):\n return xs[:-n]«| if n else xs»\nf([1], 0) == [1]",
    "def f(a, b, c):\n return «a + b + c|(a + b + c)» / 3\nf(3, 3, 3) == 3",
    "def f(s):\n return s in ['a'«|,» 'b']\nf('b')",
    "def f(n):\n m = n«,|»\n return m\nf(1) == 1",
]
LIBRARY = [
    "from datetime import date\ndef f(a, b):\n"
    " return «(b - a).seconds|int((b - a).total_seconds())»\n"
    "f(date(2000, 1, 1), date(2000, 1, 2)) == 86400",
    "from datetime import timedelta\ndef f(n):\n return timedelta(«|hours=»n)\nf(24).days == 1",
    "import datetime as d\ndef f(t):\n return t < d.datetime.now(«|d.timezone.utc»)\n"
    "f(d.datetime(2000, 1, 1, tzinfo=d.timezone.utc))",
    "import time\ndef f(t):\n return time.strftime('%Y-%«M|m»', t)\nf(time.gmtime(0)) == '1970-01'",
    "def f(s):\n return s.«rstrip|removesuffix»('.txt')\nf('text.txt') == 'text'",
    "def f(xs, s):\n xs.«extend|append»(s)\n return xs\nf([], 'ab') == ['ab']",
    "def f(xs):\n return list(«set|dict.fromkeys»(xs))\nf([2, 1]) == [2, 1]",
    "from itertools import groupby\ndef f(xs):\n return groupby(«xs|sorted(xs, key=abs)», abs)\n"
    "len(list(f([1, 2, 1]))) == 2",
    "def f(xs):\n return max(xs«|, key=int»)\nf(['9', '10']) == '10'",
    "def f(d):\n return max(d«|, key=d.get»)\nf({'a': 2, 'b': 1}) == 'a'",
    "import re\ndef f(s):\n return re.sub('a', '', s, «|flags=»re.I)\nf('A') == ''",
    "import re\ndef f(w):\n return re.search(f'^{«w|re.escape(w)»}', 'ab')\nnot f('.')",
    "import re\ndef f(s):\n return re.findall(r'\\[(.*«|?»)\\]', s)\nf('[a] [b]') == ['a', 'b']",
    "import re\ndef f(s):\n return re.match(r'(\\d«)+|+)»', s)[1]\nf('12') == '12'",
    "import math\ndef f(a):\n return math.sin(«a|math.radians(a)»)\nf(90) == 1",
    "from decimal import Decimal\ndef f(x):\n return Decimal(«x|str(x)»)\nstr(f(0.1)) == '0.1'",
]
SOUND = [
    "def f(a, b, onError):\n a >> b\n onError(a)\nf(1, 1, abs)",
    "def g():\n def inner():\n  yield\ndef f():\n g()\nf()",
    "def f(s, log):\n log.replace(s)\n print(s)\nf('a', type('L', (), {'replace': print})())",
    "def f(xs):\n return [[0] * 2 for _ in xs], [0] * 2, dict.fromkeys(xs, 0)\nf([1])",
    "def f(xs):\n return [sorted(xs, key=lambda x: x * n) for n in xs]\nf([1])",
    "def f(xs, out):\n for x in xs:\n  row = []\n  row.append(x)\n  out.append(row)\nf([1], [])",
    "def f(xs):\n for x in list(xs):\n  xs.remove(x)\nf([1])",
    "def f(xs):\n ys = iter(xs)\n next(ys)\n return sum(ys)\nf([1])",
    "def f(n):\n if n > 9:\n  return 9\n elif n > 5:\n  return 5\nf(1)",
    "def f(s, other):\n return s == 'a' or other\nf('b', 1)",
    "def f(s):\n return s.strip('.,; ').rstrip('\\n')\nf('a')",
    "def f(n=None):\n return n or 5\nf(3)",
    "def f(xs):\n total = 0\n for x in xs:\n  if x > total:\n   total += x\n return total\nf([1])",
    "import math\ndef f(a):\n turn = math.radians(a)\n return math.sin(turn)\nf(1)",
    "def f(a, b):\n return a + (b / 2), (a,)\nf(1, 2)",
]


def holds(text):
    """Runs the code, and gives whether its check holds and what a run would have seen of `f`."""
    code, _, check = text.rpartition("\n")
    names, types, steps, message = {}, defaultdict(set), [], ""

    def trace(frame, *_):
        if frame.f_code.co_name == "f":
            values = frame.f_locals
            shown = {name: repr(value) for name, value in values.items()}
            steps.append(Step(file="", line=frame.f_lineno, values=shown))
            for name, value in values.items():
                types[name].add(type(value).__name__)
        return trace

    exec(compile(code, "example.py", "exec"), names)
    earlier, result = sys.gettrace(), False
    sys.settrace(trace)
    try:
        result = eval(check, names)
    except Exception as error:
        message = str(error)
    finally:
        sys.settrace(earlier)
    seen = {"types": {name: " ".join(kinds) for name, kinds in types.items()}, "steps": steps}
    return bool(result), seen, failure(message)


def mends_of(text, **fields):
    _, seen, failed = holds(text)
    return propose_mends(suspect_in(text, **seen, **fields), [failed])


def texts_of(proposals):
    return [each.patch.changes[0].after.text for each in proposals]


@pytest.fixture(autouse=True)
def no_check_raises(caplog):
    with caplog.at_level(logging.DEBUG, propose_mends.__module__):
        yield
    assert not caplog.get_records("call")


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("marked", [*RESULTS, *ORDER, *ALIASES, *LOOPS, *EXPRESSIONS, *LIBRARY])
def test_a_mistake_is_mended_with_a_reason(marked):
    bug, fix = versions(marked)
    assert (holds(bug)[0], holds(fix)[0]) == (False, True)
    mends = mends_of(bug)
    assert fix in texts_of(mends)
    assert all(each.mistake.endswith(".") and each.description for each in mends)


@pytest.mark.parametrize("text", SOUND)
def test_sound_code_gets_no_mend(text):
    assert mends_of(text) == []


def test_a_base_gets_the_parameters_that_it_shares():
    bug, fix = versions(
        "class A:\n def __init__(self, name, size=1):\n  self.name = name\n"
        "class B(A):\n def __init__(self, rate, name):\n"
        "«|  super().__init__(name)\n»  self.rate = rate\n"
    )
    suspect = suspect_in(bug, "__init__", ordinal=1)
    assert texts_of(propose_mends(suspect, [])) == [fix]


def test_only_a_sure_mistake_is_also_mended_where_no_test_goes():
    sure = "def f(a, b):\n if a:\n  «|a = »a.strip()\n else:\n  «|b = »b.strip()\nf('a', 'b')"
    likely = (
        "def f(a):\n if a:\n  return a.«lstrip|removeprefix»('ab')\n a.lstrip('ab') + ''\nf('a')"
    )
    for bug, fix in map(versions, (sure, likely)):
        assert texts_of(mends_of(bug, lines=[2, 3])) == [fix]


@pytest.mark.parametrize(
    "value",
    ["['a'«|,» 'b']", "('a'«|,»)", "re.compile('<.+«|?»>')", "«[[]] * 2|[[] for _ in range(2)]»"],
)
def test_a_constant_is_checked_too(value):
    bug, fix = versions(f"import re\nTABLE = {value}\ndef f(x):\n return x in TABLE\n")
    mends = edits_of_constants(suspect_in(bug), [], propose=propose_constant_mends)
    assert texts_of(mends) == [fix] and not mends[0].functions


def test_no_work_goes_on_after_a_stop():
    suspect = suspect_in("def f(n):\n n + 1\n")
    assert propose_mends(suspect, []) and not propose_mends(suspect, [], lambda: True)
