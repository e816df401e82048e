"""A pack that uses each part of the SDK, for authoring.test.js."""

import asyncio
import json
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.request import Request, urlopen

import anyio
import httpx
import requests
from creel import Audio, Capability, Database, Failure, Field, Labels, Pack, directory, progress
from creel import cache as kept
from creel import gateway as ask_gateway
from creel.content import BlobResourceContents, EmbeddedResource, ResourceLink, TextResourceContents
from urllib3 import Retry


@dataclass
class Config:
    server: str


pack = Pack(
    Config,
    [
        Capability("http", "*"),
        Capability("gateway", "cron.list"),
        Capability("sql", "main", writable=True),
        Capability("dir", "out", writable=True),
    ],
)


def sql() -> Any:
    main = Database("main")
    main.execute("CREATE TABLE IF NOT EXISTS pots (bay TEXT, depth REAL, crabs INTEGER)")
    with main.transaction():
        main.execute("INSERT INTO pots VALUES ($1, $2, $3)", ["Å", 9.5, 3])
    with suppress(ValueError), main.transaction():
        raise ValueError(main.execute("DELETE FROM pots"))
    return main.query("SELECT * FROM pots WHERE crabs = $1", [3])


def files() -> Any:
    out = directory("out", writing=True)
    (out / "a.txt").write_text("龙虾", "utf-8")
    return [[it.name for it in out.iterdir()], (out / "a.txt").read_text("utf-8")]


def cache() -> Any:
    progress(1, 2)
    kept.set("calls", kept.get("calls", 0) + 1)
    return kept.get("calls")


def http() -> Any:
    server, body = pack.config.server, ("é" * 5000).encode()
    with urlopen(Request(f"{server}/echo", body)) as echoed:
        first = echoed.read().decode()
    session = requests.Session()
    retry = Retry(status_forcelist=[429], allowed_methods=None)
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
    assert session.post(f"{server}/busy", body).ok
    moved = session.post(f"{server}/moved", body).content.decode()
    try:
        httpx.post(f"{server}/never", timeout=0.05)
    except httpx.TimeoutException:
        return [len(first), len(moved), "TimeoutError"]


def secure() -> Any:
    """Each library gets as far as the host, which has no grant for the origin."""
    codes = []
    for get in (urlopen, requests.get, httpx.get):
        try:
            get(pack.config.server.replace("http:", "https:"))
        except Failure as failure:
            codes.append(failure.code)
    return codes


async def library() -> Any:
    from xml.dom.minidom import parseString

    slept = await asyncio.gather(
        asyncio.sleep(0.01, 1), asyncio.to_thread(int, "2"), anyio.sleep(0.01)
    )
    return [
        datetime.strptime("2027-01-31 09:00", "%Y-%m-%d %H:%M").replace(tzinfo=UTC),
        list("é".encode("cp1252")),
        parseString("<a/>").toxml()[-4:],
        json.loads(Path("depths.json").resolve().read_text()),
        slept,
    ]


def blocks() -> Any:
    return [
        Audio(data=bytes([0, 1, 2])),
        EmbeddedResource(resource=TextResourceContents(uri="note://a", text="A")),
        EmbeddedResource(resource=BlobResourceContents(uri="note://b", blob="AAEC")),
        ResourceLink(uri="note://c", name="C"),
    ]


def miscoded() -> Any:
    raise Failure("No such pot.", "not-found")


async def crash() -> Any:
    print("About to crash.")
    return json.loads("null").depth  # The crash.


USES: dict[str, Callable[[], Any]] = {
    "gateway": lambda: len(ask_gateway("cron.list")["jobs"]) > 0,
    "random": random.random,
    "unwritable": lambda: Path("out.txt").write_text(""),
    "error": lambda: {"content": [{"type": "text", "text": "No such pot."}], "isError": True},
} | {it.__name__: it for it in (sql, files, cache, http, secure, library, blocks, miscoded, crash)}


@pack.tool("write")
def use(part: str) -> Any:
    """Uses one part."""
    return USES[part]()


@pack.tool("read", labels=Labels(destinations=["to"]))
def send(to: Annotated[str, Field(pattern="@")], copies: int = 1, on: date | None = None) -> Any:
    """Returns its arguments."""
    return {"to": to, "copies": copies} | ({"weekday": on.isoweekday()} if on else {})
