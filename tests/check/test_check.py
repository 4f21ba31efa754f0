"""yoke check, from the command to the source line, on the simulated CUPTI, driver and runtime of fake/."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import unittest

import expected

sys.path.append(str(expected.HERE.parent / "e2e"))
import test_mpi  # noqa: E402
from support import BUILD, NVCC, SOURCE, YOKE, ProductTest, environment, main, needs_cuda  # noqa: E402

CASES = BUILD / "tests/check-cases"
CALLS = BUILD / "tests/check-driver-calls"
NAMES = BUILD / "tests/check/cupti_names.inc"
CUBLAS_HEADER = NVCC.parents[1] / "include/cublas_api.h"
WATCHER = BUILD / "lib/yoke/libyoke_check.so"
LIBRARIES = {"LD_LIBRARY_PATH": f"{BUILD}/sim-check:{BUILD}/sim", "CUDA_VISIBLE_DEVICES": None}
TWO_GPUS = {"SIM_GPUS": "2"}
ONE_GPU = {"SIM_CONTEXTS": "8"}

needs_cupti = unittest.skipUnless(CALLS.exists(), "this toolkit has no CUPTI headers to build the simulator with")


class CheckTest(ProductTest):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()

    def variables(self, more):
        return {**LIBRARIES, "TMPDIR": str(self.temporary), **more}

    def check(self, *command, options=(), env=TWO_GPUS, status=1):
        """Returns the JSON, and keeps the output."""
        result = self.run_program(YOKE, "check", "--json", "found.json", *options, "--", *command,
                                  env=self.variables(env), status=status)
        self.stdout, self.stderr = result.stdout, result.stderr
        self.assertEqual(list(self.temporary.iterdir()), [])
        return json.loads((self.folder / "found.json").read_text())

    def assert_rules(self, document, verdict, *rules):
        found = [f["rule"] for f in document["findings"]]
        self.assertEqual((document["verdict"], *found), (verdict, *rules), self.stderr)
        self.assertEqual(verdict == "clean", "clean" in self.stderr.splitlines()[-1])

    def assert_marks(self, source, case, fixed, *command, **more):
        fails = not fixed and any(words.startswith(("fault", "unchecked")) for _, words in expected.marks(source, case))
        document = self.check(*command, status=int(fails), **more)
        self.assertIsNone(expected.mismatch(document, source, case, fixed), self.stderr)
        return document


@needs_cupti
class Mistakes(CheckTest):
    def test_each_is_found_at_its_line_and_its_twin_is_clean(self):
        for case in expected.cases("cases.cu"):
            for fixed in False, True:
                command = expected.command(CASES, case, fixed)
                with self.subTest(case=case, fixed=fixed, gpus="virtual"):
                    self.assert_marks("cases.cu", case, fixed, *command, options=expected.options(case), env=ONE_GPU)
                if case not in expected.ONLY_VIRTUAL:
                    links = {"SIM_LINKS": "+-,-+"} if "--no-peer" in expected.options(case) else {}
                    with self.subTest(case=case, fixed=fixed, gpus="two"):
                        self.assert_marks("cases.cu", case, fixed, *command, env={**TWO_GPUS, **links})

    def test_every_form_of_the_drivers_calls(self):
        cases = ["launches", "memsets", "copies", "rights", "reuse", "reloaded", "library", "illegal_address"]
        for case in cases + ["any_node"] * ("cuGraphAddNode_v2" in NAMES.read_text()):
            with self.subTest(case):
                document = self.assert_marks("driver_calls.c", case, False, CALLS, case)
                found = [f for f in document["findings"] if f["rule"] != "stray-context"]
                self.assertEqual(len(found), len(expected.marks("driver_calls.c", case)), self.stderr)

    def test_every_call_that_is_watched_has_that_name_in_cupti(self):
        known = set(re.findall(r'"(\w+)"', NAMES.read_text()))
        watched = set(re.findall(r"\bcu(?:da)?[A-Z]\w+", self.run_program("strings", "-d", WATCHER).stdout))
        self.assertIn("cuMemsetD2D16Async", watched)
        if "cuEventElapsedTime_v2" in known:  # the newest of them
            self.assertEqual(watched - known, {"cudaGetDeviceCount"})

    def test_the_manual_shows_what_is_printed(self):
        self.check(CASES, "clearing_loop", options=["--gpus", "2"], env=ONE_GPU)
        shown = re.sub(r"\S*tests/check/cases.cu:\d+", "LINE", self.stderr)
        self.assertIn(shown, re.sub(r"cases.cu:\d+", "LINE", (SOURCE / "docs/check.md").read_text()))

    def test_a_finding_names_the_kernel_the_call_and_the_cause(self):
        finding, _ = self.check(CASES, "parents_device")["findings"]
        self.assertEqual([finding[key] for key in ("call", "kernel", "gpu", "other_gpu")],
                         ["cudaLaunchKernel", "scale", 0, 1])
        self.assertIn("never chose", finding["problem"])
        self.assertIn("cudaSetDevice(1)", finding["fix"])
        self.assertIn("kernel add runs on GPU 1, and is given memory of GPU 0 as argument 2",
                      self.check(CASES, "one_of_two")["findings"][0]["problem"])
        self.assertIn("cudaMemPoolSetAccess", self.check(CASES, "pool")["findings"][0]["fix"])
        self.assertRegex(self.check(CALLS, "library")["findings"][0]["problem"],
                         "^cublasUnlisted runs on GPU 1, and is given memory of GPU 0, which")

    def test_without_lines_it_names_the_function_and_the_flag(self):
        self.run_program("strip", "--strip-debug", "-o", "plain", CASES)
        document = self.check("./plain", "one_of_two")
        self.assertEqual(document["findings"][0]["at"]["function"], "one_of_two")
        self.assertIn("compile with -g", self.stderr)
        self.check(CASES, "one_of_two", env={**TWO_GPUS, "PATH": "/nowhere"})
        self.assertIn("install binutils", self.stderr)

    def test_a_program_that_was_built_anew_lends_no_lines(self):
        script = 'cp "$0" a.out; touch -d 2001-01-01 a.out; ./a.out one_of_two; cp "$0" a.out'
        self.assertIsNone(self.check("sh", "-c", script, CASES)["findings"][0]["at"]["line"])
        self.assertIn("do not rebuild", self.stderr)


@needs_cupti
class Cublas(CheckTest):
    def test_one_wrong_matrix_or_handle_is_one_fault(self):
        for case, problem in [("cublas_memory", "and is given memory of GPU 0 as argument 10, which"),
                              ("cublas_handle", "with a handle of GPU 0.")]:
            for options, env in ([], TWO_GPUS), (["--gpus", "2"], ONE_GPU):
                with self.subTest(case=case, options=options):
                    found = self.assert_marks("driver_calls.c", case, False, CALLS, case, options=options, env=env)
                    faults = [words for _, words in expected.marks("driver_calls.c", case) if words != "made"]
                    self.assertEqual([f["count"] for f in found["findings"]], [1] * len(faults), self.stderr)
                    self.assertIn(f"cublasSgemm runs on GPU 1, {problem}", found["findings"][0]["problem"])

    def test_its_calls_go_through_when_nothing_can_be_watched(self):
        document = self.check(CALLS, "cublas_handle", env={**TWO_GPUS, "SIM_DRIVER": "99000"})
        self.assertEqual((document["verdict"], document["status"]), ("incomplete", 0))

    @unittest.skipUnless(CUBLAS_HEADER.exists(), "this toolkit has no cuBLAS")
    def test_each_signature_is_the_headers(self):
        def letter(parameter):
            kind, name = parameter.rsplit(None, 1)
            if "*" in parameter or "[" in name:
                return "p"
            self.assertRegex(kind, r"int|_t$|Type$")
            return "n" if re.fullmatch("m|n|k|batchCount|batchSize|workspaceSizeInBytes", name) else "-"

        header = re.sub(r"/\*.*?\*/", "", CUBLAS_HEADER.read_text(), flags=re.S)
        declared = dict(re.findall(r"CUBLASWINAPI\s+cublas(\w+)\(\s*cublasHandle_t([^)]*)\)", header))
        table = self.run_program("cc", "-E", "-xc", SOURCE / "tools/check/watcher/cublas_routines.inc").stdout
        routines = dict(re.findall(r'ROUTINE\((\w+), "\w(.*?)"\)', table))
        self.assertEqual(routines["Zgemm_v2_64"], "--nnnpp-p-pp-")
        self.assertEqual(routines, {name: "".join(map(letter, declared[name].split(",")[1:])) for name in routines})


@needs_cupti
class Ranks(CheckTest):
    def test_repeats_are_counted_over_all_processes(self):
        document = self.check("sh", "-c", '"$0" clearing_loop; "$0" clearing_loop', CASES)
        self.assertEqual([f["count"] for f in document["findings"] if f["severity"] == "fault"], [6])
        self.assertEqual(len({row["pid"] for row in document["gpus"]}), 2)

    def test_a_command_for_each_rank(self):
        script = ["sh", "-c", '"$@" || exit', "sh"]
        for wrapper, twin, found in ([], [], ["shared-gpu"]), ([], ["fixed"], []), (script * 2, [], ["shared-gpu"]):
            self.run_program(*expected.TWO_RANKS, *wrapper, YOKE, "check", "--gpus", 2, "--json", "out", CASES, "ranks",
                             *twin, env=self.variables(ONE_GPU), status=len(found))
            documents = [json.loads(path.read_text()) for path in self.folder.glob("out.*")]
            self.assertEqual((len(documents), [f["rule"] for d in documents for f in d["findings"]]), (2, found))
            self.assertEqual(list(self.temporary.iterdir()), [])

    @unittest.skipUnless(shutil.which(test_mpi.OpenMpi.mpirun[0]), "there is no Open MPI")
    def test_mpirun_outside_and_inside(self):
        mpirun, env = [*test_mpi.OpenMpi.mpirun, "-n", 2], self.variables({**TWO_GPUS, **test_mpi.OpenMpi.local_only})
        for command in [YOKE, "check", "--", *mpirun], [*mpirun, YOKE, "check", "--"]:
            self.assertIn("[shared-gpu]", self.run_program(*command, CASES, "ranks", env=env, status=1).stderr)

    def test_yoke_run_is_a_fix(self):
        run = [YOKE, "run", "--keep-cpus", "--keep-memory", "--"]
        for options, env in ([], TWO_GPUS), (["--gpus", "2"], ONE_GPU):
            document = self.check(*expected.TWO_RANKS, *run, CASES, "ranks", options=options, env=env, status=0)
            self.assert_rules(document, "clean")
        self.run_program(*expected.TWO_RANKS, *run, YOKE, "check", CASES, "ranks", env=self.variables(TWO_GPUS))

    def test_a_script_chooses_among_the_virtual_gpus(self):
        for choice, status in ("$LOCAL_RANK", 0), ("1", 0), ("1,0", 1):
            script = ["sh", "-c", f'CUDA_VISIBLE_DEVICES={choice} exec "$0" ranks', CASES]
            self.check(*expected.TWO_RANKS, *script, options=["--gpus", "2"], env=ONE_GPU, status=status)


@needs_cupti
class Endings(CheckTest):
    def test_findings_outlive_the_process(self):
        for case, status in ("crashes", -signal.SIGSEGV), ("is_killed", -signal.SIGKILL), ("exits_at_once", 1):
            document = self.check("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", CALLS, case, status=status)
            self.assert_rules(document, "faulty", "foreign-memory")
            self.assertEqual(document["signal"], -status if status < 0 else None)

    def test_a_forked_child_leaves_its_parents_report_alone(self):
        self.assert_rules(self.check(CALLS, "forks", status=0), "clean", "stray-context")

    def test_output_and_a_failing_status_pass_through(self):
        for case, verdict in (["one_of_two"], "faulty"), (["one_of_two", "fixed"], "incomplete"):
            document = self.check("sh", "-c", '"$@"; echo out; echo err >&2; exit 42', "sh", CASES, *case, status=42)
            self.assertEqual((self.stdout, self.stderr[:4], document["verdict"]), ("out\n", "err\n", verdict))

    def start_waiting(self):
        command = subprocess.Popen([YOKE, "check", CALLS, "waits"], env=environment(self.variables(TWO_GPUS)),
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(command.kill)
        self.assertEqual(command.stdout.readline(), "waiting\n")
        return command

    def test_a_signal_reaches_the_program_and_ends_the_command_alike(self):
        command = self.start_waiting()
        command.terminate()
        self.assertIn("1 fault", command.communicate(timeout=120)[1])
        self.assertEqual(command.returncode, -signal.SIGTERM)

    def test_killing_the_command_kills_the_program(self):
        command = self.start_waiting()
        command.kill()
        command.communicate(timeout=120)  # the program has the pipes too


@needs_cupti
class NeverClean(CheckTest):
    def test_no_cupti(self):
        self.assert_rules(self.check(CASES, "freed", env={**TWO_GPUS, "SIM_DRIVER": "99000"}), "incomplete", "no-cupti")

    def test_another_profiler(self):
        document = self.check(CASES, "freed", env={**TWO_GPUS, "SIM_PROFILER": "1"})
        self.assert_rules(document, "incomplete", "other-profiler")

    def test_gpus_that_do_not_fit(self):
        document = self.check(CASES, "ranks", "fixed", options=["--gpus", "2"], status=3,
                              env={"SIM_CONTEXTS": "1", "LOCAL_RANK": "1"})
        self.assert_rules(document, "incomplete", "gpus-do-not-fit")

    def test_no_gpu(self):
        document = self.check(CASES, "freed", options=["--gpus", "2"], env={**ONE_GPU, "CUDA_VISIBLE_DEVICES": ""})
        self.assert_rules(document, "incomplete", "no-gpu")

    def test_no_cuda_and_no_work(self):
        self.assert_rules(self.check("true"), "incomplete", "no-cuda")
        self.assert_rules(self.check(CALLS, "is_idle"), "incomplete", "no-work")

    def test_the_json_is_whole_with_standard_error_closed(self):
        self.run_program("sh", "-c", '"$0" check --json found.json true 2>&-', YOKE, status=1)
        self.assertEqual(json.loads((self.folder / "found.json").read_text())["verdict"], "incomplete")

    def test_a_watcher_that_was_taken_out(self):
        document = self.check("env", "-u", "CUDA_INJECTION64_PATH", CASES, "freed",
                              options=["--gpus", "2"], env=ONE_GPU)
        self.assert_rules(document, "incomplete", "not-watched")

    def test_a_damaged_report(self):
        damage = '"$0" ranks; for f in "$_YOKE_CHECK_FOLDER"/*; do tr "\\0" "\\177" <"$f" >copy; cp copy "$f"; done'
        self.assert_rules(self.check("sh", "-c", damage, CASES), "incomplete", "damaged-report")

    def test_the_static_runtime(self):
        """The real one cannot run here, so this program has only its marks: code for a GPU, and no libcudart. It starts
        the driver as an MPI library would, which sees the virtual GPUs."""
        (self.folder / "static.c").write_text('int cuInit(int);\nint main(void) { return cuInit(0); }\n'
                                              '__attribute__((section(".nv_fatbin"))) char code;')
        self.run_program("cc", "static.c", BUILD / "sim-check/libcuda.so.1", "-o", "static", env=LIBRARIES)
        self.assert_rules(self.check("./static", options=["--gpus", "2"], env=ONE_GPU), "incomplete", "static-runtime")
        self.assertIn("-cudart shared", self.stderr)

    def test_a_program_that_loads_the_driver_by_itself(self):
        script = """from ctypes import *
