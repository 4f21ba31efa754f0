"""What NumPy's and SciPy's solvers share: offering a call to the team, and preparing its arrays on all cores."""
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.linalg import _umath_linalg
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._span import span_of

Array = NDArray[Any]
Order = Literal["C", "F"]
Declined = _native.Declined

# The libraries copy one member at a time. A stack is copied whole, which one that repeats its items could not afford.
MOST_REPEATED_ELEMENTS = 1 << 27


class Plan(NamedTuple):
    """How the team would compute a call. The fields after the first describe its longest LAPACK call, for the cost
    rule. `compute` may raise Declined as long as the caller's arrays are intact."""
    compute: Callable[[], Any]
    routine: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    nrhs: int = 0  # or orgqr's reflectors
    jobz: str = "N"


def _describe(routine: str, dtype: np.dtype[Any], shape: tuple[int, ...], nrhs: int, jobz: str) -> "_native._Call":
    *stack, m, n = shape
    return _umath_linalg.inv, routine, dtype.char, math.prod(stack), m, n, nrhs, jobz


def foresee(routine: str, dtype: np.dtype[Any], shape: tuple[int, ...], nrhs: int = 0, jobz: str = "N") -> None:
    """Starts CUDA now if a plan with those fields would, so that the program's work until then overlaps the start."""
    _native.foresee(_describe(routine, dtype, shape, nrhs, jobz))


def offer(plan: Plan | None, original: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Returns the plan's result if the team takes it, and otherwise the original's."""
    if plan is None:
        return original(*args, **options)
    return _native.offer(plan.compute, partial(original, *args, **options), _describe(*plan[1:]))


def are_usual(*arrays: object) -> bool:
    return all(type(a) is np.ndarray and a.dtype.char in "fdFD" and a.dtype.isnative and a.flags.aligned and a.size > 0
               for a in arrays)


def is_repeated(a: Array) -> bool:
    """Whether it is a stack that is too large to copy, and mostly repeats, as broadcasts and sliding windows do."""
    return a.size > MOST_REPEATED_ELEMENTS and math.prod(a.shape[:-2]) > 1 and a.nbytes > 2 * len(span_of(a))


def is_square(a: Array) -> bool:
    return a.ndim >= 2 and a.shape[-1] == a.shape[-2]


def real_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.char.lower())


def as_columns(b: Array) -> Array:
    return b[:, None] if b.ndim == 1 else b


def assign(to: Array, source: Array, uplo: str = "A") -> None:
    """Copies all of each matrix, or only the triangle "L" or "U", to an array of the same type or a wider one."""
    if to.dtype.kind != source.dtype.kind:
        assign(to.imag, np.zeros((), np.float32), uplo)
        to = to.real
    _native.copy_matrices(to, np.broadcast_to(source, to.shape), uplo)


def keep_triangle(a: Array, uplo: str) -> None:
    """Zeroes the rest of a square matrix."""
    assign(a[:-1, 1:] if uplo == "L" else a[1:, :-1], np.zeros((), a.dtype), "U" if uplo == "L" else "L")


def copy(source: Array, dtype: DTypeLike, order: Order = "C", uplo: str = "A") -> Array:
    """A new array, with zeros outside the triangle. Fresh pages are zero, so those cost nothing."""
    result = (np.empty if uplo == "A" else np.zeros)(source.shape, dtype, order)
    assign(as_columns(result), as_columns(source), uplo)
    return result


def copy_or_source(a: Array, dtype: np.dtype[Any], order: Order, uplo: str = "A") -> tuple[Array, dict[str, Any]]:
    """An array for a tiled routine to overwrite in place of `a`, and any argument for `run` that goes with it. It is
    a copy only if the team cannot load `a` as it lies."""
    if a.ndim == 2 and a.dtype == dtype and a.flags.forc:
        return np.zeros(a.shape, dtype, order), {"source": a}
    return copy(a, dtype, order, uplo), {}


def max_abs(a: Array) -> float:
    """The largest magnitude of a real or imaginary part, or NaN if there is one."""
    return _native.max_abs(as_columns(a if a.flags.forc else copy(a, a.dtype)))


def is_finite(a: Array) -> bool:
    return math.isfinite(max_abs(a)) if a.flags.forc else bool(np.isfinite(a).all())


def finite(a: Array) -> Array:
    """Declines any other, since libraries differ on how far a NaN spreads, and on whether it is a failure."""
    if not is_finite(a):
        raise Declined
    return a


class Outcome(NamedTuple):
    info: Array  # of each member
    rank: int


def run(routine: str, a: Array, order: Order, in_place: bool = False, **arguments: Any) -> Outcome:
    """Runs a routine on the team, within a plan's `compute`. The arguments have LAPACK's names. Arrays are contiguous,
    and may be stacks in C order. `in_place` says that one of the caller's is overwritten."""
    count = math.prod(a.shape[:-2])
    arrays = {name: x.reshape(count, *x.shape[a.ndim - 2:])
              for name, x in {"a": a, **arguments}.items() if isinstance(x, np.ndarray)}
    call = partial(_native.run_lapack, routine, row_major=order == "C", in_place=in_place)
    if routine in ("potrf", "getrf", "gesv", "syevd") or count == 1:
        return Outcome(*call(**{**arguments, **arrays}))
    members = [call(**{**arguments, **{name: x[i:i + 1] for name, x in arrays.items()}}) for i in range(count)]
    return Outcome(np.concatenate([info for info, _ in members]), 0)


def run_or_decline(routine: str, a: Array, order: Order, **arguments: Any) -> int:
    """For a routine that seldom fails, and leaves that to the original. Returns gelsd's rank."""
    info, rank = run(routine, a, order, **arguments)
    if info.any():
        raise Declined
    return rank


def pivots_for(a: Array) -> Array:
    return np.empty((*a.shape[:-2], min(a.shape[-2:])), np.int64)


# ---- problems that NumPy and SciPy pose alike ----

def eigh(a: Array, dtype: np.dtype[Any], order: Order, uplo: str, jobz: str) -> tuple[Array, Array]:
    vectors, values = finite(copy(a, dtype, order, uplo)), np.empty(a.shape[:-1], real_type(dtype))
    run_or_decline("syevd", vectors, order, values=values, uplo=uplo, jobz=jobz)
    return values, vectors


def svd(a: Array, dtype: np.dtype[Any], order: Order, jobz: str) -> tuple[Array, Array, Array]:
    *stack, m, n = a.shape
    k = min(m, n)
    shapes = {"A": ((m, m), (n, n)), "S": ((m, k), (k, n)), "N": ((1, 1), (1, 1))}[jobz]
    u, vt = (np.zeros((*stack, *shape), dtype, order) for shape in shapes)
    values, scratch = np.empty((*stack, k), real_type(dtype)), finite(copy(a, dtype, order))
    run_or_decline("gesvd", scratch, order, values=values, jobz=jobz, **({} if jobz == "N" else {"u": u, "vt": vt}))
    return u, values, vt


def least_squares(a: Array, b: Array, dtype: np.dtype[Any], order: Order, rcond: float) -> tuple[Array, Array, int]:
    """Returns gelsd's B, which has as many rows as A's longer side, its singular values and its rank."""
    x = np.zeros((max(a.shape), b.shape[1]), dtype, order)
    assign(x[:len(b)], b)
    values, scratch = np.empty(min(a.shape), real_type(dtype)), finite(copy(a, dtype, order))
    return x, values, run_or_decline("gelsd", scratch, order, b=finite(x), values=values, rcond=rcond)
