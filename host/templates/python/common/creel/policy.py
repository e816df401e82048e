"""The role of a policy. An exception denies the call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from .contract import Capability, Effect, Json
from .host import Conversation, Facts
from .typed import read

Settings = TypeVar("Settings")
Speaker = Literal["user", "own", "stranger"]


@dataclass(frozen=True)
class Call:
    """A call to a tool. `approved` means that a person agreed to it after a policy asked."""

    tool: str
    effect: Effect
    component: str = ""
    approved: bool = False


@dataclass(frozen=True)
class Allow:
    """The call goes ahead."""


@dataclass(frozen=True)
class Deny:
    """The call does not run. `rule` goes to the audit log, and `message` to the model."""

    rule: str
    message: str


@dataclass(frozen=True)
class Ask:
    """The call runs if a person approves. `reason` tells them why they are asked."""

    rule: str
    reason: str


@dataclass(frozen=True)
class Rewrite:
    """The call goes ahead with other arguments. `note` tells the model what changed."""

    rule: str
    arguments: Json
    note: str


Decision = Allow | Deny | Ask | Rewrite


class Policy(Generic[Settings]):
    """Subclass it. What is not overridden lets everything pass."""

    settings: Settings

    def __init__(self, settings: type[Settings], capabilities: Sequence[Capability] = ()) -> None:
        self._settings_type = settings
        self.capabilities = capabilities
        self.facts = Facts()
        self.conversation = Conversation()

    def load(self, settings: Json) -> None:
        """Reads the policy's table in the caller's profile into `settings`."""
        self.settings = read(self._settings_type, settings)

    def prompted(self, text: str, speaker: Speaker) -> None:
        """Hears a prompt before the model does, where an agent's hooks report it."""

    def before(self, call: Call, arguments: Json) -> Decision:
        """Judges a call before its tool runs."""
        return Allow()

    def before_request(self, call: Call, method: str, params: Json) -> Decision:
        """Judges each gateway request that the tool makes."""
        return Allow()

    def after(self, call: Call, texts: list[str]) -> None:
        """Sees the text of a tool's result before the model does."""

    def boundary(self, tools: list[str]) -> str:
        """Words the caller's limits for a system prompt."""
        return ""
