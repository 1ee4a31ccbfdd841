#!/usr/bin/env python3
"""Checks the installed PAPI prefix and its tools, and compares the interface with a real PAPI.

The real PAPI is the one under PAPI_PREFIX, else the system's."""
import functools
import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

SOURCE_DIRECTORY = Path(os.environ["PMC_SRCDIR"])
sys.dont_write_bytecode = True
sys.path.insert(0, str(SOURCE_DIRECTORY / "tests/support"))
import harness  # noqa: E402
from harness import run_command  # noqa: E402

BUILD_DIRECTORY = Path(harness.BUILD_DIRECTORY)
REFERENCE_PREFIX = Path(os.environ.get("PAPI_PREFIX") or "/usr")

# PAPI 7.2 changed these, so they are compared only with a header of 7.2 or later.
CHANGED_IN_7_2 = re.compile(r"PAPI_(PRESET_(ENUM|BIT)_|NTV_ENUM_|NUM_ERRORS|PMU_MAX|VER_CURRENT|"
                            r"component_info_t|event_info_t)")
# These differ between 7.2 and 7.3.
RELEASE_CONSTANTS = {"PAPI_VERSION", "PAPI_VER_CURRENT", "PAPI_END"}

COUNTING_PROGRAM = r"""
#include <papi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void)
{
    size_t page_size = getpagesize();
    volatile char *pages = mmap(0, 300 * page_size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int set = PAPI_NULL;
    long long faults;

    madvise((void *)pages, 300 * page_size, MADV_NOHUGEPAGE);
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
        PAPI_add_named_event(set, "perf::PAGE-FAULTS") || PAPI_start(set))
        return PAPI_perror("PAPI"), 1;
    for (int i = 0; i < 300; i++)
        pages[i * page_size] = 1;
    PAPI_stop(set, &faults);
    const PAPI_component_info_t *info = PAPI_get_component_info(0);
    printf("%lld %d%d%d\n", faults, info->attach, info->inherit, info->precise_intr);
}
"""


@functools.cache
def install_prefix():
    """Installs the PAPI prefix under a DESTDIR, with links to the built libraries, and returns it."""
    if not (BUILD_DIRECTORY / ".libs/libpmcapi_papi.so").exists():
        raise unittest.SkipTest("libpmcapi_papi.so is not built")
    run_command("make", "-C", BUILD_DIRECTORY, f"DESTDIR={Path.cwd()}", "libdir=/lib",
                "install-papi-links", "install-papi_root_includeHEADERS",
                "install-papi_root_pkgconfigDATA", env={**os.environ, "MAKEFLAGS": ""})
    for name in "libpmcapi.so.0", "libpmcapi_papi.so.1":
        Path("lib", name).symlink_to(BUILD_DIRECTORY / ".libs" / name)
    return Path("lib/pmcapi/papi").resolve()


def run_with_prefix(*command, check=True, **variables):
    # The second directory makes the harness preload the ASan runtime.
    path = f"{install_prefix()}/lib:{BUILD_DIRECTORY}/.libs"
    return run_command(*command, check=check, env={**harness.ENV, "LD_LIBRARY_PATH": path, **variables})


def compile_program(source, *flags):
    run_command("cc", "-xc", "-", "-o", "program", "-Wl,--allow-shlib-undefined", *flags, input=source)
    return "./program"


def run_tool(name, *arguments, **options):
    return run_with_prefix(BUILD_DIRECTORY / "lib/addons/papi/tools/.libs" / name, *arguments, **options)


