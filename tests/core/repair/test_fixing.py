"""The main job, on small projects with real pytest."""

import pytest

from hierdebug_core._runner.worker import Worker
from tests.core.repair.support import changed_lines, node_named, passes_with_patch, run

THREE_LEVELS = {
    "stats/__init__.py": "",
    "stats/basics.py": """
        def total(values):
            result = 0
            for value in values:
                result -= value
            return result


        def mean(values):
            return total(values) / (len(values) + 1)
    """,
    "stats/spread.py": """
        from stats.basics import mean


        def above_mean(values):
            middle = mean(values)
            chosen = []
            for value in values:
                if value < middle:
                    chosen.append(value)
            return chosen
    """,
    "test_spread.py": """
        from stats.spread import above_mean


        def test_upper_half():
            assert above_mean([1, 2, 3, 4]) == [3, 4]


        def test_mean_itself_is_left_out():
            assert above_mean([10, 11, 12]) == [12]


        def test_negative():
            assert above_mean([-9, -8, -1]) == [-1]
    """,
}
UNIT_TESTS = """
    from stats.basics import mean, total


    def test_total():
        assert total([2, 5]) == 7
        assert total([]) == 0


    def test_mean():
        assert mean([2, 4]) == 3
        assert mean([5]) == 5
"""
CLAMP = """
    def clamp(value, low, high):
        if value < low:
            return low
        if value > high:
            return low
        return value
"""
CLAMP_TESTS = """
    from limits import clamp


    def test_low():
        assert clamp(-3, 0, 9) == 0


    def test_inside():
        assert clamp(4, 0, 9) == 4


    def test_high():
        assert clamp(12, 0, 9) == 9
"""


def test_one_slip_is_fixed_with_its_evidence(make_project):
    root = make_project({"limits.py": CLAMP, "test_limits.py": CLAMP_TESTS})
    outcome = run(root, "limits.py::clamp")
    assert outcome.status == "fixed"
    assert changed_lines(outcome) == ["return high"]
    assert outcome.verification.now_passing == ("test_limits.py::test_high",)
    assert outcome.verification.still_passing == 2
    assert (outcome.suspects[0].file, outcome.suspects[0].line) == ("limits.py", 5)
    wrong = outcome.tree.cases[0]
    assert (wrong.inputs["value"], wrong.actual, wrong.expected) == ("12", "0", "9")
    assert wrong.origin == "suite"
    assert outcome.trace.steps[-1].values["return"] == "0"
    assert outcome.traces_after[0].steps[-1].values["return"] == "9"
    assert passes_with_patch(root, outcome)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["stats/spread.py::above_mean", None])
def test_three_bugs_at_three_levels_in_two_files(make_project, target):
    root = make_project({**THREE_LEVELS, "test_basics.py": UNIT_TESTS})
    outcome = run(root, target, budget=60)
    assert outcome.status == "fixed"
    assert sum(len(change.hunks) for change in outcome.patch) == 3
    assert "result += value" in changed_lines(outcome)
    for name in ("total", "mean", "above_mean"):
        assert node_named(outcome, name).status == "fixed"
    assert passes_with_patch(root, outcome)


@pytest.mark.slow
def test_three_bugs_none_of_which_alone_fixes_a_test(make_project):
    words = """
        def normalise(word):
            return word.strip().upper()

        def count_words(text):
            counts = {}
            for word in text.split(","):
                key = normalise(word)
                counts[key] = counts.get(key, 1) + 1
            return counts
    """
    ranking = """
        from words import count_words

        def top_words(text, n):
            ranked = sorted(count_words(text).items(), key=lambda item: (-item[1], item[0]))
            return ranked[:n + 1]
    """
    root = make_project({"words.py": words, "ranking.py": ranking})
    checks = [
        "top_words('a, B, b, c', 1) == [('b', 2)]",
        "top_words('x,y,X,z,x,y', 2) == [('x', 3), ('y', 2)]",
        "top_words('Q', 3) == [('q', 1)]",
        "top_words('n,M,m,k', 2) == [('m', 2), ('k', 1)]",
    ]
    outcome = run(root, "ranking.py::top_words", expect=checks, budget=120)
    assert outcome.status == "fixed"
    for name in ("normalise", "count_words", "top_words"):
        assert node_named(outcome, name).status == "fixed"


@pytest.mark.slow
def test_bugs_that_mask_each_other_with_tests_of_the_root_only(make_project):
    code = """
        def net(price, rebate):
            return price + rebate


        def gross(price, rebate, count):
            return net(price, rebate) + count
    """
    tests = """
        import pytest
        from shop import gross


        @pytest.mark.parametrize(
            "price, rebate, count, expected", [(10, 3, 4, 28), (25, 6, 7, 133), (9, 2, 11, 77)]
        )
        def test_gross(price, rebate, count, expected):
            assert gross(price, rebate, count) == expected
    """
    outcome = run(make_project({"shop.py": code, "test_shop.py": tests}), "shop.py::gross")
    assert changed_lines(outcome) == ["return price - rebate", "return net(price, rebate) * count"]


