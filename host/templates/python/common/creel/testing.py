"""Stands in for the host, so that a test can run tools that use its capabilities."""

import json
import re
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from . import capabilities, clients
from . import http as creel_http
from .capabilities import Caller, SqlValue, Table
from .contract import Failure
from .http import Request, Response
from .typed import to_json


class FakeHost:
    """Use it in a `with` block. It has an empty cache, and an empty SQLite database by each name.

    `http` answers `creel.http`, `urllib`, `requests` and `httpx`, once they are imported.
    """

    def __init__(
        self,
        *,
        http: Callable[[Request], Response] | None = None,
        gateway: Callable[[str, Any], Any] | None = None,
        dirs: Mapping[str, str | Path] | None = None,
        caller: Caller | None = None,
    ) -> None:
        self._http, self._gateway, self._dirs, self._caller = http, gateway, dirs or {}, caller
        self._databases: dict[str, sqlite3.Connection] = {}
        self._kept: dict[str, tuple[bytes, float]] = {}
        self._undo = ExitStack()
        # The `done` of each report of progress.
        self.progress: list[float] = []

    def __enter__(self) -> Self:
        own = [(capabilities, "host", self), (creel_http, "transport", self._send)]
        for owner, name, value in [*own, *clients.replacements()]:
            self._undo.enter_context(patch.object(owner, name, value, create=True))
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def database(self, name: str) -> sqlite3.Connection:
        """For a test to fill, or to look into."""
        if name not in self._databases:
            self._databases[name] = sqlite3.connect(":memory:", isolation_level=None)
            self._undo.callback(self._databases[name].close)
        return self._databases[name]

    def _send(self, request: Request) -> Response:
        if self._http is None:
            raise _unfaked("http")
        return self._http(request)

    def caller(self) -> Caller:
        return self._caller or Caller()

    def report(self, done: float, total: float | None, message: str | None) -> None:
        self.progress.append(done)

    def request(self, instance: str | None, method: str, params: str) -> str:
        if self._gateway is None:
            raise _unfaked("gateway")
        return to_json(self._gateway(method, json.loads(params)))

    def run(self, database: str, sql: str, params: Sequence[SqlValue], writes: bool) -> Table:
        connection = self.database(database)
        before = connection.total_changes
        try:
            connection.execute(f"PRAGMA query_only = {not writes}")
            cursor = connection.execute(re.sub(r"\$(\d+)", r"?\1", sql), params)
            names = [column[0] for column in cursor.description or ()]
            rows = [dict(zip(names, row, strict=True)) for row in cursor]
        except sqlite3.Error as error:
            is_conflict = isinstance(error, sqlite3.IntegrityError)
            raise Failure(str(error), "conflict" if is_conflict else "param-invalid") from error
        finally:
            connection.execute("PRAGMA query_only = false")
        return Table(rows, connection.total_changes - before)

    def transact(self, database: str, step: str) -> None:
        self.run(database, step, (), True)

    def directory(self, name: str, writing: bool) -> Path:
        if name not in self._dirs:
            raise _unfaked("dirs")
        return Path(self._dirs[name])

    def recall(self, key: str) -> bytes | None:
        value, expiry = self._kept.get(key, (None, 0))
        return value if time.time() < expiry else None

    def keep(self, key: str, value: bytes, lifetime_ms: int) -> None:
        self._kept[key] = (value, time.time() + lifetime_ms / 1000)


def _unfaked(keyword: str) -> Failure:
    return Failure(f"This test lacks it. Give `FakeHost` its `{keyword}`.", "capability-denied")
