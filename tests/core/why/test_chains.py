"""What the chain follows, and what it leaves out. Comments in the code label its lines."""

import re
import textwrap
from dataclasses import replace

import pytest

from hierdebug_core import Explained, HierdebugError, Session, debug
from hierdebug_core._session import run as run_module
from tests.core.assist.scripted import ScriptedModel
from tests.core.repair.support import request_for

pytestmark = pytest.mark.slow

CODE = """
import heapq, io, weakref
from dataclasses import dataclass

RATES = {
    "low": 1,
    "high": 20,  # rate
}

def summary(prices):
    count = len(prices)  # count
    total = sum(prices) - 1  # total
    same = total  # copy
    return {"count": count, "total": same}

@dataclass
class Box:
    width: int
    height: int

def box(side):
    width = side + 1  # width
    height = side * 3  # height
    return Box(width, height)

class Account:
    FEE = 3  # fee

    def __init__(self, owner):
        self.owner = owner.title()  # owner
        self.balance = 0
        self.log = []

    def deposit(self, amount):
        if amount > 100:  # large
            self.log.append(amount)
        self.balance += amount - self.FEE  # deposit

def pad(row):
    alias = row
    alias.append(len(row) * 7)  # append

def padded():
    row = [1]
    pad(row)
    return row

def doubles(numbers):
    for number in numbers:
        yield number * 3  # yield

def sum_of_doubles(numbers):
    return sum(each for each in doubles(numbers))

def charge(kind, extra=5):  # default
    return RATES[kind] + extra

def check(age):
    if age < -1:  # check
        raise ValueError(age)
    return age

def last(items):
    at = len(items)  # index
    return items[at]  # raises

def ordered(items):
    kept = items[:2]  # kept
    if kept:  # any_kept
        return sorted(kept, key=itemgetter(0))  # undefined

class Till:
    def __init__(self):
        self.coins = []

    def tidy(self):
        is_tidy = not self.coins  # is_tidy
        return is_tidy  # tidied

    def count(self):
        return len(self.conis)  # misspelt

def label(name, size):
    head = name.upper()  # head
    tail = str(size + 1)  # tail
    return f"{head}-{tail}"

def smallest(numbers):
    heap = []
    for number in numbers:
        heapq.heappush(heap, -number)  # push
    return heap[0]

def counter():
    count = 0
    def step():
        nonlocal count
        count += 2  # closure
        return count
    return step

async def fetch(number):
    return number - 1  # awaited

async def fetch_twice(number):
    return await fetch(number) * 2

def sign(number):
    kind = "other"
    if number > 1:  # parts
        kind = "plus"
    text = kind.strip()
    text = text.lower()
    return text

def countdown(number):
    while number != 0:  # hangs
        number -= 2
    return number

def long_sum(count):
    total = 0
    for number in range(count):
        total += number
    return total + 1  # late

def connect(password):
    key = password.strip()
    return "user:" + key

def parse(text):
    try:
        return int(text)  # caught
    except ValueError:
        return -1

class Hostile:
    def __repr__(self):
        raise RuntimeError
    def __eq__(self, other):
        return False

def hostile():
    return [Hostile()]  # hostile

def save(path):
    open(path, "w").write("saved")
    return open(path).read() + "!"  # saved

def is_freed():
    thing = Account("ann")
    watcher = weakref.ref(thing)
    del thing
    return watcher() is None

def first_of(items):
    return last(items)  # calls

def report(rows):
    text = "The report has many words before the numbers, which come at last: "
    return text * 2 + str(len(rows) + 1)  # numbers

def lookup(key):
    if key == "A":  # missed
        return 1

def to_days(text):
    try:
        return int(text)  # raises_inside
    except KeyError:  # handler
        return None

def render(rows):
    out = io.StringIO()
    out.write("<" + "rows" + ">")  # opening
    out.write(str(len(rows) + 1))  # written
    return out.getvalue()

class Span:
    def __contains__(self, number):
        return 0 < number < 9  # contains

class Shelf:
    def __init__(self):
        self.books = []
    def put(self, book):
        self.books.append(book)

def stock(shelf, book):
    if book.islower():  # early
        return
    shelf.put(book)

def grid():
    import numpy
    cells = numpy.zeros(200)  # zeros
    cells.flat[150] = 7  # cell
    return cells

def greeting(names):
    if names.get("first"):  # tested
        return "hello"
    return "nobody"  # literal

def stages(count):
    total = 0
    for number in range(count):
        total += number
    return total
"""