@pytest.mark.slow
def test_unsaved_text_is_what_gets_debugged(make_project):
    root = make_project({"limits.py": "def clamp(): pass\n", "test_limits.py": CLAMP_TESTS})
    typed = "# new\n" + "\n".join(line[4:] for line in CLAMP.splitlines()[1:]) + "\n"
    outcome = run(root, "limits.py:3", buffers={root / "limits.py": typed})
    assert changed_lines(outcome) == ["return high"]
    assert outcome.patch.changes[0].before.text == typed


@pytest.mark.slow
def test_an_expectation_needs_no_test_file(make_project):
    outcome = run(
        make_project({"limits.py": CLAMP}),
        "limits.py::clamp",
        expect=["clamp(12, 0, 9) == 9", "clamp(-1, 0, 9) == 0"],
    )
    assert changed_lines(outcome) == ["return high"]
    assert outcome.tree.cases[0].expected == "9"


@pytest.mark.slow
def test_a_doctest_counts_without_being_configured(make_project):
    code = '''
        def last(items):
            """
            >>> last([4, 7, 2])
            2
            >>> last("ab")
            'b'
            """
            return items[-2]
    '''
    outcome = run(make_project({"picks.py": code}), "picks.py::last")
    assert changed_lines(outcome) == ["return items[-1]"]


@pytest.mark.slow
@pytest.mark.parametrize("named", ["test_limits.py::test_high", "test.py"])
def test_naming_tests_debugs_those_alone(make_project, named):
    other = "def broken():\n    return 1 - 1\n"
    tests = "from other import broken\n\ndef test_broken():\n    assert broken() == 2\n"
    # pytest collects `test.py` only if it is named.
    files = {"limits.py": CLAMP, named.partition("::")[0]: CLAMP_TESTS}
    root = make_project({**files, "other.py": other, "test_other.py": tests})
    outcome = run(root, named)
    assert (outcome.status, changed_lines(outcome)) == ("fixed", ["return high"])


@pytest.mark.slow
def test_unrelated_failures_and_import_errors_block_nothing(make_project):
    unrelated = {
        "test_unrelated.py": "def test_no():\n    assert 1 == 2\n",
        "test_missing.py": "import no_such_library\n",
    }
    root = make_project({"limits.py": CLAMP, "test_limits.py": CLAMP_TESTS, **unrelated})
    assert run(root, "limits.py::clamp").status == "fixed"


def test_nothing_fails(make_project):
    tests = "from limits import clamp\n\ndef test_low():\n    assert clamp(-3, 0, 9) == 0\n"
    outcome = run(make_project({"limits.py": CLAMP, "test_limits.py": tests}), "limits.py::clamp")
    assert outcome.status == "no_failing_test"
    assert not outcome.patch
    assert outcome.tree.cases[0].expected == "0"


@pytest.mark.slow
def test_without_a_fix_there_is_still_a_tree_a_trace_and_suspects(make_project):
    code = "def greet(name):\n    text = 'Hello ' + name\n    return text\n"
    tests = """
        from words import greet

        def test_one():
            assert greet("x") == "one"

        def test_contradiction():
            assert greet("x") == "Hello x"
    """
    outcome = run(make_project({"words.py": code, "test_words.py": tests}), budget=3)
    assert outcome.status == "not_fixed"
    assert not outcome.patch
    assert outcome.tree.status == "suspect"
    assert {suspect.line for suspect in outcome.suspects} == {2, 3}
    assert outcome.trace.steps[1].values["text"] == "'Hello x'"


@pytest.mark.slow
def test_fixing_only_some_tests_is_partial(make_project):
    impossible = """
    def test_impossible():
        assert clamp(4, 0, 9) == 'four'

    def test_high_again():
        assert clamp(20, 2, 7) == 7
    """
    root = make_project({"limits.py": CLAMP, "test_limits.py": CLAMP_TESTS + impossible})
    outcome = run(root, "limits.py::clamp", budget=8)
    assert (outcome.status, changed_lines(outcome)) == ("partial", ["return high"])
    assert outcome.verification.still_failing == ("test_limits.py::test_impossible",)


@pytest.mark.slow
def test_a_slip_that_fails_more_tests_than_are_sampled(make_project):
    code = """
        def cost(kind, count):
            if kind == "bulk":
                return count - 3
            return count + 5
    """
    tests = """
        import pytest
        from prices import cost

        @pytest.mark.parametrize("count", range(7, 70))
        def test_cost(count):
            kind = "bulk" if count > 66 else "plain"
            assert cost(kind, count) == count * (3 if count > 66 else 5)
    """
    outcome = run(make_project({"prices.py": code, "test_prices.py": tests}), "prices.py::cost")
    assert changed_lines(outcome) == ["return count * 3", "return count * 5"]
    assert len(outcome.verification.now_passing) == 63