class Prefix(unittest.TestCase):
    def expect_counts(self, program):
        faults, flags = run_with_prefix(program).stdout.split()
        self.assertIn(int(faults), range(300, 3000 if harness.SANITIZER_ENABLED else 320))
        self.assertEqual(flags, "110")

    def test_program_builds_with_papi_pc(self):
        harness.skip_unless_installed("pkg-config")
        env = {**harness.ENV, "PKG_CONFIG_LIBDIR": f"{install_prefix()}/lib/pkgconfig"}
        flags = run_command("pkg-config", "--cflags", "--libs", "papi = 7.2.0.0", env=env).stdout
        self.assertIn("-lpapi", flags.split())
        self.expect_counts(compile_program(COUNTING_PROGRAM, *flags.split()))

    def test_header_has_the_version_in_the_form_that_build_systems_parse(self):
        self.assertEqual(re.findall(r"(?m)^#define\s+PAPI_VERSION\s+PAPI_VERSION_NUMBER\((.*)\)",
                                    (install_prefix() / "include/papi.h").read_text()), ["7,2,0,0"])

    def test_binary_that_needs_papis_soname_runs(self):
        """The binary is linked with a stub that, like PAPI, has no symbol versions."""
        names = set(re.findall(r"\b(PAPI_[a-z_]+)\(", COUNTING_PROGRAM))
        for minor in 2, 3:
            run_command("cc", "-shared", "-fPIC", "-xc", "-", f"-Wl,-soname,libpapi.so.7.{minor}",
                        "-o", "stub.so", input="".join(f"void {name}(void) {{}}" for name in names))
            source = COUNTING_PROGRAM.replace("PAPI_VER_CURRENT", f"0x070{minor}0000")
            self.expect_counts(compile_program(source, f"-I{install_prefix()}/include", "-xnone",
                                               "stub.so"))


class Tools(unittest.TestCase):
    def test_papi_version(self):
        self.assertEqual(run_tool("papi_version").stdout, "PAPI Version: 7.2.0.0\n")

    def test_papi_avail_lists_every_preset_in_papis_columns(self):
        output = run_tool("papi_avail").stdout
        rows = re.findall(r"(?m)^(PAPI_\w+) +(0x8\w{7})  (Yes|No) +(Yes|No) +\S", output)
        self.assertEqual((len(rows), rows[50][:2]), (110, ("PAPI_TOT_INS", "0x80000032")))
        available = [row[0] for row in rows if row[2] == "Yes"]
        self.assertIn(f"Of 110 possible events, {len(available)} are available", output)
        self.assertEqual(re.findall(r"(?m)^PAPI_\w+", run_tool("papi_avail", "-a").stdout), available)

    def test_papi_avail_selects_categories(self):
        self.assertEqual(re.findall(r"(?m)^PAPI_\w+", run_tool("papi_avail", "--tlb").stdout),
                         ["PAPI_TLB_DM", "PAPI_TLB_IM", "PAPI_TLB_TL", "PAPI_TLB_SD"])

    def test_papi_native_avail_filters_by_name(self):
        output = run_tool("papi_native_avail", "-c", "-i", "or-faults", "-x", "major").stdout
        self.assertIn("minor-faults", re.findall(r"(?m)^\| (\S+) +\|$", output))
        self.assertNotIn("major", output)

    def test_papi_avail_lists_user_events_and_reports_errors_in_their_file(self):
        Path("events.csv").write_text("EVENT,TWICE,DERIVED_INFIX,2*N0,app::a,LDESC,Doubled\n#\rEVENT\n")
        result = run_tool("papi_avail", PAPI_USER_EVENTS_FILE="events.csv")
        self.assertRegex(result.stdout, r"(?m)^TWICE +0xc0000000  Yes   Yes  Doubled$")
        self.assertIn("events.csv:2: expected LF or CRLF", result.stderr)

    def test_unknown_event_is_an_error(self):
        for tool in "papi_avail", "papi_native_avail":
            result = run_tool(tool, "-e", "NO_SUCH_EVENT", check=False)
            self.assertEqual((result.returncode, result.stderr[:14]), (1, "NO_SUCH_EVENT:"))


