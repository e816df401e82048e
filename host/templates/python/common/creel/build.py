"""`creel build` and `creel dev` run this in the project, with a mode and a directory that has
manifest.json. It leaves component.wasm there.

For `dev` it leaves the program apart, as `attachment`. The component then holds only the
interpreter and the libraries, and is made again only when those change.
"""

import ast
import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# This runs as a script, from the directory that holds the SDK.
sys.path.append(str(Path(__file__).parents[1]))
from creel.lint import NO_PROGRAMS, NO_SOCKETS, mistakes  # noqa: E402

# `{}` is the project's name.
USUAL_MAINS = ("app.py", "server.py", "{}.py", "src/{}/server.py", "main.py")

HTTP_CLIENTS = ("creel.http", "http.client", "httpx", "httpx2", "requests", "urllib.request")

# Marks what exports/snapshot.py has to say, among componentize-py's own messages.
REFUSAL = "creel refuses: "

INSTEAD = {
    "mcp": "Import its names from creel.mcp.",
    "mcp_types": "Import its names from creel.mcp.",
    "fastmcp": "Import its names from creel.mcp.",
    **dict.fromkeys(["aiohttp", "ftplib", "imaplib", "smtplib", "websockets"], NO_SOCKETS),
    **dict.fromkeys(["multiprocessing", "subprocess"], NO_PROGRAMS),
    **dict.fromkeys(["asyncpg", "psycopg", "psycopg2"], "Use creel.Database."),
    "ssl": "Leave it out: the host does the TLS.",
    "uvicorn": "Leave it out: Creel serves HTTP.",
}


class Refusal(Exception):
    """Why the program would not work."""


class Program:
    """The author's files that the main one leads to. Others, such as a .env, stay out."""

    def __init__(self, main: Path) -> None:
        self.root = main.parent
        while (self.root / "__init__.py").exists() and self.root != Path():
            self.root = self.root.parent
        self.main = ".".join(main.relative_to(self.root).with_suffix("").parts)
        self.files: set[Path] = set()
        # Modules that are not the author's, each with a place that needs it, if any does.
        self.imports: dict[str, str | None] = {}
        self._words: set[str] = set()
        self._follow(self.main, None)
        self._add_data()

    def _follow(self, module: str, place: str | None) -> None:
        top = module.split(".")[0]
        own = [*self.root.glob(f"{top}.py"), *(self.root / top).rglob("*.py")]
        if top == "creel" or not own:
            if place and top in INSTEAD:
                raise Refusal(f"{place}: `{top}` does not work in a pack. {INSTEAD[top]}")
            if top not in INSTEAD and top != "__future__":
                self.imports[module] = self.imports.get(module) or place
            return
        own = [it for it in own if it not in self.files and not it.name.startswith("test_")]
        self.files.update(own)
        for path in own:
            source = path.read_bytes()
            tree = ast.parse(source, str(path))
            if found := sorted(mistakes(source, tree)):
                raise Refusal("\n".join(f"{path}:{line}: {mistake}" for line, mistake in found))
            for name, line, is_needed in _imports(tree):
                self._follow(name, f"{path}:{line}" if is_needed else None)
            texts = (it.value for it in ast.walk(tree) if isinstance(it, ast.Constant))
            self._words.update(it for text in texts if isinstance(text, str) for it in _steps(text))

    def _add_data(self) -> None:
        """Adds each file or directory beside a source file that a string in the source names."""
        for directory in {path.parent for path in self.files} | {Path()}:
            for entry in sorted(directory.iterdir()):
                is_source = entry.suffix == ".py" or (entry.is_dir() and any(entry.rglob("*.py")))
                if entry.name not in self._words or is_source or entry.name.startswith("."):
                    continue
                found = [it for it in [entry, *entry.rglob("*")] if it.is_file()]
                self.files.update(it for it in found if "/." not in it.as_posix())
                print(f"{entry} goes into the component, as the source names it.", file=sys.stderr)

    def warn_of_requests(self, manifest: dict[str, Any]) -> None:
        """Says so if it would send requests, and asks for no origin."""
        if "http" in self._words or any(it["tag"] == "http" for it in manifest["capabilities"]):
            return
        if client := next((it for it in HTTP_CLIENTS if it in self.imports), None):
            cause = f"Each request of `{client}` will be refused, as the pack asks for no origin."
            print(cause, "List them as `http` under [tool.creel].", file=sys.stderr)

    def pack(self, manifest: dict[str, Any]) -> str:
        """As exports/program.py reads it."""
        files = {it.as_posix(): base64.b64encode(it.read_bytes()).decode() for it in self.files}
        start = {"root": self.root.as_posix(), "main": self.main}
        return json.dumps(manifest | start | {"files": files}, sort_keys=True)


