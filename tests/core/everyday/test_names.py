"""Names that are not defined, and imports that find nothing."""

import pytest

from hierdebug_core._propose.deduced.outdated import outdated_tests
from hierdebug_core._propose.deduced.proposer import deduce
from hierdebug_core._protocol.replies import FailureReport
from tests.core.everyday.support import (
    check,
    commit,
    edit,
    failure_of,
    git,
    project_at,
    proposals_for,
)

SHOP = {
    "shop/__init__.py": "",
    "shop/money.py": """
        def add_tax(n):
            return n * 2
        def cents(n):
            return n * 100
        def zero():
            return 0
        """,
    "test_it.py": "from shop.cart import f\nf()\n",
}


@pytest.mark.parametrize(
    "head, value, mended",
    [
        (
            "from .money import add_tax, zero\n",
            "cents(1)",
            "from .money import add_tax, cents, zero\n",
        ),
        (
            "from .money import (\n    add_tax,\n)\n",
            "cents(1)",
            "from .money import (\n    add_tax,\n    cents,\n)\n",
        ),
        ("import os\n", "cents(1)", "import os\n\nfrom shop.money import cents\n"),
        ("import os\nimport sys\n", "re.compile('')", "import os\nimport re\nimport sys\n"),
        (
            "import os\nfrom typing import Any\n",
            "Path()",
            "import os\nfrom pathlib import Path\nfrom typing import Any\n",
        ),
        (
            "from .money import zero\n",
            "datetime.now()",
            "from datetime import datetime\n\nfrom .money import zero\n",
        ),
        ("import os\n", "datetime.date.today()", "import datetime\nimport os\n"),
        ('"""Carts."""\n', "time.monotonic()", '"""Carts."""\n\nimport time\n'),
        (
            "from __future__ import annotations\n",
            "urllib.parse.quote('')",
            "from __future__ import annotations\n\nimport urllib.parse\n",
        ),
    ],
)
def test_an_import_is_written_like_the_others(make_project, head, value, mended):
    body = f"\n\ndef f():\n    return {value}\n"
    check(make_project({**SHOP, "shop/cart.py": head + body}), {"shop/cart.py": mended + body})


@pytest.mark.parametrize(
    ("head", "old", "new"),
    [
        ("from collections.abc import Sized\n", "collections.Sized", "Sized"),
        ("from .money import cents, zero\n", "money.cents(money.zero())", "cents(zero())"),
    ],
)
def test_a_module_is_not_named_once_its_members_are_imported(make_project, head, old, new):
    before, after = (f"{head}\n\ndef f():\n    return {each}\n" for each in (old, new))
    check(make_project({**SHOP, "shop/cart.py": before}), {"shop/cart.py": after})


def test_a_name_is_imported_as_other_files_import_it(make_project):
    cart = b"import os\r\ndef f():\r\n    return dt.date.today()\r\n"
    root = make_project({**SHOP, "shop/log.py": "import datetime as dt\n", "shop/cart.py": cart})
    check(root, {"shop/cart.py": {"import os": "import datetime as dt\r\nimport os"}})


@pytest.mark.parametrize(
    "code, change",
    [
        ("import math\ndef f():\n    return sqrt(4)\n", {"sqrt": "math.sqrt"}),
        ("def f():\n    return lenn([])\n", {"lenn": "len"}),
        ("def f():\n    total = 1\n    return totla + totla\n", {"totla": "total"}),
        (
            "class A:\n    size = 1\n    def get(self):\n        return size\nf = A().get\n",
            {"return size": "return self.size"},
        ),
        (
            "def nromalize():\n    pass\ndef f():\n    # We normalize first.\n    normalize()\n",
            {"nromalize": "normalize"},
        ),
    ],
)
def test_a_slip_in_a_name(make_project, code, change):
    check(make_project({**SHOP, "shop/cart.py": code}), {"shop/cart.py": change})


def test_a_corrected_spelling_is_carried_through(make_project):
    code = "def recieve():\n    pass\ndef f():\n    recieve()\n    recieve()\n"
    root = make_project({**SHOP, "shop/cart.py": code})
    commit(root)
    edit(root, "shop/cart.py", "def recieve", "def receive")
    check(root, {"shop/cart.py": {"recieve": "receive"}})


def test_a_variable_that_was_half_renamed(make_project):
    code = """
        def f():
            total = 0
            total += 1
            return total
        def g(total):
            return total
        """
    root = make_project({**SHOP, "shop/cart.py": code})
    commit(root)
    edit(root, "shop/cart.py", "total = 0", "amount = 0")
    check(
        root, {"shop/cart.py": {"total += 1\n    return total": "amount += 1\n    return amount"}}
    )


CALLERS = {
    **SHOP,
    "shop/cart.py": "from .money import cents, zero\ndef f():\n    return cents(1)\n",
    "shop/bill.py": "from shop import money\ndef g(cents):\n    return money.cents(cents)\n",
    "shop/api.py": "from shop.money import cents\n__all__ = ['cents']\n",
    "shop/far.py": "from .api import cents as c\n",
    "shop/coins.py": "def count(purse):\n    cents = purse.cents\n    return cents\n",
    "test_other.py": "from shop.money import cents\n",
}


