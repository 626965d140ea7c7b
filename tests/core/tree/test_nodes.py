"""What the tree says of each node, and which nodes lead somewhere."""

import pytest

from hierdebug_core._phrases import describe_folded, describe_state, parted
from hierdebug_core._source.functions import functions_in
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.call_graph import CallGraph
from hierdebug_core._tree.nodes import Findings, build_tree
from hierdebug_core._tree.outline import build_outlines

CODE = """
    def top(x):
        return middle(x) + aside(x)

    def middle(x):
        return leaf(x)

    def leaf(x):
        return x - 1

    def aside(x):
        return x

    def other(x):
        return x
    """
CALLS = {"top": {"middle": 2, "aside": 2}, "middle": {"leaf": 5}}


@pytest.fixture
def tree_of(make_project):
    def build(code=CODE, calls=CALLS, roots=("top",), suspect=(), edit=False, **findings):
        workspace = Workspace(make_project({"a.py": code}))
        source = workspace.source(workspace.root / "a.py")
        named = {each.name: each for each in functions_in(source)}
        graph = CallGraph(workspace)
        for caller, callees in calls.items():
            graph.callees[named[caller].key] = {named[n].key: line for n, line in callees.items()}
        after = source.with_text(source.text.replace("x - 1", "x + 1"))
        patch = Patch((FileChange(source, after),) * edit)
        ran, blamed = {source.path: set(range(99))}, {source.path: set(suspect)}
        outlines = build_outlines([named[name] for name in roots], graph)
        return build_tree(workspace, outlines, Findings(ran, blamed, patch=patch, **findings))

    return build


def states(tree, **options):
    return {node.name: describe_state(node, **options) for node in tree.walk()}


def test_the_path_to_a_suspect_is_suspect_and_the_rest_is_folded(tree_of):
    tree = tree_of(suspect=[8])
    assert states(tree) == dict.fromkeys(["top", "middle", "leaf"], "suspect") | {
        "aside": "passing"
    }
    shown, folded = parted(tree)
    assert [node.name for node in shown] == ["middle"]
    assert describe_folded(folded) == "1 function not suspected"


def test_with_no_suspect_nothing_is_folded(tree_of):
    tree = tree_of()
    assert (tree.status, parted(tree)) == ("passing", (list(tree.children), []))


@pytest.mark.parametrize("roots", [["top"], ["top", "other"]])
def test_the_root_of_failing_tests_never_passes(tree_of, roots):
    assert tree_of(roots=roots, has_failures=True).status == "suspect"


def test_nothing_is_fixed_until_the_fix_is_written(tree_of):
    tree = tree_of(edit=True, solved=True, has_failures=True)
    before, after = states(tree), states(tree, applied=True)
    assert (before["top"], before["middle"], before["leaf"]) == ("suspect",) * 2 + (
        "fix goes here",
    )
    assert (after["top"], after["middle"], after["leaf"]) == ("passing", "passing", "fixed")


def test_an_edit_that_leaves_something_failing_fixes_no_node(tree_of):
    assert states(tree_of(edit=True, has_failures=True))["leaf"] == "suspect"


@pytest.mark.parametrize(
    ("above", "name"),
    [
        ("pass", "lines 4-6"),
        ("# Add up the prices. Tax comes later.", "# Add up the prices"),
        ("# --- Totals: ---", "# Totals"),
        ("# ------", "lines 4-6"),
        ("# pylint: disable=all", "lines 4-6"),
        ("# total = sum(prices)", "lines 4-6"),
    ],
)
def test_a_block_is_named_by_its_comment_or_its_lines(tree_of, above, name):
    code = f"""
        def top(prices):
            assert prices
            {above}
            total = 0
            for price in prices:
                total += price
            return total
        """
    (block,) = (node for node in tree_of(code, {}).children if node.lines == (4, 6))
    assert block.name == name
    assert block.source.startswith("def compute_total(")
