"""Other projects' tests, through the drop-in: the reference BLAS's, NumPy's and SciPy's, and scripts in R and Octave.

DROP_IN_DEVICES=0 runs them on that real team, in place of the CPU team and the simulator. DROP_IN_TESTERS names a
folder that holds copies of Debian's blas/ and lapack/, for a machine without the packages. DROP_IN_SIDES=whole
runs all of NumPy's and SciPy's tests of linear algebra, in place of a few, and everything on both teams.
"""

import os
import re
import shutil
import subprocess
import sys
import unittest

from drop_in import LAPACK_ROUTINES, ROUTINES, TESTERS, DropInTest, counts_in, reasons_in, teams
from support import BUILD, SOURCE, main, needs_cuda

IS_WHOLE = os.environ.get("DROP_IN_SIDES") == "whole"
CALLS = SOURCE / "tests/e2e/drop_in_lapack_calls.py"

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
IN_VENV = BUILD / f"venv/lib/python{VERSION}/site-packages"  # where scripts/venv.sh may have put them already
WHEELS = IN_VENV if (IN_VENV / "installed").exists() else BUILD / "tests" / f"wheels-{VERSION}"
REQUIREMENTS = "numpy>=2,<2.6", "scipy>=1.13,<1.18", "pytest<10", "hypothesis<7"
PYTEST = "-m", "pytest", "-q", "-p", "no:cacheprovider", "--assert=plain"

# Not even one square matrix of these sides fits in that.
SMALL_TILES = {"YOKE_DEVICE_MEMORY": "4K"}
LARGE_SIDES = {"s": "33", "d": "23", "c": "23", "z": "17"}

SMALL_LAPACK_TILES = {"YOKE_LAPACK_TILE": "8"}

# Each prints the residuals, which have the size of a rounding error, of what it asks of LAPACK.
R_SCRIPT = """
set.seed(1); a <- matrix(runif(900), 30); s <- crossprod(a) + diag(30); r <- chol(s); e <- eigen(s); d <- svd(a)
q <- qr(a, LAPACK = TRUE); z <- a + 1i * t(a)
cat(sapply(list(a %*% solve(a) - diag(30), z %*% solve(z) - diag(30), crossprod(r) - s, chol2inv(r) %*% s - diag(30),
                s %*% e$vectors - e$vectors %*% diag(e$values), d$u %*% (d$d * t(d$v)) - a,
                qr.Q(q) %*% qr.R(q) - a[, q$pivot]), function(x) max(abs(x))))
"""
OCTAVE_SCRIPT = """
rand("seed", 1); a = rand(30); s = a' * a + eye(30); t = rand(30, 20); I = eye(30); z = a + i * a';
r = chol(s); [q, u] = qr(t); [v, e] = eig(s); [g, h] = eig(a + a', s); [x, d, y] = svd(t);
printf("%g ", cellfun(@norm, {a * (a \\ t) - t, s * (s \\ t) - t, z * inv(z) - I, s * inv(s) - I, r * inv(r) - I, ...
                             q * u - t, s * v - v * e, (a + a') * g - s * g * h, x * d * y' - t, t \\ t - eye(20)}))
"""


def teams_to_try(*folders, gpus=3):
    return list(teams(*folders, gpus=gpus))[0 if IS_WHOLE else -1:]


def with_values(text, name, values):
    """Replaces one list in a tester's input."""
    text, found = re.subn(rf"^.*NUMBER OF VALUES OF {name}\n.*", f"{len(values)}\n{' '.join(values)}", text,
                          flags=re.MULTILINE)
    assert found == 1, name
    return text


def with_large_matrices(text, letter):
    zero, alpha, beta = ("0.0", "0.7", "1.3") if letter in "sd" else ("(0.0,0.0)", "(0.7,-0.9)", "(1.3,-1.1)")
    for name, values in ("N", ["2", LARGE_SIDES[letter]]), ("ALPHA", [alpha]), ("BETA", [zero, beta]):
        text = with_values(text, name, values)
    return text


class Tester(DropInTest):
    def run_tester(self, program, text, env):
        """Returns the summary and the counts."""
        (self.folder / "input").write_text(text)
        result = self.run_reported("sh", "-c", 'exec "$0" <input', TESTERS / program, env=env)
        summary = result.stdout
        for file in self.folder.glob("*.out"):
            summary += file.read_text()
            file.unlink()
        self.assertNotRegex(summary, r"(?i)fail(ed|ure)|fatal|suspect|\*\*\*")
        self.assertNotRegex(result.stderr, r"yoke: (?!\d+ passed on: a bad argument)")
        return summary, counts_in(result.stderr)


@needs_cuda
@unittest.skipUnless((TESTERS / "blas" / "xblat3d").exists(), "libblas-test is not installed")
class ReferenceBlas(Tester):
    def assert_passes(self, program, text, env, letter):
        summary, counts = self.run_tester(f"blas/{program}", text, env)
        self.assertEqual(list(counts), [name for name in ROUTINES if name[0] == letter])
        for name, (team_calls, passed_calls) in counts.items():
            self.assertRegex(summary, rf"(?i){name} +PASSED THE TESTS OF ERROR-EXITS")
            calls = re.findall(rf"(?i){name} *PASSED THE .*COMPUTATIONAL TESTS \( *(\d+) CALLS", summary)
            self.assertEqual(len(calls), 1 if "xblat" in program else 2, summary)
            self.assertEqual(team_calls, sum(map(int, calls)), name)
            self.assertGreater(passed_calls, 0)

    def assert_all_pass(self, splitting):
        for env in teams(TESTERS / "blas") if splitting else teams_to_try(TESTERS / "blas", gpus=1):
            for letter in "sdcz":
                for program, source in (f"xblat3{letter}", f"{letter}blat3.in"), (f"x{letter}cblat3", f"{letter}in3"):
                    with self.subTest(program, devices=env["YOKE_DEVICES"]):
                        text = (TESTERS / "blas" / source).read_text()
                        self.assert_passes(program, with_large_matrices(text, letter) if splitting else text,
                                           {**env, **SMALL_TILES} if splitting else env, letter)

    def test_as_they_come(self):
        self.assert_all_pass(splitting=False)

    def test_with_matrices_that_must_be_split(self):
        self.assert_all_pass(splitting=True)


