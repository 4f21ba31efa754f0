"""The redirection of compiled code's BLAS and LAPACK calls."""
import subprocess

import pytest

CALLS = """
    def calls(routine):
        return yoke.report().routines.get(routine, (0, 0))[0]
"""

SCIPY = CALLS + """
    from scipy.linalg import blas, lapack
    a = np.arange(64.0).reshape(8, 8) + 100 * np.eye(8)
    product = np.einsum("ij,jk", a, a + 1)

    def work():
        before = calls("dgemm"), calls("dgetrf")
        assert np.array_equal(np.dot(a, a + 1), product)  # through an import table
        assert np.array_equal(blas.dgemm(1, a, a + 1), product)  # through a pointer among f2py's data
        assert lapack.dgetrf(a)[2] == 0
        return calls("dgemm") - before[0], calls("dgetrf") - before[1]

    assert work() == (2, 1)
    yoke.disable()
    assert work() == (0, 0)
    yoke.enable()
    yoke.enable()
    assert work() == (2, 1)
    yoke.disable()
    assert work() == (0, 0)
"""

BLAS = """
int own_calls;
int isamax_(const int *n, const float *x, const int *step) { return 2; }
void dgemm_(char *ta, char *tb, int *m, int *n, int *k, double *alpha, double *a, int *lda, double *b, int *ldb,
            double *beta, double *c, int *ldc) {
    own_calls++;
    *c = *a * *b;
}
"""

CALLER = """
typedef void gemm(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *, double *, double *,
                  int *);
gemm dgemm_, *variable = POINTER;
static void other() {}
void repoint(void) { variable = other; }
int multiply(int through_variable) {
    int one = 1;
    double alpha = 1, beta = 0, a = 6, b = 7, c = 0;
    if (through_variable)
        variable("N", "N", &one, &one, &one, &alpha, &a, &one, &b, &one, &beta, &c, &one);
    else
        dgemm_("N", "N", &one, &one, &one, &alpha, &a, &one, &b, &one, &beta, &c, &one);
    return c;
}
"""


@pytest.fixture
def build(tmp_path):
    """Makes libown.so, and caller.so, which links it."""
    def run(*flags, pointer="0"):
        for source, options in (BLAS, ["-o", "libown.so"]), (CALLER, ["-o", "caller.so", "-L.", "-lown", *flags]):
            subprocess.run(["cc", "-w", "-std=c11", "-shared", "-fPIC", f"-DPOINTER={pointer}", "-xc", "-", *options,
                            f"-Wl,-rpath,{tmp_path}"], input=source, text=True, cwd=tmp_path, check=True)
    return run


@pytest.mark.parametrize("start", ["import numpy as np, scipy.linalg, yoke; yoke.enable()",
                                   "import numpy as np, yoke; yoke.enable()",
                                   "import yoke; yoke.enable(); import numpy as np"])
def test_numpy_and_scipy_are_caught_whenever_they_are_imported(python, start):
    python(f"\n    {start}{SCIPY}")


def test_they_reach_gpus(python):
    assert python(f"\n    import numpy as np, yoke; yoke.enable(){SCIPY}", gpus=2).stderr == ""


def test_a_call_through_scipys_cython_blas_is_caught(python):
    python("""
    import numpy as np, yoke
    from scipy.linalg import cython_blas
    import ctypes
    yoke.enable()""" + CALLS + """
    api, capsule = ctypes.pythonapi, ctypes.py_object(cython_blas.__pyx_capi__["dgemm"])
    api.PyCapsule_GetName.restype = api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    gemm = ctypes.CFUNCTYPE(None)(api.PyCapsule_GetPointer(capsule, ctypes.c_void_p(api.PyCapsule_GetName(capsule))))
    one, (alpha, a, b, beta, c) = ctypes.c_int(1), map(ctypes.c_double, (1, 6, 7, 0, 0))
    gemm(b"N", b"N", *map(ctypes.byref, (one, one, one, alpha, a, one, b, one, beta, c, one)))
    assert (c.value, calls("dgemm")) == (42, 1)
    """)


