"""HTTP requests to granted origins. `urllib`, `requests` and `httpx` send theirs through here."""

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
    # In seconds, for the whole exchange.
    timeout: float | None = None

    def send(self) -> "Response":
        """Waits for the whole response. Raises `Failure` if none comes."""
        return transport(self)


@dataclass
class Response:
    """A whole response, whatever its status. The names of the headers are in lower case."""

    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    # Each `Set-Cookie`, as they cannot be joined into one header.
    cookies: list[str] = field(default_factory=list)

    def json(self) -> Any:
        """The body, read as JSON."""
        return json.loads(self.body)


def _no_host(request: Request) -> Response:
    raise RuntimeError("There is no host here. In a test, use `creel.testing.FakeHost`.")


# The host's in a component.
transport: Callable[[Request], Response] = _no_host
