"""What the exports of every role have in common."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import ModuleType

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import component, credentials
from wit_world.imports import attachment
from wit_world.imports import creel_plugin_types as types

from ..contract import Capability, Json
from ..typed import Mismatch
from . import program, snapshot

if _packed := snapshot.prepare():
    program.load(_packed, compiled=True)
    # A ported server reads its variables as it starts, so it starts with each instance. Any other
    # program starts here, once. If it fails, it fails again where the host can hear why.
    if "creel.mcp" not in sys.modules:
        with suppress(Exception, SystemExit):
            program.start({})
        if program.missed:
            sys.modules.pop(program.manifest["main"], None)
del _packed


class Credentials(exports.Credentials):
    def list_credentials(self) -> list[credentials.Credential]:
        return [credentials.Credential(**it) for it in program.manifest["credentials"].values()]


def describe(capabilities: Sequence[Capability]) -> component.Description:
    """What the component says of itself."""
    manifest = program.manifest
    listed = [
        Capability(it["tag"], **it["val"] if isinstance(it["val"], dict) else {"name": it["val"]})
        for it in manifest["capabilities"]
    ]
    requests = [as_request(it) for it in dict.fromkeys([*listed, *capabilities])]
    return component.Description(manifest["name"], manifest["version"], requests)


def start(config: str, take: Callable[[ModuleType, Json], object]) -> None:
    """Starts the program, and gives it and its `config` table to `take`."""
    try:
        if packed := attachment.read():
            program.load(packed)
        program.missed.clear()
        hand_over(config, lambda table: take(program.start(table), table))
    except Err:
        raise
    except (Exception, SystemExit) as error:
        # A program that stops for want of a variable needs a setting. Any other is broken.
        named = [it for it in program.missed if it in str(error) or isinstance(error, SystemExit)]
        if named:
            wanted = "the program reads this variable, and stops without it"
            raise Err(types.ConfigError(named[-1], wanted)) from error
        raise Err(types.ConfigError("(start)", program.locate(error))) from error


def hand_over(table: str, take: Callable[[Json], object]) -> None:
    """Gives a table from creel.toml to `take`, and tells the host where a mistake is."""
    try:
        take(json.loads(table))
    except Mismatch as error:
        raise Err(types.ConfigError(error.key, error.message)) from error


def case(name: str) -> str:
    """The name that the bindings give to a case of a WIT enum."""
    return name.upper().replace("-", "_")


def as_request(capability: Capability) -> component.Capability:
    """A capability as the host takes it."""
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
    if capability.kind not in requests:
        raise TypeError(f"There is no capability `{capability.kind}`, only {list(requests)}.")
    return requests[capability.kind]
