"""Changed code may only reach the servers and databases that the unchanged code did."""

import select
import socket

import pytest

from tests.core.guest.guard_lab import lab_fixture, linux_only, posix_only  # noqa: F401

SERVER = ("connection", "127.0.0.1:<port>")


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def connect_to(server):
    return f"import socket; client = socket.create_connection({server.getsockname()})"


def test_a_connection_is_stopped_before_it_is_made(lab, listener):
    assert lab.check_stopped(connect_to(listener)).public == [SERVER]
    assert not select.select([listener], [], [], 0)[0]


def test_so_is_one_that_asyncio_makes(lab, listener):
    code = f"import asyncio; asyncio.run(asyncio.open_connection(*{listener.getsockname()}))"
    assert lab.check_stopped(code).public == [SERVER]
    assert not select.select([listener], [], [], 0)[0]


def test_a_recorded_connection_may_have_another_ephemeral_port(lab, listener):
    with socket.create_server(("127.0.0.1", 0)) as earlier:
        allowed = lab.observe(connect_to(earlier)).effects
    lab.check_clean(connect_to(listener), allowed)


def test_the_user_can_allow_connections(lab, listener):
    lab.check_clean(connect_to(listener), allow_connections=True)


def test_datagrams_are_connections(lab):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        send = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', {receiver.getsockname()})"
        assert lab.check_stopped("import socket; " + send).public == [SERVER]


@posix_only
def test_unix_sockets_outside_scratch_are_connections(lab, monkeypatch):
    monkeypatch.chdir(lab.root)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("s")
        server.listen()
        run = lab.check_stopped("import socket; socket.socket(socket.AF_UNIX).connect('s')")
    assert run.public == [("connection", lab.path("s"))]


def test_a_port_with_a_number_is_noticed_and_never_stopped(lab, listener):
    port = listener.getsockname()[1]
    listener.close()
    code = f"import socket; socket.create_server(('127.0.0.1', {port})).close()"
    assert [tuple(effect) for effect in lab.observe(code).effects] == [("port", str(port))]
    lab.check_clean(code)


def test_talking_to_itself_is_no_connection(lab):
    code = """
        import asyncio, socket, sqlite3
        pair = socket.socketpair()
        server = socket.create_server(('127.0.0.1', 0))
        client = socket.create_connection(server.getsockname())
        accepted = server.accept()
        async def talk():
            async with await asyncio.start_server(lambda r, w: w.close(), '127.0.0.1') as server:
                reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
                await reader.read()
                writer.close()
        asyncio.run(talk())
        names = [':memory:', '', 'file:a?mode=memory', 'file::memory:', str(tmp / 'a.db')]
        databases = [sqlite3.connect(name, uri=True) for name in names]
        for database in databases:
            database.execute('create table t (a)')
    """
    assert lab.observe(code).clean
    lab.check_clean(code)


@pytest.mark.parametrize(
    "code",
    [
        "import sqlite3; sqlite3.connect('data').execute('create table if not exists t (a)')",
        "import sqlite3; sqlite3.connect('file:data?mode=rwc', uri=True).execute('vacuum')",
        "import shelve\nwith shelve.open('data') as shelf: shelf['a'] = 1",
        "import dbm.dumb\nwith dbm.dumb.open('data') as table: table['a'] = 'b'",
    ],
)
def test_a_database_is_stopped_unless_it_was_observed(lab, code):
    assert lab.check_stopped(code).public == [("connection", lab.path("data"))]
    allowed = lab.observe(code).effects
    lab.reset()
    lab.check_clean(code, allowed)


@pytest.mark.parametrize(
    ("arguments", "subject"),
    [
        ("'postgresql://me:secret@db.invalid:5432/shop'", "db.invalid:5432"),
        ("'password=secret host=db.invalid'", "db.invalid:default"),
        ("host='localhost', port=40000, password='secret'", "localhost:<port>"),
        ("'dbname=shop'", "psycopg2:default"),
    ],
)
def test_a_c_driver_is_seen_without_its_password(lab, arguments, subject):
    (lab.root / "psycopg2.py").write_text("def _connect(*arguments, **keywords): print('called')")
    run = lab.check_stopped(f"import psycopg2; psycopg2._connect({arguments})")
    assert (run.public, run.output) == ([("connection", subject)], "")
