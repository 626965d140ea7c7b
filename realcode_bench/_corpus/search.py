"""Looks for bugs in one release, by undoing its changes one at a time. Cheap checks come first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hierdebug_core import Cancellation
from realcode_bench._corpus import layout
from realcode_bench._corpus.archives import Archive, Files
from realcode_bench._corpus.bug import GIVEAWAYS, Bug
from realcode_bench._corpus.changes import Change, Function, compare, units_of
from realcode_bench._corpus.features import Vocabulary, used
from realcode_bench._corpus.hiding import cuts_for, function_of, source_of
from realcode_bench._corpus.requirements import pins_for
from realcode_bench._corpus.split import canonical
from realcode_bench._corpus.suite import Runner, Suite
from realcode_bench._corpus.undoing import fault_lines, has_twin, kind_of, undo

_SUITE_CPU_SECONDS = 6
_MOST_LEFT_OUT = 20
_MOST_FAILING = 12
_PROBES = 3


class UnusableSuite(Exception):
    """The release has no tests, or they are slow, or too many of them fail."""


class Search:
    def __init__(
        self, package: str, older: Archive, newer: Archive, python: str, cancellation: Cancellation
    ) -> None:
        self._package, self._python, self._cancellation = package, python, cancellation
        self._archives = older, newer
        self._older, self._newer = (each.read(package, cancellation) for each in (older, newer))
        self.dropped = Counter[str]()
        """How many changes gave no bug, by the reason."""

    def bugs(self, known: Sequence[Bug]) -> Iterator[Bug]:
        """At most one for a function's name or for a shown test, counting those that are known."""
        if not layout.suite_paths(self._newer):
            raise UnusableSuite
        changes = self._candidates({bug.name for bug in known})
        if not changes:
            return
        self._run_baseline(changes)
        # What passed before the change too can't be evidence of a bug that the change fixed.
        reaching = list({test: None for change in changes for test in self._reaching(change)})
        older_code = {
            path: self._older[path] for path in layout.own_code(self._package, self._older)
        }
        self._on_older = self._runner.run(self._newer | older_code, reaching) if reaching else None
        taken = {function_of(bug.shown) for bug in known}
        names: set[str] = set()
        for change in changes:
            if change.name in names:
                continue
            found = self._try(change, taken)
            if isinstance(found, str):
                self.dropped[found] += 1
            else:
                taken.add(function_of(found.shown))
                names.add(found.name)
                yield found

    def _candidates(self, taken: set[str]) -> list[Change]:
        if layout.testing_files(self._older) == layout.testing_files(self._newer):
            return []
        self._vocabulary = Vocabulary(self._package, self._older, self._newer)
        kept = {path: data for path, data in self._newer.items() if not GIVEAWAYS.fullmatch(path)}
        changes = []
        for change in compare(self._package, self._older, self._newer):
            if objection := self._vocabulary.objection(change):
                self.dropped[objection] += 1
            elif has_twin(change, kept):
                self.dropped["another file has the fix"] += 1
            elif change.name not in taken and change.name in units_of(undo(change)):
                changes.append(change)
        return changes

    def _run_baseline(self, changes: list[Change]) -> None:
        pins = pins_for(self._package, self._newer, self._python, self._cancellation)
        # An installed copy would hold the fix.
        if any(pin.partition("==")[0] == canonical(self._package) for pin in pins):
            raise UnusableSuite
        suite = Suite(requires=pins, paths=layout.suite_paths(self._newer))
        version = self._archives[1].version
        runner = Runner(
            self._package, version, suite, self._python, _SUITE_CPU_SECONDS, self._cancellation
        )
        watch = defaultdict(list)
        for change in changes:
            watch[change.file].append(change.after.lines[0])
        self._baseline = report = runner.run(self._newer, watch=watch)
        left_out = sorted({*report.broken, *map(function_of, report.failed)})
        # pytest deselects by prefix.
        prefixes = tuple(left_out)
        self._passing = [
            test for test in dict.fromkeys(report.passed) if not test.startswith(prefixes)
        ]
        if not self._passing or len(left_out) > _MOST_LEFT_OUT:
            raise UnusableSuite
        self._runner = replace(
            runner,
            suite=suite.model_copy(update={"left_out": left_out}),
            cpu_seconds=round(2 * report.cpu_seconds + 2),
        )

    def _reaching(self, change: Change) -> list[str]:
        if not isinstance(change.after.node, Function):
            return self._passing
        reached = set(self._baseline.reached.get(f"{change.file}:{change.after.lines[0]}", ()))
        return [test for test in self._passing if test in reached]

    def _try(self, change: Change, taken: set[str]) -> Bug | str:
        if not (reaching := self._reaching(change)) or not self._on_older:
            return "no test reaches it"
        passed_before = set(self._on_older.passed)
        likely = [test for test in reaching if test not in passed_before]
        faulty = self._newer | {change.file: undo(change)}
        report = self._runner.run(faulty, likely) if likely else None
        if not report or not report.failed:
            return "no new test fails"
        failing = list(dict.fromkeys(report.failed))
        if report.broken or len(failing) > _MOST_FAILING:
            return "too many tests fail"
        sources = {test: source_of(test, self._newer) for test in failing}
        for shown, source in sources.items():
            hidden = [test for test in failing if test != shown]
            if function_of(shown) in taken or (source and used(source.node) & self._vocabulary.new):
                continue
            cuts = cuts_for(shown, hidden, self._baseline.collected, self._newer)
            if cuts is not None:
                break
        else:
            return "no test can be shown alone"
        others = [test for test in reaching if test not in failing]
        place = self._passing.index(shown)
        order = {test: abs(index - place) for index, test in enumerate(self._passing)}
        older, newer = (
            Archive(version=each.version, sha256=each.sha256) for each in self._archives
        )
        bug = Bug(
            format_version=1,
            id=f"{self._package}-{newer.version}-{change.name}",
            kind=kind_of(change),
            package=self._package,
            older=older,
            newer=newer,
            file=change.file,
            name=change.name,
            fault_lines=fault_lines(change),
            suite=self._runner.suite,
            suite_seconds=round(self._baseline.cpu_seconds, 1),
            passing=len(self._passing),
            shown=shown,
            hidden=hidden,
            cuts=cuts,
            probes=sorted(others, key=order.__getitem__)[:_PROBES],
        )
        return self._verify(bug, faulty)

    def _verify(self, bug: Bug, faulty: Files) -> Bug | str:
        seen = self._runner.run(bug.workspace(self._cancellation, hidden_tests=False))
        if set(seen.failed) != {bug.shown} or seen.broken:
            return "other tests fail in the workspace"
        judge = bug.judge(self._python, self._cancellation)
        judge = replace(judge, runner=replace(judge.runner, cpu_seconds=4 * _SUITE_CPU_SECONDS))
        if not judge.is_steady([bug.shown, *bug.hidden]):
            return "it is not steady"
        if not (bug.hidden or judge.telling_calls):
            return "only the shown test tells"
        if judge.is_right(faulty) or not judge.is_right(self._newer):
            return "it is not steady"
        return bug.model_copy(update={"telling_calls": judge.telling_calls})
