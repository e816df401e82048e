"""The parts of wit/types.wit and wit/component.wit that every role uses."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
Effect = Literal["read", "write", "destructive"]


@dataclass(frozen=True)
class Capability:
    """Something to ask the operator for, as in `Capability("dir", "notes", writable=True)`."""

    kind: Literal[
        "gateway",
        "gateway-events",
        "gateway-raw",
        "gateway-admin",
        "http",
        "dir",
        "env",
        "sql",
        "counters",
    ]
    name: str = ""
    writable: bool = False


@dataclass
class Failure(Exception):
    """Raise it to fail a call. The message gives the cause and the next step."""

    message: str
    code: Literal[
        "param-invalid", "capability-denied", "conflict", "outcome-unknown", "unavailable"
    ] = "param-invalid"
    retry: Literal["never", "later", "check-first"] = "never"
