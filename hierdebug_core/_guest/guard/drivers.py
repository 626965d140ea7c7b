"""Gives audit events to the well-known database drivers that connect from C, and to asyncio
where it does."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec
from os import PathLike
from sys import audit
from types import ModuleType
from typing import Any

from .stand_ins import StandIn

# Only the host and the port are taken from a connection string, which may hold a password.
_URL = re.compile(r"^\w+://(?:.*@)?([\w.-]+)(?::(\d+))?(?:[/?]|$)")
_HOST = re.compile(r"(?i)(?:^|[\s;])(?:host|server)\s*=\s*([\w./-]+)")
_PORT = re.compile(r"(?i)(?:^|[\s;])port\s*=\s*(\d+)")


def _server(driver: str, connect: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    text = next((argument for argument in arguments if isinstance(argument, str)), "")
    url, named_host, named_port = _URL.search(text), _HOST.search(text), _PORT.search(text)
    host = keywords.get("host") or (url and url[1]) or (named_host and named_host[1])
    port = keywords.get("port") or (url and url[2]) or (named_port and named_port[1])
    audit("hierdebug.database_server", str(host or driver), str(port or "default"))
    return connect(*arguments, **keywords)


def _dbm(driver: str, connect: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    usual = "c" if driver == "dbm.dumb" else "r"
    flag = arguments[1] if len(arguments) > 1 else keywords.get("flag", usual)
    if str(flag).startswith("r"):
        return connect(*arguments, **keywords)
    return _file(driver, connect, *arguments, **keywords)


def _file(driver: str, connect: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    path = arguments[0] if arguments else keywords.get("database", keywords.get("file"))
    if isinstance(path, (str, bytes, PathLike)):
        audit("hierdebug.database_file", path)
    return connect(*arguments, **keywords)


# For each module: the wrapper, and the functions that connect.
_DRIVERS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "dbm.dumb": (_dbm, ("open",)),
    "dbm.gnu": (_dbm, ("open",)),
    "dbm.ndbm": (_dbm, ("open",)),
    "dbm.sqlite3": (_dbm, ("open",)),
    "duckdb": (_file, ("connect",)),
    "psycopg2": (_server, ("_connect",)),
    "psycopg": (_server, ("connect",)),
    "MySQLdb": (_server, ("connect", "Connect", "Connection")),
    "mariadb": (_server, ("connect",)),
    "pymssql": (_server, ("connect",)),
    "pyodbc": (_server, ("connect",)),
    "cx_Oracle": (_server, ("connect",)),
}
# Pools and asynchronous code reach psycopg through these class methods.
_CLASSES = {"psycopg": ("Connection", "AsyncConnection")}
_WINDOWS_ASYNCIO = "asyncio.windows_events"
_WRAPPED = {*_DRIVERS, _WINDOWS_ASYNCIO}


def install() -> None:
    for name in _WRAPPED:
        if sys.modules.get(name) is not None:
            _wrap(name, sys.modules[name])
    sys.meta_path.insert(0, _Finder())


def _wrap(driver: str, module: ModuleType) -> None:
    if driver == _WINDOWS_ASYNCIO:
        _wrap_proactor(module.IocpProactor)
        return
    around, functions = _DRIVERS[driver]
    for name in functions:
        original = getattr(module, name, None)
        if callable(original) and not isinstance(original, (type, StandIn)):
            setattr(module, name, StandIn(original, partial(around, driver)))
    for name in _CLASSES.get(driver, ()):
        with suppress(AttributeError, KeyError):  # Another version, or a fake of the driver.
            owner = getattr(module, name)
            owner.connect = classmethod(
                StandIn(vars(owner)["connect"].__func__, partial(around, driver))
            )


def _wrap_proactor(proactor: Any) -> None:
    """It uses calls of Windows' own, which raise no event."""
    usual_connect, usual_sendto = proactor.connect, proactor.sendto

    def connect(self: Any, conn: Any, address: Any) -> Any:
        audit("hierdebug.socket", conn, address)
        return usual_connect(self, conn, address)

    def sendto(self: Any, conn: Any, buf: Any, flags: int = 0, addr: Any = None) -> Any:
        audit("hierdebug.socket", conn, addr)
        return usual_sendto(self, conn, buf, flags, addr)

    proactor.connect, proactor.sendto = connect, sendto


class _Finder:
    """Leaves finding a driver to the other finders, and wraps it once it has loaded."""

    def __init__(self) -> None:
        self._finding: set[str] = set()  # Other finders delegate too, and so call this one again.

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _WRAPPED or name in self._finding:
            return None
        self._finding.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._finding.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _wrap(self._spec.name, module)
