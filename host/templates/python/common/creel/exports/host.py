"""The host's own `facts` and `conversation`, in place of their stand-ins."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import cast

from wit_world.imports import conversation, facts

from .. import host
from ..contract import Json


class Facts(host.Facts):
    def is_labelled(self) -> bool:
        return facts.is_labelled()

    def current(self) -> Json:
        return cast(Json, json.loads(facts.current()))

    def arguments(self) -> Json:
        return cast(Json, json.loads(facts.arguments()))

    def resolve(self, path: str) -> str:
        return facts.resolve(path)


class Conversation(host.Conversation):
    def hears_prompts(self) -> bool:
        return conversation.hears_prompts()

    def is_whole(self) -> bool:
        return conversation.is_whole()

    def get(self, keys: Sequence[str]) -> list[str | None]:
        return conversation.get(list(keys))

    def set(self, entries: Mapping[str, str], lifetime: timedelta | None = None) -> None:
        lifetime_ms = None if lifetime is None else lifetime // timedelta(milliseconds=1)
        conversation.set([conversation.Entry(*entry) for entry in entries.items()], lifetime_ms)
