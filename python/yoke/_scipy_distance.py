"""Runs SciPy's own pdist, cdist and squareform on all cores, by blocks of rows.

A kernel method builds its matrix with them, on one core, and that takes longer than a GPU does to factor it.
"""
import dataclasses
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import _native
from ._patches import Patches
from ._solvers import Array, are_usual, assign
from ._threads import count_cores, run_on_threads

# These release the GIL, and each distance depends only on its own two points.
METRICS = "euclidean", "sqeuclidean", "cityblock", "chebyshev"

# In distances: the fewest that are worth threads, and a block that stays in the cache.
LEAST, BLOCK = 1 << 22, 1 << 18


def _by_blocks(run: Callable[[int, int], object], rows: int, columns: int) -> bool:
    """Calls run(first, end) for each block. Returns False if there are too few of them, or no threads to be had."""
    cores, step = count_cores(), BLOCK // columns + 1
    if rows * columns < LEAST or cores == 1:
        return False
    return run_on_threads(lambda first: run(first, min(first + step, rows)), range(0, rows, step), cores)


def _condensed(vector: Array, n: int, first: int, end: int) -> tuple[Array, Array]:
    """The part of a condensed matrix that has those rows, and where it lies in matrix[first:end, first:]."""
    start, stop = (row * n - row * (row + 1) // 2 for row in (first, end))
    return vector[start:stop], np.less.outer(np.arange(end - first, dtype="i"), np.arange(n - first, dtype="i"))


def _are_many(a: Any, b: Any, options: dict[str, Any]) -> bool:
    """The size comes first, so that a small call pays little."""
    return (type(a) is type(b) is np.ndarray and len(a) * len(b) >= LEAST and are_usual(a, b)
            and all(name in ("out", "w") and value is None for name, value in options.items()))


def _as_doubles(points: Array) -> Array:
    """SciPy would convert them again for every block, and each thread would have a copy."""
    return points.astype(float) if points.dtype.char == "f" else points


def _cdist(original: Callable[..., Array], a: Array, b: Array, **options: Any) -> Array:
    if _are_many(a, b, options):
        a, b = _as_doubles(a), _as_doubles(b)
        result = np.empty((len(a), len(b)), original(a[:1], b[:1]).dtype)
        if _by_blocks(lambda first, end: original(a[first:end], b, out=result[first:end]), *result.shape):
            return result
    return original(a, b, **options)


def _pdist(original: Callable[..., Array], cdist: Callable[..., Array], a: Array, **options: Any) -> Array:
    def run(first: int, end: int) -> None:
        part, where = _condensed(result, len(a), first, end)
        part[:] = cdist(a[first:end], a[first:])[where]

    if _are_many(a, a, options):
        a = _as_doubles(a)
        result = np.empty(len(a) * (len(a) - 1) // 2, original(a[:2]).dtype)
        if _by_blocks(run, len(a), len(a)):
            return result
    return original(a, **options)


def _expand(original: Callable[[Array, Array], None], matrix: Array, vector: Array) -> None:
    def run(first: int, end: int) -> None:
        part, where = _condensed(vector, len(matrix), first, end)
        matrix[first:end, first:][where] = part

    if are_usual(matrix, vector) and _by_blocks(run, *matrix.shape):
        assign(matrix[1:, :-1], matrix.T[1:, :-1], "L")
    else:
        original(matrix, vector)


def _on_all_cores(metric: Any) -> Any:
    return dataclasses.replace(metric, cdist_func=partial(_cdist, metric.cdist_func),
                               pdist_func=partial(_pdist, metric.pdist_func, metric.cdist_func))


def install(patches: Patches) -> None:
    module = sys.modules["scipy.spatial.distance"]
    if not (1, 11) <= tuple(map(int, sys.modules["scipy"].__version__.split(".")[:2])) <= (1, 18):
        return
    patches.set(module, "_METRIC_ALIAS", {name: _on_all_cores(metric) if metric.canonical_name in METRICS else metric
                                          for name, metric in module._METRIC_ALIAS.items()})
    name = "to_squareform_from_vector_wrap"
    expand = getattr(module._distance_wrap, name)
    patches.set_within(module, "_distance_wrap", {name: _native.by_size(expand, partial(_expand, expand))})
