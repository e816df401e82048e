"""The files that a component carries, for `import` and `open`. It has no others of its own."""

import builtins
import importlib.machinery
import importlib.util
import io
import os
import posixpath
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from types import CodeType
from typing import Any

# No grant can have this name.
PROJECT = "/(project)"

_compressed: dict[str, bytes] = {}
_directories: dict[str, set[str]] = {}
_compiled: dict[str, CodeType] = {}


def add(path: str, content: bytes) -> None:
    """Carries a file."""
    _compressed[path] = zlib.compress(content, 4)
    while (directory := posixpath.dirname(path)) != "/":
        _directories.setdefault(directory, set()).add(posixpath.basename(path))
        path = directory


def compile_ahead(path: str) -> None:
    """Spares each instance the compiling of a file."""
    _compiled[path] = compile(_read(path), path, "exec", dont_inherit=True)


def _read(path: str) -> bytes:
    return zlib.decompress(_compressed[path])


def _find(path: Any) -> str | None:
    """The carried file or directory that a path names. A relative one is in the project."""
    if not isinstance(path, str | os.PathLike):
        return None
    whole = posixpath.normpath(posixpath.join(PROJECT, os.fsdecode(path)))
    return whole if whole in _compressed or whole in _directories else None


class _Loader(importlib.machinery.SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    def get_code(self, fullname: str) -> CodeType:
        return _compiled.get(self.path) or compile(
            _read(self.path), self.path, "exec", dont_inherit=True
        )


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        stems = [f"{directory}/{name.rpartition('.')[2]}" for directory in path or sys.path]
        for stem in stems:
            for file in map(_find, (f"{stem}/__init__.py", f"{stem}.py")):
                if file:
                    loader = _Loader(name, file)
                    return importlib.util.spec_from_file_location(name, file, loader=loader)
        # A directory with no `__init__.py`.
        if places := [found for found in map(_find, stems) if found]:
            spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = places
            return spec
        return None


class _Entry:
    """What `os.scandir` gives."""

    def __init__(self, directory: str, name: str) -> None:
        self.name, self.path = name, posixpath.join(directory, name)

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: bool) -> bool:
        return _find(self.path) in _directories

    def is_file(self, **_: bool) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: bool) -> os.stat_result:
        return os.stat(self.path)


class _Listing(nullcontext["_Listing"]):
    def __init__(self, entries: Iterator[_Entry]) -> None:
        super().__init__(self)
        self._entries = entries

    def __iter__(self) -> "_Listing":
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def close(self) -> None:
        pass


def _open(
    found: str, _: Any, mode: str = "r", buffering: int = -1, *rest: Any, **named: Any
) -> Any:
    if found in _directories:
        raise IsADirectoryError(found)
    if set(mode) & set("wax+"):
        raise PermissionError(f"{found} is part of the pack. Write to a granted directory.")
    file = io.BytesIO(_read(found))
    file.name = found
    return file if "b" in mode else io.TextIOWrapper(file, *rest, **named)


def _stat(found: str, *_: Any, **__: Any) -> os.stat_result:
    is_file = found in _compressed
    mode, size = (stat.S_IFREG | 0o444, len(_read(found))) if is_file else (stat.S_IFDIR | 0o555, 0)
    return os.stat_result((mode, 0, 0, 1, 0, 0, size, 0, 0, 0))


def _listdir(found: str, _: Any) -> list[str]:
    if found not in _directories:
        raise NotADirectoryError(found)
    return sorted(_directories[found])


def _scandir(found: str, path: Any) -> _Listing:
    return _Listing(iter([_Entry(os.fspath(path), name) for name in _listdir(found, path)]))


def _overlay(real: Any, carried: Any) -> Any:
    def either(*arguments: Any, **named: Any) -> Any:
        found = _find(arguments[0]) if arguments else None
        return carried(found, *arguments, **named) if found else real(*arguments, **named)

    return staticmethod(either)


def install() -> None:
    """Lays the carried files over the file system."""
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder)
    os.getcwd = lambda: PROJECT
    opener = _overlay(io.open, _open)
    vars(builtins)["open"] = vars(io)["open"] = vars(sys.modules["tokenize"])["_builtin_open"] = (
        opener
    )
    for name, carried in {
        "stat": _stat,
        "lstat": _stat,
        "listdir": _listdir,
        "scandir": _scandir,
    }.items():
        setattr(os, name, _overlay(getattr(os, name), carried))
