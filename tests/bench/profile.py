"""Run by profile.sh. Each round runs every variant once, and the fastest round of each is reported."""

import os
import shutil
import subprocess
import sys
import time

sys.dont_write_bytecode = True
sys.path[0] = os.path.join(sys.path[0], "..", "support")
from harness import BUILD_DIRECTORY, ENV, run_command, copy_tool

ROUNDS = int(os.environ.get("ROUNDS", 5))
WORKLOAD = shutil.copy(os.path.join(BUILD_DIRECTORY, "tests/profile/workload"), ".")
PROFILE = copy_tool("pmc_profile")
MINIMAL_OPTIONS = ["-N", "--no-bpf-event"]  # without its cache of binaries, and a thread that delays its exit


def time_commands_ms(commands):
    begin = time.perf_counter()
    for command in commands:
        subprocess.run(
            command,
            env=dict(ENV, HOME=os.getcwd()),
            check=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    return 1000 * (time.perf_counter() - begin)


def time_fastest_round(variants):
    rounds = [[time_commands_ms(commands) for commands in variants] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds)]


def get_perf_commands(program, record=(), report=()):
    return [["perf", "record", *record, *program], ["perf", "report", "--stdio", *report]]


def compare(program, rows):
    unprofiled_ms, *times = time_fastest_round(
        [[program]]
        + [variant for _, pmcapi, baseline, _ in rows for variant in ([[PROFILE, *pmcapi, *program]], baseline)]
    )
    for (label, _, _, target), pmcapi, baseline in zip(rows, times[::2], times[1::2]):
        pmcapi, baseline = max(pmcapi - unprofiled_ms, 0.1), baseline - unprofiled_ms
        target_status = f"{target}x {'met' if baseline >= target * pmcapi else 'MISSED'}" if target else ""
        print(f"{label:52} {pmcapi:10.1f} {baseline:10.1f} {baseline / pmcapi:7.1f}x  {target_status}", flush=True)


def build_big_program(functions):
    """Each function is hot, and has lines of its own."""
    with open("big.c", "w", encoding="utf-8") as file:
        file.write("volatile long sum;\n")
        file.writelines(
            f"void f{i}(void) {{\n for (int i = 0; i < 20000; i++)\n sum += i;\n}}\n" for i in range(functions)
        )
        file.write("int main(void) {" + "".join(f"f{i}();" for i in range(functions)) + "}\n")
    run_command("cc", "-g", "big.c", "-o", f"big{functions}")
    return [f"./big{functions}"]


def compare_sizes(times):
    """At one rate, with perf's minimal options."""
    rate, stacks = [*MINIMAL_OPTIONS, "-F", "1999"], [*MINIMAL_OPTIONS, "-F", "999", "--call-graph", "dwarf"]
    folded, every_fault = ["--folded", "/dev/null"], ["-e", "page-faults", "-c", "1"]
    big = build_big_program(2000 * times)
    compare(
        big,
        [
            (f"{2000 * times:,} functions", [], get_perf_commands(big, rate), 2),
            (
                "  every line as JSON",
                ["--by", "line", "--json"],
                get_perf_commands(big, rate, ["--sort", "srcline"]),
                2,
            ),
            ("  unwound stacks", folded, get_perf_commands(big, stacks, ["--no-inline"]), 2),
        ],
    )
    many = ["sh", "-c", f"for i in $(seq {100 * times}); do {WORKLOAD} iterations 0; done"]
    compare(
        many,
        [
            (f"{100 * times:,} processes", [], get_perf_commands(many, rate), 2),
            ("  unwound stacks", folded, get_perf_commands(many, stacks, ["--no-inline"]), 2),
        ],
    )
    mapping = [WORKLOAD, "mappings", str(2000 * times)]
    compare(mapping, [(f"{2000 * times:,} mappings of code", [], get_perf_commands(mapping, rate), 2)])
    faulting = [WORKLOAD, "faults", str(30 * times)]
    compare(
        faulting,
        [
            (
                f"{30000 * times:,} samples, one of each fault",
                every_fault,
                get_perf_commands(faulting, MINIMAL_OPTIONS + every_fault),
                2,
            )
        ],
    )


def measure_peak_kib(faults):
    script = f"for i in $(seq {faults // 10000}); do {WORKLOAD} faults 10; done; grep VmHWM /proc/$PPID/status"
    return int(
        run_command(
            PROFILE, "-e", "page-faults:u", "-c", "10", "--folded", "/dev/null", "sh", "-c", script
        ).stdout.split()[1]
    )


def main():
    if not shutil.which("perf"):
        sys.exit("perf is not installed (Debian: linux-perf)")
    calibration_iterations = 200000000
    iterations = (
        calibration_iterations * 1000 / time_fastest_round([[[WORKLOAD, "iterations", str(calibration_iterations)]]])[0]
    )
    second, instant = [WORKLOAD, "iterations", str(int(iterations))], [WORKLOAD, "iterations", "0"]

    print(f"{'ms added, from launch to printed report':52} {'pmcapi':>10} {'perf':>10} {'ratio':>8}  target")
    compare(
        second,
        [
            ("1 s program, functions", [], get_perf_commands(second), 2),
            ("  perf record " + " ".join(MINIMAL_OPTIONS), [], get_perf_commands(second, MINIMAL_OPTIONS), 0),
            ("  source lines", ["--by", "line"], get_perf_commands(second, MINIMAL_OPTIONS, ["--sort", "srcline"]), 0),
            (
                "  unwound stacks at 999 Hz",
                ["--folded", "/dev/null"],
                get_perf_commands(second, [*MINIMAL_OPTIONS, "-F", "999", "--call-graph", "dwarf"], ["--no-inline"]),
                0,
            ),
        ],
    )
    compare(instant, [("empty program, the same perf options", [], get_perf_commands(instant, MINIMAL_OPTIONS), 0)])
    idle = ["sleep", "0.1"]
    compare(
        idle, [("the system for 0.1 s", ["system"], get_perf_commands(idle, [*MINIMAL_OPTIONS, "-a", "-F", "1999"]), 2)]
    )
    compare_sizes(1)
    compare_sizes(10)
    early_kib, late_kib = measure_peak_kib(100000), measure_peak_kib(1000000)
    print(f"peak KiB with stacks: {early_kib} after 10,000 samples, {late_kib} after 100,000")


main()
