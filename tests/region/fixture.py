"""Builds programs against the libraries of the build directory, as users do, and reads their reports."""
import functools
import json
import os
import sys
import tempfile
import unittest

TEST_DIRECTORY = os.path.dirname(os.path.abspath(__file__))
SOURCE_DIRECTORY = os.path.dirname(os.path.dirname(TEST_DIRECTORY))
sys.path.append(os.path.join(SOURCE_DIRECTORY, "tests", "support"))
from harness import (BUILD_DIRECTORY, ENV, SANITIZER_ENABLED, TEMP_DIRECTORY, copy_tool, main,  # noqa: E402, F401
                     run_command, run_if, skip_unless_installed)

LIBRARY_DIRECTORY = os.path.join(BUILD_DIRECTORY, ".libs")


def find_library(name):
    path = os.path.join(LIBRARY_DIRECTORY, f"lib{name}.so")
    if not os.path.exists(path):
        raise unittest.SkipTest(f"lib{name} is not built")
    return path


@functools.cache
def build_program(compiler, source, *flags, libraries=("pmcapi",)):
    """`source` is a file in programs/ or a path relative to the source tree. Returns the executable's path."""
    skip_unless_installed(compiler)
    for name in libraries:
        find_library(name)
    if source.endswith(".c"):
        # The libgomp tests use the system's GCC, which may know C23 only by the name gnu2x.
        flags = "-std=gnu2x" if compiler == "gcc" else "-std=gnu23", *flags
    source_path = os.path.join(SOURCE_DIRECTORY if "/" in source else f"{TEST_DIRECTORY}/programs", source)
    program = os.path.join(tempfile.mkdtemp(dir=TEMP_DIRECTORY.name), "app")
    run_command(compiler, "-O1", "-g", "-Wall", "-Werror", f"-I{SOURCE_DIRECTORY}/include", f"-I{BUILD_DIRECTORY}",
                *flags, "-o", program, source_path, f"-L{LIBRARY_DIRECTORY}", *(f"-l{name}" for name in libraries))
    return program


class RegionTestCase(unittest.TestCase):
    """Runs each test in a new, empty directory."""

    def setUp(self):
        os.chdir(TEMP_DIRECTORY.name)
        self.pmc_report = copy_tool("pmc_report")
        os.chdir(tempfile.mkdtemp(dir=TEMP_DIRECTORY.name))

    def run_program(self, *command, **environment):
        return run_command(*command, env={**ENV, "LD_LIBRARY_PATH": LIBRARY_DIRECTORY, "PMC_EVENTS": "page-faults",
                                          "PMC_OUTPUT": "run.json", **environment})

    def run_pmc_report(self, *arguments, **options):
        return run_command(self.pmc_report, *arguments, **options)

    def load_regions(self, *files):
        """Merges `files` with pmc_report, and returns a dictionary from path to region."""
        merged = json.loads(self.run_pmc_report("--json", *(files or ["run.json"])).stdout)
        return {tuple(region["path"]): region for region in merged["regions"]}

    def skip_unless_exact_faults(self):
        """Call it after the assertions that do not depend on page faults."""
        if SANITIZER_ENABLED:
            self.skipTest("a sanitizer causes an unknown number of additional page faults")

    def assert_faults(self, region, expected, tolerance):
        """`tolerance` allows for the page faults of the language runtime and of new stacks."""
        self.skip_unless_exact_faults()
        self.assertGreaterEqual(region["counts"]["page-faults"], expected)
        self.assertLessEqual(region["counts"]["page-faults"], expected + tolerance)
