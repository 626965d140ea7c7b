"""A call or a script in place of a test, and one recorded call opened on demand."""

from dataclasses import replace

import pytest

from hierdebug_core import HierdebugError, Session, debug
from hierdebug_core._evidence.question import question_in
from hierdebug_core._source.workspace import Workspace
from tests.core.repair.support import changed_lines, node_named, request_for, snapshot

SHOP = {
    "shop/__init__.py": "from shop.prices import total\n",
    "shop/prices.py": """
        def total(prices):
            result = 0
            for price in prices:
                result += price
            return result

        def last(prices):
            return prices[len(prices)]

        def doubled(prices):
            for price in prices:
                yield 2 * price

        async def fetch(price):
            return price + 1
    """,
    "shop/cart.py": """
        class Cart:
            def __init__(self, *prices):
                self.prices = list(prices)

            def __iter__(self):
                return iter(self.prices)

        def load(): ...
    """,
    "shop/store.py": "def load(): ...\n",
    "build/prices.py": "def total(prices): ...\n",
    "run.sh": "python crash.py\n",
}
CRASH = """
    import sys
    from shop.prices import last

    def main(arguments):
        if not arguments:
            print("give some prices", file=sys.stderr)
            return 2
        assert last([int(each) for each in arguments]) == 5

    if __name__ == "__main__":
        sys.exit(main(sys.argv[1:]))
"""


def ask(root, target=None, *, action="trace", **fields):
    return replace(request_for(root, target, action=action), **fields)


def result_of(outcome, function):
    return [step for step in outcome.trace.steps if step.function == function][-1].values["return"]


@pytest.fixture
def session():
    with Session() as session:
        yield session


@pytest.mark.slow
def test_a_call_shows_its_values_in_a_project_without_tests(make_project, session):
    root = make_project(SHOP)
    (root / "pytest.ini").unlink()
    outcome = session.debug(ask(root, call="total([1, 2, 3])"))
    assert outcome.status == "no_failing_test"
    assert outcome.message.startswith("total([1, 2, 3]) gives 6.")
    assert (outcome.tree.name, outcome.trace.test) == ("total", "call: total([1, 2, 3])")
    assert [s.values["result"] for s in outcome.trace.steps if s.line == 4] == ["1", "3", "6"]
    for target, call, function, result in [
        (None, "shop.total(Cart(2, math.floor(3.5)))", "total", "5"),
        (None, "shop.prices.doubled([4])", "doubled", "yields [8]"),
        (None, "fetch(1)", "fetch", "2"),
        ("shop/prices.py::total", "total(Cart(7))", "total", "7"),
    ]:
        assert result_of(session.debug(ask(root, target, call=call)), function) == result


@pytest.mark.slow
def test_a_call_that_raises_is_the_failing_test(make_project):
    root = make_project(SHOP)
    request = ask(root, action="fix", call="last([4, 5])", expect=("last([1, 2, 3]) == 3",))
    outcome = debug(request)
    assert outcome.status == "fixed"
    assert "call: last([4, 5])" in outcome.verification.now_passing
    assert changed_lines(outcome) == ["return prices[len(prices) - 1]"]
    with pytest.raises(HierdebugError, match="missing 1 required") as raised:
        debug(ask(root, call="last()"))
    assert raised.value.slug == "bad-call"


