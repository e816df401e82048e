"""A tool's result, as MCP spells it. The classes take the names of either official Python SDK."""

import base64
import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from .contract import Json
from .typed import to_json


def _camel(name: str) -> str:
    return re.sub(r"(?<=[a-z])_(.)", lambda found: found[1].upper(), name)


class _Object:
    """An object of MCP's. `members` has them as they are sent."""

    _FIXED: ClassVar[Json] = {}

    def __init__(self, **members: Any) -> None:
        self.members = self._FIXED | {_camel(name): value for name, value in members.items()}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "members":
            raise AttributeError(name)
        return self.members.get(_camel(name))


class Block(_Object):
    """One block of a result."""


class TextContent(Block):
    _FIXED = {"type": "text"}


class ImageContent(Block):
    _FIXED = {"type": "image"}


class AudioContent(Block):
    _FIXED = {"type": "audio"}


class EmbeddedResource(Block):
    _FIXED = {"type": "resource"}


class ResourceLink(Block):
    _FIXED = {"type": "resource_link"}


class TextResourceContents(_Object):
    """The `uri`, `mime_type` and `text` of an embedded resource."""


class BlobResourceContents(_Object):
    """The same, with a `blob` in base64."""


class CallToolResult(_Object):
    """A whole result: its `content`, and perhaps `structured_content` or `is_error`."""


class ToolAnnotations(_Object):
    """Hints at what a tool does."""


class _Media(Block):
    _USUAL: ClassVar[str]

    def __init__(
        self, path: str | Path | None = None, data: bytes | None = None, format: str | None = None
    ) -> None:
        if (path is None) == (data is None):
            raise ValueError("Give either `path` or `data`.")
        ending = (format or Path(path or "").suffix[1:] or self._USUAL).lower()
        known = None if ending == "wav" else mimetypes.types_map.get(f".{ending}")
        content = base64.b64encode(Path(path).read_bytes() if path else data or b"").decode()
        super().__init__(data=content, mime_type=known or f"{self._FIXED['type']}/{ending}")


class Image(_Media):
    """A picture, from a file or from bytes."""

    _FIXED = ImageContent._FIXED
    _USUAL = "png"


class Audio(_Media):
    """A sound, from a file or from bytes."""

    _FIXED = AudioContent._FIXED
    _USUAL = "wav"


def plain(value: Any) -> Any:
    """With dictionaries in place of MCP's objects."""
    if isinstance(value, _Object):
        return {name: plain(it) for name, it in value.members.items() if it is not None}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def as_result(value: Any) -> Json | None:
    """The result that a value is, if it is a whole one."""
    if isinstance(value, CallToolResult):
        return {"content": []} | dict(plain(value))
    if not isinstance(value, dict) or not isinstance(value.get("content"), list):
        return None
    result = {_camel(str(name)): plain(member) for name, member in value.items()}
    has_blocks = all(isinstance(block, dict) and "type" in block for block in result["content"])
    has_no_more = result.keys() <= {"content", "structuredContent", "_meta"}
    return result if has_blocks and ("isError" in result or has_no_more) else None


def blocks(value: Any) -> Iterator[Json]:
    """A block for each item of a list: itself if it is one, and else its text or its JSON."""
    if isinstance(value, list | tuple):
        yield from (block for item in value for block in blocks(item))
    elif isinstance(value, Block):
        yield plain(value)
    elif value is not None:
        yield text_block(value)


def text_block(value: Any) -> Json:
    """A string as it is, and anything else as compact JSON."""
    return {"type": "text", "text": value if isinstance(value, str) else to_json(value)}


def text_of(result: Json) -> str:
    """The text of a result's blocks."""
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