def test_a_renamed_function_is_followed_everywhere_but_in_tests_and_namesakes(make_project):
    root = make_project(CALLERS)
    commit(root)
    edit(root, "shop/money.py", "def cents", "def minor_units")
    short_hash = commit(root, "Say minor units")
    renamed = {"cents": "minor_units"}
    expected = {f"shop/{name}.py": renamed for name in ("cart", "api", "far")}
    proposal = check(root, {**expected, "shop/bill.py": {".cents": ".minor_units"}})
    assert f'commit {short_hash} ("Say minor units")' in proposal.note
    assert "`cents` is still used in test_other.py, which may be outdated" in proposal.note


def test_a_moved_function_is_found_without_git(make_project):
    root = make_project({**CALLERS, "shop/units.py": "def cents(n):\n    return n * 100\n"})
    edit(root, "shop/money.py", "def cents(n):\n    return n * 100\n", "")
    expected = {
        "shop/cart.py": {"import cents, zero\n": "import zero\nfrom .units import cents\n"},
        "shop/bill.py": {"money": "units"},
        "shop/api.py": {"money": "units"},
    }
    check(root, expected)


def test_a_new_name_that_is_taken_is_imported_under_the_old(make_project):
    cart = "from .money import cents\ndef f(to_cents=1):\n    return cents(to_cents)\n"
    root = make_project({**SHOP, "shop/cart.py": cart})
    commit(root)
    edit(root, "shop/money.py", "cents", "to_cents")
    check(root, {"shop/cart.py": {"import cents": "import to_cents as cents"}})


def test_a_package_gets_back_a_name_that_it_passed_on(make_project):
    files = {
        "shop/__init__.py": "from .money import zero\n",
        "test_it.py": "from shop import cents\n",
    }
    check(make_project({**SHOP, **files}), {"shop/__init__.py": {"zero": "cents, zero"}})


@pytest.mark.parametrize("has_git", [True, False])
def test_a_renamed_module(make_project, has_git):
    plain = "import shop.money\ndef h():\n    return shop.money.zero()\n"
    root = make_project({**CALLERS, "shop/plain.py": plain})
    if has_git:
        commit(root)
    (root / "shop/money.py").rename(root / "shop/prices.py")
    names = ("cart", "bill", "api", "plain")
    check(root, {f"shop/{name}.py": {"money": "prices"} for name in names})


def test_a_renamed_class_is_followed_into_quoted_annotations(make_project):
    cart = """
        class Cart:
            def copy(self) -> 'list[Cart]':
                return 'Cart'
        def f():
            Cart()
        """
    root = make_project({**SHOP, "shop/cart.py": cart})
    commit(root)
    edit(root, "shop/cart.py", "class Cart", "class Basket")
    check(root, {"shop/cart.py": {"[Cart]": "[Basket]", "Cart()": "Basket()"}})


def test_a_dropped_import_is_no_rename_and_its_return_is_called_an_undo(make_project):
    cart = "from .money import add_tax, cents\ndef f():\n    return cents(1)\n"
    root = make_project({**SHOP, "shop/cart.py": cart})
    commit(root)
    edit(root, "shop/cart.py", "add_tax, cents", "add_tax, zero")
    assert check(root, {"shop/cart.py": {"zero": "cents, zero"}}).kind == "deduced"
    edit(root, "shop/cart.py", ", cents, zero", "")
    proposal = check(root, {"shop/cart.py": cart})
    assert proposal.note == "The edit undoes part of an uncommitted change."


def test_a_renamed_package(make_project):
    files = {"shop/util/__init__.py": "", "shop/util/text.py": "def f():\n    pass\n"}
    root = make_project({**SHOP, **files, "shop/cart.py": "from .util.text import f\n"})
    commit(root)
    git(root, "mv", "shop/util", "shop/common")
    check(root, {"shop/cart.py": {"util": "common"}})


def test_a_library_that_is_not_installed_is_not_taken_for_a_module_of_ours(make_project):
    cart = "import yaml\ndef f():\n    return yaml.safe_load('')\n"
    root = make_project({**SHOP, "shop/cart.py": cart, "shop/yaml.py": "def write():\n    pass\n"})
    assert proposals_for(root) == []


@pytest.mark.parametrize("has_git", [True, False])
def test_a_name_that_only_a_test_uses_makes_the_test_suspect(make_project, has_git):
    root = make_project({**SHOP, "test_it.py": "from shop.money import add_tax\n"})
    if has_git:
        commit(root)
    edit(root, "shop/money.py", "add_tax", "with_tax")
    assert proposals_for(root) == []
    found = outdated_tests(project_at(root), [failure_of(root)])
    assert "`add_tax` was renamed to `with_tax`" in found.remark
    assert "test_it.py:1 has not followed, so it may be outdated" in found.remark
    assert found.is_certain == has_git


def test_another_kind_of_failure_reads_no_file(make_project):
    project = project_at(make_project({**SHOP, "shop/cart.py": "def f():\n    {}['a']\n"}))
    failures = [failure_of(project.workspace.root), FailureReport("1 is not 2", "AssertionError")]
    assert deduce(project, failures) == []
    assert project.workspace.sources_read == []
    assert "paths" not in vars(project)
