"""sort and argsort. The library sorts contiguous keys in place, so each gets a copy."""
import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._threads import count_cores, run_on_threads

_LEAST_KEYS = 1 << 17  # NumPy sorts fewer in about the time of a trip to a GPU
_START_SECONDS = 0.6  # of CUDA
_SECONDS_PER_KEY = {False: 1e-8, True: 1e-7}  # in NumPy, without indices and with them
_PIECE = 1 << 21  # the keys that a thread copies at a time

_seconds_in_numpy = 0.0  # on sorts that the GPUs might have had


def _copy(keys: NDArray[Any], indices: NDArray[np.intp] | None, lane: NDArray[Any]) -> None:
    """One core would take longer over fresh pages than the GPUs take to sort."""
    def copy_piece(first: int) -> None:
        end = min(first + _PIECE, len(lane))
        keys[first:end] = lane[first:end]
        if indices is not None:
            indices[first:end] = np.arange(first, end)

    pieces = range(0, len(lane), _PIECE)
    if len(pieces) <= 1 or not run_on_threads(copy_piece, pieces, min(count_cores(), 16)):
        for first in pieces:
            copy_piece(first)


def _sort_lane(team: object, lane: NDArray[Any], result: NDArray[Any], wants_indices: bool) -> None:
    native = result.dtype.newbyteorder("=")
    work = result if result.flags.c_contiguous and result.dtype == native else np.empty(len(lane), native)
    if wants_indices:
        keys = np.empty(len(lane), lane.dtype.newbyteorder("="))
        _copy(keys, work, lane)
        _native.sort(team, keys, work)
    else:
        _copy(work, None, lane)
        _native.sort(team, work)
    if work is not result:
        _copy(result, None, work)


def _sort_on(team: object, a: NDArray[Any], axis: int, wants_indices: bool) -> NDArray[Any]:
    result = np.empty(a.shape, np.intp) if wants_indices else np.empty_like(a)
    lanes, results = np.moveaxis(a, axis, -1), np.moveaxis(result, axis, -1)
    for index in np.ndindex(lanes.shape[:-1]):
        _sort_lane(team, lanes[index], results[index], wants_indices)
    return result


def _suits_library(a: NDArray[Any], axis: int) -> bool:
    has_keys = a.dtype.kind in "iuf" and a.itemsize in (4, 8)
    return type(a) in (np.ndarray, np.memmap) and has_keys and -a.ndim <= axis < a.ndim


def sort(team: object, given: ArrayLike, axis: int | None, wants_indices: bool) -> NDArray[Any]:
    """With no team, it uses the shared one once that repays starting CUDA."""
    global _seconds_in_numpy
    a = np.asanyarray(given)
    if axis is None and _suits_library(a, 0):
        a, axis = a.reshape(-1), 0
    is_long = False
    if axis is not None and _suits_library(a, axis):
        is_long = a.shape[axis] >= _LEAST_KEYS
        if team is None and is_long:
            team = _native.shared_team(_seconds_in_numpy + a.size * _SECONDS_PER_KEY[wants_indices] > _START_SECONDS)
        if team is not None and (is_long or a.ndim == 1):
            return _sort_on(team, a, axis, wants_indices)
    start = time.perf_counter()
    # Among equal keys, only zeros and NaNs differ, and NumPy's stable sort is many times slower than its default.
    result = np.argsort(a, axis, "stable") if wants_indices else np.sort(a, axis, None if team is None else "stable")
    _seconds_in_numpy += is_long * (time.perf_counter() - start)
    return result
