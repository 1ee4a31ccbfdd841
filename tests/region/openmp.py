#!/usr/bin/env python3
"""The OpenMP add-on under GCC's libgomp and LLVM's libomp."""
import json
import os
import re
import shutil
import subprocess
import unittest

from fixture import (BUILD_DIRECTORY, TEST_DIRECTORY, RegionTestCase, build_program, find_library, main, run_command,
                     skip_unless_installed)

FUNCTIONS = ("run_unbalanced", "run_dynamic_loop", "run_runtime_loop", "run_sections", "run_tasks", "reduce_tasks",
             "run_nested", "run_single_thread")
WAITS = {"barrier": "omp barrier", "loop": "omp barrier", "critical": "omp critical", "ordered": "omp ordered",
         "lock": "omp lock", "taskwait": "omp taskwait", "dependence": "omp taskwait", "join": "omp join"}
WAIT_NAMES = {*WAITS.values(), "omp fork"}
DELAY_NS = 30e6
OPENMP_ENVIRONMENT = {"OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "3"}


def find_pragma_lines():
    with open(os.path.join(TEST_DIRECTORY, "programs", "teams.c"), encoding="ascii") as file:
        source = file.read()
    return {match[1]: source.count("\n", 0, match.end()) + 1
            for match in re.finditer(r"static void (?!touch_)(\w+).*?#pragma omp parallel", source, re.S)}


def skip_unless_libdw():
    if not os.path.exists(os.path.join(BUILD_DIRECTORY, "lib", "libsymbols.la")):
        raise unittest.SkipTest("built without libdw")


def skip_unless_libomp():
    skip_unless_installed("clang-22", "nm")
    can_link = subprocess.run(["clang-22", "-fopenmp", "-xc", "-", "-o", "probe"], input=b"int main(){}",
                              capture_output=True, check=False).returncode == 0
    if not can_link or "ompt_start_tool" not in run_command("nm", "-D", find_library("pmcapi_omp")).stdout:
        raise unittest.SkipTest("libomp or its omp-tools.h is not installed")


class CommonTests:
    def build_teams(self):
        return build_program(self.compiler, "teams.c", "-fopenmp", libraries=())

    def load_work_regions(self):
        return {path: region for path, region in self.load_regions().items() if path[-1] not in WAIT_NAMES}

    def check_waits(self, compiler, preload):
        result = self.run_program(build_program(compiler, "waits.c", "-fopenmp"), LD_PRELOAD=preload,
                                  **OPENMP_ENVIRONMENT)
        self.assertEqual(result.stderr.count("pmcapi: "), 1, result.stderr)
        with open("run.json", encoding="utf-8") as file:
            regions = {tuple(region["path"]): region for region in json.load(file)["regions"]}
        self.assertEqual([path for path, region in regions.items() if "open" in region], [])
        for name, wait_name in WAITS.items():
            with self.subTest(name):
                inner = {path[-1]: region for path, region in regions.items() if path[0] == name and path[1:]}
                self.assertEqual(inner[wait_name]["wait_ns"], inner[wait_name]["wall_ns"])
                self.assertEqual(regions[name,]["wait_ns"],
                                 sum(region["wall_ns"] for key, region in inner.items() if key in WAIT_NAMES))
                self.assertEqual(len(inner[wait_name]["path"]), 2 if name == "join" else 3)
                self.assertEqual((inner["omp fork"]["calls"], inner["omp join"]["calls"]), (1, 1))
                parallel = next(region for key, region in inner.items() if key.startswith("omp parallel"))
                self.assertGreaterEqual(parallel["threads"]["work_ns"]["max"], 0.99 * DELAY_NS)
        # A loaded machine can delay thread 0 until a wait is over, but not in every region.
        self.assertGreater(sum(regions[name,]["wait_ns"] for name in WAITS), DELAY_NS * len(WAITS) / 4)

        self.assertEqual(regions["across blocks",]["calls"], 2)
        barriers = [region for path, region in regions.items() if path[-1] == "omp barrier"]
        self.assertEqual([barriers[0]["calls"], barriers[-1]["calls"]], [2, 2])
        self.assertGreaterEqual(regions["across blocks",]["wait_ns"], barriers[-1]["wall_ns"] - 4)

        tasks = {path: region for path, region in regions.items() if path[0] == "tasks_in_waits"}
        self.assertEqual(max(map(len, tasks)), 3)
        self.assertEqual([region["calls"] for path, region in tasks.items() if path[-1] == "omp barrier"], [2])
        for path, region in tasks.items():
            self.assert_faults(region, 0 if path[-1] in WAIT_NAMES else 1200, 99)

    def test_every_kind_of_wait_is_a_region_and_its_tasks_are_work(self):
        self.check_waits(self.compiler, find_library("pmcapi_omp"))

    def test_the_start_of_a_team_is_waiting_and_not_serial_work(self):
        self.run_program(build_program(self.compiler, "slow_start.c", "-fopenmp"),
                         LD_PRELOAD=find_library("pmcapi_omp"), **OPENMP_ENVIRONMENT)
        regions = self.load_regions()
        fork = regions["team", "omp fork"]
        self.assertEqual((fork["kind"], fork["calls"]), ("openmp-wait", 1))
        self.assertGreaterEqual(fork["wait_ns"], 0.99 * DELAY_NS)
        self.assertNotIn(("one thread", "omp fork"), regions)

    def test_a_spinning_idle_worker_is_not_uncovered_work(self):
        result = self.run_program(build_program(self.compiler, "slow_start.c", "-fopenmp"),
                                  LD_PRELOAD=find_library("pmcapi_omp"), OMP_WAIT_POLICY="active")
        self.assertNotIn("no region covers", result.stderr)

    def check_teams(self, *command, **environment):
        skip_unless_libdw()
        self.assertEqual(self.run_program(*command, **OPENMP_ENVIRONMENT, **environment).stdout, "4808\n")
        regions = self.load_work_regions()
        names = {name: f"omp parallel {name} (teams.c:{line})" for name, line in find_pragma_lines().items()}
        nested_path = names["run_nested"], names["run_inner"]
        self.assertEqual(set(regions), {(names[name],) for name in FUNCTIONS} | {nested_path})
        for name in FUNCTIONS:
            with self.subTest(name):
                self.assertEqual(regions[names[name],]["calls"], 1 if name == "run_single_thread" else 3)
                self.assertNotIn("open", regions[names[name],])
        self.assertEqual(regions[nested_path]["calls"], 6)

        # The program sleeps for 0.3 s after that region, which no thread's wall time may include.
        unbalanced = regions[names["run_unbalanced"],]["threads"]
        self.assertLess(unbalanced["wall_ns"]["max"], self.read_elapsed_ns() - 290e6)

        self.skip_unless_exact_faults()
        for name in FUNCTIONS:
            with self.subTest(name):
                self.assert_faults(regions[names[name],], 600, 99)
        faults = unbalanced["counts"]["page-faults"]
        self.assertEqual((faults["min"] // 100, faults["max"] // 100, faults["max_thread"]), (1, 3, 2))

    def read_elapsed_ns(self):
        with open("run.json", encoding="utf-8") as file:
            return int(re.search(r'"elapsed_ns":(\d+)', file.read())[1])

    def test_preloading_measures_every_region_on_every_thread(self):
        self.check_teams(self.build_teams(), LD_PRELOAD=find_library("pmcapi_omp"))

    def test_linking_measures_every_region_on_every_thread(self):
        self.check_teams(build_program(self.compiler, "teams.c", "-fopenmp", "-Wl,--no-as-needed",
                                       libraries=("pmcapi_omp",)))

    def test_a_stripped_program_gets_offsets(self):
        skip_unless_installed("strip")
        run_command("strip", shutil.copy(self.build_teams(), "stripped"))
        self.run_program("./stripped", LD_PRELOAD=find_library("pmcapi_omp"), **OPENMP_ENVIRONMENT)
        self.assertEqual(len(self.load_work_regions()), len(FUNCTIONS) + 1)
        for path in self.load_work_regions():
            self.assertRegex(path[-1], r"^omp parallel stripped\+0x[0-9a-f]+$")

    def test_the_example_with_and_without_the_add_on(self):
        program = build_program(self.compiler, "examples/openmp.c", "-fopenmp")
        self.run_program(program, LD_PRELOAD=find_library("pmcapi_omp"), **OPENMP_ENVIRONMENT)
        outer, parallel = self.load_work_regions().values()
        self.assertEqual((outer["path"], outer["calls"], outer["threads"]["count"]), (["triangle"], 1, 1))
        self.assertGreaterEqual(outer["wall_ns"], parallel["wall_ns"])
        self.assertEqual((parallel["path"][0], parallel["calls"]), ("triangle", 3))
        self.assertNotIn("no region covers", self.run_pmc_report("run.json").stdout)
        self.run_program(program, **OPENMP_ENVIRONMENT)
        self.assertIn("libpmcapi_omp", self.run_pmc_report("run.json").stdout)


class Libgomp(CommonTests, RegionTestCase):
    compiler = "gcc"

    def test_constructs_with_one_folded_body_keep_their_entry_points(self):
        program = build_program("gcc", "folded.c", "-O2", "-fopenmp", libraries=())
        result = self.run_program(program, LD_PRELOAD=find_library("pmcapi_omp"), **OPENMP_ENVIRONMENT)
        self.assertEqual(result.stdout, "12\n")
        self.assertEqual([region["calls"] for region in self.load_work_regions().values()], [2])

    def test_a_plug_in_with_a_locally_loaded_runtime(self):
        plug_in = build_program("gcc", "teams.c", "-fopenmp", "-shared", "-fPIC", libraries=())
        self.check_teams("python3", "-c", f"import ctypes; ctypes.CDLL('{plug_in}').main(1, 0)",
                         LD_PRELOAD=find_library("pmcapi_omp"))


class Libomp(CommonTests, RegionTestCase):
    compiler = "clang-22"

    def setUp(self):
        super().setUp()
        skip_unless_libomp()

    def test_gcc_generated_code_on_this_runtime_counts_once(self):
        runtime = run_command("clang-22", "-print-file-name=libomp.so.5").stdout.strip()
        if not os.path.isabs(runtime):
            self.skipTest("cannot find libomp.so.5")
        self.run_program(build_program("gcc", "examples/openmp.c", "-fopenmp"),
                         LD_PRELOAD=f"{find_library('pmcapi_omp')} {runtime}", **OPENMP_ENVIRONMENT)
        self.assertEqual([region["calls"] for region in self.load_work_regions().values()], [1, 3])
        self.check_waits("gcc", f"{find_library('pmcapi_omp')} {runtime}")


main()
