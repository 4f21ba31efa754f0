"""Sharing work that releases the GIL among the cores."""
import os
from collections.abc import Callable


def count_cores() -> int:
    return len(os.sched_getaffinity(0))


def run_on_threads(run: Callable[[int], object], items: range, threads: int) -> bool:
    """Returns False, with only some of the items done, if there are no threads to be had. That is so once the main
    thread has ended, and then even the import fails."""
    try:
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, items))
    except RuntimeError:
        return False
    return True
