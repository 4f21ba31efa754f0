"""Where an array lies in memory."""
from typing import Any

from numpy.typing import NDArray


def span_of(a: NDArray[Any]) -> range:
    """The addresses from its lowest byte to its highest."""
    start = a.__array_interface__["data"][0]
    reaches = [(length - 1) * stride for length, stride in zip(a.shape, a.strides)]
    if a.size == 0:
        return range(start, start)
    return range(start + sum(min(r, 0) for r in reaches), start + sum(max(r, 0) for r in reaches) + a.itemsize)
