"""The host's own interfaces, in place of their stand-ins."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, cast

from componentize_py_types import Err
from wit_world.imports import cache, context, conversation, facts, gateway, grants, sql

from .. import host
from ..capabilities import Caller, SqlValue, Table
from ..contract import Failure, Json


def failure_in(error: BaseException) -> Failure | None:
    """The `Failure` that an error is, or that a refusal by the host stands for."""
    if not isinstance(error, Err):
        return error if isinstance(error, Failure) else None
    it: Any = getattr(error.value, "failure", error.value)
    if not hasattr(it, "retry"):
        return None
    code, retry = (case.name.lower().replace("_", "-") for case in (it.code, it.retry))
    return Failure(it.message, code, retry)


@contextmanager
def refusable() -> Iterator[None]:
    """Raises a refusal by the host as a `Failure`."""
    try:
        yield
    except Err as error:
        raise failure_in(error) or Failure(str(error.value), "unavailable") from None


def _to_sql(value: SqlValue) -> sql.Value:
    if value is None:
        return sql.Value_Null()
    for kind, case in (
        (bool, sql.Value_Boolean),
        (int, sql.Value_Integer),
        (float, sql.Value_Real),
        (str, sql.Value_Text),
        (bytes, sql.Value_Blob),
    ):
        if isinstance(value, kind):
            return case(cast(Any, value))
    raise TypeError(f"SQL has no value for a {type(value).__name__}. Pass it as a string.")


class Host:
    def caller(self) -> Caller:
        it = context.current_caller()
        scope = {kind.name: kind.values for kind in it.scope}
        return Caller(it.profile, it.agent, it.task, it.conversation, it.project, it.private, scope)

    def report(self, done: float, total: float | None, message: str | None) -> None:
        context.progress(done, total, message and str(message))

    def request(self, instance: str | None, method: str, params: str) -> str:
        with refusable():
            return gateway.request(instance, method, params, 0)

    def run(self, database: str, text: str, params: Sequence[SqlValue], writes: bool, /) -> Table:
        with refusable():
            table = (sql.execute if writes else sql.query)(database, text, [*map(_to_sql, params)])
        values = ([getattr(it, "value", None) for it in row] for row in table.rows)
        return Table([dict(zip(table.columns, row, strict=True)) for row in values], table.changed)

    def transact(self, database: str, step: str) -> None:
        with refusable():
            getattr(sql, step)(database)

    def directory(self, name: str, writing: bool) -> Path:
        with refusable():
            grants.check_dir(name, writing)
        return Path("/", name)

    def recall(self, key: str) -> bytes | None:
        return cache.get(str(key))

    def keep(self, key: str, value: bytes, lifetime_ms: int) -> None:
        cache.set(str(key), value, lifetime_ms)


class Facts(host.Facts):
    def is_labelled(self) -> bool:
        return facts.is_labelled()

    def current(self) -> Json:
        return cast(Json, json.loads(facts.current()))

    def arguments(self) -> Json:
        return cast(Json, json.loads(facts.arguments()))

    def resolve(self, path: str) -> str:
        return facts.resolve(path)


class Conversation(host.Conversation):
    def hears_prompts(self) -> bool:
        return conversation.hears_prompts()

    def is_whole(self) -> bool:
        return conversation.is_whole()

    def get(self, keys: Sequence[str]) -> list[str | None]:
        return conversation.get(list(keys))

    def set(self, entries: Mapping[str, str], lifetime: timedelta | None = None) -> None:
        lifetime_ms = None if lifetime is None else lifetime // timedelta(milliseconds=1)
        conversation.set([conversation.Entry(*entry) for entry in entries.items()], lifetime_ms)
