"""NumPy's, SciPy's and scikit-learn's own tests, with yoke enabled and taking every call.

By default a short part runs. PYTHON_SUITES=whole runs all that are not slow, and PYTHON_DEVICES=0 uses that real GPU.
"""
import importlib.util
import os
import pathlib
import re

import pytest

IS_WHOLE = os.environ.get("PYTHON_SUITES") == "whole"
REAL_DEVICES = os.environ.get("PYTHON_DEVICES")
TEAMS = {"gpu": {"YOKE_DEVICES": REAL_DEVICES}} if REAL_DEVICES else {"cpu": {}, "sim": {"gpus": 2}}

# Each package's modules, the short part of them, and the routines that even that must bring to the team.
SUITES = {
    "numpy": (["linalg.tests.test_linalg", "linalg.tests.test_regression"],
              "TestSolve or TestDet or TestEigh or TestLstsq or TestCholesky or test_mode_raw or test_mode_all",
              "gesv getrf potrf geqrf orgqr syevd gesvd gelsd"),
    "scipy": (["linalg"] if IS_WHOLE else ["linalg.tests.test_decomp_cholesky", "linalg.tests.test_decomp_lu"],
              "TestCholesky and not Banded or TestLUSolve", "potrf getrf getrs"),
    "sklearn": (["decomposition.tests.test_pca", "decomposition.tests.test_kernel_pca", "linear_model.tests.test_ridge",
                 "gaussian_process"] if IS_WHOLE else ["gaussian_process.tests.test_gpr"],
                "test_predict_cov_vs_std and kernel1", "potrf potrs trtrs"),
}

# Four of SciPy's want the same bits from a stack as from its members, and cuSOLVER's two Cholesky routines differ by
# an ulp.
WHOLE = "not (test_ldl_cholesky and (float32 or complex64) and not fun_n_out1)" if REAL_DEVICES else ""


@pytest.mark.parametrize("package", SUITES)
@pytest.mark.parametrize("team", TEAMS)
def test_suite(python, package, team):
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")
    if not IS_WHOLE and (package == "numpy") == (team == "cpu"):
        pytest.skip("the teams share the short part")
    modules, short_part, routines = SUITES[package]
    done = python(["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "-p", "enabling_plugin",
                   "-m", "not slow and not xslow", "-k", WHOLE if IS_WHOLE else short_part,
                   "--pyargs", *(f"{package}.{module}" for module in modules)],
                  PYTHONPATH=f"{os.environ['PYTHONPATH']}:{pathlib.Path(__file__).parent}", OPENBLAS_NUM_THREADS=1,
                  **TEAMS[team])
    print(*done.stdout.splitlines()[-2:], sep="\n")
    assert set(routines.split()) <= set(re.findall(r"(\w+)=", done.stdout.split("on the team:")[1]))
