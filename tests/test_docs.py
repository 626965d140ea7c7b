"""The manual agrees with the product. Its other examples run in the tests of their subjects."""

import re
import shlex
import subprocess
import sys
import tomllib

import pytest

from hierdebug_core import Settings
from hierdebug_core._cli.mcp import SDK
from realcode_bench._cli.main import _command_for
from tests.core.cli.projects import CHECKOUT

PAGES = {
    path: path.read_text("utf-8")
    for path in [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
}
MANUAL = "\n".join(PAGES.values())


def blocks(language, text=MANUAL):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def page(name):
    return PAGES[CHECKOUT / "docs" / name]


def test_every_link_leads_somewhere():
    links = [
        (path, file, anchor)
        for path, text in PAGES.items()
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text)
    ]
    assert links
    for path, file, anchor in links:
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), (path.name, file)
        headings = re.findall("^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors, (path.name, file, anchor)


def test_every_kind_of_message_is_explained():
    files = [*CHECKOUT.glob("hierdebug_*/**/*.py"), *CHECKOUT.glob("server/**/*.py")]
    code = "".join(path.read_text("utf-8") for path in files)
    slugs = set(re.findall(r'slug ?= ?"([a-z-]+)"', code))
    assert "no-pytest" in slugs
    assert {slug for slug in slugs if f"`{slug}`" not in MANUAL} == set()


def test_the_readme_leads_to_every_page():
    readme = PAGES[CHECKOUT / "README.md"]
    pages = [path.name for path in PAGES if path.parent.name == "docs"]
    assert [name for name in pages if f"(docs/{name})" not in readme] == []


def test_the_readme_s_figures_are_those_of_the_benchmarks():
    rows = re.findall(r"^\|[^|\n]+\| \d[^|\n]*\|$", PAGES[CHECKOUT / "README.md"], re.MULTILINE)
    assert rows
    assert [row for row in rows if row not in page("benchmarks.md")] == []


def test_every_setting_is_explained():
    names = [field.alias for field in Settings.model_fields.values()]
    missing = [name for name in names if f"`{name}`" not in page("settings.md")]
    assert missing == ["formatVersion"]  # Only files have it, and the page spells it as they do.


def test_nothing_is_installed_by_our_name_which_on_pypi_is_a_stranger_s():
    assert not re.findall(r"""(?:pipx?|tool) install ["']?hierdebug""", MANUAL)
    assert f'pip install "{SDK}"' in page("install.md")


def test_the_long_benchmarks_commands_are_accepted():
    lines = "".join(blocks("sh")).replace("\\\n", "").replace("$(\n", "$(").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if "--bench" in line]
    assert commands
    for _, _, *arguments in commands:
        _command_for(arguments).make_context("bench", arguments)


def test_the_example_settings_are_valid():
    (example,) = blocks("toml", page("settings.md"))
    settings = Settings.parse(tomllib.loads(example)["tool"]["hierdebug"], origin="The manual")
    assert settings.budget == 120


@pytest.mark.slow
def test_the_python_example_prints_a_fix():
    (example,) = blocks("python", page("api.md"))
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=CHECKOUT, text=True)
    assert re.search(r"^fixed .*^\+ +if copies >= minimum:", printed, re.MULTILINE | re.DOTALL)
    assert printed.splitlines()[-1].startswith("passes ")
