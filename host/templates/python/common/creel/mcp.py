"""The official MCP SDK's server, as a pack. One moves over by importing from here, and by naming
each tool's effect."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, get_args, get_origin, get_type_hints

from . import capabilities
from .content import (
    Audio,
    AudioContent,
    BlobResourceContents,
    Block,
    CallToolResult,
    EmbeddedResource,
    Image,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
    ToolAnnotations,
    blocks,
    plain,
    text_block,
)
from .contract import Effect, Json, ToolError
from .pack import Function, Labels, NoConfig, Pack, Tool
from .typed import Field, is_record, schema_of_result, to_data

__all__ = [
    "Audio",
    "AudioContent",
    "BlobResourceContents",
    "CallToolResult",
    "Context",
    "EmbeddedResource",
    "FastMCP",
    "Field",
    "Image",
    "ImageContent",
    "Labels",
    "MCPServer",
    "ResourceLink",
    "TextContent",
    "TextResourceContents",
    "ToolAnnotations",
    "ToolError",
]


class Context:
    """Annotate a parameter with it to report progress and to log."""

    def __class_getitem__(cls, _: object) -> type["Context"]:
        return cls

    async def report_progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        capabilities.progress(progress, total, message)

    async def info(self, message: object = "", **named: object) -> None:
        print(named.get("data", message), file=sys.stderr)

    debug = warning = error = info

    async def log(self, level: str, message: object = "", **named: object) -> None:
        await self.info(message, **named)


def _effect_of(annotations: Any) -> Any:
    """MCP's hints name an effect too. Without any, MCP would assume the gravest."""
    hints = plain(ToolAnnotations(**annotations) if isinstance(annotations, dict) else annotations)
    reads, destroys = (hints or {}).get("readOnlyHint"), (hints or {}).get("destructiveHint")
    if reads or destroys is False:
        return "read" if reads else "write"
    return "destructive" if reads is False or destroys else None


def _names(kind: Any, wanted: tuple[type, ...]) -> bool:
    is_it = isinstance(kind, type) and not get_origin(kind) and issubclass(kind, wanted)
    return is_it or any(_names(inner, wanted) for inner in get_args(kind))


def _output_of(function: Callable[..., Any], structured: bool | None) -> tuple[Json | None, bool]:
    """The schema of a tool's structured result, and whether its value goes under `result`."""
    kind = get_type_hints(function).get("return", Any)
    is_vague = kind is Any or (kind in (dict, list, tuple, set) and not structured)
    if structured is False or is_vague or _names(kind, (Block, CallToolResult)):
        return None, False
    try:
        schema = schema_of_result(kind)
    except TypeError:
        if structured:
            raise
        return None, False
    if is_record(kind) or dict in (kind, get_origin(kind)):
        return schema, False
    return {"type": "object", "properties": {"result": schema}, "required": ["result"]}, True


class MCPServer:
    """Its name and version are those of pyproject.toml, and Creel is its transport."""

    def __init__(self, name: str | None = None, *_: object, **options: object) -> None:
        if unfit := {"lifespan", "tools", "middleware"} & options.keys():
            raise TypeError(f"A pack has no `{unfit.pop()}`. Set things up at the top of a file.")
        self.name, self.pack = name, Pack(NoConfig)
        servers.append(self)

    def tool(self, name: str | None = None, **settings: Any) -> Callable[[Function], Function]:
        """Makes a tool of a function, with the keywords of `add_tool`."""
        if callable(name):
            raise TypeError('A tool must name its effect, as in @mcp.tool(effect="read").')

        def register(function: Function) -> Function:
            self.add_tool(function, name, **settings)
            return function

        return register

    def add_tool(
        self,
        fn: Callable[..., Any],
        name: str | None = None,
        *,
        effect: Effect | None = None,
        title: str | None = None,
        description: str | None = None,
        annotations: ToolAnnotations | Json | None = None,
        structured_output: bool | None = None,
        icons: object = None,
        meta: object = None,
        scoped: Mapping[str, str] | None = None,
        scope_free: bool = False,
        overwrites: bool = False,
        labels: Labels | None = None,
    ) -> None:
        """The last four keywords are those of `Pack.tool`."""
        schema, is_wrapped = _output_of(fn, structured_output)

        def present(value: Any) -> Json:
            if schema is None:
                return {"content": list(blocks(value))}
            data = to_data(value)
            content = list(blocks(value)) or ([text_block(data)] if data == [] else [])
            return {
                "content": content,
                "structuredContent": {"result": data} if is_wrapped else data,
            }

        hints = get_type_hints(fn).items()
        tool = Tool(
            function=fn,
            description=description or inspect.getdoc(fn) or title or "",
            effect=effect or _effect_of(annotations),
            scoped=scoped,
            scope_free=scope_free,
            overwrites=overwrites,
            labels=labels,
            output_schema=schema,
            present=present,
            supplied={it: Context() for it, kind in hints if _names(kind, (Context,))},
        )
        self.pack.add(name or fn.__name__, tool)

    def run(self, *_: object, **__: object) -> None:
        """Does nothing, as Creel calls the tools."""

    def prompt(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "A Python pack serves only tools. Make this a tool, or a skill, or use Rust."
        )

    resource = completion = custom_route = prompt


FastMCP = MCPServer


def Server(*_: object, **__: object) -> NoReturn:
    """Stands for the SDK's low-level server, to say what to use."""
    raise TypeError("A pack has no low-level `Server`. Give each tool's function to `MCPServer`.")


# Those that the program has made.
servers: list[MCPServer] = []
