"""The pytest plugin that collects the suite once and then takes jobs from the host."""

from __future__ import annotations

import glob
import os
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from os.path import realpath
from typing import Any

import pytest

from ..._protocol.effects import Effect
from ..._protocol.replies import BatchDone, Collecting, FailureReport, Suite
from ..._protocol.requests import EXPECTATION, Batch, Focus, Start
from .. import guard
from ..processes.channel import Channel
from ..processes.children import Children
from ..project.modules import import_file, imported_instead, linked_files, module_file
from ..project.overlay import Overlay
from ..tracing.coverage import ImportWatch
from .case_tests import CaseCheck
from .extra_tests import Call, Expectation, doctests, item_for
from .guess import NameGraph
from .ids import earlier_ids
from .jobs import Jobs
from .overrides import OVERRIDES, SEARCH_OVERRIDES, OneUntracedProcess, pin_hypothesis_examples
from .script import Script
from .testrun import explain_error


class Plugin(OneUntracedProcess):
    def __init__(self, scratch: str, start: Start, channel: Channel, overlay: Overlay) -> None:
        self._scratch = scratch
        self._start = start
        self._left_out = set(start.left_out)
        self._channel = channel
        self._files = overlay.files
        self._overlay = overlay
        self._children = Children(scratch, start, overlay.texts)
        self._imports = ImportWatch(self._files, with_calls=not start.is_gate)
        self._errors: dict[str, FailureReport] = {}
        self._usual_paths: list[str] = []
        self._effects: dict[Effect, None] = {}
        self._names = NameGraph(self._files)
        self._collected_modules = 0
        self._deselected = 0
        self.served = False

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        """The innermost wrapper, since pytest's own goes on to open the file of `--debug`."""
        outcome = yield
        if outcome.excinfo:
            return
        config = outcome.get_result()
        for name, value in (OVERRIDES if self._start.is_gate else SEARCH_OVERRIDES).items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        # `-o cache_dir=` would be an error where the cache is switched off.
        config._inicache["cache_dir"] = os.path.join(self._scratch, "cache")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Iterator[None]:
        """A test that the user names is collected even if it lies outside the usual suite."""
        arguments, folder = session.config.args, session.config.invocation_params.dir
        self._usual_paths = [realpath(folder / str(each).partition("::")[0]) for each in arguments]
        for path in self._start.test_files:
            given = (realpath(argument) for argument in arguments)
            if not any(path == other or path.startswith(other + os.sep) for other in given):
                arguments.append(path)
            elif "test" in os.path.basename(path) and path.endswith(".py"):
                # Such as `test.py`. As an argument it would be dropped for the folder around it.
                session.config.addinivalue_line("python_files", glob.escape(path))
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: object) -> bool | None:
        return str(collection_path) in self._left_out or None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File) and not self.served:
            self._channel.send(Collecting(collector.nodeid))

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected += len(items)

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            if isinstance(error, pytest.Collector.CollectError):
                error = error.__cause__ or error
            if type(node) is pytest.Module:
                # It gives no items to show that it holds tests, and may have any name.
                self._files.mark_as_tests({realpath(node.path)})
            self._errors[node.nodeid] = explain_error(error, self._files)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.served = True
        functions = (item for item in session.items if isinstance(item, pytest.Function))
        self._files.mark_as_tests({realpath(path) for path in {each.path for each in functions}})
        jobs = Jobs(session, self._scratch, self._overlay, self._children)
        self._collected_modules, usual_sys_path = self._imports.modules, list(sys.path)
        self._channel.send(self._focus_on(self._start.focus, session, jobs))
        for request in iter(self._channel.receive, None):
            if isinstance(request, Batch):
                self._channel.send(BatchDone(jobs.run(request, self._channel)))
            elif isinstance(request, Focus):
                # Modules that an earlier focus imported still need the folders that it added.
                if self._imports.modules == self._collected_modules:
                    sys.path[:] = usual_sys_path
                error = self._overlay.syntax_error(request.compile)
                self._channel.send(error or self._focus_on(request, session, jobs))
        return True

    def _focus_on(self, focus: Focus, session: pytest.Session, jobs: Jobs) -> Suite:
        """Has the jobs choose from the collected tests and this focus's, and no earlier one's."""
        start = self._start
        found = {i.nodeid.replace(start.layout.root, start.original_root): i for i in session.items}
        renamed = earlier_ids(found, start.known_tests)
        items = jobs.items = {renamed.get(test, test): item for test, item in found.items()}
        errors = dict(self._errors)
        self._imports.is_on = True
        extras = {test: item for test, item in self._extras(focus, session) if test not in items}
        if (focus.expect or focus.call) and focus.file:
            try:
                import_file(focus.file, self._files)
                if focus.call:
                    Call(focus.call, self._files).names()
            except (Exception, SystemExit) as error:
                errors[focus.file] = explain_error(error, self._files)
        if focus.script and not start.is_gate:
            # It counts as an import of ours, so that no other question gets this process.
            self._imports.modules += 1
            Script(focus.script, self._overlay).define()
        self._imports.is_on = False
        items.update(extras)
        pin_hypothesis_examples(session)
        jobs.look_again()
        if focus.qualname:
            self._names.add(jobs.swapper.functions())
            likely, related = self._names.guess(items, focus.qualname)
        else:
            likely, related = list(items), []
        self._effects.update(dict.fromkeys(guard.drain()))
        return Suite(
            tests=list(items),
            extra_tests=list(extras),
            likely=likely,
            related=related,
            changing_ids=list(renamed.values()),
            deselected=self._deselected,
            test_files=sorted(self._files.test_paths),
            usual_paths=self._usual_paths,
            errors=errors,
            rootdir=realpath(session.config.rootpath),
            imported=self._imports.coverage.report(),
            effects=list(self._effects),
            sys_path=list(map(str, sys.path)),
            linked_files=linked_files(self._files),
            imported_instead=imported_instead(focus.file, self._files),
            has_extra_imports=self._imports.modules > self._collected_modules,
            has_threads=threading.active_count() > 1,
            needs_shutdown=self._has_shutdown_hooks(session.config),
            python_version=sys.version.split()[0],
            pytest_version=pytest.__version__,
        )

    def _extras(self, focus: Focus, session: pytest.Session) -> Iterator[tuple[str, pytest.Item]]:
        for path in focus.doctest_files:
            yield from ((item.nodeid, item) for item in doctests(session, path))
        for case in focus.cases:
            yield case.id, item_for(session, CaseCheck(case, self._overlay))
        for text in focus.expect:
            assert focus.file, "an expectation is evaluated in the target's module"
            yield EXPECTATION + text, item_for(session, Expectation(text, focus.file, self._files))
        if focus.call:
            yield focus.call.id, item_for(session, Call(focus.call, self._files))
        if focus.script:
            # A fixture that applies to every test could hide what makes the script fail.
            script = Script(focus.script, self._overlay)
            yield focus.script.id, item_for(session, script, fixtures=False)

    def _has_shutdown_hooks(self, config: pytest.Config) -> bool:
        hooks = (config.hook.pytest_sessionfinish, config.hook.pytest_unconfigure)
        return any(
            self._files[module_file(hook.plugin)]
            for caller in hooks
            for hook in caller.get_hookimpls()
        )
