"""A Creel tool pack. `creel build` makes the .wasm, and `python3 -m unittest` runs the test."""

from typing import Annotated

from creel import NoConfig, Pack

pack = Pack(NoConfig, capabilities=[])


@pack.tool("read", scope_free=True)
def echo(text: Annotated[str, "What to say back."]) -> str:
    """Returns its text unchanged."""
    return text
