"""Sends `creel.http`'s requests through wasi:http."""

from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import grants, outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

from ..contract import Failure
from ..http import Request, Response

# WASI takes no more in one blocking write.
_LARGEST_WRITE = 4096


def send(request: Request) -> Response:
    """Raises the host's own failure if the request is not granted."""
    grants.check_http(request.method, request.url)
    try:
        outgoing = _build(request)
    except Err as error:
        raise Failure("The request's URL or one of its headers is not allowed in HTTP.") from error
    try:
        return _exchange(outgoing, request.body)
    except Err as error:
        message = f"No whole response came ({type(error.value).__name__})."
        if request.method in ("GET", "HEAD", "OPTIONS"):
            raise Failure(message, "unavailable", "later") from error
        message += " The server may have acted on the request."
        raise Failure(message, "outcome-unknown", "check-first") from error


def _build(request: Request) -> wasi.OutgoingRequest:
    url = urlsplit(request.url)
    headers = [(name, value.encode()) for name, value in request.headers.items()]
    outgoing = wasi.OutgoingRequest(wasi.Fields.from_list(headers))
    outgoing.set_method(wasi.Method_Other(request.method))
    outgoing.set_scheme(wasi.Scheme_Other(url.scheme))
    outgoing.set_authority(url.netloc)
    outgoing.set_path_with_query((url.path or "/") + (f"?{url.query}" if url.query else ""))
    return outgoing


def _exchange(outgoing: wasi.OutgoingRequest, content: bytes) -> Response:
    body = outgoing.body()
    with outgoing_handler.handle(outgoing, None) as future:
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
        headers = {name: value.decode(errors="replace") for name, value in fields.entries()}
        return Response(response.status(), bytes(content), headers)
