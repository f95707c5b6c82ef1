"""The process's one event loop. It has its own thread, since pytest's runs items one by one."""

import asyncio
import concurrent.futures
import gc
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

STARTING = threading.RLock()
_OBJECTS_A_COLLECTION = 50_000  # a run keeps most of what it makes, so frequent collections only cost time


@cache
def _loop() -> asyncio.AbstractEventLoop:
    gc.freeze()  # pytest's own objects stay to the end
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="harnessbench", daemon=True).start()
    return loop


def submit(work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    with STARTING:
        return asyncio.run_coroutine_threadsafe(work, _loop())
