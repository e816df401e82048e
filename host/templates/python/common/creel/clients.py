"""Has `urllib`, `requests` and `httpx` send through `creel.http`, as a component has no sockets."""

import functools
import http.client
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .contract import Failure
from .http import Request, Response

# The host sets these itself.
_HOSTS_HEADERS = {"connection", "content-length", "host", "keep-alive", "te", "transfer-encoding"}

Headers = Iterable[tuple[str, str]]


def replacements() -> Iterator[tuple[Any, str, Any]]:
    """Each attribute to replace in the libraries that are imported, and its new value."""
    yield http.client.HTTPConnection, "connect", _connect
    yield http.client, "_create_https_context", lambda _: None
    yield http.client, "HTTPSConnection", _secure(http.client.HTTPConnection)
    if urllib3 := sys.modules.get("urllib3"):
        yield urllib3.connection.HTTPConnection, "connect", _connect
        yield (
            urllib3.HTTPSConnectionPool,
            "ConnectionCls",
            _secure(urllib3.connection.HTTPConnection),
        )
    for name in ("httpx", "httpx2"):
        if httpx := sys.modules.get(name):
            yield from _of_httpx(httpx)


def _send(method: str, url: str, headers: Headers, body: bytes, timeout: Any) -> Response:
    """Raises what a socket would where no answer comes, so that the library's own errors follow."""
    kept: dict[str, str] = {}
    for name, value in ((name.lower(), value) for name, value in headers):
        if name not in _HOSTS_HEADERS:
            kept[name] = f"{kept[name]}, {value}" if name in kept else value
    seconds = timeout if isinstance(timeout, int | float) else None
    try:
        return Request(url, method, kept, body, seconds).send()
    except Failure as failure:
        if failure.code not in ("unavailable", "outcome-unknown"):
            raise
        kind = TimeoutError if "Timeout" in failure.message else ConnectionError
        raise kind(failure.message) from failure


def _headers_of(response: Response) -> Headers:
    framing = ("connection", "transfer-encoding", "set-cookie")
    yield from ((name, value) for name, value in response.headers.items() if name not in framing)
    yield from (("set-cookie", cookie) for cookie in response.cookies)


class _Answer(io.RawIOBase):
    """It fails when it is read, which is where `http.client` expects that."""

    def __init__(self, exchange: Callable[[], io.BytesIO]) -> None:
        self._bytes = functools.cache(exchange)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._bytes().readinto(buffer)


class _Socket:
    """Takes a request as `http.client` writes it, and sends it when the answer is read.

    The libraries stay whole above this, with their retries, redirects, cookies and decoding.
    """

    def __init__(self, connection: Any) -> None:
        self._scheme = "https" if connection.default_port == 443 else "http"
        self._timeout = connection.timeout
        host = f"[{connection.host}]" if ":" in connection.host else connection.host
        self._origin = f"{self._scheme}://{host}:{connection.port}"
        self._written = io.BytesIO()

    def sendall(self, data: bytes) -> None:
        self._written.write(data)

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def close(self) -> None:
        pass

    def makefile(self, _mode: str) -> "io.BufferedReader[_Answer]":
        return io.BufferedReader(_Answer(self._exchange))

    def _exchange(self) -> io.BytesIO:
        request = io.BytesIO(self._written.getvalue())
        method, target, _ = request.readline().decode("latin-1").split(" ")
        headers = http.client.parse_headers(request)
        body = b"" if headers["transfer-encoding"] else request.read()
        while headers["transfer-encoding"] and (size := int(request.readline(), 16)):
            body += request.read(size + 2)[:-2]
        answer = _send(method, self._origin + target, headers.items(), body, self._timeout)
        lines = [f"HTTP/1.1 {answer.status} {http.client.responses.get(answer.status, '')}"]
        lines += [f"{name}: {value}" for name, value in _headers_of(answer)]
        head = "\r\n".join([*lines, "connection: close", "", ""])
        return io.BytesIO(head.encode("latin-1", "replace") + answer.body)


def _connect(connection: Any) -> None:
    connection.sock = _Socket(connection)


def _secure(plain: Any) -> Any:
    class HTTPSConnection(plain):  # type: ignore[misc]
        """The host does the TLS, so what is said of certificates is left aside."""

        default_port = 443
        is_verified = True

        def __init__(self, host: str, port: int | None = None, **options: Any) -> None:
            super().__init__(host, port, timeout=options.get("timeout"))

    return HTTPSConnection


def _of_httpx(httpx: Any) -> Iterator[tuple[Any, str, Any]]:
    def handle(request: Any, body: bytes) -> Any:
        timeout = request.extensions.get("timeout", {}).get("read")
        try:
            answer = _send(request.method, str(request.url), request.headers.items(), body, timeout)
        except OSError as error:
            kind = httpx.ReadTimeout if isinstance(error, TimeoutError) else httpx.ConnectError
            raise kind(str(error), request=request) from error
        headers = [
            (name, value.encode("latin-1", "replace")) for name, value in _headers_of(answer)
        ]
        return httpx.Response(answer.status, headers=headers, stream=httpx.ByteStream(answer.body))

    async def handle_async(_transport: Any, request: Any) -> Any:
        return handle(request, await request.aread())

    sync, other = httpx.HTTPTransport, httpx.AsyncHTTPTransport
    yield sync, "handle_request", lambda _, request: handle(request, request.read())
    yield other, "handle_async_request", handle_async
    for transport, base, names in (
        (sync, httpx.BaseTransport, ("__enter__", "__exit__", "close")),
        (other, httpx.AsyncBaseTransport, ("__aenter__", "__aexit__", "aclose")),
    ):
        yield transport, "__init__", lambda *_, **__: None
        yield from ((transport, name, getattr(base, name)) for name in names)
