"""The role of a tool pack: a typed function makes a tool."""

import asyncio
import atexit
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, get_args

from .content import Block, as_result, blocks, text_block, text_of
from .contract import Capability, Effect, Failure, Json
from .typed import Mismatch, read, read_parameters, schema_of_parameters

Config = TypeVar("Config")
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass
class NoConfig:
    """A configuration with no keys, so that a stray one is an error."""


@dataclass(frozen=True, kw_only=True)
class Labels:
    """What a tool touches, as in wit/labels.wit. The default is nothing, with trusted results."""

    destinations: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    untrusted: bool = False
    echoes: bool = False
    vouches: list[str] = field(default_factory=list)


def _present(value: Any) -> Json:
    items = value if isinstance(value, list | tuple) else [value]
    has_blocks = any(isinstance(item, Block) for item in items)
    return {"content": list(blocks(value)) if has_blocks else [text_block(value)]}


@dataclass(kw_only=True)
class Tool:
    """A function that a model can call, and what it declares."""

    function: Callable[..., Any]
    description: str
    effect: Effect
    scoped: Mapping[str, str] | None = None
    scope_free: bool = False
    overwrites: bool = False
    labels: Labels | None = None
    output_schema: Json | None = None
    # Makes a result of what the function returns.
    present: Callable[[Any], Json] = _present
    # The arguments that the caller does not give.
    supplied: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        tool = f"The tool `{self.function.__name__}`"
        if self.effect not in get_args(Effect):
            raise TypeError(
                f'{tool} must name its effect: add effect="read", "write" or "destructive".'
            )
        self.schema = schema_of_parameters(self.function, self.supplied)
        labels = self.labels or Labels()
        for name in [*(self.scoped or {}), *labels.destinations, *labels.paths, *labels.commands]:
            if name.split(".")[0] not in self.schema["properties"]:
                raise TypeError(f"{tool} has no argument `{name}`, which its labels or scope name.")


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all calls, as a client or a lock may outlive a call."""
    loop = asyncio.new_event_loop()
    atexit.register(loop.close)
    return loop


class Pack(Generic[Config]):
    """Tools, what they ask for, and the dataclass that `config` in creel.toml is read into."""

    config: Config

    def __init__(self, config: type[Config], capabilities: Sequence[Capability] = ()) -> None:
        self._config_type = config
        self.capabilities = capabilities
        self.tools: dict[str, Tool] = {}

    def tool(
        self,
        effect: Effect,
        *,
        scoped: Mapping[str, str] | None = None,
        scope_free: bool = False,
        overwrites: bool = False,
        labels: Labels | None = None,
    ) -> Callable[[Function], Function]:
        """Makes a tool of a function. It may be async. Its docstring is what the model reads.

        `scoped` gives the scope of each argument that names a scoped thing, as in
        `{"device": "devices"}`. A scoped caller can use a tool only if it has that, or is
        `scope_free`. A tool that `overwrites` stored content is never given a mask to write.
        A tool with no `labels` counts as untrusted.
        """
        if callable(effect):
            raise TypeError('A tool must name its effect, as in @pack.tool("read").')

        def register(function: Function) -> Function:
            tool = Tool(
                function=function,
                description=inspect.getdoc(function) or "",
                effect=effect,
                scoped=scoped,
                scope_free=scope_free,
                overwrites=overwrites,
                labels=labels,
            )
            self.add(function.__name__, tool)
            return function

        return register

    def add(self, name: str, tool: Tool) -> None:
        """Adds a tool that is declared in full."""
        if name in self.tools:
            raise TypeError(f"The tool `{name}` is there twice.")
        self.tools[name] = tool

    def configure(self, config: Json) -> None:
        """Sets `config`. The host does this before any call."""
        self.config = read(self._config_type, config)

    def run(self, name: str, arguments: Json) -> Json:
        """Runs a tool, and returns its result as MCP spells it."""
        tool = self.tools[name]
        try:
            keywords = read_parameters(tool.function, arguments, skipped=tool.supplied)
        except Mismatch as error:
            raise Failure(f"The argument `{error.key}` is wrong: {error.message}.") from error
        value = tool.function(**keywords, **tool.supplied)
        if inspect.isawaitable(value):
            value = _loop().run_until_complete(value)
        return as_result(value) or tool.present(value)

    def call(self, name: str, arguments: Json) -> str:
        """The same, for a test that wants only the text. A result with `isError` is raised."""
        result = self.run(name, arguments)
        if result.get("isError"):
            raise Failure(text_of(result), "unavailable")
        return text_of(result)