@pytest.mark.parametrize("flags", [["-Wl,-z,relro,-z,now"], ["-Wl,-z,relro,-z,now", "-fno-plt"], ["-Wl,-z,lazy"]])
def test_a_library_is_caught_however_it_was_linked_and_keeps_its_protection(python, build, flags):
    build(*flags)
    python("""
    import ctypes, os, yoke""" + CALLS + """
    def protection():
        return [line for line in open("/proc/self/maps") if "caller.so" in line]

    libc = ctypes.CDLL(None)
    libc.dlopen.restype = ctypes.c_void_p
    caller = ctypes.CDLL("./caller.so", handle=libc.dlopen(b"./caller.so", os.RTLD_LAZY))
    own_calls = ctypes.c_int.in_dll(caller, "own_calls")
    before = protection()
    yoke.enable()
    assert (caller.multiply(0), calls("dgemm"), own_calls.value, protection()) == (42, 1, 0, before)
    yoke.disable()
    assert (caller.multiply(0), calls("dgemm"), own_calls.value, protection()) == (42, 1, 1, before)
    """)


def test_a_small_call_goes_to_the_library_that_it_was_for(python, build):
    build()
    python("""
    import ctypes, yoke
    yoke.enable()
    caller = ctypes.CDLL("./caller.so")
    assert (caller.multiply(0), ctypes.c_int.in_dll(caller, "own_calls").value) == (42, 1)
    assert yoke.report().routines == {"dgemm": (0, 1)}
    """, YOKE_BLAS_MIN_FLOPS=None, YOKE_BLAS_REPORT=1)


def test_a_library_may_come_and_go(python, build):
    build("-Wl,-z,relro,-z,now")
    python("""
    import _ctypes, yoke""" + CALLS + """
    yoke.enable()
    import ctypes
    for turn in 1, 2:
        caller = ctypes.CDLL("./caller.so")
        assert (caller.multiply(0), calls("dgemm")) == (42, turn)
        _ctypes.dlclose(caller._handle)
        assert "caller.so" not in open("/proc/self/maps").read()
    yoke.disable()
    """)


def test_a_variable_that_the_program_has_changed_is_left_alone(python, build):
    build(pointer="dgemm_")
    python("""
    import ctypes, yoke""" + CALLS + """
    caller = ctypes.CDLL("./caller.so")
    yoke.enable()
    assert (caller.multiply(1), calls("dgemm")) == (42, 1)
    caller.repoint()
    yoke.disable()
    assert caller.multiply(1) == 0
    yoke.enable()
    assert caller.multiply(1) == 0
    """)


def test_under_the_preload_each_call_is_taken_once(python, build_folder):
    python("""
    import numpy as np, yoke""" + CALLS + """
    yoke.enable()
    assert np.dot(np.ones((8, 8)), np.ones((8, 8)))[0, 0] == 8 and yoke.report().routines == {"dgemm": (1, 0)}
    """, LD_PRELOAD=build_folder / "lib/libyoke_blas.so")


SPIN = """
    import ctypes, subprocess, numpy as np, yoke
    start, *_, path = next(line for line in open("/proc/self/maps") if "openblas" in line).split()
    offset = next(line.split()[0] for line in subprocess.getoutput(f"nm {path}").splitlines()
                  if line.endswith(" thread_timeout"))
    timeout = ctypes.c_uint32.from_address(int(start.split("-")[0], 16) + int(offset, 16))
    original = timeout.value
    a = np.ones((8, 8))
    USE
    print(timeout.value if timeout.value != original else "unchanged")
    yoke.enable()
    yoke.disable()
    assert timeout.value == original
"""


@pytest.mark.parametrize("use", ["yoke.enable(); np.dot(a, a)", "yoke.hold(a)", "yoke.matmul(a, a)", "yoke.Team()"])
@pytest.mark.parametrize("gpus, variable, expected", [(1, None, 1 << 22), (0, None, "unchanged"), (1, 27, "unchanged")])
def test_openblas_spins_less_once_gpus_are_in_use_unless_the_user_chose(python, use, gpus, variable, expected):
    assert python(SPIN.replace("USE", use), gpus=gpus, OPENBLAS_THREAD_TIMEOUT=variable).stdout == f"{expected}\n"
