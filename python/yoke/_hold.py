"""Held arrays."""
import atexit
import os
import threading
import weakref
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _products
from ._span import span_of

_holds: list["Hold"] = []
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def _describe_pages(span: range) -> tuple[bool, bool]:
    """Whether they are all plain writable memory, and whether they all belong to this process alone and to no file."""
    try:
        with open("/proc/self/maps", "rb") as maps:
            lines = [line.split() for line in maps]
    except OSError:
        return False, False
    found = []
    for addresses, access, _, _, inode, *_ in lines:
        start, stop = (int(address, 16) for address in addresses.split(b"-"))
        if start < span.stop and span.start < stop:
            found.append((access.startswith(b"rw-"), access.endswith(b"p") and inode == b"0"))
    return all(is_writable for is_writable, _ in found), all(is_private for _, is_private in found)


def _bases_of(a: object) -> list[object]:
    """An array, and each object that it is a view of, up to the memory's owner."""
    base = a.obj if isinstance(a, memoryview) else getattr(a, "base", None)
    return [a] if base is None else [a, *_bases_of(base)]


def _export(owner: Any) -> memoryview | None:
    """A bytearray cannot be resized while it has a memoryview, nor an mmap closed."""
    try:
        return None if isinstance(owner, np.ndarray) else memoryview(owner)
    except TypeError:
        return None


def _frozen_by_holds() -> set[int]:
    return {id(array) for held in _holds for array in held._frozen}


class Hold:
    """An array's hold, from yoke.hold(). A `with` block releases it."""

    def __init__(self, team: object, array: NDArray[Any]) -> None:
        self.array = array
        self._team = team
        self._span = span_of(array)
        bases = _bases_of(array)
        arrays = [base for base in bases if isinstance(base, np.ndarray)]
        # NumPy resizes no array that has a weak reference, even with refcheck=False.
        self._resources: list[object] = [_export(bases[-1]), *map(weakref.ref, arrays)]
        self._handle: object = None
        chosen = _native.shared_team(True) if team is None and self._span else team
        if chosen is not None and self._span:
            self._resources.append(_products.catch())
            self._handle = _native.hold_range(chosen, self._span.start, len(self._span), *_describe_pages(self._span))
        frozen = _frozen_by_holds()
        self._frozen = [base for base in arrays if base.flags.writeable or id(base) in frozen]
        for base in self._frozen:
            base.flags.writeable = False

    def _check(self) -> None:
        if self._handle is not None and not _native.hold_is_intact(self._handle):
            raise RuntimeError("an array in shared or file-backed memory was changed while it was held, so its "
                               "products may have used the old values; release the hold before changing it")

    def _end(self) -> None:
        _holds.remove(self)
        self._handle = self._team = None
        self._resources.clear()
        needed = _frozen_by_holds()
        for base in self._frozen:
            if id(base) not in needed:
                _native.make_writeable(base)
        self._frozen = []

    def release(self) -> None:
        """Frees the GPUs' copies, and makes the array writeable again if it was. Then it raises RuntimeError if a
        product may have missed a change. Releasing twice does nothing."""
        with _lock:
            if self in _holds:
                try:
                    self._check()
                finally:
                    self._end()

    def __enter__(self) -> NDArray[Any]:
        return self.array

    def __exit__(self, *exception: object) -> None:
        self.release()


def begin(team: object, array: NDArray[Any]) -> Hold:
    """`team` is None for the shared one."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"only a NumPy array can be held, not a {type(array).__name__}")
    span = span_of(array)
    with _lock:
        for held in _holds:
            if held.array is array and held._team is team:
                return held
            if max(span.start, held._span.start) < min(span.stop, held._span.stop):
                raise ValueError("the array overlaps one that is held; release that first")
        _holds.append(Hold(team, array))
        return _holds[-1]


def release_all(team: object) -> None:
    """Releases every one of a team's holds, even if some raise."""
    with _lock, ExitStack() as releases:
        for held in _holds:
            if held._team is team:
                releases.callback(held.release)


@atexit.register
def _check_unreleased() -> None:
    for held in list(_holds):
        held._check()