REGION_PROGRAM = r"""
#include <papi.h>
#include <pthread.h>
#include <sde_lib.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int pmc_region_begin(const char *name);
static void *cells;
static void *solve(void *unused)
{
    PAPI_hl_region_begin("solve");
    for (int i = 0; i < 3; i++) {
        PAPI_hl_region_begin("step");
        papi_sde_inc_counter(cells, 10);
        PAPI_hl_read("step");
        PAPI_hl_region_end("step");
    }
    PAPI_hl_region_end("solve");
    return unused;
}
int main(void)
{
    pthread_t thread;

    if (getenv("EARLY_REGION"))
        pmc_region_begin("early");
    papi_sde_create_counter(papi_sde_init("mesh"), "cells", PAPI_SDE_DELTA, &cells);
    solve(NULL);
    pthread_create(&thread, NULL, solve, NULL);
    pthread_join(thread, NULL);
    if (getenv("FORK") && fork() == 0)
        solve(NULL);
    wait(NULL);
    signal(SIGUSR1, exit);
    return getenv("EXIT_IN_HANDLER") ? raise(SIGUSR1) : 0;
}
"""


class HighLevelOutput(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        prefix = install_prefix()
        Path(compile_program(REGION_PROGRAM, f"-I{prefix}/include", f"-L{prefix}/lib", "-lpapi", "-lsde",
                             "-l:libpmcapi.so.0", "-pthread")).rename("regions")

    def setUp(self):
        self.parent = Path(self.id() + "%p")
        self.directory = self.parent / "papi_hl_output"

    def run_regions(self, rank=None, check=True, **variables):
        if rank is not None:
            variables.update(OMPI_COMM_WORLD_RANK=str(rank), OMPI_COMM_WORLD_SIZE="20")
        return run_with_prefix("./regions", check=check, PAPI_OUTPUT_DIRECTORY=str(self.parent), **{
            "PAPI_EVENTS": "task-clock, sde:::mesh::cells, cuda:::unsupported", **variables})

    def load_files(self):
        return {path.name: json.loads(path.read_text()) for path in self.directory.iterdir()}

    def test_one_file_has_both_formats(self):
        self.assertIn("cuda:::unsupported: the component is not supported", self.run_regions(13).stderr)
        (name, report), = self.load_files().items()
        self.assertEqual((name, report["format"], list(report["threads"])),
                         ("rank_000013.json", "pmcapi-regions", ["0", "1"]))
        self.assertEqual(report["event_definitions"],
                         {"perf::TASK-CLOCK": {"component": "perf_event", "type": "delta"},
                          "sde:::mesh::cells": {"component": "sde", "type": "delta"}})
        for thread, rows in zip(report["threads"].values(), report["processes"][0]["threads"]):
            self.assertEqual([(region["name"], region["parent_region_id"], region["region_count"],
                               region["sde:::mesh::cells"], int(region["real_time_nsec"]))
                              for region in thread["regions"].values()],
                             [("solve", "-1", "1", "30", rows["rows"][0]["wall_ns"]),
                              ("step", "0", "3", "30", rows["rows"][1]["wall_ns"])])
        self.assertIn("step", run_command(harness.copy_tool("pmc_report"), self.directory / name).stdout)

    def test_ranks_share_the_directory_and_a_new_run_renames_it(self):
        for run in "first", "second":
            for rank in range(2):
                self.run_regions(rank, PMC_RUN_ID=run)
        self.assertEqual({name: report["run"] for name, report in self.load_files().items()},
                         {"rank_000000.json": "second", "rank_000001.json": "second"})
        self.assertEqual(len(list(self.parent.glob("papi_hl_output-*/rank_*.json"))), 2)

    def test_forked_child_and_exit_in_a_signal_handler(self):
        for rank in None, 0:
            self.run_regions(rank, check=False, FORK="1", EXIT_IN_HANDLER="1", PMC_RUN_ID=str(rank))
            self.assertEqual(sorted(len(report["threads"]) for report in self.load_files().values()), [1, 2])

    def test_papi_events_applies_if_an_add_on_begins_the_first_region(self):
        add_on = BUILD_DIRECTORY / ".libs/libpmcapi_omp.so"
        if not add_on.exists():
            self.skipTest(f"{add_on.name} is not built")
        self.run_regions(LD_PRELOAD=str(add_on), EARLY_REGION="1")
        report, = self.load_files().values()
        self.assertIn("sde:::mesh::cells", report["event_definitions"])

    def test_papis_script_reads_the_directory(self):
        script = next(REFERENCE_PREFIX.glob("bin/papi_hl_output_writer*"), None)
        if not script:
            self.skipTest(f"papi_hl_output_writer.py is not installed under {REFERENCE_PREFIX}")
        for rank in range(2):
            self.run_regions(rank, PMC_RUN_ID="run", PAPI_EVENTS="perf::TASK-CLOCK,app::mesh::cells")
        option = "--source_dir" if "--source_dir" in script.read_text() else "--source"
        summary = json.loads(run_command(sys.executable, script, option, self.directory).stdout)["step"]
        self.assertEqual((summary["Region count"], summary["Number of ranks"],
                          summary["app::mesh::cells"]["total"]), (12, 2, 120))
        run_command(sys.executable, script, option, self.directory, "--type", "detail")


def read_interface(include_directory):
    """Returns {name: value} for the constants, functions and struct layouts of a papi.h."""
    def preprocess(*options):
        return run_command("cc", "-E", "-P", *options, include_directory / "papi.h").stdout

    source = preprocess()
    constants = set(re.findall(r"(?m)^#define (PAPIF?_[A-Z0-9_]+) +\S", preprocess("-dM")) +
                    re.findall(r"\bPAPI_[A-Z0-9_]+\b", source))
    statements = [f'printf("{name} %d\\n", (int)({name}));' for name in constants]
    for body, name in re.findall(r"typedef\s+(?:struct|union)\s*\w*\s*\{([^{}]*)\}\s*(PAPI_\w+)", source):
        statements.append(f'printf("{name} %zu\\n", sizeof({name}));')
        for field, width in re.findall(r"(\w+)\s*(:\s*\d+)?\s*[,;]", re.sub(r"\[.*?\]", "", body)):
            statements.append(f"{'BITS' if width else 'FIELD'}({name}, {field})")
    output = run_command(compile_program(r"""
        #include <papi.h>
        #include <stddef.h>
        #include <stdio.h>
        #define FIELD(T, f) printf(#T "." #f " %zu+%zu\n", offsetof(T, f), sizeof(((T *)0)->f));
        #define BITS(T, f) { static T t = {.f = 1}; unsigned char *p = (void *)&t; while (!*p) p++; \
                             printf(#T "." #f " %td:%d\n", p - (unsigned char *)&t, *p); }
        int main(void) {""" + "\n".join(statements) + "}", f"-I{include_directory}")).stdout
    return {**dict(map(str.split, output.splitlines())),
            **dict.fromkeys(re.findall(r"\b(PAPI_[a-z_]+) *\((?!\*)", source), "function")}


def list_exports(library):
    output = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" ((?:PAPIF?|papif)_\w+)", output))


class RealPapi(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        if not (REFERENCE_PREFIX / "include/papi.h").exists():
            self.skipTest(f"PAPI is not installed under {REFERENCE_PREFIX}")

    def test_constants_and_layouts_are_equal(self):
        reference = read_interface(REFERENCE_PREFIX / "include")
        actual = read_interface(install_prefix() / "include")
        is_old = int(reference["PAPI_VERSION"]) < 0x07020000
        expected = {name: value for name, value in reference.items() if name not in RELEASE_CONSTANTS
                    and not (is_old and CHANGED_IN_7_2.match(name))}
        self.assertGreater(len(expected), 600)
        self.assertEqual({name: (value, actual.get(name)) for name, value in expected.items()
                          if actual.get(name) != value}, {})

    def test_every_symbol_is_exported(self):
        libraries = [*REFERENCE_PREFIX.glob("lib*/libpapi.so"), *REFERENCE_PREFIX.glob("lib/*/libpapi.so")]
        expected = list_exports(libraries[0])
        self.assertIn("PAPI_read", expected)
        self.assertEqual(expected - list_exports(install_prefix() / "lib/libpapi.so"), set())


if __name__ == "__main__":
    harness.main()
