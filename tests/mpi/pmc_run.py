#!/usr/bin/env python3
"""pmc_run's options, its choice of add-ons, and programs without MPI."""
import glob
import os
import re
import shutil
from pathlib import Path

from families import LIBRARY_DIRECTORY, PMC_RUN, RegionTestCase, build_program, find_library, main

SERIAL = "tests/mpi/programs/serial.c"


class PmcRun(RegionTestCase):
    def setUp(self):
        find_library("pmcapi_run")
        super().setUp()

    def write_script(self, text):
        Path("script").write_text(f"#!/bin/sh\n{text}\n", encoding="ascii")
        os.chmod("script", 0o755)
        return "./script"

    def expect_failure(self, status, message, *arguments, **environment):
        with self.assertRaisesRegex(AssertionError, f"(?s)exited with {status}: .*{message}"):
            self.run_program(PMC_RUN, *arguments, **environment)

    def test_a_serial_program_is_one_region_and_keeps_its_exit_status(self):
        self.expect_failure(3, "the report is in", "-o", "out.json", build_program("cc", SERIAL, libraries=()))
        self.assertEqual(glob.glob("*.json"), ["out.json"])
        regions = self.load_regions("out.json")
        self.assertEqual([(path, region["calls"], "open" in region) for path, region in regions.items()],
                         [(("app",), 1, False)])
        self.assert_faults(regions["app",], 500, 100)

    def test_openmp_is_measured_unless_disabled(self):
        program = build_program("gcc", SERIAL, "-fopenmp", libraries=())
        for options, expected in ((), True), (("--no-openmp",), False):
            self.expect_failure(3, "", *options, program)
            self.assertEqual(any(path[-1].startswith("omp parallel") for path in self.load_regions()), expected)

    def test_options_set_the_variables(self):
        script = self.write_script(
            "echo $PMC_EVENTS $PMC_OUTPUT $PMC_TRACE $PMC_TRACE_LIMIT $PMC_INTERVAL $PMC_SCOPE $1")
        result = self.run_program(PMC_RUN, "-e", "a,b", "--events=c", "-o", "out/", "--trace-limit", "8",
                                  "--interval", "2", "--all-threads", script, "--help")
        self.assertEqual(result.stdout, "a,b,c out/ 1 8 2 process --help\n")

    def test_the_launcher_selects_the_mpi_of_a_script(self):
        for variable, options, expected in (("PMI_RANK", (), ["mpi_mpich", "omp"]),
                                            ("OMPI_COMM_WORLD_RANK", (), ["mpi_openmpi", "omp"]),
                                            ("PMI_RANK", ("--mpi", "openmpi", "--no-openmp"), ["mpi_openmpi"]),
                                            ("PMI_RANK", ("--mpi", "none"), ["omp"])):
            find_library(f"pmcapi_{expected[0]}")
            result = self.run_program(PMC_RUN, *options, self.write_script("echo $LD_PRELOAD"),
                                      LD_PRELOAD="libm.so.6", **{variable: "0"})
            self.assertRegex(result.stdout, "libm.so.6:")
            self.assertEqual(re.findall(r"libpmcapi_(\w+)", result.stdout), expected)

    def test_a_missing_add_on_is_named(self):
        shutil.copy(f"{LIBRARY_DIRECTORY}/libpmcapi.so.0", ".")
        self.expect_failure(1, r"libpmcapi_mpi_mpich.so.0: No such file.*--mpi none", "--mpi", "mpich", "true",
                            LD_LIBRARY_PATH=f".:{LIBRARY_DIRECTORY}")

    def test_a_static_program_runs_with_a_warning(self):
        self.expect_failure(3, "is linked statically", build_program("cc", SERIAL, "-static", libraries=()))

    def test_usage_errors(self):
        self.expect_failure(2, "COMMAND is missing")
        self.expect_failure(2, "mpiexec must come first", "mpiexec", "-n", "2", "true")
        self.expect_failure(2, '--mpi requires .* not "lam"', "--mpi", "lam", "true")
        self.expect_failure(127, "absent", "./absent")


main()
