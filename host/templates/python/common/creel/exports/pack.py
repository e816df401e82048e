"""Joins a pack, or an MCP server, to the exports of the world `python-pack`."""

import base64
import json
import sys
from dataclasses import asdict
from types import ModuleType
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import component, labels, tools
from wit_world.imports import creel_plugin_types as types

from ..content import text_of
from ..contract import Failure, Json, ToolError
from ..pack import NoConfig, Pack, Tool
from ..typed import to_json
from . import program
from .component import Credentials, as_request, case, describe, start
from .host import failure_in

__all__ = ["Component", "Credentials", "Labels", "Tools"]

pack: Pack[Any] = Pack(NoConfig)


def _take(app: ModuleType, config: Json) -> None:
    global pack
    own = next((it for it in vars(app).values() if isinstance(it, Pack)), None)
    servers = getattr(sys.modules.get("creel.mcp"), "servers", [])
    found = own or next((it.pack for it in reversed(servers) if it.pack.tools), None)
    if not found:
        raise TypeError(
            "It has no tools. Make a `Pack`, or a server from creel.mcp, as it is imported."
        )
    for capability in found.capabilities:
        as_request(capability)
    pack = found
    # A server finds its configuration in `os.environ`.
    if own:
        own.configure(config)


class Component(exports.Component):
    def describe(self) -> component.Description:
        return describe(pack.capabilities)

    def configure(self, config: str) -> None:
        start(config, _take)


class Tools(exports.Tools):
    def list_tools(self) -> list[tools.Tool]:
        def declare(name: str, tool: Tool) -> tools.Tool:
            output = None if tool.output_schema is None else to_json(tool.output_schema)
            schema = to_json(tool.schema)
            return tools.Tool(name, tool.description, schema, output, _conduct(tool), None)

        return [declare(name, tool) for name, tool in pack.tools.items()]

    def call_tool(self, name: str, arguments: str) -> types.Output:
        is_read = pack.tools[name].effect == "read"
        try:
            result = pack.run(name, json.loads(arguments))
            if result.get("isError"):
                raise ToolError(text_of(result) or "The tool failed.")
            data = result.get("structuredContent")
            structured = None if data is None else to_json(data)
            return types.Output([_block(it) for it in result["content"]], structured)
        except BaseException as error:
            raise Err(_failure(error, is_read)) from None


class Labels(exports.Labels):
    def list_labels(self) -> list[labels.ToolLabels]:
        return [
            labels.ToolLabels(name, **asdict(tool.labels))
            for name, tool in pack.tools.items()
            if tool.labels
        ]


def _failure(error: BaseException, is_read: bool) -> types.Failure:
    """A library may have wrapped the host's own failure in errors of its own."""
    cause: BaseException | None = error
    while cause and not failure_in(cause):
        first = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else None
        is_wrapper = not type(cause).__module__.startswith("builtins")
        cause = first or cause.__cause__ or (cause.__context__ if is_wrapper else None)
    failure = failure_in(cause) if cause else None
    if failure is None:
        program.print_traceback(error)
        message = f"The tool raised {program.locate(error)}"
        failure = Failure(message, "component-failed", "never" if is_read else "check-first")
    if case(str(failure.code)) not in types.Code.__members__:
        # A misspelt code must not cost the caller the message.
        known = ", ".join(it.name.lower().replace("_", "-") for it in types.Code)
        where = program.place_of(failure)
        print(f"A Failure got `{failure.code}`{where}. Use one of: {known}.", file=sys.stderr)
    code = types.Code.__members__.get(case(str(failure.code)), types.Code.PARAM_INVALID)
    retry = types.Retry.__members__.get(case(str(failure.retry)), types.Retry.NEVER)
    # MCP's errors do not say whether a write did part of its work.
    if not is_read and isinstance(failure, ToolError):
        retry = types.Retry.CHECK_FIRST
    return types.Failure(code, _whole(str(failure.message)), retry)


def _whole(text: str) -> str:
    """Half a surrogate pair cannot cross to the host."""
    return text.encode(errors="replace").decode()


def _block(given: Json) -> types.Content:
    def text(owner: Json, key: str) -> str:
        if owner.get(key) is None or isinstance(owner[key], bytes | dict | list):
            raise TypeError(f"A block of the type `{kind}` needs a string as `{key}`.")
        return _whole(str(owner[key]))

    def optional(owner: Json, key: str) -> str | None:
        return None if owner.get(key) is None else text(owner, key)

    def data(owner: Json, key: str) -> bytes:
        return base64.b64decode(text(owner, key))

    match kind := given.get("type"):
        case "text":
            return types.Content_Text(text(given, "text"))
        case "image" | "audio":
            media = types.Media(text(given, "mimeType"), data(given, "data"))
            return types.Content_Image(media) if kind == "image" else types.Content_Audio(media)
        case "resource_link":
            about = optional(given, "description"), optional(given, "mimeType")
            return types.Content_Link(types.Link(text(given, "uri"), text(given, "name"), *about))
        case "resource":
            it = given["resource"]
            is_blob = "blob" in it
            body = (
                types.Body_Blob(data(it, "blob")) if is_blob else types.Body_Text(text(it, "text"))
            )
            return types.Content_Document(
                types.Document(text(it, "uri"), optional(it, "mimeType"), body)
            )
    raise TypeError(
        f"A block has the type `{kind}`. Use text, image, audio, resource or resource_link."
    )


def _conduct(tool: Tool) -> types.Conduct:
    def place(path: str) -> types.Place:
        schema = tool.schema
        for step in path.split("."):
            schema = schema.get("properties", {}).get(step, {})
        is_list = any(it.get("type") == "array" for it in schema.get("anyOf", [schema]))
        return types.Place.VALUES if is_list else types.Place.VALUE

    scoping: types.Scoping = types.Scoping_Free() if tool.scope_free else types.Scoping_Undeclared()
    if tool.scoped:
        scoped = [types.Scoped(name, scope, place(name)) for name, scope in tool.scoped.items()]
        scoping = types.Scoping_By(scoped)
    effect = types.Effect[case(tool.effect)]
    return types.Conduct(effect, types.Audience.EVERYONE, scoping, tool.overwrites, False, [])
