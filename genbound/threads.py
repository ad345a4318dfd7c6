"""Sharing out independent chunks of work among threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST = 8
"""Beyond this many, threads mostly wait for the interpreter."""
TABLE_THREADS = min(4, os.cpu_count() or 1)

_worker = threading.local()


def count() -> int:
    """As many as torch is set to use. That is 1 inside a worker, so nested calls stay serial."""
    import torch

    return min(MOST, torch.get_num_threads())


def map_all(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order. A single item keeps torch's own threads."""
    return list(ahead(work, items) if len(items) > 1 else map(work, items))


def ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """`map`, with a few items under way at once. Torch is serial within each."""
    import torch

    threads, setting, abandoned = count(), torch.get_num_threads(), threading.Event()
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads, initializer=_start_worker, initargs=(abandoned,))
    try:
        yield from _in_order(pool, work, items, 2 * threads)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(setting)  # The workers also changed the default for new threads.


def relay(
    items: Iterable[Item],
    work: Callable[[Item], Result],
    keep: Callable[[Result], None] = lambda _: None,
) -> None:
    """`keep(work(item))` for blocks of a large table: `work` in parallel, and the rest in order.

    The threads take and keep their own items, so no further thread competes for the cores.
    It loads no torch: NumPy and pandas release the GIL.
    """
    numbered, results, turn = enumerate(items), dict[int, Result](), 0
    taking, keeping, ended = threading.Lock(), threading.Lock(), threading.Event()

    def take() -> tuple[int, Item] | None:
        with taking:
            return None if ended.is_set() else next(numbered, None)

    def serve() -> None:
        nonlocal turn
        for index, item in iter(take, None):
            results[index] = work(item)
            with keeping:
                while turn in results:
                    keep(results.pop(turn))
                    turn += 1

    with ThreadPoolExecutor(TABLE_THREADS) as pool:
        try:
            for server in as_completed([pool.submit(serve) for _ in range(TABLE_THREADS)]):
                server.result()
        finally:
            ended.set()


def _in_order(
    pool: ThreadPoolExecutor, work: Callable[[Item], Result], items: Iterable[Item], lead: int
) -> Iterator[Result]:
    """Unlike `Executor.map`, this takes only `lead` items beyond the one that it yields."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > lead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def stop_if_abandoned() -> None:
    """Long loops call this, so that Ctrl-C does not wait for a worker's end."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


def _start_worker(abandoned: threading.Event) -> None:
    import torch

    _worker.abandoned = abandoned
    torch.get_num_threads()  # A thread's first use of torch resets its count; get that over with.
    torch.set_num_threads(1)
