"""`@` and np.matmul under enable(), and yoke.matmul: stacks, layouts and floating-point warnings."""
import warnings

import numpy as np
import pytest

import yoke

TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def numbers(shape, dtype=np.float64):
    """Small integers, so that every order of summing gives the same bits."""
    real, imaginary = np.random.default_rng(len(shape) + sum(shape)).integers(-4, 5, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def team_calls():
    return sum(totals.team_calls for totals in yoke.report().routines.values())


def expected(a, b):
    return np.einsum("...ik,...kj->...ij", a, b)


def read_only(a):
    a.flags.writeable = False
    return a


def misaligned(a):
    return np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


LAYOUTS = {
    "plain": lambda a: a,
    "transposed": lambda a: a.swapaxes(1, 2).copy().swapaxes(1, 2),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=2)[:, :, ::2],
    "padded": lambda a: np.pad(a, 3)[3:-3, 3:-3, 3:-3],
    "reversed stack": lambda a: a[::-1],
    "reversed": lambda a: a[:, ::-1, ::-1],
    "one member": lambda a: np.broadcast_to(a[0], a.shape),
    "one row": lambda a: np.broadcast_to(a[:, :1], a.shape),
    "read-only": read_only,
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "misaligned": misaligned,
}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("m, k, n", [(7, 5, 6), (1, 5, 6), (7, 5, 1), (7, 1, 6), (1, 5, 1)])
def test_a_stack_in_any_layout_is_one_call(enabled, dtype, m, k, n):
    for left in LAYOUTS.values():
        for right in LAYOUTS.values():
            a, b = left(numbers((4, m, k), dtype)), right(numbers((4, k, n), dtype))
            before = team_calls()
            assert np.array_equal(a @ b, expected(a, b))
            assert team_calls() == before + 1


@pytest.mark.parametrize("layout", ["transposed", "fortran", "strided", "padded", "reversed", "swapped"])
@pytest.mark.parametrize("count, m, n", [(4, 7, 6), (1, 7, 6), (1, 1, 6), (1, 7, 1), (4, 1, 6)])
def test_out_in_any_layout(layout, count, m, n):
    a, b, out = numbers((count, m, 5)), numbers((5, n)), LAYOUTS[layout](np.zeros((count, m, n)))
    before = team_calls()
    assert yoke.matmul(a, b, out=out) is out
    assert np.array_equal(out, expected(a, b)) and team_calls() == before + 1


def test_out_may_overlap_an_input(enabled):
    a = numbers((6, 9, 9))
    wanted, before = expected(a[:-1], a[1:]), team_calls()
    np.matmul(a[:-1], a[1:], out=a[1:])
    assert np.array_equal(a[1:], wanted)
    wanted = expected(a, a[0])
    a @= a[0]
    assert np.array_equal(a, wanted) and team_calls() == before + 2


def test_broadcast_empty_mapped_and_very_long_stacks(enabled, tmp_path):
    np.save(tmp_path / "a.npy", numbers((3, 8, 8)))
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    for a, b in [(numbers((3, 1, 4, 5)), numbers((2, 5, 6))), (mapped, mapped), (numbers((70000, 2, 2)),) * 2]:
        before = team_calls()
        assert np.array_equal(a @ b, expected(a, b)) and team_calls() > before
    for count, m, k in [(0, 2, 3), (2, 0, 3), (2, 3, 0)]:
        assert np.array_equal(np.ones((count, m, k)) @ np.ones((count, k, 4)), np.zeros((count, m, 4)))


