#!/usr/bin/env python3
"""Builds programs with LIKWID's markers, and checks their counts and the group names."""
import functools
import json
import os
import re
import sys
import unittest
from pathlib import Path

SOURCE_DIRECTORY = Path(os.environ["PMC_SRCDIR"])
sys.dont_write_bytecode = True
sys.path.insert(0, str(SOURCE_DIRECTORY / "tests/support"))
import harness  # noqa: E402
from harness import run_command  # noqa: E402

LIBRARY_DIRECTORY = Path(harness.BUILD_DIRECTORY, ".libs")
INCLUDE_DIRECTORY = SOURCE_DIRECTORY / "include"
C_SOURCE = SOURCE_DIRECTORY / "tests/likwid/markers.c"
LINK_FLAGS = [f"-L{LIBRARY_DIRECTORY}", "-lpmcapi_likwid", "-Wl,--allow-shlib-undefined"]
# Allows for code and stack pages that are first touched inside a region.
FAULT_TOLERANCE = 2000 if harness.SANITIZER_ENABLED else 40


def skip_unless_built(library):
    if not (LIBRARY_DIRECTORY / library).exists():
        raise unittest.SkipTest(f"{library} is not built")


@functools.cache
def build_c_program(*flags):
    skip_unless_built("libpmcapi_likwid.so")
    program = f"./markers{len(flags)}"
    run_command("cc", "-DLIKWID_PERFMON", f"-I{INCLUDE_DIRECTORY}", *flags, C_SOURCE, "-o", program,
                *LINK_FLAGS)
    return program


def build_openmp_program():
    if run_command("cc", "-fopenmp", "-xc", "-", "-o", "probe", input="int main(void) {}",
                   check=False).returncode:
        raise unittest.SkipTest("cc has no OpenMP runtime")
    return build_c_program("-fopenmp")


def run_program(program, **variables):
    """Returns the standard output and the report."""
    result = run_command(program, env={**harness.ENV, "LD_LIBRARY_PATH": str(LIBRARY_DIRECTORY),
                                       "PMC_OUTPUT": "report.json", "OMP_NUM_THREADS": "3",
                                       "OMP_WAIT_POLICY": "passive", **variables})
    return result.stdout, json.loads(Path("report.json").read_text())


class Markers(unittest.TestCase):
    def expect_faults(self, actual, expected, thread_count=1):
        self.assertIn(actual, range(thread_count * expected, thread_count * (expected + FAULT_TOLERANCE)))

    def expect_overlapping_regions(self, report, thread_count):
        regions = {tuple(region["path"]): region for region in report["regions"]}
        for name, faults in ("first", 300), ("second", 600):
            self.assertEqual((regions[name,]["calls"], regions[name,].get("open", 0)), (thread_count, 0))
            self.expect_faults(regions[name,]["counts"]["page-faults"], faults, thread_count)
        self.assertEqual([note for note in report["processes"][0].get("notes", [])
                          if re.search("first|second", note["text"])], [])

    def test_regions_overlap_and_can_be_read(self):
        output, report = run_program(build_c_program(), PMC_EVENTS="page-faults,task-clock")
        self.expect_overlapping_regions(report, 1)
        first, unknown = map(str.split, output.splitlines())
        self.expect_faults(int(first.pop(4)), 300)
        self.assertEqual(first, "first 1 1 1 -1".split())
        self.assertEqual(unknown, "unknown 0 0 0 -1 -1".split())

    def test_region_spans_parallel_blocks(self):
        self.expect_overlapping_regions(run_program(build_openmp_program(), PMC_EVENTS="page-faults")[1], 3)

    def test_region_spans_parallel_blocks_with_the_openmp_add_on(self):
        skip_unless_built("libpmcapi_omp.so")
        _, report = run_program(build_openmp_program(), LIKWID_EVENTS="page-faults",
                                LD_PRELOAD=str(LIBRARY_DIRECTORY / "libpmcapi_omp.so"))
        self.expect_overlapping_regions(report, 3)
        self.assertTrue(any(region["path"][0].startswith("omp ") for region in report["regions"]))

    def test_fortran(self):
        harness.skip_unless_installed("gfortran")
        skip_unless_built("libpmcapi_likwid.so")
        run_command("gfortran", INCLUDE_DIRECTORY / "likwid/likwid.f90", C_SOURCE.with_suffix(".f90"),
                    "-o", "fortran", *LINK_FLAGS)
        output, _ = run_program("./fortran", PMC_EVENTS="page-faults")
        call_count, event_count, faults = map(int, output.split())
        self.assertEqual((call_count, event_count), (1, 1))
        self.expect_faults(faults, 30)
        self.assertEqual(json.loads(Path("written.json").read_text())["regions"][0]["path"], ["touch"])

    def test_markers_need_no_library_without_likwid_perfmon(self):
        run_command("cc", "-std=gnu99", f"-I{INCLUDE_DIRECTORY}", C_SOURCE, "-o", "disabled")
        self.assertIn("first -1", run_command("./disabled").stdout)

    def test_headers_compile_as_c99_and_cxx11(self):
        harness.skip_unless_installed("c++")
        for compiler in ("cc", "-xc", "-std=c99"), ("c++", "-xc++", "-std=c++11"):
            run_command(*compiler, "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                        "-DLIKWID_PERFMON", f"-I{INCLUDE_DIRECTORY}/likwid", "-",
                        input='#include <likwid.h>\nvoid run(void) { LIKWID_MARKER_START("a"); }')


class Groups(unittest.TestCase):
    def list_selection(self, **variables):
        """Returns what the report says about the events, which includes those that are unavailable."""
        _, report = run_program(build_c_program(), **variables)
        return report["events"], report["metrics"], report["processes"][0].get("notes")

    def test_each_documented_group_selects_its_equivalent(self):
        rows = re.findall(r"(?m)^\| (`[A-Z].*?`) \| (`[a-z].*?`) \|$",
                          (SOURCE_DIRECTORY / "docs/likwid.md").read_text().partition("## Groups")[2])
        self.assertGreater(len(rows), 12)
        for groups, equivalent in rows:
            expected = self.list_selection(PMC_EVENTS=equivalent.replace("`", ""))
            self.assertNotIn("no event is called", json.dumps(expected))
            for group in re.findall(r"\w+", groups):
                self.assertEqual(self.list_selection(PMC_EVENTS=group), expected, group)

    def test_likwid_events_applies_unless_pmc_events_is_set(self):
        self.assertEqual(self.list_selection(LIKWID_EVENTS="DATA|CLOCK, page-faults"),
                         self.list_selection(PMC_EVENTS="loads,stores,cpu,page-faults", LIKWID_EVENTS="TMA"))


if __name__ == "__main__":
    harness.main()
