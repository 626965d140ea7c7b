from html.parser import HTMLParser

import pytest

from realcode_bench._bugs.formats import BugResult, summarise
from realcode_bench._bugs.pages import run_page
from realcode_bench._cli.main import main
from realcode_bench._report.page import render
from realcode_bench._runs.store import Plan, Store
from tests.bench.records import options

MARKUP = '</pre><script src="x">{{ 1 + 1 }}</script><img src=x> & [bold]'


def result(name, attempt=None, **fields):
    verdict = {"status": "fixed" if attempt else "not_fixed", "right": bool(attempt)}
    usual = {"kind": None, "wrong": True, "lines": 3, "attempt": attempt, "answers": 1}
    return BugResult(id=name, **usual | verdict | fields)


def plan_for(results, **fields):
    settings = options(**{"protocol": "strict", "python": "python"} | fields)
    return Plan(settings=settings, versions={}, tasks=[each.id for each in results])


def report(results, **fields):
    settings = plan_for(results, **fields).settings
    summary = summarise(settings, results, knows_faults=False)
    return Parsed(render(run_page(settings, summary, results)))


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_rates_by_length_and_by_attempts():
    results = [
        result("a", 1, lines=5, prompt_tokens=90, output_tokens=10, seconds=2),
        result("b", 3, lines=6, prompt_tokens=500, seconds=4),
        result("c", lines=10, seconds=6),
        result("d", wrong=False, right=True, status="already_right", lines=30),
    ]
    summary = summarise(plan_for(results, attempts=3).settings, results, knows_faults=False)
    lengths = {name: (g["accuracy"], g["rsr"]) for name, g in summary["by_length"].items()}
    assert lengths == {"1-5": (1, 1), "6-10": (0.5, 0.5), "21+": (1, None)}
    attempts = {name: (g["accuracy"], g["fixed"]) for name, g in summary["by_attempts"].items()}
    assert attempts == {"1": (0.5, 1), "2": (0.5, 1), "3": (0.75, 2)}
    assert (summary["tokens_per_bug"], summary["seconds_per_bug"]) == (200, 4)


def test_a_report_loads_nothing_and_keeps_text_as_text():
    page = report([result(MARKUP, 1, kind=MARKUP, message="a\x1b\ud800", diff=f"+{MARKUP}\n")])
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert page.attributes.isdisjoint({"src", "href"})
    assert "url(" not in page.text
    assert f"+{MARKUP}" in page.text
    assert r"a\x1b\ud800" in page.text


def test_a_report_has_the_published_figures_of_its_set():
    results = [result("a", 1), result("b")]
    assert all(text in report(results).text for text in ("50.0% (1/2)", "MGDebugger", "39.0%"))
    assert "Published" not in report(results, bench="realbugs").text
    assert "Accuracy" in report([]).text


@pytest.fixture
def stored(tmp_path):
    def store_run(name, results, **fields):
        store = Store(tmp_path / name)
        with store.locked():
            store.start(plan_for(results, **fields))
            for each in results:
                store.add(each)
        return str(store.folder)

    return store_run


def test_runs_are_compared_on_the_tasks_that_they_share(stored, tmp_path, capsys):
    ours = stored("ours", [result("a", 1, diff="+mended\n"), result("b", 1), result("c")])
    other = stored("other", [result("a"), result("b", 1, prompt_tokens=3000)], method="self-edit")
    assert main(["--bench", "compare", ours, other, "--out", str(tmp_path / "both")]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "hierarchical 100.0% 2 of 2" in shown
    assert "self-edit 50.0% 1 of 2 50.0% 9.5% to 90.5% 1,500" in shown
    assert "hierarchical: 1 of its 3 tasks are left out" in shown
    assert "+mended" in Parsed((tmp_path / "both/report.html").read_text("utf-8")).text


def test_what_can_not_be_compared(stored, tmp_path, capsys):
    ours, out = stored("ours", [result("a")]), str(tmp_path / "both")
    for other, folder, message in [
        (stored("data", [result("a")], data_sha256="1"), out, "differ in data_sha256"),
        (stored("apart", [result("b")]), out, "No task has a result in all"),
        (str(tmp_path / "nothing"), out, "has no results.jsonl"),
        (ours, ours, "holds a run"),
    ]:
        assert main(["--bench", "compare", ours, other, "--out", folder]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(("split", "is_shown"), [("training", True), ("test", False)])
def test_no_page_shows_the_tasks_of_a_test_split(stored, tmp_path, split, is_shown):
    results, which = [result("some-bug", 1, diff="+mended\n")], {"bench": "corpus", "split": split}
    runs = [stored(name, results, **which) for name in ("ours", "other")]
    assert main(["--bench", "compare", *runs, "--out", str(tmp_path / "both")]) == 0
    compared = Parsed((tmp_path / "both/report.html").read_text("utf-8"))
    for page in (report(results, **which), compared):
        assert ("some-bug" in page.text, "+mended" in page.text) == (is_shown, is_shown)
        assert "100.0%" in page.text
