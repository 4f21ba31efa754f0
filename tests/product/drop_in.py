"""What the tests of the drop-in BLAS share."""

import re

from support import YOKE, ProductTest

EVERYTHING = {"YOKE_DEVICES": "cpu,cpu,cpu", "YOKE_BLAS_MIN_FLOPS": "0"}

ROUTINES = [letter + stem for stem in "gemm symm hemm syrk herk syr2k her2k trmm trsm".split()
            for letter in ("cz" if stem.startswith("he") else "sdcz")]

# What the drop-in exports besides them.
HOOKS = {"dlclose", "__gmon_start__", "__asan_default_options"}


def counts_in(report):
    """Each routine's calls on the team and passed on, in a report of one process."""
    return {name: (int(team), int(passed))
            for name, team, passed in re.findall(r"^(\w+) team_calls=(\d+) passed_calls=(\d+) ", report, re.MULTILINE)}


class DropInTest(ProductTest):
    def run_reported(self, *command, **options):
        return self.run_program(YOKE, "blas", "--report", "--", *command, **options)
