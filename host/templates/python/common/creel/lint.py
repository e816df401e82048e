"""Finds in one of the author's files what would build, and then fail when a tool is called."""

import ast
import builtins
import importlib.util
import symtable
from collections.abc import Iterator

NO_SOCKETS = "It needs sockets. Use httpx, requests or urllib."
NO_PROGRAMS = "A pack starts no programs."
_NO_THREADS = "A pack has one thread. Call the function, or use asyncio."
_NO_SCRATCH = "A pack has no temporary folder. Use io.BytesIO, or give it dir=creel.directory(…)."

# Functions of modules that import well, by how their names begin.
_INSTEAD = {
    ("threading.Thread", "threading.Timer", "anyio.to_thread"): _NO_THREADS,
    ("socket.socket", "socket.create_", "socket.getaddr", "socket.gethostby"): NO_SOCKETS,
    ("asyncio.open_connection", "asyncio.start_server"): NO_SOCKETS,
    ("os.system", "os.popen", "os.fork", "os.exec", "os.spawn", "webbrowser."): NO_PROGRAMS,
    ("asyncio.create_subprocess", "concurrent.futures.ProcessPoolExecutor"): NO_PROGRAMS,
    ("tempfile.mk", "tempfile.Named", "tempfile.Temporary", "tempfile.gettempdir"): _NO_SCRATCH,
    ("sqlite3.connect",): "It can open only :memory:. Use creel.Database.",
}

# A call of one of those works after all if it has one of these.
_EXCUSES = ("dir=", ":memory:", "directory(")

# What creel.mcp's `Context` has.
_OF_CONTEXT = ("debug", "error", "info", "log", "report_progress", "warning")

_OF_EVERY_MODULE = {*vars(builtins), "__builtins__", "__file__", "__path__", "WindowsError"}


def mistakes(source: bytes, tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Each line, with what is wrong on it and what to use."""
    for line, found, advice in [*_calls(tree), *_uses_of_context(tree)]:
        yield line, f"`{found}` does not work in a pack. {advice}"
    for line, name in _undefined_names(source, tree):
        yield line, f"`{name}` is not defined. Check its spelling, or import it."


def _calls(tree: ast.Module) -> Iterator[tuple[int, str, str]]:
    imported: dict[str | None, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            tops = {it.name.split(".")[0] for it in node.names if not it.asname}
            imported |= {it: it for it in tops} | {it.asname: it.name for it in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported |= {it.asname or it.name: f"{node.module}.{it.name}" for it in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            first, dot, rest = ast.unparse(node.func).partition(".")
            name = imported.get(first, "?") + dot + rest if "(" not in rest else ""
            for starts, advice in _INSTEAD.items():
                if name.startswith(starts) and not any(it in ast.unparse(node) for it in _EXCUSES):
                    yield node.lineno, name, advice


def _uses_of_context(tree: ast.Module) -> Iterator[tuple[int, str, str]]:
    imports = (it for it in ast.walk(tree) if isinstance(it, ast.ImportFrom))
    if not any(it.module == "creel.mcp" and "Context" in ast.unparse(it) for it in imports):
        return
    advice = f"A Context has only {', '.join(_OF_CONTEXT)}. Take an argument instead."
    for function in ast.walk(tree):
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        names = {
            it.arg
            for it in ast.walk(function.args)
            if isinstance(it, ast.arg) and it.annotation
            if ast.unparse(it.annotation).split("[")[0].split(" ")[0] == "Context"
        }
        for node in (it for it in ast.walk(function) if isinstance(it, ast.Attribute)):
            if node.attr not in _OF_CONTEXT and ast.unparse(node.value) in names:
                yield node.lineno, ast.unparse(node), advice


def _undefined_names(source: bytes, tree: ast.Module) -> Iterator[tuple[int, str]]:
    nodes = list(ast.walk(tree))
    uses = [it for it in nodes if isinstance(it, ast.Name)]
    has_star = any(isinstance(it, ast.alias) and it.name == "*" for it in nodes)
    if has_star or any(it.id in ("exec", "globals", "NameError") for it in uses):
        return
    top = symtable.symtable(importlib.util.decode_source(source), "", "exec")
    tables, defined, wanted = [top], set(_OF_EVERY_MODULE), set[str]()
    for table in tables:
        tables.extend(table.get_children())
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                is_defined = symbol.is_assigned() or symbol.is_imported() or symbol.is_namespace()
                (defined if is_defined else wanted).add(symbol.get_name())
    for name in sorted(wanted - defined):
        lines = [it.lineno for it in uses if it.id == name and not name.startswith("__")]
        if lines:
            yield min(lines), name
