#!/usr/bin/env python3
"""Builds the programs of the 0.1 manual against this version, runs them, and checks their output."""
import csv
import os
import re
import sys
import unittest
from pathlib import Path

SOURCE_DIRECTORY = Path(os.environ["PMC_SRCDIR"])
sys.dont_write_bytecode = True
sys.path.insert(0, str(SOURCE_DIRECTORY / "tests/support"))
import harness  # noqa: E402

LIBRARY_DIRECTORY = Path(harness.BUILD_DIRECTORY, ".libs")
PROGRAMS = dict(re.findall(r"(?ms)^## (\S+)\n\n```\w+\n(.*?)^```",
                           (SOURCE_DIRECTORY / "tests/abi/0.1/manual.md").read_text()))
ENV = {**harness.ENV, "LD_LIBRARY_PATH": str(LIBRARY_DIRECTORY), "PMC_OUTPUT": "run.json"}


def run_program(name, *flags, compiler="cc"):
    harness.skip_unless_installed(compiler)
    Path(name).write_text(PROGRAMS[name])
    harness.run_command(compiler, name, f"-I{SOURCE_DIRECTORY}/include", f"-L{LIBRARY_DIRECTORY}",
                        f"-Wl,-rpath-link,{LIBRARY_DIRECTORY}", *flags, "-lpmcapi", "-o", "program")
    result = harness.run_command("./program", env=ENV, check=False)
    if "perf_event" in result.stderr and result.returncode:
        raise unittest.SkipTest("perf_event_open is not permitted")
    assert result.returncode == 0, result.stderr
    return result.stdout


def read_call_counts():
    output = harness.run_command(harness.copy_tool("pmc_report"), "--csv", "run.json").stdout
    return {row["region"]: int(row["calls"]) for row in csv.DictReader(output.splitlines())}


class Manual(unittest.TestCase):
    def test_sets_and_clocks(self):
        for name, expected in {
            "readme.c": r"the work\n[1-9]\d* ns, \d+ page faults\n",
            "guide.c": r"task-clock.* [1-9]\d{5,}\npage-faults.* \d+\n",
            "clocks.c": r"[1-9]\d* ticks, [1-9]\d{4,} ns\n",
            "events.c": r"(?m)^task-clock, in ns, from \w+$",
            "metrics.c": r"(?m)^cpu-utilisation +\d+\.\d\d .*\(exact\)$",
            "scopes.c": r"(?m)^core:\d+: \d+ ns$",
        }.items():
            with self.subTest(name):
                self.assertRegex(run_program(name), expected)

    def test_every_100th_page_fault_is_an_overflow_and_a_sample(self):
        # The first of the 1,000 pages may be shared with other data, and then causes no fault.
        self.assertIn(run_program("overflow.c"), ("9 calls\n", "10 calls\n"))
        self.assertRegex(run_program("sampler.c"), r"\A(0x\w+ touched 0x\w+\n){9,10}0 lost\n\Z")

    def test_regions_in_c(self):
        run_program("regions.c")
        self.assertEqual(read_call_counts(), {"solve": 1, "solve/sweep": 100})

    def test_regions_and_a_set_in_cxx(self):
        self.assertRegex(run_program("regions.cpp", compiler="c++"), r"working\n[1-9]\d* ns\n")
        self.assertEqual(read_call_counts(), {"main": 1})

    def test_regions_and_a_set_in_fortran(self):
        module = next(Path(harness.BUILD_DIRECTORY).rglob("pmcapi.mod"), None)
        if not module:
            self.skipTest("the Fortran module is not built")
        output = run_program("regions.f90", f"-I{module.parent}", "-lpmcapi_fortran", compiler="gfortran")
        self.assertGreater(int(output), 0)
        self.assertEqual(read_call_counts(), {"solve": 1})

    def test_a_papi_program(self):
        output = run_program("papi.c", f"-I{SOURCE_DIRECTORY}/include/papi", "-lpmcapi_papi")
        self.assertRegex(output, r"working\n[1-9]\d* ns\n")


if __name__ == "__main__":
    harness.main()
