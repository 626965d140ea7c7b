import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hierdebug_core._errors import HierdebugError
from hierdebug_core._source.target import names_tests, resolve_target
from hierdebug_core._source.workspace import Workspace

MODULE = """
    LIMIT = 3

    class Cart:
        def __init__(self): ...
        def total(self):
            def add(item):
                return item
            return add
        @property
        def size(self): ...
        @size.setter
        def size(self, value): ...
        def clear(self): ...

    class Shelf:
        def clear(self): ...

    @typing.overload
    def scale(x: int): ...
    @cache
    def scale(x): ...

    def twice(): ...
    def twice(): ...
"""


@pytest.fixture
def root(make_project):
    return make_project({"shop/cart.py": MODULE})


@pytest.mark.parametrize(
    ("suffix", "def_line"),
    [
        ("::Cart.total", 5),
        ("::Cart::total", 5),
        ("::total", 5),
        ("::total()", 5),
        ("::total.add", 6),
        ("::Cart.total.<locals>.add", 6),
        ("::Cart", 4),
        ("::Cart.size", 10),
        ("::scale", 21),
        ("::twice", 24),
        (":7", 6),
        (":8", 5),
        (":8:12", 5),
        (":11", 12),
        (":19", 21),
    ],
)
def test_finds_the_function(root, suffix, def_line):
    assert resolve_target(Workspace(root), "shop/cart.py" + suffix).def_line == def_line


@pytest.mark.parametrize(
    ("target", "slug", "remedy"),
    [
        ("shop/cart.py", "bad-target", "path.py::function"),
        ("shop/cart.py::", "bad-target", "path.py::function"),
        ("shop/carts.py::total", "no-such-file", f"Did you mean shop{os.sep}cart.py?"),
        ("shop::total", "no-such-file", "Check the path"),
        ("shop/cart.py::totl", "no-such-function", "Did you mean Cart.total?"),
        ("shop/cart.py::Shelf.total", "no-such-function", "Did you mean Cart.total?"),
        ("shop/cart.py::zzz", "no-such-function", "It has Cart.__init__"),
        ("shop/cart.py::Shelf", "no-such-function", "Name a method: Shelf.clear"),
        ("shop/cart.py::clear", "ambiguous-target", "Cart.clear, Shelf.clear"),
        ("shop/cart.py:1", "no-such-function", "nearest function is Cart.__init__"),
        ("shop/cart.py:99", "no-such-function", "1 to 24"),
    ],
)
def test_errors_name_the_remedy(root, target, slug, remedy):
    with pytest.raises(HierdebugError) as raised:
        resolve_target(Workspace(root), target)
    assert raised.value.slug == slug
    assert remedy in str(raised.value)


def test_a_path_is_relative_to_the_folder_or_else_the_root_or_absolute(root):
    workspace = Workspace(root / "shop")
    for path in ("cart.py", "shop/cart.py", root / "shop" / "cart.py"):
        assert resolve_target(workspace, f"{path}:5").source.path == root / "shop" / "cart.py"


@pytest.mark.skipif(os.name == "nt", reason="the absolute path above has a real drive letter")
def test_a_drive_letters_colon_is_part_of_the_path(make_project):
    workspace = Workspace(make_project({"C:/m.py": "def f(): ..."}))
    assert resolve_target(workspace, "C:/m.py:1") is resolve_target(workspace, "C:/m.py::f")


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege")
def test_a_link_is_resolved(root):
    (root / "link.py").symlink_to(root / "shop" / "cart.py")
    assert resolve_target(Workspace(root), "link.py::total").source.path.name == "cart.py"


@pytest.mark.parametrize("name", ["shop/cart.py", "never_saved.py"])
def test_unsaved_text_counts(root, name):
    workspace = Workspace(root, {root / name: "def typed():\n    return (1 +\n"})
    assert resolve_target(workspace, f"{name}:2").name == "typed"


PIECES = ["shop/cart.py", "::", ":", ".", "Cart", "total", "5", "\0", "/", "(", "\ud800", "9" * 300]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_any_text_gives_a_function_or_our_error(root, target):
    try:
        assert resolve_target(Workspace(root), target).source.path.name == "cart.py"
    except HierdebugError as error:
        assert error.slug


def test_what_pytest_takes_can_stand_in_place_of_a_function(make_project):
    files = ("shop/cart.py", "tests/unit/test_cart.py", "test.py", "../test_other.py")
    workspace = Workspace(make_project(dict.fromkeys(files, "")))
    file = "tests/unit/test_cart.py"
    tests = ["tests", "tests/unit/", "test.py", file, f"{file}::TestCart", f"{file}::test_a[1.5]"]
    others = ["", "shop", "shop/cart.py", "shop/cart.py::Cart", "../test_other.py", "\0", "tests/x"]
    others += [f"{file}:3", f"{file}::test_a", f"{file}::TestCart.test_a"]
    assert [each for each in (*tests, *others) if names_tests(workspace, each)] == tests
