"""Sends `creel.http`'s requests through wasi:http."""

from base64 import b64decode
from contextlib import suppress
from urllib.parse import quote, urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import grants, outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

from ..contract import Failure
from ..http import Request, Response
from . import program
from .host import refusable

# WASI takes no more in one blocking write.
_LARGEST_WRITE = 4096


def send(request: Request) -> Response:
    """Raises the host's own failure if the request is not granted."""
    _check_keys(request)
    with refusable():
        grants.check_http(request.method, request.url)
    try:
        outgoing = _build(request)
    except Err:
        raise Failure("The request's URL or one of its headers is not allowed in HTTP.") from None
    try:
        return _exchange(outgoing, request.body, request.timeout)
    except Err as error:
        message = f"No whole response came ({type(error.value).__name__})."
        never_left = isinstance(error.value, wasi.ErrorCode_DestinationUnavailable)
        if request.method in ("GET", "HEAD", "OPTIONS") or never_left:
            raise Failure(message, "unavailable", "later") from None
        message += " The server may have acted on the request."
        raise Failure(message, "outcome-unknown", "check-first") from None


def _origin(url: str) -> str:
    parts = urlsplit(url.lower())
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"


def _opened(value: str) -> str:
    """A header's value, with the stand-in in plain where a basic login holds it."""
    with suppress(ValueError):
        if value.startswith("Basic ") and program.STAND_IN.encode() in b64decode(value[6:]):
            return f"Basic {program.STAND_IN}"
    return value


def _check_keys(request: Request) -> None:
    """A key's variable holds a stand-in, and the host puts the key only where it is declared."""
    keys, origin = program.manifest["credentials"].values(), _origin(request.url)
    own = [it for it in keys if _origin(it["origin"]) == origin]
    declared = []
    for key in own or [it for it in keys if it["origin"] == "*"]:
        prefix = key["prefix"] if key["prefix"] is not None else "" if key["header"] else "Bearer "
        header = (key["header"] or "authorization").lower()
        declared.append(f"{key['query']}=" if key["query"] else f"{header}: {prefix}")
    url = urlsplit(request.url)
    headers = (f"{name.lower()}: {_opened(value)}" for name, value in request.headers.items())
    for part in (url.path, *url.query.split("&"), *headers):
        if program.STAND_IN in part and part.replace(program.STAND_IN, "") not in declared:
            raise TypeError(
                f"The key would go to {origin} in `{part.replace(program.STAND_IN, '<key>')}`. "
                "Say so in pyproject.toml, with `origin`, and `header` and `prefix` or `query`."
            )
    if keys and program.STAND_IN.encode() in request.body:
        raise TypeError(
            "The key would go in the body, where Creel cannot add it. "
            "Send it in a header or the query, or ask for its variable with `env`."
        )


def _build(request: Request) -> wasi.OutgoingRequest:
    url = urlsplit(request.url)
    headers = [(name, value.encode()) for name, value in request.headers.items()]
    outgoing = wasi.OutgoingRequest(wasi.Fields.from_list(headers))
    outgoing.set_method(wasi.Method_Other(request.method))
    outgoing.set_scheme(wasi.Scheme_Other(url.scheme))
    outgoing.set_authority(url.netloc)
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    outgoing.set_path_with_query(quote(target, safe="%/?=&;:@+$,!*'()[]"))
    return outgoing


def _exchange(outgoing: wasi.OutgoingRequest, content: bytes, timeout: float | None) -> Response:
    body, options = outgoing.body(), wasi.RequestOptions()
    options.set_first_byte_timeout(None if timeout is None else int(timeout * 1e9))
    with outgoing_handler.handle(outgoing, options) as future:
        with body.write() as sink:
            for start in range(0, len(content), _LARGEST_WRITE):
                sink.blocking_write_and_flush(content[start : start + _LARGEST_WRITE])
        wasi.OutgoingBody.finish(body, None)
        with future.subscribe() as ready:
            ready.block()
        match future.get():
            case Ok(Ok(response)):
                return _read(response)
            case Ok(Err(code)):
                raise Err(code)
        raise Err(None)


def _read(response: wasi.IncomingResponse) -> Response:
    content = bytearray()
    with (
        response,
        response.headers() as fields,
        response.consume() as body,
        body.stream() as source,
    ):
        try:
            while True:
                content += source.blocking_read(1 << 16)
        except Err as end:
            if not isinstance(end.value, streams.StreamError_Closed):
                raise
        entries = [(name, value.decode("latin-1")) for name, value in fields.entries()]
        headers = {name: ", ".join(it for its, it in entries if its == name) for name, _ in entries}
        cookies = [value for name, value in entries if name == "set-cookie"]
        return Response(response.status(), bytes(content), headers, cookies)
