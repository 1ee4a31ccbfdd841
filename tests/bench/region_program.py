"""Whole programs that enter each region once, from start to exit with the report written, compared with
PAPI. Each figure is the minimum of alternating runs."""
import glob
import json
import os
import shutil
import subprocess
import sys
import time

PROGRAM_DIRECTORY = os.path.join(os.environ["PMC_BUILDDIR"], "tests", "bench")
LIBRARY_DIRECTORY = os.path.join(os.environ["PMC_BUILDDIR"], ".libs")
PMCAPI_PROGRAM = os.path.join(PROGRAM_DIRECTORY, ".libs", "region_program")  # not libtool's script around it
PAPI_PROGRAM = os.path.join(PROGRAM_DIRECTORY, "region_program_papi")
SIZES = (10, 1), (1000, 1), (10000, 1), (100000, 1), (10, 8), (1000, 8), (10000, 8)

os.chdir(sys.argv[1])
os.environ.update(LD_LIBRARY_PATH=LIBRARY_DIRECTORY, PMC_OUTPUT="out/", PAPI_OUTPUT_DIRECTORY="out")


def measure_ms(*command):
    """Wall time in ms."""
    redirections = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    begin = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=redirections), 0)
    assert status == 0, command
    return (time.perf_counter() - begin) * 1000


def run_program(program, regions, threads):
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    return measure_ms(program, str(regions), str(threads))


def check_report(calls):
    """A program that counted or wrote less would appear fast."""
    with open(glob.glob("out/**/*.json", recursive=True)[0], encoding="utf-8") as file:
        report = json.load(file)
    if "regions" in report:
        assert sum(region["calls"] for region in report["regions"]) == calls
        assert set(report["regions"][-1]["status"].values()) == {"exact"}
    else:
        assert sum(len(thread["regions"]) for thread in report["threads"].values()) == calls


def compare_programs(regions, threads):
    times = {PAPI_PROGRAM: [], PMCAPI_PROGRAM: []}
    for iteration in range(5 if regions * threads > 10000 else 21):
        for program, samples in times.items():
            samples.append(run_program(program, regions, threads))
            if iteration == 0:
                check_report(regions * threads)
    pmcapi, papi = min(times[PMCAPI_PROGRAM]), min(times[PAPI_PROGRAM])
    label = f"{regions:,} regions" + f" on each of {threads} threads" * (threads > 1)
    print(f"{label:40} {pmcapi:10.1f} {papi:10.1f} {papi / pmcapi:7.1f}x  2x",
          "met" if papi >= 2 * pmcapi else "MISSED", flush=True)


# The first event on an idle machine waits milliseconds for the kernel, whichever process opens it.
with subprocess.Popen([os.path.join(LIBRARY_DIRECTORY, "pmc_stat"), "-e", "page-faults", "-o", os.devnull, "cat"],
                      stdin=subprocess.PIPE):
    print(f"whole programs with {os.environ['PMC_EVENTS']}")
    print(f"{'ms':40} {'pmcapi':>10} {'PAPI':>10} {'ratio':>8}  target")
    for size in SIZES:
        compare_programs(*size)