@pytest.mark.parametrize("dtype", TYPES)
def test_a_product_with_its_own_transpose_is_one_syrk(enabled, dtype):
    name = "sdcz"[TYPES.index(dtype)] + "syrk"
    whole, padded = numbers((70, 97), dtype), np.zeros((99, 99), dtype)
    for a in whole, whole.T, whole[3:, 5:-7], whole[:33, :2]:
        for out in None, padded[1:len(a) + 1, 2:len(a) + 2]:
            before = yoke.report().routines.get(name, (0,))[0]
            assert np.array_equal(np.matmul(a, a.T, out=out), expected(a, a.T))
            assert yoke.report().routines[name].team_calls == before + 1
    assert not (padded[0].any() or padded[98].any() or padded[:, :2].any())
    assert np.array_equal(whole @ whole[:69].T, expected(whole, whole[:69].T))


def test_other_types_and_errors_are_numpys():
    assert yoke.matmul([1, 2], [3, 4]) == 11
    assert type(yoke.matmul(np.ma.ones((2, 2)), np.ones((2, 2)))) is np.ma.MaskedArray
    with pytest.raises(ValueError, match="mismatch in its core dimension"):
        yoke.matmul(np.ones((2, 3)), np.ones((2, 3)))
    before = team_calls()
    np.ones((2, 9, 9)) @ np.ones((2, 9, 9))
    assert team_calls() == before


def warnings_of(compute):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compute()
    return {str(warning.message) for warning in caught}


PRODUCTS = {
    "gemm": lambda a, b: a @ b,
    "dot": lambda a, b: a.dot(b),
    "syrk": lambda a, b: a @ a.T,
    "wide result": lambda a, b: a[:, :2] @ b[:2],
    "stack": lambda a, b: np.stack([b, a]) @ np.stack([b, b]),
    "strided": lambda a, b: a[::-1, ::2] @ b[::2],
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("product", PRODUCTS.values(), ids=PRODUCTS)
def test_warnings_are_numpys(product, dtype):
    seen = set()
    huge = np.finfo(dtype).max / 2
    for value, factor in [(1, 1), (huge, 4), (np.inf, 1), (np.inf, 0), (np.nan, 1)]:
        a, b = np.ones((32, 32), dtype), np.full((32, 32), factor, dtype)
        a[9, 0] = value
        wanted, before = warnings_of(lambda: product(a, b)), team_calls()
        yoke.enable()
        try:
            assert warnings_of(lambda: product(a, b)) == wanted, (value, factor)
        finally:
            yoke.disable()
        assert team_calls() > before
        seen |= wanted
    assert seen or product is PRODUCTS["dot"]  # which warns only in later versions


def test_errstate_holds_for_products_on_gpus(python):
    python("""
        import numpy as np, pytest, yoke
        yoke.enable()
        wide, deep = np.full((1100, 2), 1e200), np.full((2, 40, 50), 1e200j)
        for multiply in [np.matmul, yoke.Team().matmul]:
            for a in [wide, deep, deep[0]]:
                with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="overflow .* in matmul"):
                    multiply(a, a.swapaxes(-1, -2))
                with np.errstate(all="raise"):
                    multiply(a / 1e200, a.swapaxes(-1, -2))
        assert all(row.reason is None for row in yoke.report().rows)
    """, gpus=2)


def test_the_cost_rule_starts_no_cuda_for_a_short_stack(python):
    python("""
        import numpy as np, yoke
        yoke.enable()
        a = np.ones((40, 256, 256), np.float32)
        assert (a @ a == 256).all()
        [row] = yoke.report().rows
        assert row.calls == 1 and "too little work so far" in row.reason, row
    """, gpus=1, YOKE_BLAS_MIN_FLOPS=None, OPENBLAS_NUM_THREADS=1)


def test_sliding_windows_are_not_copied_whole(python):
    python("""
        import re, numpy as np, yoke
        from numpy.lib.stride_tricks import sliding_window_view
        from yoke import _solvers
        yoke.enable()
        assert (sliding_window_view(np.ones(100_000), 1000) @ np.ones(1000) == 1000).all()
        assert int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) < 600 << 10
        stack = sliding_window_view(np.ones((40_000, 80)), (80, 80))
        assert _solvers.is_repeated(stack) and not _solvers.is_repeated(np.empty(stack.shape))
    """)
