"""The installed tree, the drivers that a machine may have, and the script that installs packages."""

import shlex
import shutil
import unittest
from pathlib import Path

from support import BUILD, SOURCE, YOKE, ProductTest, needs_cuda


class Installed(ProductTest):
    def test_a_moved_installation_builds_and_runs_the_example(self):
        self.run_program("cmake", "--install", BUILD, "--prefix", self.folder / "first place")
        prefix = (self.folder / "first place").rename(self.folder / "moved")
        for path in "bin/yoke", "lib/libyoke.so", "lib/libyoke_blas.so", "include/yoke/yoke.h", "lib/pkgconfig/yoke.pc":
            self.assertTrue((prefix / path).exists(), path)
        self.assertIn("No GPU is in use", self.run_program(prefix / "bin/yoke", "devices").stdout)

        flags = self.run_program("pkg-config", "--cflags", "--libs", "yoke",
                                 env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).stdout
        self.run_program("cc", "-O2", SOURCE / "examples/gaussian.c", *shlex.split(flags), "-lm", "-o", "gaussian")
        (self.folder / "in").write_bytes(bytes(4000))
        result = self.run_program("./gaussian", "in", "out", env={"LD_LIBRARY_PATH": str(prefix / "lib")})
        self.assertIn("1000 floats", result.stdout)

    def build_with_cmake(self, finding, *options):
        (self.folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.25)\nproject(user C)\n{finding}\n"
            f'add_executable(gaussian "{SOURCE}/examples/gaussian.c")\n'
            "target_link_libraries(gaussian PRIVATE yoke::yoke m)\n")
        self.run_program("cmake", "-S", ".", "-B", "out", "-G", "Ninja", *options)
        self.run_program("cmake", "--build", "out", "--target", "gaussian")
        (self.folder / "in").write_bytes(bytes(4000))
        self.assertIn("1000 floats", self.run_program("out/gaussian", "in", "result").stdout)

    def test_cmake_finds_a_moved_installation(self):
        self.run_program("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved")
        self.build_with_cmake("find_package(yoke 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")

    @unittest.skipUnless((SOURCE / ".git").is_dir() and shutil.which("git"), "the source is not a git repository")
    def test_cmake_fetches_and_builds_it(self):
        commit = self.run_program("git", "-C", SOURCE, "rev-parse", "HEAD").stdout.strip()
        self.build_with_cmake(f'include(FetchContent)\nFetchContent_Declare(yoke GIT_REPOSITORY "file://{SOURCE}" '
                              f"GIT_TAG {commit})\nFetchContent_MakeAvailable(yoke)", "-DYOKE_CUDA=OFF")

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps") and shutil.which("file"), "there are no packaging tools")
    def test_the_debian_package_holds_a_working_installation(self):
        self.run_program("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        package, = self.folder.glob("yoke_*.deb")
        self.assertIn("libhwloc", self.run_program("dpkg-deb", "--field", package, "Depends").stdout)
        self.run_program("dpkg-deb", "--extract", package, "root")
        self.assertIn("No GPU is in use", self.run_program("root/usr/bin/yoke", "devices").stdout)
        self.build_with_cmake("find_package(yoke REQUIRED)", f"-DCMAKE_PREFIX_PATH={self.folder}/root/usr")

    def test_the_library_exports_only_its_own_names_and_links_nothing_from_nvidia(self):
        library = BUILD / "lib/libyoke.so"
        names = self.run_program("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
        self.assertIn("yoke_map@@YOKE_0.1", names)
        self.assertEqual([name for name in names if not name.startswith(("yoke_", "YOKE_0"))], [])
        for program in library, YOKE:
            self.assertNotRegex(self.run_program("readelf", "-d", program).stdout, r"lib(cu|nv)")


@needs_cuda
class Drivers(ProductTest):
    def refusal(self):
        env = {"LD_LIBRARY_PATH": str(self.folder)}
        self.assertIn("No GPU is in use", self.run_program(YOKE, "devices", env=env).stdout)
        return self.run_program(YOKE, "devices", env={**env, "YOKE_DEVICES": "gpu"}, status=1).stderr

    def test_a_driver_that_does_not_load_is_named(self):
        (self.folder / "libcuda.so.1").write_text("not a library")
        self.assertIn("there is no NVIDIA driver", self.refusal())

    def test_the_toolkits_stub_is_named(self):
        stubs = list(Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1].glob(
            "lib*/stubs/libcuda.so"))
        if not stubs:
            self.skipTest("the toolkit has no stub")
        (self.folder / "libcuda.so.1").symlink_to(stubs[0])
        self.assertIn("the toolkit's stub", self.refusal())


class Packages(ProductTest):
    def run_script(self, user, status):
        """On a machine that has only these stand-ins, and a compiler without the hwloc headers."""
        programs = {"id": f"echo {user}", "apt-get": 'echo "$*" >> apt.log', "pkg-config": '[ "$1" != hwloc ]',
                    "sudo": "exit 1", "cc": "exit 0", "c++": "exit 0", "cmake": "exit 0"}
        for name, body in programs.items():
            (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.folder / name).chmod(0o755)
        for name in "env", "sh":
            (self.folder / name).symlink_to(shutil.which(name))
        return self.run_program(SOURCE / "scripts/packages.sh", "build", env={"PATH": str(self.folder)}, status=status)

    def test_root_installs_what_is_missing_and_says_so(self):
        self.assertIn("Installing missing packages: ninja-build libhwloc-dev", self.run_script(0, 0).stdout)
        self.assertRegex((self.folder / "apt.log").read_text(), r"install .* ninja-build libhwloc-dev")

    def test_another_user_is_given_the_command(self):
        self.assertRegex(self.run_script(1000, 1).stderr, r"sudo .*apt-get install .* ninja-build libhwloc-dev")
        self.assertFalse((self.folder / "apt.log").exists())


if __name__ == "__main__":
    unittest.main()
