"""What `fix` answers when a name has gone missing."""

import pytest

from tests.core.everyday.support import commit, edit
from tests.core.repair.support import passes_with_patch, run

pytestmark = pytest.mark.slow

PRICES = "def gross(net):\n    return net * 1.2\n"
ORDERS = "from prices import gross\n\n\ndef total(nets):\n    return sum(map(gross, nets))\n"
TESTS = "from orders import total\n\n\ndef test_total():\n    assert total([10]) == 12\n"


@pytest.fixture
def shop(make_project):
    def make(**files):
        files = {"prices": PRICES, "orders": ORDERS, "test_it": TESTS, **files}
        root = make_project({f"{name}.py": text for name, text in files.items()})
        commit(root)
        edit(root, "prices.py", "def gross", "def with_tax")
        return root

    return make


def test_a_rename_that_keeps_a_test_file_from_being_imported_is_carried_through(shop):
    root = shop()
    outcome = run(root)
    assert outcome.status == "fixed"
    assert [change.path.name for change in outcome.patch] == ["orders.py"]
    assert outcome.patch.changes[0].after.text == ORDERS.replace("gross", "with_tax")
    assert passes_with_patch(root, outcome)


def test_the_edit_is_only_suggested_where_pytest_cannot_start(shop):
    outcome = run(shop(conftest="import orders\n"))
    assert (outcome.status, outcome.confidence.level) == ("suggested", "low")
    assert outcome.patch.changes[0].after.text == ORDERS.replace("gross", "with_tax")


def test_a_test_that_has_not_followed_a_rename_is_called_outdated(shop):
    tests = "import prices\n\n\ndef test_gross():\n    assert prices.gross(10) == 12\n"
    outcome = run(shop(orders="", test_it=tests))
    assert (outcome.status, outcome.slug) == ("not_fixed", "outdated-test")
    assert "test_it.py:5" in outcome.message
    assert not outcome.patch and not outcome.stats.candidates


def test_a_file_of_any_name_holds_tests_even_if_it_cannot_be_imported(shop):
    root = shop(orders="", test_it="", check_it="from prices import gross\n")
    outcome = run(root, pytest_args=["-o", "python_files=check_*.py"])
    assert (outcome.slug, bool(outcome.patch)) == ("outdated-test", False)
