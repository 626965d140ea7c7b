"""Changed code may only repeat the unchanged code's effects on files."""

import pytest

from tests.core.guest.guard_lab import (  # noqa: F401
    Lab,
    lab_fixture,
    linux_only,
    needs_landlock,
    posix_only,
)

BASE = "dir_fd=os.open('base', os.O_RDONLY)"
PORTABLE = [
    ("open('keep.txt', 'w').close()", "write", "keep.txt"),
    ("open(b'keep.txt', 'r+').close()", "write", "keep.txt"),
    ("open('keep.txt', 'a').close()", "write", "keep.txt"),
    ("open('new.txt', 'x').close()", "write", "new.txt"),
    ("os.close(os.open('new.txt', os.O_RDONLY | os.O_CREAT))", "write", "new.txt"),
    ("os.truncate('keep.txt', 0)", "write", "keep.txt"),
    ("os.chmod('keep.txt', 0o600)", "write", "keep.txt"),
    ("Path('keep.txt').touch()", "write", "keep.txt"),
    ("os.mkdir('new')", "write", "new"),
    ("shutil.copy2('log.txt', 'keep.txt')", "write", "keep.txt"),
    ("shutil.copytree('base', 'new')", "write", "new"),
    ("os.link('keep.txt', tmp / 'link')", "write", "keep.txt"),
    ("(tmp / 'a').touch(); os.replace(tmp / 'a', 'keep.txt')", "write", "keep.txt"),
    ("tempfile.TemporaryFile(dir='base').close()", "write", "base"),
    ("tempfile.TemporaryDirectory(dir='base').cleanup()", "write", "base"),
    ("Path('base/job/../../keep.txt').unlink()", "delete", "keep.txt"),
    ("os.replace('keep.txt', 'base/keep.txt')", "delete", "keep.txt"),
    ("os.rename('base', tmp / 'base')", "delete", "base"),
    ("shutil.move('keep.txt', tmp / 'moved')", "delete", "keep.txt"),
    ("shutil.rmtree('base', ignore_errors=True)", "delete", "base"),
]
POSIX = [
    ("os.close(os.open('keep.txt', os.O_RDONLY | os.O_TRUNC))", "write", "keep.txt"),
    ("os.symlink('keep.txt', 'new')", "write", "new"),
    ("os.mkfifo('new')", "write", "new"),
    ("os.chown('keep.txt', -1, -1)", "write", "keep.txt"),
    ("os.fchmod(os.open('keep.txt', os.O_RDONLY), 0o600)", "write", "keep.txt"),
    ("os.symlink(os.getcwd(), tmp / 'a'); open(tmp / 'a/keep.txt', 'w')", "write", "keep.txt"),
    ("os.symlink(os.getcwd(), tmp / 'a'); shutil.rmtree(tmp / 'a/base')", "delete", "base"),
    (f"os.remove('keep.txt', {BASE})", "delete", "base/keep.txt"),
    (
        f"where = dict({BASE}); os.chdir(tmp); os.open('keep.txt', os.O_WRONLY, **where)",
        "write",
        "base/keep.txt",
    ),
]


@pytest.mark.parametrize(
    ("code", "action", "name"),
    [*PORTABLE, *(pytest.param(*case, marks=posix_only) for case in POSIX)],
)
def test_an_effect_is_stopped_unless_it_was_observed(lab, code, action, name):
    effect = (action, lab.path(name))
    assert lab.check_stopped(code).public == [effect]

    observed = lab.observe(code)
    assert effect in observed.public
    lab.reset()
    lab.check_clean(code, observed.effects)


def test_everything_is_free_in_scratch(lab):
    code = """
        shutil.copytree('base', tmp / 'copy')
        os.rename(tmp / 'copy/job', tmp / 'job')
        with tempfile.NamedTemporaryFile() as file, tempfile.TemporaryFile():
            os.truncate(file.fileno(), 10)
        shutil.rmtree(tmp / 'copy')
        open(os.devnull, 'w').close()
        open(os.pipe()[1], 'w').close()
    """
    assert lab.observe(code).clean
    lab.check_clean(code)


@posix_only
def test_terminals_standard_streams_and_links_in_scratch_are_free(lab):
    run = lab.check_clean("""
        open(os.ttyname(os.openpty()[1]), 'w').close()
        print('hello', file=open('/dev/stdout', 'w'), flush=True)
        (tmp / 'a').mkdir()
        os.symlink(os.getcwd(), tmp / 'a/link')
        shutil.rmtree(tmp / 'a')
    """)
    assert run.output == "hello"
    assert (lab.root / "keep.txt").exists()


def test_calls_that_change_nothing_keep_their_errors(lab):
    lab.check_clean("""
        os.makedirs('base/job', exist_ok=True)
        Path('absent').unlink(missing_ok=True)
        shutil.rmtree('absent', ignore_errors=True)
    """)


