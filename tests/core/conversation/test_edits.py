"""An answer's edits, in each form that models write them, become the same patch."""

import random
import textwrap

import pytest

from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._propose.conversation.answers import Lookup, read_answer
from hierdebug_core._propose.conversation.edits import patch_from
from hierdebug_core._propose.conversation.files import Unusable
from hierdebug_core._propose.conversation.lookups import Texts
from hierdebug_core._source.functions import functions_in
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Workspace

SHOP = '''\
"""Prices."""

import math

RATE = 2


def tax(price, places=1):
    """What the state takes."""
    return round(price * RATE, places)  # never negative


class Cart:
    LIMIT = 3

    def total(self, prices):
        whole = sum(prices)
        return whole - tax(whole)

    def label(self):
        return 'cart of ' + str(math.floor(self.LIMIT))
'''
PLUS = SHOP.replace("whole - tax", "whole + tax")
TOTAL = "def total(self, prices):\n    whole = sum(prices)\n    return whole + tax(whole)"
INDENTED = textwrap.indent(TOTAL, "    ")


def fenced(code, path="shop.py", language="python"):
    return f"{path}\n```{language}\n{code}\n```\n"


def replacing(old, new, path="shop.py"):
    return fenced(f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE", path)


@pytest.fixture
def edit(make_project):
    def apply(answer, shop=SHOP, secrets=None, **files):
        others = {f"{name}.py": text for name, text in files.items()}
        root = make_project({"shop.py": shop.encode(), "test_shop.py": "X = 1\n", **others})
        workspace = Workspace(root)
        suspects = functions_in(workspace.source(root / "shop.py"))
        blocks = read_answer(answer).edits
        patch = patch_from(blocks, workspace, suspects, Secrets(secrets or {}), Patch())
        return {change.path.stem: change.after.text for change in patch}

    return apply


FORMS = {
    "search and replace": replacing(
        "        return whole - tax(whole)", "        return whole + tax(whole)"
    ),
    "without indentation": replacing("return whole - tax(whole)", "return whole + tax(whole)"),
    "part of a line": replacing("whole - tax", "whole + tax"),
    "no fence": "shop.py\n<<<<<<< SEARCH\nwhole - tax\n=======\nwhole + tax\n>>>>>>> REPLACE",
    "a diff": fenced(
        "--- a/shop.py\n+++ b/shop.py\n@@ -99,2 +99,2 @@\n         whole = sum(prices)\n"
        "-        return whole - tax(whole)\n+        return whole + tax(whole)",
        "",
        "diff",
    ),
    "a method": fenced(TOTAL),
    "an indented method": fenced(INDENTED),
    "no path": fenced(TOTAL, "Here is the fix:"),
    "the path in a comment": fenced(f"# shop.py\n{TOTAL}", ""),
    "a bold path": fenced(TOTAL, "**`./shop.py`**"),
    "a part of the class": fenced(
        f"class Cart:\n    # ...\n{INDENTED}\n\n    def label(self): ..."
    ),
    "the whole file": fenced(PLUS),
    "the whole file, restyled": fenced(
        PLUS.replace("'cart of '", '"cart of "').replace("  # never negative", "")
    ),
    "after thinking": f"<think>\n{fenced('def tax(price): return 0')}</think>\n{fenced(TOTAL)}",
    "a fence that is never closed": fenced(TOTAL).removesuffix("```\n"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_each_form_gives_the_same_edit(edit, form, newline):
    assert edit(FORMS[form], SHOP.replace("\n", newline)) == {"shop": PLUS.replace("\n", newline)}


def test_constants_defaults_helpers_and_imports_go_to_their_places(edit):
    code = """\
import math
from decimal import Decimal

RATE = 3

def exact(price):
    return Decimal(price)

def tax(price, places=2):
    return round(exact(price) * RATE, places)  # never negative
"""
    expected = (
        SHOP.replace("import math\n", "import math\nfrom decimal import Decimal\n")
        .replace("RATE = 2", "RATE = 3")
        .replace("def tax(", "def exact(price):\n    return Decimal(price)\n\n\ndef tax(")
        .replace("places=1", "places=2")
        .replace("round(price *", "round(exact(price) *")
    )
    assert edit(fenced(code)) == {"shop": expected}


def test_a_class_constant_and_a_second_file(edit):
    answer = fenced("class Cart:\n    LIMIT = 4") + replacing("A = 1", "A = 2", "other.py")
    assert edit(answer, other="A = 1\n") == {
        "shop": SHOP.replace("LIMIT = 3", "LIMIT = 4"),
        "other": "A = 2\n",
    }


def test_a_general_fix_keeps_all_its_parts_and_its_comment(edit):
    new = "        # An empty cart is free.\n        if not prices:\n            return 0\n"
    old = "        whole = sum(prices)"
    answer = replacing(old, new + old) + replacing("whole - tax", "whole + tax")
    assert edit(answer) == {"shop": PLUS.replace(old, new + old)}


def test_a_change_of_looks_alone_is_no_edit(edit):
    assert edit(replacing("'cart of '", '"cart of "')) == {}


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (replacing("X = 1", "X = 2", "test_shop.py"), "never edited"),
        (replacing("X = 1", "X = 2", "../outside.py"), "has no Python file"),
        (replacing("return nothing", "return 1"), "has no line `return nothing`"),
        (fenced("def tax(price:\n    return 1"), "not valid Python"),
        (fenced("def unheard_of(): return 1", "Try this:"), "names no file"),
    ],
)
def test_what_cannot_be_applied_is_refused_with_the_true_reason(edit, answer, told):
    with pytest.raises(Unusable, match=told):
        edit(answer)


def test_a_masked_line_that_is_copied_keeps_its_secret_and_the_mask_is_never_written(edit):
    secrets = {"API_TOKEN": "s3cr3t-t0ken-value"}
    shop = 'def key():\n    token = "s3cr3t-t0ken-value"\n    return token[1:]\n'
    shown = Secrets(secrets).hide_in_code(shop)
    assert "s3cr3t" not in shown
    assert edit(fenced(shown.replace("[1:]", "")), shop, secrets) == {
        "shop": shop.replace("[1:]", "")
    }
    with pytest.raises(Unusable, match="hidden value"):
        edit(fenced(shown.replace("token = ", "token = 'x' + ")), shop, secrets)


def test_questions_checks_and_words_are_told_apart():
    answer = read_answer(
        "The rate looks wrong.\nshow tax\n- `find RATE`\n```\nvalues shop.py:10 price\n```\n"
        "run\n```python\ntax(1)\n```\n**check**\n```python\nassert tax(0) == 0\n```\n"
        "It prints:\n```\n0\n```"
    )
    assert answer.lookups == [
        Lookup("show", "tax"),
        Lookup("find", "RATE"),
        Lookup("values", "shop.py:10 price"),
    ]
    assert (answer.runs, answer.checks, answer.edits) == (["tax(1)"], ["assert tax(0) == 0"], [])
    assert answer.words[0] == "The rate looks wrong."


def test_a_search_for_nothing_is_refused(tmp_path):
    (lookup,) = read_answer("find ``").lookups
    with pytest.raises(Unusable, match="Give a name"):
        Texts(Workspace(tmp_path), [], Secrets({})).find(lookup.subject, 1000)


def test_a_garbled_answer_is_an_edit_of_the_source_or_is_refused(edit):
    chance, lines = random.Random(0), "\n".join(FORMS.values()).split("\n")
    edited = 0
    for _ in range(300):
        start = chance.randrange(len(lines))
        kept = [line for line in lines[start : start + 25] if chance.random() < 0.85]
        try:
            files = edit("\n".join(kept))
        except Unusable:
            continue
        assert set(files) <= {"shop"}
        edited += bool(files)
    assert edited > 20
