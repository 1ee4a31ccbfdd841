#!/usr/bin/env python3
"""Ends multi-threaded and MPI programs at random moments, and runs hosts that are easy to disturb.

PMC_ENDINGS sets the number of random endings (default: 2 of each kind), and PMC_SEED the first seed.
"""
import glob
import json
import os
import resource
import shutil
import signal
import struct
import tempfile

from fixture import (BUILD_DIRECTORY, ENV, LIBRARY_DIRECTORY, SANITIZER_ENABLED, TEMP_DIRECTORY, RegionTestCase,
                     build_program, find_library, main, run_command, run_if, skip_unless_installed)

WORKER_COUNT = 4
EXIT_STATUS = 7
EXITED_THREAD_CALLS = 5
SIGNALS = "SIGTERM", "SIGINT", "SIGHUP", "SIGXCPU", "SIGUSR1", "SIGUSR2", "SIGABRT"

# For each ending, the return code of subprocess and the report's "end".
ENDINGS = {
    **{name: (-signal.Signals[name], "signal") for name in SIGNALS},
    "abort": (-signal.SIGABRT, "signal"),
    "exit": (EXIT_STATUS, "exit"),
    "exit_in_handler": (EXIT_STATUS, "exit"),
    "quick_exit": (EXIT_STATUS, "quick_exit"),
    "quick_exit_in_handler": (EXIT_STATUS, "quick_exit"),
    "SIGKILL": (-signal.SIGKILL, "running"),
    "_exit": (EXIT_STATUS, "running"),
    "exec": (EXIT_STATUS, "running"),
}
if not SANITIZER_ENABLED:  # ASan has its own handler
    ENDINGS.update(crash=(-signal.SIGSEGV, "signal"), stack_overflow=(-signal.SIGSEGV, "signal"))
MPI_ENDINGS = {"MPI_Abort": "MPI_Abort", "SIGTERM": "signal", "abort": "signal", "exit_in_handler": "exit"}
EVENT_LISTS = "page-faults,task-clock", "page-faults", "task-clock,context-switches", "none"

