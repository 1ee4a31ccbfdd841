"""pmc_report on 16,384 ranks of 100 regions and four events: CPU time and peak memory."""
import os
import subprocess
import sys

import sample

TOOL = os.path.join(os.environ["PMC_BUILDDIR"], "pmc_report")
EVENTS = [{"name": name, "unit": "count"} for name in ("cycles", "instructions", "branch-misses", "page-faults")]
RANK_COUNT = 16384
MAX_SECONDS, MAX_MIB = 4, 256


def write_ranks(directory):
    """The model goes through pmc_report, so it has every field of a real report."""
    paths = [[f"phase {r // 10}"] + [f"kernel {r}"] * (r % 10 > 0) for r in range(100)]
    rows = [sample.make_row(r, 123456789 + r, [987654321 + r, 1234567890, 123456, 12], 1000, min_call_ns=101234,
                            max_call_ns=234567, mpi_wait_ns=2345678) for r in range(100)]
    model = sample.save_json("model.json", sample.make_report(paths, [rows], 0, RANK_COUNT, "node-HOST", EVENTS))
    text = subprocess.run([TOOL, "--json", model], capture_output=True, text=True, check=True).stdout
    os.mkdir(directory)
    for rank in range(RANK_COUNT):
        with open(f"{directory}/run.{rank}.json", "w", encoding="utf-8") as file:
            file.write(text.replace('"rank":0', f'"rank":{rank}').replace("HOST", str(rank // 64)))


def run_pmc_report(arguments, output):
    with open(output, "wb") as file:
        _, status, usage = os.wait4(subprocess.Popen([TOOL, *arguments], stdout=file).pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_pmc_report(label, *arguments, output=os.devnull, has_target=True):
    """With a target it takes the faster of two runs, because the first may read its files from disk."""
    seconds, mib = min(run_pmc_report(arguments, output) for _ in range(1 + has_target))
    is_met = seconds < MAX_SECONDS and mib < MAX_MIB
    target_status = f"  < {MAX_SECONDS} s, < {MAX_MIB} MiB {'met' if is_met else 'MISSED'}"
    print(f"{label:40} {seconds:5.2f} s {mib:5.0f}{target_status * has_target}", flush=True)


os.chdir(sys.argv[1])
write_ranks("ranks")
print(f"{'pmc_report, 16,384 ranks of 100 regions':40} {'CPU':>7} {'MiB':>5}  target")
measure_pmc_report("a file for each rank", "ranks")
measure_pmc_report("merging them with --json", "--json", "ranks", output="merged.json", has_target=False)
subprocess.run(["rm", "-r", "ranks"], check=True)
measure_pmc_report("the merged file", "merged.json")
for options in ["--html"], ["--flat"], ["--by", "host"]:
    measure_pmc_report(" ".join(options), *options, "merged.json")
measure_pmc_report("--csv --by rank", "--csv", "--by", "rank", "merged.json", has_target=False)
os.remove("merged.json")
