"""HTTP requests to granted origins. The sandbox has no sockets, so `urllib` cannot make them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Request:
    """A read tool may send `GET`, `HEAD` and `OPTIONS`."""

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""

    def send(self) -> "Response":
        """Waits for the whole response. Raises `Failure` if none comes."""
        return transport(self)


@dataclass
class Response:
    """A whole response, whatever its status. The names of the headers are in lower case."""

    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)

    def json(self) -> Any:
        """The body, read as JSON."""
        return json.loads(self.body)


def _no_host(request: Request) -> Response:
    raise RuntimeError("Outside Creel, set `creel.http.transport` to a function that answers.")


# The host's in a component. A test sets its own.
transport: Callable[[Request], Response] = _no_host
