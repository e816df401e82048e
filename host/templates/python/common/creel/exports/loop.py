"""An event loop for a component, which has no sockets to wait for and no threads."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


class _Selector:
    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            raise RuntimeError("It waits for something that nothing can bring about.")
        if timeout > 0:
            time.sleep(timeout)
        return []


class _Loop(asyncio.BaseEventLoop):
    _selector = _Selector()

    def _process_events(self, events: list[object]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        pass


def _run_at_once(
    _: object, work: Callable[..., Any], /, *arguments: Any, **named: Any
) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(work(*arguments, **named))
    except Exception as error:
        future.set_exception(error)
    return future


def install() -> None:
    """Has `asyncio` use it. What would go to another thread runs on this one."""
    for module in (asyncio, asyncio.events):
        vars(module)["new_event_loop"] = _Loop
    setattr(ThreadPoolExecutor, "submit", _run_at_once)  # noqa: B010
