"""Turns sockets and databases into effects."""

from __future__ import annotations

import socket
from collections.abc import Callable
from os import fsdecode
from socket import AF_INET, AF_INET6, SocketType
from typing import Any
from urllib.parse import unquote, urlsplit

from ..._protocol.effects import Action, Effect
from .paths import resolve
from .scratch import Scratch

FIRST_EPHEMERAL_PORT = 32768
ANY_PORT = "<port>"
_AF_UNIX = getattr(socket, "AF_UNIX", None)
_THIS_MACHINE = ("", "localhost", "0.0.0.0", "::", "::1")

# (socket type, port or Unix address) for each address that this process has bound.
_bound: set[tuple[int, int | str]] = set()


def note_bound(bound: SocketType) -> None:
    address = SocketType.getsockname(bound)
    if bound.family in (AF_INET, AF_INET6):
        _bound.add((bound.type, address[1]))
    elif bound.family == _AF_UNIX:
        _bound.add((bound.type, _unix_name(address)))


def was_bound_here(port: int) -> bool:
    return any(address == port for _, address in tuple(_bound))


def _unix_name(address: Any) -> str:
    name = fsdecode(bytes(address) if isinstance(address, (bytearray, memoryview)) else address)
    return "@" + name[1:] if name[:1] in ("", "\0") else resolve(name)


def _is_loopback(host: str) -> bool:
    numeric = host.removeprefix("::ffff:")
    return host in _THIS_MACHINE or (numeric[:4] == "127." and numeric.replace(".", "").isdigit())


def _connect(scratch: Scratch, sender: SocketType, address: Any) -> list[Effect]:
    if address is None:  # sendmsg on a connected socket.
        return []
    if sender.family == _AF_UNIX:
        name = _unix_name(address)
        # Some versions of multiprocessing listen on abstract addresses.
        ours = (sender.type, name) in _bound or scratch.holds(name) or name.startswith("@listener-")
        return [] if ours else [Effect(Action.CONNECTION, name)]
    if sender.family not in (AF_INET, AF_INET6):
        return [Effect(Action.CONNECTION, str(address))]
    host, port = fsdecode(address[0]), address[1]
    if _is_loopback(host) and (sender.type, port) in _bound:
        return []
    return _server(scratch, host, str(port))


def _server(scratch: Scratch, host: str, port: str) -> list[Effect]:
    if host.startswith("/"):  # Drivers take the folder of a Unix socket as a host.
        return [] if scratch.holds(resolve(host)) else [Effect(Action.CONNECTION, f"unix:{host}")]
    if _is_loopback(host) and port.isdigit() and int(port) >= FIRST_EPHEMERAL_PORT:
        port = ANY_PORT
    return [Effect(Action.CONNECTION, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")]


def _bind(scratch: Scratch, listener: SocketType, address: Any) -> list[Effect]:
    if listener.family in (AF_INET, AF_INET6) and address[1]:
        return [Effect(Action.PORT, str(address[1]))]
    if listener.family != _AF_UNIX:
        return []
    name = _unix_name(address)
    return [] if name.startswith("@") else [Effect(Action.WRITE, name)]


def _database_file(scratch: Scratch, database: Any) -> list[Effect]:
    name = fsdecode(database)
    if name.startswith("file:"):
        uri = urlsplit(name)
        if {"mode=memory", "vfs=memdb"} & {*uri.query.split("&")}:
            return []
        name = unquote(uri.path)
        if name[2:3] == ":" and name.startswith("/"):  # file:///C:/data.db
            name = name[1:]
    if not name or name.startswith(":memory:"):
        return []
    path = resolve(name)
    return [] if scratch.holds(path) else [Effect(Action.CONNECTION, path)]


EVENTS: dict[str, Callable[..., list[Effect]]] = {
    "socket.connect": _connect,
    "socket.sendto": _connect,
    "socket.sendmsg": _connect,
    "socket.bind": _bind,
    "sqlite3.connect": _database_file,
    "hierdebug.socket": _connect,
    "hierdebug.database_file": _database_file,
    "hierdebug.database_server": _server,
}
