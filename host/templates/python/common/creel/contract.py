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


Code = Literal[
    "param-invalid",
    "device-out-of-scope",
    "quota-exceeded",
    "rate-limited",
    "policy-denied",
    "capability-denied",
    "limit-exceeded",
    "component-failed",
    "gateway-unavailable",
    "gateway-error",
    "outcome-unknown",
    "conflict",
    "unavailable",
]
Retry = Literal["never", "later", "check-first"]


@dataclass(eq=False)
class Failure(Exception):
    """Raise it to fail a call. The message gives the cause and the next step."""

    message: str
    code: Code = "param-invalid"
    retry: Retry = "never"

    def __str__(self) -> str:
        return self.message


class ToolError(Failure):
    """Raise it to fail a call with a message for the model. It does not say what kind it is."""

    def __init__(self, message: object = "") -> None:
        super().__init__(str(message), "unavailable", "later")
