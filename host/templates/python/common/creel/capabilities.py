"""What a tool can ask of the host, besides HTTP. In a test, `creel.testing` stands in for it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol

from .contract import Failure, Json
from .typed import to_json

SqlValue = None | bool | int | float | str | bytes


@dataclass
class Caller:
    """Who is calling, as in wit/types.wit."""

    profile: str = "operator"
    agent: str | None = None
    task: str | None = None
    conversation: str | None = None
    project: str | None = None
    private: bool = True
    scope: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Table:
    """What a statement gave. Each row has its values under the names of the columns."""

    rows: list[dict[str, Any]]
    changed: int


class Host(Protocol):
    """What the host and its fake both do."""

    def caller(self) -> Caller: ...
    def report(self, done: float, total: float | None, message: str | None) -> None: ...
    def request(self, instance: str | None, method: str, params: str) -> str: ...
    def run(
        self, database: str, sql: str, params: Sequence[SqlValue], writes: bool, /
    ) -> Table: ...
    def transact(self, database: str, step: str) -> None: ...
    def directory(self, name: str, writing: bool) -> Path: ...
    def recall(self, key: str) -> bytes | None: ...
    def keep(self, key: str, value: bytes, lifetime_ms: int) -> None: ...


host: Host | None = None


def _host() -> Host:
    if host is None:
        raise RuntimeError("There is no host here. In a test, use `creel.testing.FakeHost`.")
    return host


def caller() -> Caller:
    """Who is calling."""
    return _host().caller()


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Tells the client, if it asked, how far the call has come. `done` must grow."""
    if host:
        host.report(float(done), None if total is None else float(total), message)


def gateway(method: str, params: Json | None = None, instance: str | None = None) -> Any:
    """Sends a request to an OpenClaw gateway, and returns its payload."""
    return json.loads(_host().request(instance, method, to_json(params or {})))


def directory(name: str, *, writing: bool = False) -> Path:
    """A granted directory. If the call may not use it, the failure says who must change what."""
    return _host().directory(name, writing)


@dataclass(frozen=True)
class Database:
    """A database, by the name under which it is granted. Parameters are `$1`, `$2` and so on."""

    name: str

    def query(self, statement: str, params: Sequence[SqlValue] = ()) -> list[dict[str, Any]]:
        """Runs a statement that changes nothing, and returns its rows."""
        return _host().run(self.name, statement, params, False).rows

    def execute(self, statement: str, params: Sequence[SqlValue] = ()) -> Table:
        """Runs any statement. The result has the count of changes, and a `RETURNING`'s rows."""
        return _host().run(self.name, statement, params, True)

    @contextmanager
    def transaction(self) -> Iterator["Database"]:
        """Keeps all of the block's changes if it succeeds, and none if it raises."""
        _host().transact(self.name, "begin")
        try:
            yield self
            _host().transact(self.name, "commit")
        except BaseException:
            # Some failures end the transaction themselves, and the first is the one to tell.
            with suppress(Failure):
                _host().transact(self.name, "rollback")
            raise


class _Cache:
    """What a tool may keep for the same caller's later calls. Any entry may be gone at any time."""

    def get(self, key: str, default: Any = None) -> Any:
        """The value, if it is still there."""
        found = _host().recall(key)
        return default if found is None else json.loads(found)

    def set(self, key: str, value: Any, lifetime: timedelta = timedelta(hours=1)) -> None:
        """Keeps a value of up to 1 MiB as JSON. A lifetime of zero removes it."""
        _host().keep(key, to_json(value).encode(), max(lifetime // timedelta(milliseconds=1), 0))


cache = _Cache()
