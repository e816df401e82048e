"""Runs during the build, whose result is a snapshot of the interpreter's memory. It imports the
program's libraries, and takes along the sources of all that they may import later."""

import importlib
import json
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .. import capabilities, clients, http
from . import files, loop, transport
from .host import Host

# build.py looks for this.
_REFUSAL = "creel refuses: "

_STAGED = Path(__file__).parents[2]
_LIBRARY = Path(json.__file__).parents[1]
_PACKAGES = Path("/1")

# What needs a screen, a terminal or other processes.
_UNUSABLE = re.compile(
    "__pycache__|_pyrepl|config-.*|ctypes|curses|ensurepip|idlelib|pydoc_data|tkinter|turtle.*|venv"
)
_NOT_NEEDED = (".pyc", ".pyi", ".so", ".pyd", ".dll", ".dylib", ".c", ".h", ".pyx", ".exe")

_INSTEAD = {
    "pydantic": "Use dataclasses with creel.Field, or pydantic 1, which is plain Python.",
    "numpy": "Use `statistics`, `math` and lists.",
    "pandas": "Use `csv` and `sqlite3`.",
    "lxml": "Use `xml.etree`, or beautifulsoup4 with `html.parser`.",
    "PIL": "Return the image's bytes as they are, or use pypng.",
    "orjson": "Use `json`.",
    "ujson": "Use `json`.",
    "cryptography": "Use `hashlib` and `hmac`, or the packages rsa and ecdsa.",
    "regex": "Use `re`.",
    "rpds": "Use fastjsonschema, or `jsonschema<4.18`.",
}


def refuse(message: str) -> NoReturn:
    """Ends the build."""
    raise SystemError(_REFUSAL + " ".join(message.split()))


def _explain(module: str, error: Exception) -> str:
    frames = [Path(it.filename) for it in traceback.extract_tb(error.__traceback__)]
    packages = [it.relative_to(_PACKAGES).parts[0] for it in frames if it.is_relative_to(_PACKAGES)]
    missing = getattr(error, "name", None) or ""
    for package in [missing.split(".")[0], *reversed(packages)]:
        found = (
            [*_PACKAGES.glob(f"{package}.*"), *(_PACKAGES / package).rglob("*")] if package else []
        )
        if native := next((it for it in found if it.suffix in (".so", ".pyd")), None):
            usual = "Use a package in plain Python, or write the pack in Rust."
            advice = _INSTEAD.get(package.removesuffix("_core"), usual)
            name = native.relative_to(_PACKAGES)
            return f"`{module}` needs the native extension {name}, which no pack can run. {advice}"
    if missing.split(".")[0] == module.split(".")[0] and missing not in sys.stdlib_module_names:
        return f"`{missing}` is not installed. Install it into the project's .venv."
    return f"`{module}` cannot be imported in a pack ({error!r}). Use a package in plain Python."


def _walk(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for entry in path.iterdir():
            is_usable = not (_UNUSABLE.fullmatch(entry.name) and entry.is_relative_to(_LIBRARY))
            yield from _walk(entry) if is_usable else ()
    elif path.is_file() and not path.name.endswith(_NOT_NEEDED):
        yield path


def _carry_sources() -> None:
    loaded = {str(getattr(module, "__file__", "")) for module in list(sys.modules.values())}
    packages = {Path(it).parts[2] for it in loaded if it.startswith(f"{_PACKAGES}/")}
    # `zoneinfo` looks for it only when a zone is wanted.
    places = [_LIBRARY, *(_PACKAGES / name for name in {*packages, "tzdata"})]
    for record in _PACKAGES.glob("*.dist-info/RECORD"):
        if packages & {
            line.split(",")[0].split("/")[0] for line in record.read_text().splitlines()
        }:
            places.append(record.with_name("METADATA"))
    for path in (path for place in places for path in _walk(place)):
        if str(path) not in loaded or not path.is_relative_to(_LIBRARY):
            files.add(str(path), path.read_bytes())


def _replace() -> None:
    for owner, name, value in clients.replacements():
        setattr(owner, name, value)


def _import_anyio() -> None:
    """Its tasks and timers work, but it would import `ssl` along with them at their first use."""
    ssl = sys.modules["ssl"] = ModuleType("ssl")
    vars(ssl)["__getattr__"] = lambda name: type(name, (OSError,), {})
    vars(ssl)["__file__"] = ""
    try:
        importlib.import_module("anyio._backends._asyncio")
    finally:
        del sys.modules["ssl"]


def prepare() -> str | None:
    """Makes the interpreter ready. Returns the program, unless it is to come as an attachment."""
    plan: dict[str, Any] = json.loads((_STAGED / "plan.json").read_text())
    http.transport, capabilities.host = transport.send, Host()
    loop.install()
    # Before the imports too, as `urllib.request` has HTTPS only if it finds a class for it.
    _replace()
    for module, place in plan["imports"].items():
        try:
            importlib.import_module(module)
        except Exception as error:
            if place:
                refuse(f"{place}: {_explain(module, error)}")
    if "anyio" in sys.modules:
        with suppress(Exception):
            _import_anyio()
    if "zoneinfo" in plan["imports"] and not (_PACKAGES / "tzdata").exists():
        refuse("`zoneinfo` finds no time zones in a pack. Install the package tzdata.")
    _replace()
    _carry_sources()
    files.install()
    program: str | None = plan["program"]
    return program