def test_the_recorded_tests_take_different_paths(make_project):
    code = """
        def fee(weight):
            cost = weight + 7
            if weight < 50:
                cost = str(cost).foo()
            return cost
    """
    tests = """
        import pytest
        from fees import fee

        @pytest.mark.parametrize("weight", [*range(3, 12), 60])
        def test_fee(weight):
            assert fee(weight) == weight * 7
    """
    outcome = run(
        make_project({"fees.py": code, "test_fees.py": tests}), "fees.py::fee", action="trace"
    )
    assert {"test_fees.py::test_fee[60]"} <= {case.test for case in outcome.tree.cases}


@pytest.mark.slow
def test_an_edit_that_fixes_only_the_sampled_tests_gives_way_to_its_rival(make_project):
    code = """
        def area(width, height, depth):
            return width * width
    """
    tests = """
        import pytest
        from boxes import area

        @pytest.mark.parametrize("size", range(3, 70))
        def test_area(size):
            sides = {"height": size, "depth": size}
            sides[OTHER] += size > 66
            assert area(2, **sides) == 2 * size
    """
    # The sample can't tell the two apart, so in one of these runs the wrong one comes first.
    for right, other in (("height", "depth"), ("depth", "height")):
        files = {"boxes.py": code, "test_boxes.py": tests.replace("OTHER", repr(other))}
        outcome = run(make_project(files), "boxes.py::area")
        assert (outcome.status, list(outcome.explanation)) == (
            "fixed",
            [f"`width` became `{right}`"],
        )


@pytest.mark.slow
def test_rivals_that_tie_on_the_sample_are_told_apart_by_the_other_failing_tests(make_project):
    code = "def area(width, height, depth, length):\n    return width * width\n"
    tests = """
        import pytest
        from boxes import area

        @pytest.mark.parametrize("size", range(3, 70))
        def test_area(size):
            other = size + (size > 66)
            assert area(2, other, size, other + (size > 66)) == 2 * size
    """
    outcome = run(make_project({"boxes.py": code, "test_boxes.py": tests}), "boxes.py::area")
    assert (outcome.status, changed_lines(outcome)) == ("fixed", ["return width * depth"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "code, mended",
    [
        ("DAYS = 6\n\ndef days(weeks):\n    return weeks * DAYS\n", "DAYS = 7"),
        ("DAYS = 6\nALL = DAYS\ndef days(weeks):\n    return weeks * ALL\n", "DAYS = 7"),
        ("def days(weeks, each=8):\n    return weeks * each\n", "def days(weeks, each=7):"),
    ],
)
def test_a_slip_that_acts_on_import(make_project, code, mended):
    root = make_project({"weeks.py": code})
    checks = ["days(1) == 7", "days(3) == 21", "days(0) == 0"]
    checks.append("days(2, 5) == 10" if "each" in code else "DAYS == 7")
    assert changed_lines(run(root, "weeks.py::days", expect=checks, budget=60)) == [mended]


@pytest.mark.slow
@pytest.mark.parametrize("no_fork", ["", "1"])
def test_edits_to_a_table_are_sifted_without_a_process_each(make_project, monkeypatch, no_fork):
    monkeypatch.setenv("HIERDEBUG_NO_FORK", no_fork)
    code = "FEES = [3, 5, 8, 14, 21]\ndef fee(zone):\n    return FEES[zone]\n"
    checks = [f"fee({zone}) == {fee}" for zone, fee in enumerate([3, 5, 8, 13, 21])]
    imported = set()
    usual = Worker.__init__

    def note(worker, launcher, start, **options):
        imported.update(start.texts.values())
        usual(worker, launcher, start, **options)

    monkeypatch.setattr(Worker, "__init__", note)
    outcome = run(make_project({"fees.py": code}), "fees.py::fee", expect=checks)
    assert changed_lines(outcome) == ["FEES = [3, 5, 8, 13, 21]"]
    assert imported == {outcome.patch.changes[0].after.text}


def test_a_failure_that_never_gets_to_the_code_is_not_called_success(make_project):
    tests = "from limits import clamp\ndef test_it(no_such_fixture):\n    clamp(1, 2, 3)\n"
    outcome = run(make_project({"limits.py": CLAMP, "test_limits.py": tests}), "limits.py::clamp")
    assert outcome.status == "not_fixed"
    assert "fails without reaching clamp" in outcome.message


@pytest.mark.slow
def test_confidence_follows_the_evidence(make_project):
    root = make_project({"gaps.py": "def gap(a, b):\n    return a + b\n"})

    def verdict(*checks):
        outcome = run(root, "gaps.py::gap", expect=checks)
        return outcome.status, outcome.slug

    assert verdict("gap(9, 2) == 7", "gap(5, 5) == 0", "gap(1, 4) == -3") == ("fixed", "")
    assert verdict("gap(90, 23) == 67") == ("fixed", "thin-evidence")
    assert verdict("gap(9, 2) == 512") == ("not_fixed", "unconvincing")
