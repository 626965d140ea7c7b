"""Attributes that an object lacks, and calls that don't fit a signature."""

import pytest

from tests.core.everyday.support import check, commit, edit, proposals_for

STORE = {
    "store.py": """
        class Store:
            def __init__(self, limit=1):
                self.limit = limit
            def fetch(self, key, fresh=False):
                return key
            def twice(self, key):
                return self.fetch(key, fresh=True) * 2
        class Cached(Store):
            def warm(self):
                return super().fetch(0)
        class Dog:
            def fetch(self, fresh=False):
                return self.fetch
        """,
    "app.py": """
        from store import Dog, Store
        def run():
            return Store(limit=2).twice(1) + Store().limit
        def untested(first: Store, store):
            return first.fetch(1, fresh=True), store.fetch(2)
        def play():
            dog = Dog()
            return dog.fetch(fresh=False)
        def unknown(thing):
            return thing.fetch
        """,
    "test_it.py": "import app\nassert app.run() == 3\n",
}


@pytest.mark.slow
def test_a_renamed_method_is_followed_on_its_own_class_alone(make_project):
    root = make_project(STORE)
    commit(root)
    edit(root, "store.py", "def fetch(self, key", "def load(self, key")
    expected = {
        "store.py": {"self.fetch(key": "self.load(key", "super().fetch": "super().load"},
        "app.py": {"first.fetch": "first.load", "store.fetch": "store.load"},
    }
    assert "Check app.py:10:" in check(root, expected).note


def test_an_override_is_renamed_with_its_method(make_project):
    code = """
        class A:
            def go(self):
                return 1
            def run(self):
                return self.go()
        class B(A):
            def go(self):
                return 2
        """
    root = make_project(
        {"a.py": code, "test_it.py": "from a import *\nassert A().run() + B().run() == 3\n"}
    )
    commit(root)
    edit(root, "a.py", "A:\n    def go", "A:\n    def step")
    check(root, {"a.py": {"go(": "step("}})


@pytest.mark.slow
def test_a_renamed_keyword_is_followed_in_calls_of_that_method_alone(make_project):
    root = make_project(STORE)
    edit(root, "store.py", "key, fresh=False", "key, reload=False")
    change = {"fresh=True": "reload=True"}
    check(root, {"store.py": change, "app.py": change})


def test_a_field_is_renamed_with_its_keyword(make_project):
    root = make_project(STORE)
    edit(root, "store.py", "limit", "capacity")
    check(root, {"app.py": {"limit": "capacity"}})


@pytest.mark.parametrize(
    "code, change",
    [
        ("def f():\n    found = []\n    found.apend(1)\n    found.apend(2)\n", {"apend": "append"}),
        ("class A:\n    MAX_SIZE = 1\ndef f():\n    return A.MAX\n", {"A.MAX": "A.MAX_SIZE"}),
        (
            "import enum\nclass C(enum.Enum):\n    DARK_RED = 1\ndef f():\n    return C.RED\n",
            {"C.RED": "C.DARK_RED"},
        ),
        (
            """
                import dataclasses
                @dataclasses.dataclass
                class P:
                    name: str
                def f():
                    return P(title='').title
                """,
            {"title": "name"},
        ),
        (
            """
                import functools
                def g(secret):
                    pass
                def f():
                    g(key=1)
                    dict(key=1)
                    functools.partial(g, key=2)
                """,
            {"g(key": "g(secret", "g, key": "g, secret"},
        ),
        (
            """
                def g(secret):
                    pass
                def wrap(**given):
                    g(**given)
                def f():
                    wrap(key=1)
                """,
            {"key=": "secret="},
        ),
    ],
)
def test_the_new_name_is_found_without_git(make_project, code, change):
    check(make_project({"a.py": code, "test_it.py": "import a\na.f()\n"}), {"a.py": change})


@pytest.mark.slow
def test_a_typo_in_a_librarys_name(make_project):
    code = "import json\ndef f():\n    return json.dumsp(1)\n"
    check(
        make_project({"a.py": code, "test_it.py": "import a\na.f()\n"}),
        {"a.py": {"dumsp": "dumps"}},
    )


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("from collections import Mapping\n", {"collections": "collections.abc"}),
        (
            "from collections import Counter, Mapping\n",
            {", Mapping": "\nfrom collections.abc import Mapping"},
        ),
        ("import urllib\nurllib.quote('a b')\n", {"urllib": "urllib.parse"}),
        (
            "import collections\ncollections.deque, collections.Hashable\n",
            {"ions\n": "ions\nimport collections.abc\n", ".Hashable": ".abc.Hashable"},
        ),
    ],
)
def test_a_name_that_the_standard_library_has_in_a_submodule(make_project, code, change):
    check(make_project({"a.py": code, "test_it.py": "import a\n"}), {"a.py": change})


def test_the_same_name_in_another_standard_module_is_only_worth_a_try(make_project):
    root = make_project({"a.py": "from fractions import gcd\n", "test_it.py": "import a\n"})
    (proposal,) = proposals_for(root)
    assert proposal.patch.changes[0].after.text == "from math import gcd\n"
    assert proposal.prior < 0.5


def test_a_value_that_is_none_has_no_mechanical_answer(make_project):
    code = "def f(text=None):\n    return text.strip()\n"
    assert proposals_for(make_project({"a.py": code, "test_it.py": "import a\na.f()\n"})) == []


def test_a_typo_in_a_definition_is_undone_and_not_spread(make_project):
    root = make_project(STORE)
    commit(root)
    edit(root, "store.py", "self.limit", "self.limti")
    proposal = check(root, {"store.py": {"limti": "limit"}})
    assert proposal.description.startswith("undid part of an uncommitted change")


PAY = {
    "pay.py": "def fee(amount, log, rate):\n    return amount - rate\n",
    "app.py": """
        from pay import fee
        def run():
            return fee(5, None, 2)
        def untested(x):
            return fee(x, log=print, rate=1), fee(x, None, rate=3)
        """,
    "test_it.py": "import app\nassert app.run() == 3\n",
}


def test_a_removed_parameter(make_project):
    root = make_project(PAY)
    commit(root)
    edit(root, "pay.py", "log, ", "")
    check(root, {"app.py": {"None, ": "", "log=print, ": ""}})


def test_reordered_parameters_leave_alone_the_calls_that_were_updated(make_project):
    app = """
        from pay import fee
        def run():
            return fee(5, None, 2)
        def done(a, b):
            return fee(a, None, b)
        """
    root = make_project({**PAY, "app.py": app})
    commit(root)
    edit(root, "pay.py", "amount, log, rate", "rate, log, amount")
    edit(root, "app.py", "a, None, b", "b, None, a")
    check(root, {"app.py": {"5, None, 2": "2, None, 5"}}, ran=[("pay.py", "fee")])


@pytest.mark.parametrize(("parameters", "call"), [("", ""), ("amount", "3"), ("n", "n=3")])
def test_a_method_that_lacks_self_gets_it(make_project, parameters, call):
    tax = f"class Tax:\n    def due({parameters}):\n        return 1\n"
    root = make_project({"tax.py": tax, "test_it.py": f"from tax import Tax\nTax().due({call})\n"})
    with_self = ", ".join(filter(None, ["self", parameters]))
    check(root, {"tax.py": {f"due({parameters})": f"due({with_self})"}})
