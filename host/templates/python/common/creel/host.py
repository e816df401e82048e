"""What a policy can ask of the host. Outside a component these stand in for it, as in tests."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from .contract import Json


class Facts:
    """What the call or request that is being judged touches, as in wit/facts.wit."""

    def __init__(self, found: Json | None = None) -> None:
        self.found = found

    def is_labelled(self) -> bool:
        """Whether anything says what it touches. It costs far less than `current`."""
        return self.found is not None

    def current(self) -> Json:
        """Its commands, paths and destinations, and how far its result can be trusted."""
        return self.found or {}

    def arguments(self) -> Json:
        """The arguments that the facts were found in, for `after`."""
        return {}

    def resolve(self, path: str) -> str:
        """A path as the facts would give it."""
        return path


class Conversation:
    """State for the caller's conversation, as in wit/conversation.wit. It needs `counters`."""

    def __init__(self) -> None:
        self.kept: dict[str, str] = {}

    def hears_prompts(self) -> bool:
        """Whether an agent's hooks report its prompts."""
        return True

    def is_whole(self) -> bool:
        """Whether nothing that was set has been lost."""
        return True

    def get(self, keys: Sequence[str]) -> list[str | None]:
        """The value of each key, in order."""
        return [self.kept.get(key) for key in keys]

    def set(self, entries: Mapping[str, str], lifetime: timedelta | None = None) -> None:
        """Keeps all of them at once."""
        self.kept.update(entries)
