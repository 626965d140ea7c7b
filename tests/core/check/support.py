"""A small shop, and real git to make diffs of it."""

import shutil
import subprocess
import textwrap

from tests.programs import git_program

SHOP = {
    "shop.py": """
        RATE = 10


        def discount(price, percent):
            return price + price * percent // 100


        def shipping(weight):
            if weight > 20:
                return 9
            return 4


        def tax(price):
            return price * RATE // 100
        """,
    "test_shop.py": """
        from shop import discount, shipping, tax

        def test_discount():
            assert discount(200, 10) == 180

        def test_no_discount():
            assert discount(200, 0) == 200

        def test_light():
            assert shipping(12) == 4

        def test_heavy():
            assert shipping(25) == 9

        def test_tax():
            assert tax(50) == 5
        """,
}
MEND = ("price + price", "price - price")
SOUND_SHOP = {**SHOP, "shop.py": SHOP["shop.py"].replace(*MEND)}


def git(root, *arguments):
    settings = ("user.name=A", "user.email=a@example.com", "commit.gpgsign=false")
    options = [word for each in (*settings, "core.autocrlf=false") for word in ("-c", each)]
    result = subprocess.run(
        [git_program(), *options, *arguments], cwd=root, capture_output=True, check=True
    )
    return result.stdout


def commit(root):
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
    return root


def edit(root, changes):
    """A change is the new content, a pair of old and new text, or None to delete the file."""
    for name, change in changes.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if change is None:
            path.unlink()
        elif isinstance(change, tuple):
            old, new = (each.encode() for each in change)
            assert old in path.read_bytes()
            path.write_bytes(path.read_bytes().replace(old, new))
        elif isinstance(change, str):
            path.write_bytes(textwrap.dedent(change).lstrip("\n").encode())
        else:
            path.write_bytes(change)


def diff_of(root, changes, *options):
    """git's diff for the changes, which are made in a copy."""
    other = root.with_name("edited")
    shutil.rmtree(other, ignore_errors=True)
    commit(shutil.copytree(root, other, ignore=shutil.ignore_patterns(".git")))
    edit(other, changes)
    git(other, "add", "-A")
    return git(other, "diff", "--cached", "--no-color", "--no-ext-diff", *options)