@pytest.mark.parametrize(
    ("fields", "slug", "words"),
    [
        ({"call": "total("}, "bad-call", "not a Python expression"),
        ({"call": ""}, "bad-call", "not a Python expression"),
        ({"call": "await fetch(1)"}, "bad-call", "not a Python expression"),
        ({"call": "total"}, "bad-call", "calls nothing"),
        ({"call": "list(totl([1]))"}, "bad-call", "defines totl"),
        ({"call": "load()"}, "ambiguous-target", "shop/cart.py, shop/store.py"),
        ({"script": ("gone.py",)}, "bad-script", "no script 'gone.py'"),
        ({"script": ("shop",)}, "bad-script", "no script 'shop'"),
        ({"script": ("run.sh",)}, "bad-script", "not a Python file"),
        ({"script": (__file__,)}, "bad-script", "outside the project"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(make_project, fields, slug, words):
    root = make_project(SHOP)
    with pytest.raises(HierdebugError, match=words) as raised:
        question_in(ask(root, **fields), Workspace(root))
    assert raised.value.slug == slug


@pytest.mark.slow
def test_a_script_is_fixed_in_a_module_that_it_imports(make_project):
    root = make_project({**SHOP, "crash.py": CRASH})
    before = snapshot(root)
    outcome = debug(ask(root, action="fix", script=("crash.py", "3", "4", "5")))
    assert outcome.failing[0].message == "IndexError: list index out of range"
    assert outcome.verification.now_passing == ("script: crash.py 3 4 5",)
    assert changed_lines(outcome) == ["return prices[len(prices) - 1]"]
    assert snapshot(root) == before


@pytest.mark.slow
def test_a_script_is_fixed_in_its_own_function(make_project):
    script = """
        import sys
        from sizes import SIZES

        def largest(sizes):
            best = sizes[0]
            for size in sizes:
                if size < best:
                    best = size
            return best

        assert __name__ == "__main__" and sys.argv == ["tools/check.py", "a b"]
        assert largest(SIZES) == 9
        assert largest([2, 7, 1]) == 7
    """
    hiding = """
        import pytest, sizes

        @pytest.fixture(autouse=True)
        def broken():
            raise RuntimeError
    """
    files = {"tools/check.py": script, "tools/sizes.py": "SIZES = [3, 9, 4]", "sizes.py": ""}
    root = make_project({**files, "conftest.py": hiding})
    outcome = debug(ask(root, action="fix", script=("tools/check.py", "a b")))
    assert "3 == 9" in outcome.failing[0].message
    assert result_of(outcome, "largest") == "3"
    assert outcome.status == "fixed"
    assert changed_lines(outcome) in (["if size > best:"], ["if size >= best:"])


@pytest.mark.slow
def test_a_script_fails_by_its_exit_status(make_project, session):
    files = {**SHOP, "crash.py": CRASH, "fine.py": "import shop\nshop.total([1])\nexit(0)"}
    root = make_project(files)
    outcome = session.debug(ask(root, script=("python", "crash.py")))
    assert outcome.message.endswith("exit status 2, after it wrote: give some prices")
    outcome = session.debug(ask(root, script=("fine.py",)))
    assert outcome.message.startswith("fine.py ends without an error.")
    assert result_of(outcome, "total") == "1"


@pytest.mark.slow
def test_any_call_of_any_failing_test_can_be_opened(make_project, session):
    code = """
        def square(n):
            return n * n

        def row(n):
            return [square(n), square(-n)]

        def table(size):
            return [row(n) for n in range(size)]
    """
    tests = """
        import pytest
        from tables import table

        @pytest.mark.parametrize("size", range(50, 60))
        def test_table(size):
            assert table(size) == []
    """
    root = make_project({"tables.py": code, "test_tables.py": tests})
    request = ask(root, "tables.py::table")
    node = node_named(session.debug(request), "row")
    test = "test_tables.py::test_table[59]"
    assert not any(case.test == test or case.call == 30 for case in node.cases)
    case = replace(node.cases[0], test=test, call=30)
    outcome = session.debug(replace(request, shown=(node, case)))
    assert outcome.trace.test == test
    calls = {(step.function, step.call): step.values["n"] for step in outcome.trace.steps}
    assert calls == {("row", 30): "29", ("square", 59): "29", ("square", 60): "-29"}
    assert [c.actual for c in node_named(outcome, "row").cases if c.call == 30] == ["[841, 841]"]
    for wrong in (replace(case, call=60), replace(case, test="test_tables.py::test_gone")):
        with pytest.raises(HierdebugError) as raised:
            session.debug(replace(request, shown=(node, wrong)))
        assert raised.value.slug == "no-such-call"