TESTS = """
import asyncio, unittest
import pytest
from shop import *

def test_item():
    assert summary([1, 2]) == {"count": 2, "total": 3}

def test_field():
    assert Box(3, 4) == box(2)

def test_attribute():
    account = Account("ann")
    account.deposit(50)
    assert account.balance == 48

def test_omission():
    account = Account("ann")
    account.deposit(100)
    assert account.log == [100]

def test_alias():
    assert padded() == [1, 0]

def test_generator():
    assert sum_of_doubles([1, 2, 3]) == 12

def test_constant():
    assert charge("high") == 15

def test_no_raise():
    with pytest.raises(ValueError):
        check(-1)

def test_exception():
    assert last([1, 2]) == 2

def test_undefined():
    assert ordered([[2], [1]])

def test_misspelt():
    till = Till()
    till.tidy()
    assert till.count() == 0

def test_text():
    assert label("box", 3) == "BOX-3"

def test_library_write():
    assert smallest([2, 1]) == 1

def test_closure():
    step = counter()
    assert step() == 1

def test_await():
    assert asyncio.run(fetch_twice(2)) == 4

def test_one_is_plus():
    assert sign(1) == "plus"

def test_two_is_plus():
    assert sign(2) == "plus"

def test_long():
    assert long_sum(120_000) == 0

def test_secret():
    assert connect("hunter2-hunter2") == "user"

def test_caught():
    assert parse("1.5") == 1

def test_hostile():
    assert hostile() == [1]

def test_file(tmp_path):
    assert save(tmp_path / "a") == "saved"

def test_import_inside():
    import lazy
    assert lazy.half(4) == 2

def test_noticed():
    assert is_freed()
    assert first_of([1]) == 1

def test_far_in_text():
    assert report([]) == report([])[:-1] + "0"

def test_no_return():
    assert lookup("a") == 1

def test_not_caught():
    assert to_days("x") is None

def test_own_condition():
    if label("box", 3).endswith("4"):
        pytest.fail("too large")

def test_stream():
    assert render([]) == "<rows>0"

def test_contains():
    assert 9 in Span()

def test_not_called():
    shelf = Shelf()
    stock(shelf, "emma")
    assert shelf.books == ["emma"]

def test_array():
    import numpy
    numpy.testing.assert_array_equal(grid(), numpy.zeros(200))

def test_literal():
    assert greeting({}) == "hello"

def test_extra_item():
    assert padded() == [1]

def test_middle():
    stages(70_000), summary([4]), stages(70_000)
    assert False

class Old(unittest.TestCase):
    def test_unittest(self):
        self.assertEqual({"count": 2, "total": 3}, summary([1, 2]))
"""
FILES = {
    "pytest.ini": "[pytest]\n",
    "shop.py": CODE,
    "test_shop.py": TESTS,
    "lazy.py": "PARTS = 1 + 3\n\ndef half(number):\n    return number // PARTS\n",
    "crash.py": "import shop\n\nitems = [1] * 2\nprint(shop.last(items))\n",
}
LABELS = {
    found[1]: number
    for number, line in enumerate(CODE.lstrip().splitlines(), 1)
    if (found := re.search(r"# (\w+)$", line))
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    for name, text in FILES.items():
        (root / name).write_text(textwrap.dedent(text).lstrip())

    def ask(*tests, target=None, action="why", on_event=None, **fields):
        named = [f"test_shop.py::{each}" for each in tests]
        request = replace(request_for(root, target, action=action, tests=named), **fields)
        return session.debug(request, on_event=on_event)

    with Session() as session:
        yield ask


def labels_in(outcome):
    lines = {link.line for link in outcome.why if link.file == "shop.py"}
    return {label for label, line in LABELS.items() if line in lines}


def link_at(outcome, label):
    return next(e for e in outcome.why if (e.file, e.line) == ("shop.py", LABELS[label]))


@pytest.mark.parametrize(
    ("test", "labels"),
    [
        ("test_item", {"total"}),
        ("Old::test_unittest", {"total"}),
        ("test_field", {"height"}),
        ("test_attribute", {"deposit", "fee"}),
        ("test_omission", {"large"}),
        ("test_alias", {"append"}),
        ("test_generator", {"yield"}),
        ("test_constant", {"rate", "default"}),
        ("test_no_raise", {"check"}),
        ("test_exception", {"raises", "index"}),
        ("test_undefined", {"undefined"}),
        ("test_misspelt", {"misspelt"}),
        ("test_text", {"tail"}),
        ("test_library_write", {"push"}),
        ("test_closure", {"closure"}),
        ("test_await", {"awaited"}),
        ("test_caught", {"caught"}),
        ("test_hostile", {"hostile"}),
        ("test_file", {"saved"}),
        ("test_long", {"late"}),
        ("test_no_return", {"missed"}),
        ("test_contains", {"contains"}),
        ("test_not_called", {"early"}),
        ("test_not_caught", {"raises_inside", "handler"}),
        ("test_own_condition", {"head", "tail"}),
    ],
)
def test_the_chain_has_the_lines_behind_the_wrong_part_and_no_others(ask, test, labels):
    outcome = ask(test)
    assert labels_in(outcome) == labels
    places = [(link.file, link.line) for link in outcome.why]
    assert len(set(places)) == len(places)
    assert all(link.file in outcome.texts and link.name and link.reason for link in outcome.why)


def test_it_starts_at_the_item_that_differs(ask):
    first = ask("test_item").why[0]
    assert (first.file, first.function) == ("test_shop.py", "test_item")
    assert (first.name, first.value) == ("summary([1, 2])['total']", "2")
    assert first.reason == "but 3 was expected"


def test_it_shows_the_part_that_is_wrong(ask):
    text = ask("test_far_in_text").why[0]
    assert text.value.startswith("'...") and text.value.endswith("at last: 1'")
    assert text.reason.endswith("at last: 0' was expected")
    item = ask("test_extra_item").why[0]
    assert (item.name, item.value) == ("padded()[1]", "7")
    assert item.reason == "but no such item was expected"


def test_a_test_that_notices_the_recording_gets_only_its_traceback(ask):
    outcome = ask("test_noticed")
    assert [(link.function, link.name) for link in outcome.why] == [
        ("last", "raise"),
        ("first_of", "call"),
    ]
    assert outcome.why[0].value.startswith("IndexError")
    assert "only the traceback" in outcome.why[0].reason
    with pytest.raises(HierdebugError, match="goes otherwise"):
        ask("test_noticed", target="shop.py::is_freed", value="watcher")


def test_a_value_in_the_middle_of_a_long_run_is_found(ask):
    assert labels_in(ask("test_middle", target="shop.py::summary", value="total")) == {"total"}


def test_of_an_array_it_names_the_item_and_the_store(ask):
    outcome = ask("test_array")
    assert "not as expected: at [150], 7.0 != 0.0" in outcome.why[0].reason
    assert link_at(outcome, "cell").name == "cells"


def test_a_literal_is_not_repeated_and_a_condition_shows_its_own_value(ask):
    outcome = ask("test_literal")
    literal, tested = (link_at(outcome, label) for label in ("literal", "tested"))
    assert (literal.name, literal.value) == ("return", "'nobody'")
    assert (tested.name, tested.value) == ('names.get("first")', "None")


def test_in_a_stream_the_write_of_the_wrong_part_comes_first(ask):
    lines = [link.line for link in ask("test_stream").why if link.file == "shop.py"]
    assert lines[:2] == [LABELS["written"] + 1, LABELS["written"]]


def test_a_condition_names_what_it_kept_from_running(ask):
    link = link_at(ask("test_omission"), "large")
    assert (link.function, link.name, link.value) == ("Account.deposit", "amount > 100", "False")
    skipped = f"`self.log.append(amount)` on line {link.line + 1}"
    assert link.reason == f"with amount = 100; so {skipped} did not run"


def test_it_shows_where_a_passing_test_goes_the_other_way(ask):
    link = link_at(ask("test_one_is_plus", "test_two_is_plus"), "parts")
    assert link.reason.endswith("test_two_is_plus, which passes, goes the other way here")


def test_a_module_that_the_test_imports_is_followed(ask):
    links = [
        (e.line, e.name, e.value) for e in ask("test_import_inside").why if e.file == "lazy.py"
    ]
    assert links == [(4, "number // PARTS", "1"), (1, "PARTS", "4")]


def test_a_secret_stays_hidden_under_other_names(ask):
    outcome = ask("test_secret")
    assert "key" in [link.name for link in outcome.why]
    assert "hunter2" not in repr(outcome.why)


def test_an_expectation_a_call_and_a_script_are_followed(ask):
    expect = ("summary([1, 2]) == {'count': 2, 'total': 3}",)
    assert labels_in(ask(target="shop.py::summary", expect=expect)) == {"total"}
    assert labels_in(ask(target="shop.py::box", call="box(2)")) == {"width", "height"}
    crashed = ask(script=("crash.py",))
    assert labels_in(crashed) == {"raises", "index"}
    assert ("crash.py", 3, "[1, 1]") in [(e.file, e.line, e.value) for e in crashed.why]


def test_a_hang_starts_at_its_loop(ask):
    first = ask(target="shop.py::countdown", call="countdown(3)").why[0]
    assert (first.line, first.name, first.value) == (LABELS["hangs"], "number != 0", "True")


@pytest.mark.parametrize(
    ("target", "value", "shown", "labels"),
    [
        (f"shop.py:{LABELS['count']}", "count", "2", {"count"}),
        (f"shop.py:{LABELS['total']}", "sum(prices)", "3", {"total"}),
        (f"shop.py:{LABELS['copy']}", "count * 10", "20", {"copy", "count"}),
        ("shop.py::summary", "count", "2", {"count"}),
    ],
)
def test_it_starts_from_any_value(ask, target, value, shown, labels):
    outcome = ask("test_item", target=target, value=value)
    assert (outcome.why[0].name, outcome.why[0].value) == (value, shown)
    assert labels_in(outcome) == labels


def test_a_recorded_call_narrows_the_value(ask):
    target, call = "shop.py::check", "[check(7), check(8)]"
    node = ask(target=target, action="trace", call=call).tree
    first = next(case for case in node.cases if case.call == 1)
    assert ask(target=target, call=call, value="age").why[0].value == "8"
    assert ask(target=target, value="age", shown=(node, first)).why[0].value == "7"
    assert ask(target=target, shown=(node, first)).why[0].value == "7"


@pytest.mark.parametrize(
    ("target", "value", "slug", "said"),
    [
        (f"shop.py:{LABELS['large'] + 1}", "amount", "line-not-run", "Nothing got to shop.py"),
        (f"shop.py:{LABELS['large']}", "amuont", "bad-value", "'amuont' is not defined"),
        (f"shop.py:{LABELS['large']}", "amount +", "bad-value", "not a Python expression"),
        (None, "amount", "bad-value", "Say where"),
    ],
)
def test_a_value_that_is_not_there_is_an_error(ask, target, value, slug, said):
    with pytest.raises(HierdebugError, match=said) as raised:
        ask("test_omission", target=target, value=value)
    assert raised.value.slug == slug


def test_a_fix_tells_the_chain_before_it_searches(ask):
    events = []
    outcome = ask("test_exception", action="fix", on_event=events.append)
    (at,) = (at for at, event in enumerate(events) if isinstance(event, Explained))
    early = events[at].outcome
    assert early.why == outcome.why and labels_in(early) == {"raises", "index"}
    assert early.suspects and early.tree and early.trace.steps and early.failing
    assert not {"search", "gate"} & {getattr(event, "phase", "") for event in events[:at]}


def test_a_module_that_only_the_test_wrote_is_left_out(make_project):
    tests = """
        from shop import check

        def test_written():
            with open("written.py", "w") as file:
                file.write("def half(number): return number // 4")
            import written
            assert check(written.half(4)) == 2
    """
    root = make_project({"shop.py": CODE, "test_shop.py": tests})
    outcome = debug(request_for(root, action="why"))
    assert outcome.why[0].value == "1"
    assert "written.py" not in {link.file for link in outcome.why}


def test_the_lines_behind_the_wrong_part_lead_the_suspects(ask):
    for test, label in (("test_field", "height"), ("test_text", "tail")):
        lines = [each.line for each in ask(test).suspects]
        assert lines.index(LABELS[label]) < lines.index(LABELS[label] - 1)


def test_a_strong_model_is_shown_the_chain(make_project, monkeypatch):
    mended = "def last(items):\n    at = len(items) - 1\n    return items[at]"
    model = ScriptedModel(f"```python\n{mended}\n```", is_strong=True, can_continue=False)
    model.prompt_tokens, model.output_tokens, model.last_error = 0, 0, None
    monkeypatch.setattr(run_module, "open_model", lambda *_: model)
    settings = {"model": "http://127.0.0.1:9/v1#never-contacted", "without": ("edit-search",)}
    tests = "from shop import *\ndef test_last():\n    assert last([1, 2]) == 2\n"
    root = make_project({"shop.py": CODE, "test_shop.py": tests})
    debug(request_for(root, "shop.py::last", **settings))
    link = f"shop.py:{LABELS['index']} `at = len(items)  # index`: at = 2 ("
    assert any(link in prompt.whole_text for prompt in model.asked)