@needs_cuda
class Languages(DropInTest):
    """These skip where the language is not installed, as in CI."""

    def assert_solves(self, count, routines, *command):
        for env in teams():
            result = self.run_reported(*command, env={**env, **SMALL_LAPACK_TILES})
            self.assertEqual([float(word) < 1e-10 for word in result.stdout.split()], [True] * count, result.stdout)
            self.assert_reached(result, routines.split())

    @unittest.skipUnless(shutil.which("octave-cli"), "there is no Octave")
    def test_octave(self):
        self.assert_solves(10, "dgemm dgetrf dgetrs dpotrf dpotrs dpotri zgetri dtrtri dgeqrf dorgqr dsyev dsygv "
                           "dgesvd dgelsd", "octave-cli", "--eval", OCTAVE_SCRIPT)

    @unittest.skipUnless(shutil.which("Rscript"), "there is no R")
    def test_r(self):
        (self.folder / "script.R").write_text(R_SCRIPT)
        self.assert_solves(7, "dgemm dgesv zgesv dpotrf dpotri dsyevr dgesdd dormqr", "Rscript", "script.R")


class Wheels(DropInTest):
    @classmethod
    def setUpClass(cls):
        if not (WHEELS / "installed").exists():
            pip = subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:",
                                  "--upgrade", "--no-compile", "--target", WHEELS, *REQUIREMENTS],
                                 capture_output=True, text=True)
            if pip.returncode != 0:
                raise unittest.SkipTest(f"pip cannot install NumPy and SciPy: {pip.stderr[-200:]}")
            (WHEELS / "installed").touch()

    def assert_passes(self, file, selection, routines):
        for env in teams_to_try():
            with self.subTest(devices=env["YOKE_DEVICES"]):
                result = self.run_reported(sys.executable, *PYTEST, WHEELS / file, "-k", selection, "-m", "not slow",
                                           env={**env, "YOKE_DEVICE_MEMORY": "256K", "PYTHONPATH": str(WHEELS)})
                self.assert_reached(result, routines)

    def run_lapack(self, env, *words):
        return self.run_reported(sys.executable, *words, timeout=7200 if IS_WHOLE else 120,
                                 env={**env, **SMALL_LAPACK_TILES, "PYTHONPATH": str(WHEELS)})

    def assert_linalg_passes(self, package, short_part, routines):
        paths = [WHEELS / package / "linalg/tests" / name for name in ([""] if IS_WHOLE else short_part)]
        for env in teams_to_try():
            with self.subTest(devices=env["YOKE_DEVICES"]):
                result = self.run_lapack(env, *PYTEST, *paths, "-m", "not slow and not xslow")
                self.assert_reached(result, routines.split())

    def test_numpys_linalg(self):
        self.assert_linalg_passes("numpy", [f"test_linalg.py::Test{name}" for name in ("Cholesky", "QR", "Eigh")],
                                  "dpotrf zpotrf dgeqrf dorgqr dsyevd zheevd")

    def test_scipys_linalg(self):
        self.assert_linalg_passes("scipy", ["test_decomp_cholesky.py", "test_decomp.py::TestEigh",
                                            "test_decomp.py::TestSVD_GESDD"], "spotrf dpotrs dsyevr dsygvd dgesdd")

    def test_every_lapack_routine_writes_what_openblas_does(self):
        for env in teams_to_try():
            with self.subTest(devices=env["YOKE_DEVICES"]):
                result = self.run_lapack({**env, "YOKE_LAPACK_TILE": "4"}, CALLS, "valid")
                self.assert_reached(result, LAPACK_ROUTINES)
                self.assertEqual(list(reasons_in(result.stderr)), ["a workspace query"])

    def test_the_svd_and_least_squares_overwrite_an_input_if_they_may(self):
        script = """if True:
            import numpy
            from scipy.linalg import lapack
            for call in lapack.dgesdd, lambda a, **options: lapack.dgelsd(a, numpy.ones(5), 9999, 999, **options):
                a = numpy.arange(15.).reshape(3, 5).T
                kept = a.copy()
                call(a, overwrite_a=True)
                assert (a != kept).any()"""
        for env in teams():
            routines = [] if env["YOKE_DEVICES"] == "cpu" else ["dgesdd", "dgelsd"]
            self.assert_reached(self.run_lapack(env, "-c", script), routines)

    def test_every_lapack_routine_refuses_what_openblas_does(self):
        self.run_lapack(next(teams()), CALLS, "refused")

    def test_numpys_matmul_and_dot(self):
        self.assert_passes("numpy/_core/tests/test_multiarray.py", "(matmul or dot or inner) and not huge",
                           ["sgemm", "dgemm", "cgemm", "zgemm", "ssyrk", "dsyrk"])

    def test_scipys_blas_wrappers(self):
        self.assert_passes("scipy/linalg/tests/test_blas.py", "",
                           ["dgemm", "zgemm", "dsymm", "dsyrk", "dsyr2k", "dtrmm", "ztrsm"])


if __name__ == "__main__":
    main()