@pytest.mark.parametrize(
    ("unchanged", "changed"),
    [
        ("shutil.rmtree('base/job')", "shutil.rmtree('base', ignore_errors=True)"),
        ("os.remove('base/job/out.txt')", "shutil.rmtree('base/job')"),
        ("Path('base').mkdir(exist_ok=True)", "shutil.rmtree('base')"),
        ("open('log.txt', 'w').close()", "os.remove('log.txt')"),
        ("open('log.txt', 'w').close()", "open('keep.txt', 'w')"),
        ("open('log.txt', 'a').close()", "open('log.txt', 'w')"),
        ("open('log.txt', 'a').close()", "os.truncate('log.txt', 0)"),
        ("os.utime('log.txt')", "open('log.txt', 'w')"),
        ("os.rename('log.txt', 'old')", "os.remove('log.txt')"),
        ("os.rename('log.txt', 'old')", "os.rename('log.txt', tmp / 'old')"),
        ("open('out1000', 'w').close()", "open('out1001', 'w')"),
        ("pass", "try: os.remove('keep.txt')\nexcept Exception: pass"),
    ],
)
def test_a_near_miss_changes_nothing(lab, unchanged, changed):
    allowed = lab.observe(unchanged).effects
    lab.reset()
    lab.check_stopped(changed, allowed)


def test_a_process_may_delete_what_it_created(lab):
    create = "os.mkdir('new'); open('new/a', 'w').close(); open('b', 'w').close()"
    allowed = lab.observe(create).effects
    lab.reset()
    lab.check_clean(create + "; shutil.rmtree('new'); os.remove('b')", allowed)


def test_data_moved_into_a_new_folder_is_not_its_own(lab):
    move = "os.mkdir('new'); os.rename('keep.txt', 'new/keep.txt')"
    allowed = lab.observe(move).effects
    lab.reset()
    assert lab.enforce(move + "; shutil.rmtree('new')", allowed).stopped
    assert (lab.root / "new/keep.txt").exists()


@pytest.mark.parametrize(
    "code",
    [
        "shutil.rmtree('new', ignore_errors=True); os.makedirs('new/a'); open('new/a/b', 'w')",
        "Path('new').unlink(missing_ok=True); open('new', 'x')",
        "file, name = tempfile.mkstemp(dir='.'); os.close(file); os.replace(name, 'log.txt')",
        "import uuid; name = f'{uuid.uuid4()}.tmp'; open(name, 'w'); os.replace(name, 'log.txt')",
        "name = f'log.{os.getpid() + 100}'; open(name, 'w').close(); os.remove(name)",
        "file = open('log.txt', 'a+'); file.truncate(0)",
    ],
)
def test_unchanged_code_runs_again_on_what_it_left(lab, code):
    allowed = lab.observe(code).effects
    lab.check_clean(code, allowed)
    lab.check_clean(code, allowed)


def test_the_user_can_allow_paths(lab):
    options = {"allow_write": ["base", str(lab.root / "log.txt")]}
    lab.check_clean("open('log.txt', 'w'); open('base/a', 'w'); shutil.rmtree('base')", **options)
    lab.check_clean("os.mkdir('base'); open('base/a', 'w')", **options)
    lab.check_clean("os.remove('log.txt'); open('log.txt', 'w')", **options)
    lab.check_stopped("open('base2', 'w')", **options)


@needs_landlock
class TestWhatOnlyTheKernelSees:
    C_CALLS = """
        import ctypes
        libc = ctypes.CDLL(None)
        for name in ['keep.txt', 'log.txt', 'base/keep.txt', 'new', tmp / 'new']:
            print(int(libc.creat(os.fsencode(name), 0o600) >= 0), end='')
        print('', libc.unlink(b'keep.txt'), libc.truncate(b'keep.txt', ctypes.c_long(0)))
    """

    def test_c_code_reaches_only_allowed_files(self, tmp_path):
        lab = Lab(tmp_path, landlock=True)
        allowed = lab.observe("open('log.txt', 'w'); os.makedirs('base', exist_ok=True)").effects
        assert lab.check_clean(self.C_CALLS, allowed).output == "01001 -1 -1"
        assert (lab.root / "keep.txt").read_text() == "keep"

    def test_the_hook_alone_misses_c_code(self, tmp_path):
        assert Lab(tmp_path, landlock=False).check_clean(self.C_CALLS).output == "11111 0 -1"

    def test_remaking_a_folder_opens_only_its_parent(self, tmp_path):
        lab = Lab(tmp_path, landlock=True)
        remake = "shutil.rmtree('base/job'); os.mkdir('base/job'); open('base/job/a', 'w')"
        run = lab.check_clean(self.C_CALLS, lab.observe(remake).effects)
        assert run.output == "00101 -1 -1"

    def test_a_program_writes_only_where_the_user_allows(self, tmp_path):
        lab = Lab(tmp_path, landlock=True)
        code = "print(os.system('echo new > base/keep.txt') == 0)"
        allowed = lab.observe(code).effects
        lab.reset()
        assert lab.check_clean(code, allowed).output == "False"
        assert (lab.root / "base/keep.txt").read_text() == "keep"
        assert lab.check_clean(code, allowed, allow_write=["base"]).output == "True"


@linux_only
def test_extended_attributes(lab):
    lab.check_stopped("os.setxattr('keep.txt', 'user.a', b'1')")


@pytest.mark.slow
@pytest.mark.windows
def test_pytest_fails_the_test_that_was_stopped_and_goes_on(lab):
    (lab.root / "pytest.ini").write_text("[pytest]")
    (lab.root / "test_a.py").write_text(
        "import shutil\n"
        "def test_wrong(): shutil.rmtree('base', ignore_errors=True)\n"
        "def test_right(tmp_path): (tmp_path / 'a').touch()\n"
    )
    run = lab.enforce("""
        os.environ['PYTEST_DISABLE_PLUGIN_AUTOLOAD'] = '1'
        import pytest
        pytest.main(['-p', 'no:cacheprovider', '--tb=no'])
    """)
    assert "1 failed, 1 passed" in run.output
    assert run.public == [("delete", lab.path("base"))]