def _steps(text: str) -> list[str]:
    return text.split("/") if len(text) < 200 and "://" not in text else []


def _imports(
    node: ast.AST, is_needed: bool = True, is_in_function: bool = False
) -> Iterator[tuple[str, int, bool]]:
    """Each absolute import, and whether the program would fail without it."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, node.lineno, is_needed) for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node.module, node.lineno, is_needed
        yield from ((f"{node.module}.{alias.name}", node.lineno, False) for alias in node.names)
    # Outside a function, the build's trial start shows whether a branch is taken.
    if isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(it.type) for it in node.handlers if it.type)
        is_needed &= is_in_function and not re.search("ImportError|ModuleNotFound", caught)
    elif isinstance(node, ast.If):
        is_by_platform = re.search(r"\b(sys|os\.name|platform)\b", ast.unparse(node.test))
        is_needed &= is_in_function and not is_by_platform
    is_in_function |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, is_needed, is_in_function)


def componentize(work: Path, role: str, plan: dict[str, Any]) -> None:
    """Runs componentize-py where it sees the SDK and the installed packages, and no other file."""
    beside = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    tool = shutil.which("componentize-py", path=beside)
    if not tool:
        install = f"{sys.executable} -m pip install componentize-py==0.25.1"
        raise Refusal(f"componentize-py is missing. To install it: {install}")
    staged = work / "staged"
    shutil.rmtree(staged, ignore_errors=True)
    shutil.copytree("creel", staged / "creel", ignore=shutil.ignore_patterns("__pycache__"))
    (staged / "plan.json").write_text(json.dumps(plan))
    command = [tool, "--quiet", "--wit-path", "wit", "--world", f"python-{role}", "componentize"]
    command += [f"creel.exports.{role}", "--output", str(work / "component.wasm")]
    command += ["--python-path", str(staged), "--python-path", sysconfig.get_path("purelib")]
    # It takes the packages of this directory too, which are the same.
    variables = os.environ | {"VIRTUAL_ENV": str(Path(sysconfig.get_path("purelib")).parent)}
    ran = subprocess.run(command, env=variables, capture_output=True, text=True, errors="replace")
    if ran.returncode != 0:
        said = [it.split(REFUSAL)[1] for it in ran.stderr.splitlines() if REFUSAL in it]
        raise Refusal(said[-1] if said else ran.stderr)


def build(is_for_development: bool, work: Path) -> None:
    """Makes the component, unless the one that is there would come out the same."""
    manifest = json.loads((work / "manifest.json").read_text(encoding="utf-8"))
    usual = [it.format(manifest["name"].replace("-", "_")) for it in USUAL_MAINS]
    mains = [manifest["main"]] if manifest["main"] else usual
    main = next((Path(it) for it in mains if Path(it).is_file()), None)
    if not main:
        advice = "Name the program's file as `main` under [tool.creel]."
        raise Refusal(f"There is no {' or '.join(mains)}. {advice}")
    program = Program(main)
    program.warn_of_requests(manifest)
    packed = program.pack(manifest)
    if is_for_development:
        (work / "attachment").write_text(packed)

    packages = {name.split(".")[0] for name in program.imports} - sys.stdlib_module_names
    installed = os.listdir(sysconfig.get_path("purelib"))
    sdk = [
        it.read_text("utf-8") for it in [*Path("creel").rglob("*.py"), *Path("wit").rglob("*.wit")]
    ]
    parts = [manifest["role"], *sorted(packages), *sorted(installed), *sorted(sdk)]
    version = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    built_from = work / "built-from"
    if is_for_development and built_from.exists() and built_from.read_text() == version:
        return
    built_from.unlink(missing_ok=True)
    plan = {"imports": program.imports, "program": None if is_for_development else packed}
    componentize(work, manifest["role"], plan)
    built_from.write_text(version)


if __name__ == "__main__":
    try:
        build(sys.argv[1] == "dev", Path(sys.argv[2]))
    except SyntaxError as error:
        sys.exit(f"{error.filename}:{error.lineno}: {error.msg}")
    except Refusal as refusal:
        sys.exit(str(refusal))
