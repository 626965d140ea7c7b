"""Which lines are shown as suspects, in what order, and for what reason."""

import subprocess

import pytest

from tests.core.repair.support import run
from tests.core.search.support import opened
from tests.programs import git_program

pytestmark = pytest.mark.slow


def suspects_of(root):
    """By file and the line's text, their reasons. Most suspect first."""
    outcome = run(root, action="trace")
    return {
        (each.file, outcome.texts[each.file].splitlines()[each.line - 1].strip()): each.reason
        for each in outcome.suspects
    }


SETTINGS = """
    BASE = 2
    STEP = BASE * 5
    UNREAD = 1
    RATES = {}
    RATES["a"] = 3

    class Limits:
        MOST = 90
"""
PRICES = """
    from shop import STEP as INCREMENT, settings
    from shop.settings import Limits

    total = 7

    class Basket:
        FEE = 4

        def price(self, count, kind="a", extra=6, *, rounded=False):
            total = count * settings.RATES[kind] + self.FEE + extra
            return total + INCREMENT if rounded else min(total, Limits.MOST)

    class Parcel:
        FEE = 11
"""


def test_the_constants_and_defaults_that_the_failing_lines_read_are_suspects(make_project):
    files = {
        "shop/__init__.py": "from .settings import STEP\n",
        "shop/settings.py": SETTINGS,
        "shop/prices.py": PRICES.replace(", extra=6, ", ",\n            extra=6,\n            "),
        "test_shop.py": """
            from shop.prices import Basket

            def test_price():
                assert Basket().price(2, extra=1) == 0
        """,
    }
    suspects = suspects_of(make_project(files))
    reasons = {text: reason for (_, text), reason in suspects.items()}
    assert {text for file, text in suspects if file == "shop/settings.py"} == {
        "BASE = 2", "STEP = BASE * 5", "RATES = {}", 'RATES["a"] = 3', "MOST = 90",
    }  # fmt: skip
    assert reasons["FEE = 4"] == "Basket.price uses FEE"
    assert reasons['def price(self, count, kind="a",'] == "it is the default of kind"
    assert reasons["*, rounded=False):"] == "it is the default of rounded"
    # The test passes another value for the one, and a variable hides the other.
    assert reasons.keys().isdisjoint({"extra=6,", "total = 7"})
    assert list(reasons)[-1] == "FEE = 11"


def test_the_changed_line_of_a_class_constant_comes_first(make_project):
    code = """
        import re

        class Code:
            SHAPE = re.compile(
                r"[A-Z]+[0-9]*",
            )

            def accepts(self, text):
                if not self.SHAPE.fullmatch(text.strip()):
                    return False
                return True
    """
    tests = "from codes import Code\ndef test_letters():\n    assert Code().accepts('AB')\n"
    root = make_project({"codes.py": code, "test_codes.py": tests})
    git = [git_program(), "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *command], cwd=root, check=True)
    (root / "codes.py").write_text((root / "codes.py").read_text().replace("]*", "]+"))
    first, second, *_ = suspects_of(root).items()
    assert first == (("codes.py", 'r"[A-Z]+[0-9]+",'), "it was changed lately")
    assert second[0][1].startswith("if not self.SHAPE")


CAREFUL = '''
    def number_in(text):
        """The number, or zero."""
        found: int
        try:
            found = int(
                text.strip(),
            )
        except KeyError:
            found = 0
        else:
            pass
        finally:
            text = None
        return found + 1
'''
CAREFUL_TESTS = "from careful import number_in\ndef test_it():\n    assert number_in('4') == 4\n"


def test_a_statement_is_shown_once_and_only_if_it_could_be_wrong(make_project):
    suspects = suspects_of(make_project({"careful.py": CAREFUL, "test_it.py": CAREFUL_TESTS}))
    assert {text for _, text in suspects} == {"found = int(", "text = None", "return found + 1"}
    assert suspects["careful.py", "return found + 1"] == "it gives the value that the test rejects"


def test_the_search_reaches_every_line_of_a_small_function(make_project):
    root = make_project({"careful.py": CAREFUL, "test_it.py": CAREFUL_TESTS})
    with opened(root) as project:
        (suspect,) = project.search().tree.evidence.suspects.values()
    assert suspect.lines.keys() >= {4, 5, 6, 13, 14}
    assert max(suspect.lines.values()) == pytest.approx(1)
    assert min(suspect.lines.values()) >= 0.15


LETTERS = """
    def greeting_of(name):
        return name.strip() + "!"

    def signature_of(name):
        return name.strip() + "."

    def letter(reader, writer):
        return [greeting_of(reader), signature_of(writer)]
"""


@pytest.mark.parametrize("name, first", [("greetings", "!"), ("the_signature", ".")])
def test_code_that_the_test_is_named_after_comes_before_its_twin(make_project, name, first):
    tests = f"from mail import letter\ndef test_{name}():\n    assert not letter('a', 'b')\n"
    suspects = suspects_of(make_project({"mail.py": LETTERS, "test_mail.py": tests}))
    twins = [text for _, text in suspects if "strip" in text]
    assert len(twins) == 2
    assert twins[0].endswith(f'"{first}"')


def test_code_that_passing_tests_run_comes_after_its_twin(make_project):
    tests = """
        import mail

        def test_one():
            assert not mail.letter("a", "b")

        def test_two():
            assert mail.greeting_of("c")
    """
    suspects = suspects_of(make_project({"mail.py": LETTERS, "test_mail.py": tests}))
    assert [reason for (_, text), reason in suspects.items() if "strip" in text] == [
        "run by 1 failing and 0 passing tests",
        "run by 1 failing and 1 passing tests",
    ]
