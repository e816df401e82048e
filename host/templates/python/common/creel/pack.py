"""The role of a tool pack: a typed function makes a tool."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

from .contract import Capability, Effect, Failure, Json
from .typed import Mismatch, read_parameters, schema_of_parameters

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


@dataclass
class Tool:
    """A function that a model can call, and what it declares."""

    function: Callable[..., Any]
    description: str
    schema: Json
    effect: Effect
    scoped: Mapping[str, str]
    scope_free: bool
    overwrites: bool
    labels: Labels | None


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
        """Makes a tool of a function. Its docstring is what the model reads.

        `scoped` gives the scope of each argument that names a scoped thing, as in
        `{"device": "devices"}`. A scoped caller can use a tool only if it has that, or is
        `scope_free`. A tool that `overwrites` stored content is never given a mask to write.
        A tool with no `labels` counts as untrusted.
        """

        def register(function: Function) -> Function:
            description, schema = inspect.getdoc(function) or "", schema_of_parameters(function)
            self.tools[function.__name__] = Tool(
                function, description, schema, effect, scoped or {}, scope_free, overwrites, labels
            )
            return function

        return register

    def configure(self, config: Json) -> None:
        """Sets `config`. The host does this before any call."""
        self.config = self._config_type(**read_parameters(self._config_type, config))

    def call(self, name: str, arguments: Json) -> str:
        """Runs a tool. A string comes back as it is, and anything else as compact JSON."""
        function = self.tools[name].function
        try:
            keywords = read_parameters(function, arguments)
        except Mismatch as error:
            raise Failure(f"The argument `{error.key}` is wrong: {error.message}.") from error
        result = function(**keywords)
        if isinstance(result, str):
            return result
        return json.dumps(
            result, default=asdict, separators=(",", ":"), ensure_ascii=False, allow_nan=False
        )
