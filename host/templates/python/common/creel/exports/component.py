"""What the exports of every role have in common."""

import json
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

from componentize_py_types import Err
from wit_world.exports import component
from wit_world.imports import creel_plugin_types as types

from .. import http
from ..contract import Capability, Json
from ..typed import Mismatch
from . import transport

http.transport = transport.send

# Imports run during the build, when the project's files are there to read.
_PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def describe(capabilities: Sequence[Capability]) -> component.Description:
    """What the component says of itself."""
    requests = [_request(capability) for capability in capabilities]
    return component.Description(_PROJECT["name"], _PROJECT["version"], requests)


def hand_over(table: str, take: Callable[[Json], object]) -> None:
    """Gives a table from creel.toml to `take`, and tells the host where a mistake is."""
    try:
        take(json.loads(table))
    except Mismatch as error:
        raise Err(types.ConfigError(error.key, error.message)) from error


def case(name: str) -> str:
    """The name that the bindings give to a case of a WIT enum."""
    return name.upper().replace("-", "_")


def _request(capability: Capability) -> component.Capability:
    store = component.Store(capability.name, capability.writable)
    requests: dict[str, component.Capability] = {
        "gateway": component.Capability_Gateway(capability.name),
        "gateway-events": component.Capability_GatewayEvents(capability.name),
        "gateway-raw": component.Capability_GatewayRaw(),
        "gateway-admin": component.Capability_GatewayAdmin(),
        "http": component.Capability_Http(capability.name),
        "dir": component.Capability_Dir(store),
        "env": component.Capability_Env(capability.name),
        "sql": component.Capability_Sql(store),
        "counters": component.Capability_Counters(),
    }
    return requests[capability.kind]
