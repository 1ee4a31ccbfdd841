"""roofline.py ROOFS: compares each roof of pmc_avail with the best kernel of likwid-bench."""
import json
import re
import subprocess
import sys
from pathlib import Path

TARGET_RATIO = 0.9
RUN_SECONDS = 0.1
# The suffixes of likwid-bench's kernels, without and with fused multiply-add.
SUFFIXES = {"sse2": ("_sse", "_sse"), "avx": ("_avx", "_avx"), "avx-fma": ("_avx", "_avx_fma"),
            "avx512": ("_avx512", "_avx512_fma"), "sve": ("_sve", "_sve_fma")}


def read_cache_kilobytes():
    caches = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")
    return {f"L{(cache / 'level').read_text().strip()}": int((cache / "size").read_text().strip("K\n"))
            for cache in caches if (cache / "type").read_text().strip() != "Instruction"}


def run_likwid(kernel, kilobytes, core_count, unit, expected_bytes_per_second):
    """Returns the rate in `unit` per second, or 0 if this likwid-bench lacks the kernel."""
    iterations = max(2, int(RUN_SECONDS * expected_bytes_per_second / (1000 * kilobytes)))
    output = subprocess.run(
        ["likwid-bench", "-t", kernel, "-i", str(iterations), "-w", f"N:{kilobytes}kB:{core_count}"],
        capture_output=True, text=True, check=False).stdout
    match = re.search(rf"^M{unit}/s:\s+([\d.]+)", output, re.MULTILINE)
    return 1e6 * float(match[1]) if match else 0


def print_row(label, rate, peer_rates):
    peer_rate, kernel = max(peer_rates)
    if not peer_rate:
        print(f"{label:32} {rate / 1e9:9.1f}   likwid-bench has no such kernel")
        return
    print(f"{label:32} {rate / 1e9:9.1f} {peer_rate / 1e9:13.1f} {rate / peer_rate:7.2f}  {TARGET_RATIO}",
          "met   " if rate >= TARGET_RATIO * peer_rate else "MISSED", kernel, flush=True)


def compare_roof(roof, plain_suffix, fma_suffix):
    core_count, bandwidths = roof["cores"], roof["bytes_per_second"]
    caches = read_cache_kilobytes()
    sizes = {"L1": caches["L1"] // 2 * core_count, "L2": caches["L2"] // 2 * core_count,
             "L3": min(4 * caches["L2"] * core_count, caches.get("L3", 0)),
             "memory": max(1_000_000, 8 * max(caches.values()))}
    for precision, infix in ("double", ""), ("single", "_sp"):
        kernel = f"peakflops{infix}{fma_suffix}"
        print_row(f"{core_count} core(s), {precision}, GFLOP/s", roof["flops_per_second"][precision],
                  [(run_likwid(kernel, sizes["L1"], core_count, "Flops", bandwidths["L1"] / 8), kernel)])
    for level, rate in bandwidths.items():
        kernels = [name + plain_suffix for name in ("load", "copy", "update")]
        kernels += [name + fma_suffix for name in ("stream", "daxpy")]
        if level == "memory":
            kernels += ["copy_mem" + plain_suffix, "stream_mem" + fma_suffix]
        print_row(f"{core_count} core(s), {level}, GB/s", rate,
                  [(run_likwid(kernel, sizes[level], core_count, "Byte", rate), kernel) for kernel in kernels])


roofline = json.loads(Path(sys.argv[1]).read_text())
print(f"{roofline['cpu']}, {roofline['vector']}")
print(f"{'':32} {'pmc_avail':>9} {'likwid-bench':>13} {'ratio':>7}  target")
for each_roof in roofline["roofs"]:
    compare_roof(each_roof, *SUFFIXES.get(roofline["vector"], ("", "")))
