"""The author's program, as build.py packed it, and the way back to its files and lines."""

import base64
import importlib
import json
import os
import posixpath
import sys
import traceback
from types import ModuleType
from typing import Any

from ..contract import Json
from . import files

# What a key's variable holds. The host adds the key itself, outside the component.
STAND_IN = "key-that-creel-adds-to-the-request"

manifest: Json = {"name": "", "version": "", "capabilities": [], "credentials": {}}

# The variables that the program has looked for in vain.
missed: list[str] = []


class _Variables(type(os.environ)):  # type: ignore[misc]
    def __getitem__(self, name: str) -> Any:
        if name not in list(self):
            missed.append(name)
        return super().__getitem__(name)


def load(packed: str | bytes, *, compiled: bool = False) -> None:
    """Makes its files importable."""
    manifest.update(json.loads(packed))
    for path, content in manifest.pop("files").items():
        files.add(f"{files.PROJECT}/{path}", base64.b64decode(content))
        if compiled and path.endswith(".py"):
            files.compile_ahead(f"{files.PROJECT}/{path}")
    sys.path.insert(0, posixpath.normpath(f"{files.PROJECT}/{manifest['root']}"))


def start(config: Json) -> ModuleType:
    """Imports it, unless that is done. It finds its configuration among the variables."""
    for name, value in config.items():
        os.environ[name] = value if isinstance(value, str) else json.dumps(value)
    os.environ.update(dict.fromkeys(manifest["credentials"], STAND_IN))
    usual, os.environ.__class__ = type(os.environ), _Variables
    try:
        return importlib.import_module(manifest["main"])
    finally:
        os.environ.__class__ = usual


def _shown(text: str) -> str:
    return text.replace(f"{files.PROJECT}/", "")


def place_of(error: BaseException) -> str:
    """The author's file and line at which it was raised, in brackets, if it has one."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [it for it in frames if it.filename.startswith(files.PROJECT)]
    return _shown(f" (at {own[-1].filename}:{own[-1].lineno})") if own else ""


def locate(error: BaseException) -> str:
    """An error in one line, with the author's file and line."""
    line = _shown(f"{type(error).__name__}: {error}") + place_of(error)
    if isinstance(error, FileNotFoundError):
        return f"{line}. A pack has only the files that it carries, and those of `creel.directory`"
    return line


def print_traceback(error: BaseException) -> None:
    """Writes it to the log, from the author's first frame on."""
    trace = error.__traceback__
    while trace and not trace.tb_frame.f_code.co_filename.startswith(files.PROJECT):
        trace = trace.tb_next
    lines = traceback.format_exception(type(error), error, trace or error.__traceback__)
    print(_shown("".join(lines)), end="", file=sys.stderr)
