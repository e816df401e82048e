"""The exports of the world `labels-role`."""

import json
from dataclasses import asdict

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import component, labels, tools
from wit_world.imports import creel_plugin_types as types

from app import pack

from ..contract import Failure
from ..pack import Tool
from .component import case, describe, hand_over


class Component(exports.Component):
    def describe(self) -> component.Description:
        return describe(pack.capabilities)

    def configure(self, config: str) -> None:
        hand_over(config, pack.configure)


class Tools(exports.Tools):
    def list_tools(self) -> list[tools.Tool]:
        return [
            tools.Tool(name, tool.description, json.dumps(tool.schema), None, _conduct(tool), None)
            for name, tool in pack.tools.items()
        ]

    def call_tool(self, name: str, arguments: str) -> types.Output:
        try:
            text = pack.call(name, json.loads(arguments))
        except Failure as failure:
            code, retry = types.Code[case(failure.code)], types.Retry[case(failure.retry)]
            raise Err(types.Failure(code, failure.message, retry)) from failure
        return types.Output([types.Content_Text(text)], None)


class Labels(exports.Labels):
    def list_labels(self) -> list[labels.ToolLabels]:
        return [
            labels.ToolLabels(name, **asdict(tool.labels))
            for name, tool in pack.tools.items()
            if tool.labels
        ]


def _conduct(tool: Tool) -> types.Conduct:
    def place(argument: str) -> types.Place:
        is_list = tool.schema["properties"][argument].get("type") == "array"
        return types.Place.VALUES if is_list else types.Place.VALUE

    scoping: types.Scoping = types.Scoping_Free() if tool.scope_free else types.Scoping_Undeclared()
    if tool.scoped:
        scoped = [types.Scoped(name, scope, place(name)) for name, scope in tool.scoped.items()]
        scoping = types.Scoping_By(scoped)
    effect = types.Effect[case(tool.effect)]
    return types.Conduct(effect, types.Audience.EVERYONE, scoping, tool.overwrites, False, [])
