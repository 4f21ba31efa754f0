"""Ctrl-C, threads and processes."""
import pytest

# Within `interrupted(f)`, SIGINT comes while the simulator keeps a GPU in f. That takes a second thread, and so shows
# that the GIL is released too.
INTERRUPTING = """
        import contextlib, ctypes, os, signal, threading, time
        import numpy as np, pytest, yoke
        yoke.enable()
        sim, *libraries = map(ctypes.CDLL, ["libcuda.so.1", "libcublas.so", "libcusolver.so"])
        yoke.devices()
        a = np.eye(200) * 4

        @contextlib.contextmanager
        def interrupted(function=b"cublasDgemm_v2", unblocks=True):
            def interrupt():
                while sim.sim_calls(function) == before:
                    time.sleep(0.001)
                signal.raise_signal(signal.SIGINT)
                sim.sim_block(function, not unblocks)

            before = sim.sim_calls(function)
            sim.sim_block(function, True)
            thread = threading.Thread(target=interrupt)
            thread.start()
            yield
            thread.join()
            sim.sim_block(function, False)

        def given_up():
            return sum(row.calls for row in yoke.report().rows if "Ctrl-C" in (row.reason or ""))
"""
SMALL_GPU = {"gpus": 1, "YOKE_DEVICE_MEMORY": "256K", "YOKE_LAPACK_TILE": 32}


def test_ctrl_c_stops_a_product_and_assigns_nothing(python):
    done = python(INTERRUPTING + """
        b, stack, team = a + 0, np.stack([a, a]), yoke.Team()
        for statement, count in [("a @ b", 1), ("np.dot(a, b)", 2), ("stack @ stack", 3), ("team.matmul(a, b)", 3)]:
            c = None
            signal.signal(signal.SIGINT, signal.default_int_handler)  # as a notebook does for each cell
            with interrupted(), pytest.raises(KeyboardInterrupt):
                exec("c = " + statement)
            assert c is None and given_up() == count, statement
            assert (eval(statement) == 4 * a).all()
    """, **SMALL_GPU)
    assert done.stderr == ""


def test_ctrl_c_leaves_the_input_of_a_product_in_place_as_it_was(python):
    python(INTERRUPTING + """
        team = yoke.Team()
        for statement in ["c @= a", "np.matmul(a, c, out=c)", "team.matmul(c, a, out=c)"]:
            for shape in [(200, 200), (2, 200, 200), (2, 2, 200, 200)]:
                c = np.full(shape, 3.0)
                with interrupted(), pytest.raises(KeyboardInterrupt):
                    exec(compile(statement, "", "exec"))  # after a string, Python would exit by the signal
                assert (c == 3).all(), (statement, shape)
    """, **SMALL_GPU)


def test_ctrl_c_stops_solvers(python):
    pytest.importorskip("scipy")
    done = python(INTERRUPTING + """
        from scipy.linalg import cython_lapack, lu_factor
        for call in [lambda: np.linalg.solve(a, a), lambda: lu_factor(np.asfortranarray(a), overwrite_a=True)]:
            with interrupted(), pytest.raises(KeyboardInterrupt):
                call()
        assert np.allclose(np.linalg.solve(a, a), np.eye(200))

        # What compiled code sees.
        api = ctypes.pythonapi
        api.PyCapsule_GetName.restype = api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        capsule = ctypes.py_object(cython_lapack.__pyx_capi__["dgetrf"])
        address = api.PyCapsule_GetPointer(capsule, ctypes.c_void_p(api.PyCapsule_GetName(capsule)))
        n, info, pivots = np.array([200], "i4"), np.zeros(1, "i4"), np.zeros(200, "i4")
        dgetrf = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 6)(address)
        with interrupted(), pytest.raises(KeyboardInterrupt):
            dgetrf(*(x.ctypes.data for x in [n, n, a, n, pivots, info]))
        assert info[0] < 0 and pivots.min() == 1 and given_up() == 3
    """, **SMALL_GPU)
    assert done.stderr == ""


def test_ctrl_c_waits_for_no_eigensolver_and_stops_a_sort(python):
    python(INTERRUPTING + """
        with interrupted(b"cusolverDnXsyevd", unblocks=False), pytest.raises(KeyboardInterrupt):
            np.linalg.eigh(a)
        assert np.allclose(np.linalg.eigh(a)[0], 4)

        team, keys = yoke.Team(device_memory=1 << 21), -np.arange(1 << 19)
        with interrupted(b"cuEventRecord"), pytest.raises(KeyboardInterrupt):
            before = sim.sim_kernels(0)
            team.sort(keys)
        middle = sim.sim_kernels(0)
        assert (team.sort(keys) == keys[::-1]).all() and sim.sim_kernels(0) - middle > middle - before
    """, gpus=1)


def test_a_handler_of_the_programs_leaves_the_call_to_finish(python):
    python(INTERRUPTING + """
        a @ (a + 0)
        seen = []
        signal.signal(signal.SIGINT, lambda *_: seen.append(1))
        with interrupted():
            c = a @ (a + 0)
        assert (c == 4 * a).all() and seen and given_up() == 0
    """, **SMALL_GPU)


def test_threads_share_teams_and_holds(python):
    python("""
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np, yoke
        yoke.enable()
        team = yoke.Team()

        def work(i):
            a = np.full((3, 50, 50), float(i))
            with (team if i % 2 else yoke).hold(a):
                assert (a @ a == 50 * i * i).all() and (a[0].dot(np.ones(50)) == 50 * i).all()
            assert team.sort(-np.arange(9000))[-1] == 0 and (team.matmul(a, a) == 50 * i * i).all()

        list(ThreadPoolExecutor(4).map(work, range(24)))
    """, gpus=2)


@pytest.mark.parametrize("pool", ["fork", "spawn", "joblib"])
def test_worker_processes(python, tmp_path, pool):
    if pool == "joblib":
        pytest.importorskip("joblib")
    (tmp_path / "script.py").write_text("""if 1:
        import multiprocessing, sys, numpy as np, yoke
        yoke.enable()
        a, b = np.ones((2, 40, 40)), np.ones((40, 40))

        def work(i):
            with yoke.hold(np.full((40, 40), float(i))) as own:
                return (a @ own).sum() + b.dot(own).sum() + yoke.sort(-np.arange(1 << 17))[-1]

        if __name__ == "__main__":
            yoke.hold(a), yoke.Team().hold(b)
            wanted = [work(i) for i in range(3)]
            assert wanted[1] == 3 * 40 ** 3
            if sys.argv[1] == "joblib":
                import joblib
                assert joblib.Parallel(2)(map(joblib.delayed(work), range(3))) == wanted
            else:
                with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                    assert pool.map(work, range(3)) == wanted
    """)
    python(["script.py", pool], gpus=1)


def test_the_direct_interface_works_once_the_main_thread_has_ended(python):
    assert python("""
        import atexit, numpy as np, yoke
        keys = np.arange(3 << 20)
        atexit.register(lambda: print((yoke.sort(keys[::-1]) == keys).all()))
    """).stdout == "True\n"