cuda, context, memory = CDLL("libcuda.so.1"), c_void_p(), c_void_p()
cuda.cuInit(0), cuda.cuDeviceGetCount(byref(c_int()))
cuda.cuDevicePrimaryCtxRetain(byref(context), 0), cuda.cuCtxSetCurrent(context)
cuda.cuMemAlloc_v2(byref(memory), c_size_t(8)), cuda.cuMemsetD8_v2(memory, 0, c_size_t(8))"""
        document = self.check(sys.executable, "-Sc", script, options=["--gpus", "2"], env=ONE_GPU)
        self.assert_rules(document, "incomplete", "real-gpu-count")

    def test_a_process_that_outlives_the_program(self):
        script = 'mkfifo said; "$0" waits_rightly >said 2>&1 & echo $! >pid; read word <said'
        self.addCleanup(lambda: os.kill(int((self.folder / "pid").read_text()), signal.SIGKILL))
        self.assert_rules(self.check("sh", "-c", script, CALLS), "incomplete", "still-running")

    def test_one_gpu_earns_a_note(self):
        self.check(CASES, "ranks", env={"SIM_GPUS": "1"}, status=0)
        self.assertIn("--gpus 2", self.stderr)
        self.check(CASES, "ranks", options=["--gpus", "2"], env=ONE_GPU, status=0)
        self.assertIn("kept to GPU 0", self.stderr)


@needs_cupti
class OwnPrograms(CheckTest):
    def test_the_command_lists_the_virtual_gpus(self):
        self.check(YOKE, "devices", "--json", options=["--gpus", "3"], env=ONE_GPU)
        self.assertEqual(len({device["uuid"] for device in json.loads(self.stdout)["devices"]}), 3)

    def test_one_with_the_static_runtime_is_not_told_to_drop_it(self):
        self.run_program("objcopy", "--add-section", f".nv_fatbin={__file__}", YOKE, "static")
        env = {**ONE_GPU, "LD_LIBRARY_PATH": f"{LIBRARIES['LD_LIBRARY_PATH']}:{BUILD}/lib"}
        document = self.check("./static", "devices", options=["--gpus", "2"], env=env)
        self.assert_rules(document, "incomplete", "no-work")

    def test_the_suite_is_clean_on_them(self):
        for links in [], ["--no-peer"]:
            document = self.check(BUILD / "tests/conformance-sim", "0,1,2", "array", "job",
                                  options=["--gpus", "3", *links], env=ONE_GPU, status=0)
            self.assertEqual([row["gpu"] for row in document["gpus"] if row["copies"]], [0, 1, 2])
            self.assertEqual(document["findings"], [])


class PartsOnTheGpu(ProductTest):
    def test_a_caller_chooses_them_and_a_failure_stops_no_other(self):
        (self.folder / "bin").mkdir()
        for name, script in ("nvidia-smi", "echo GPU 0"), ("suite", 'echo ran "$@"; exit 1'), ("yoke", 'echo ran "$@"'):
            (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / "bin" / name).chmod(0o755)
        command = [SOURCE / "tests/on-gpu.sh", "bin/suite"]
        env = {"PATH": f"{self.folder}/bin:/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": None}
        output = self.run_program(*command, "suite:0", "virtual:3", env=env, status=1).stdout
        self.assertEqual(re.findall("^(?:ran|failed:) (.*)", output, re.M),
                         ["0", "check --gpus 3 -- bin/suite 0,1,2", "check --gpus 3 --no-peer -- bin/suite 0,1,2",
                          "suite:0"])
        self.assertEqual(self.run_program(*command, "virtual", "virt", env=env, status=2).stdout, "")
        self.assertEqual(re.findall(r"^== (\S+)$", self.run_program(*command, env=env, status=1).stdout, re.M),
                         self.run_program(*command, "--list", env=env).stdout.split())


class Usage(ProductTest):
    def test_mistakes(self):
        for words, cause in [([], "program is needed"), (["--no-peer", "true"], "needs --gpus"),
                             (["--gpus", 65, "true"], "most is 64")]:
            self.assertIn(cause, self.run_program(YOKE, "check", *words, status=2).stderr)

    @needs_cuda
    def test_nothing_runs_if_it_cannot_be_checked(self):
        for options, env, cause in [([], {"CUDA_INJECTION64_PATH": "nsight.so"}, "another profiler"),
                                    (["--json", "no/such.json"], {}, "cannot write"),
                                    ([], {"TMPDIR": "no"}, "set TMPDIR")]:
            self.assertIn(cause, self.run_program(YOKE, "check", *options, "touch", "ran", env=env, status=1).stderr)
        self.assertEqual(os.listdir(self.folder), [])
        self.assertRegex(self.run_program(YOKE, "check", "./absent", status=127).stderr, r"\Ayoke: cannot run .*\n\Z")


if __name__ == "__main__":
    main()