ENDING_COUNT = int(os.environ.get("PMC_ENDINGS", 2 * len(ENDINGS)))
MPI_ENDING_COUNT = max(1, ENDING_COUNT // 50)
FIRST_SEED = int(os.environ.get("PMC_SEED", 1))


class RandomEndings(RegionTestCase):
    def run_ending(self, *command, seed, **environment):
        os.chdir(tempfile.mkdtemp(dir=TEMP_DIRECTORY.name))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        return run_command(*command, str(seed), check=False,
                           env={**ENV, "LD_LIBRARY_PATH": LIBRARY_DIRECTORY, "PMC_OUTPUT": "run.json",
                                "PMC_EVENTS": EVENT_LISTS[seed % len(EVENT_LISTS)], **environment})

    def check_worker(self, region, at_least, at_most):
        """`at_most` is the worker's last published number of calls, which may lag by one."""
        finished = region["calls"] - region.get("open", 0)
        self.assertTrue(at_least <= finished <= at_most + 1, (region, at_least, at_most))
        self.assertLessEqual(set(region["status"].values()), {"exact"}, region)
        if finished:
            self.assertLessEqual(region["min_call_ns"], region["wall_ns"] / finished + 1, region)
        faults = region["counts"].get("page-faults")
        if region["path"] == ["1"] and faults is not None and not SANITIZER_ENABLED:
            # The first calls also fault on code, and an open call includes the signal handler.
            self.assertTrue(finished <= faults <= finished + (1000 if "open" in region else 8), region)

    def check_report(self, path, end):
        with open(path, encoding="utf-8") as file:
            report = json.load(file)
        with open("progress", "rb") as file:
            progress = struct.unpack(f"{2 * WORKER_COUNT}q", file.read())
        regions = {tuple(region["path"]): region for region in report["regions"]}
        process = report["processes"][0]
        is_complete = end != "running"

        self.assertEqual((process["end"], process.get("incomplete", False)), (end, not is_complete))
        self.assertIn(regions["exited",]["calls"], [EXITED_THREAD_CALLS] + [1] * (not is_complete))
        for worker in range(WORKER_COUNT):
            at_least = progress[WORKER_COUNT + worker] if is_complete else 0
            if at_least or (str(worker),) in regions:
                self.check_worker(regions[str(worker),], at_least, progress[worker])
        for region in regions.values():
            self.assertLess(region["wall_ns"], 200e9, region)

    def test_threads(self):
        program = build_program("cc", "endings.c", "-pthread")
        for seed in range(FIRST_SEED, FIRST_SEED + ENDING_COUNT):
            ending, (return_code, end) = list(ENDINGS.items())[seed % len(ENDINGS)]
            with self.subTest(ending=ending, seed=seed):
                result = self.run_ending(program, ending, seed=seed)
                self.assertEqual(result.returncode, return_code, result.stderr)
                self.check_report("run.json", end)
                if end != "running":
                    self.assertEqual(sorted(os.listdir()), ["progress", "run.json"])
                shutil.rmtree(os.getcwd())

    def check_mpi(self, family, *options, **environment):
        find_library(f"pmcapi_mpi_{family}")
        suffix = f".{family}" if shutil.which(f"mpiexec.{family}") else ""
        skip_unless_installed(f"mpiexec{suffix}")
        program = build_program(f"mpicc{suffix}", "endings.c", "-pthread", "-DUSE_MPI",
                                libraries=(f"pmcapi_mpi_{family}", "pmcapi"))
        for index, seed in enumerate(range(FIRST_SEED, FIRST_SEED + MPI_ENDING_COUNT)):
            ending, end = list(MPI_ENDINGS.items())[index % len(MPI_ENDINGS)]
            with self.subTest(ending=ending, seed=seed):
                result = self.run_ending(f"mpiexec{suffix}", *options, "-n", "2", program, ending, seed=seed,
                                         **environment)
                self.assertNotEqual(result.returncode, 0, result.stderr)
                if ending == "MPI_Abort":
                    self.assertEqual(result.returncode, EXIT_STATUS, result.stderr)
                self.check_report("run.0.json", end)

    def test_mpich(self):
        self.check_mpi("mpich")

    def test_open_mpi(self):
        self.check_mpi("openmpi", "--oversubscribe", OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                       OMPI_MCA_odls_base_sigkill_timeout="0", OMPI_MCA_opal_signal="")


def build_plug_in(name, *flags, compiler="cc"):
    return build_program(compiler, "plug_in.c", "-shared", "-fPIC", f"-DNAME={name}", *flags, libraries=())


class Hosts(RegionTestCase):
    def run_plug_ins(self, *arguments, **environment):
        self.run_program(build_program("cc", "plug_in_host.c", "-pthread", libraries=()), *arguments, **environment)
        return {path[0]: region["calls"] for path, region in self.load_regions(*glob.glob("run*.json")).items()}

    @run_if(not SANITIZER_ENABLED)
    def test_a_region_inside_malloc(self):
        self.run_program(build_program("cc", "allocator.c", "-pthread"))
        regions = self.load_regions()
        self.assertEqual((regions["malloc",]["calls"], regions["99",]["calls"]), (200, 2))

    def test_a_region_in_a_destructor_that_runs_after_the_library_has_been_finalised(self):
        self.assertEqual(self.run_plug_ins("keep", build_plug_in("late", "-DWEAK"),
                                           LD_PRELOAD=find_library("pmcapi")), {"late": 2})

    @run_if(not SANITIZER_ENABLED)
    def test_plug_ins_with_static_copies_survive_dlclose_and_keep_their_reports(self):
        archive = f"{LIBRARY_DIRECTORY}/libinternal.a"
        static_flags = ("-Wl,--whole-archive", archive, "-Wl,--no-whole-archive,--no-as-needed", "-lhwloc",
                        "-ljansson", "-lm")
        plug_ins = [build_plug_in(name, *static_flags) for name in ("first", "second", "third")]
        self.assertEqual(self.run_plug_ins("close", *plug_ins), {"first": 1, "second": 1, "third": 1})

    def test_an_openmp_construct_at_the_address_of_an_unloaded_one_has_its_own_name(self):
        if not os.path.exists(os.path.join(BUILD_DIRECTORY, "lib", "libsymbols.la")):
            self.skipTest("built without libdw")
        plug_ins = [build_plug_in(name, "-fopenmp", compiler="gcc") for name in ("first", "other")]
        calls = self.run_plug_ins("close", *plug_ins, *plug_ins,
                                  LD_PRELOAD=f"{find_library('pmcapi_omp')} libgomp.so.1")
        self.assertEqual({name.split()[2]: count for name, count in calls.items()}, {"first": 2, "other": 2})


main()
