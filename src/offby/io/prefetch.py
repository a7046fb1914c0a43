"""An ordered, bounded, threaded `map`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

_MAX_THREADS = 8  # each thread holds an item and its result, so this bounds memory on any machine

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_threads() -> int:
    """Return how many threads to use: those of Polars, which `POLARS_MAX_THREADS` limits."""
    import polars as pl  # scoring arrays needs this module, but not Polars

    return min(pl.thread_pool_size(), _MAX_THREADS)


def prefetch_map(
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int
) -> Iterator[tuple[Item, Result]]:
    """Yield `(item, function(item))` in order, with at most `thread_count` more calls pending.

    Each call runs in a copy of the caller's context, so that it sees the same context variables.
    Errors are raised in the order of a serial `map`, even if `items` raises them.
    """
    pool, items = ThreadPoolExecutor(thread_count), iter(items)
    pending: deque[tuple[Item, Future[Result]]] = deque()
    try:
        while True:
            try:
                for item in islice(items, thread_count + 1 - len(pending)):
                    pending.append((item, pool.submit(copy_context().run, function, item)))
            except Exception:
                yield from ((item, future.result()) for item, future in pending)
                raise
            if not pending:
                return
            item, future = pending.popleft()
            yield item, future.result()
    finally:
        # If the consumer raises, the garbage collector closes this generator, possibly while it
        # holds a lock that joining the threads would need.
        pool.shutdown(wait=False, cancel_futures=True)
