"""Writes the report and trace of a simulated process, according to docs/report-format.md and docs/tracing.md."""
import os
import struct

from sample import make_report, make_row, save_json

MS = 1_000_000


def get_kind(name):
    if name.startswith("MPI_"):
        return "mpi"
    if name.startswith("omp "):
        return "openmp" if name.startswith("omp parallel") else "openmp-wait"
    return None


def list_calls(program, start_ns=0, parent=()):
    """`program` is a list of (name, milliseconds or program). The name None is time outside regions.
    Returns (path, begin_ns, end_ns) for each call in the order of their ends, and the time at the end."""
    calls = []
    for name, body in program:
        path = (*parent, name)
        nested, end_ns = list_calls(body, start_ns, path) if isinstance(body, list) else ([], start_ns + body * MS)
        calls += nested + [(path, start_ns, end_ns)] * (name is not None)
        start_ns = end_ns
    return calls, start_ns


def make_rows(calls, paths):
    """Each region retires one instruction in a microsecond."""
    def sum_ns(predicate):
        return sum(end - begin for path, begin, end in calls if predicate(path))

    rows = []
    for index, path in enumerate(paths):
        call_count = sum(call[0] == path for call in calls)
        wall_ns = sum_ns(lambda other: other == path)
        self_ns = wall_ns - sum_ns(lambda other: other[:-1] == path)
        waits = {key: sum_ns(lambda other: other[:len(path)] == path and get_kind(other[-1]) == kind)
                 for key, kind in (("mpi_wait_ns", "mpi"), ("openmp_wait_ns", "openmp-wait"))}
        if call_count:
            rows.append(make_row(index, wall_ns, [wall_ns // 1000], call_count, self_ns=self_ns,
                                 self_counts=[self_ns // 1000], **waits))
    return rows


def encode_numbers(*numbers):
    words = []
    for number in numbers:
        while number >> 15:
            words.append(number & 0x7fff | 0x8000)
            number >>= 15
        words.append(number)
    return struct.pack(f"<{len(words)}H", *words)


def encode_string(string):
    encoded = string.encode()
    word_count = len(encoded) // 2 + 1
    return encode_numbers(word_count) + encoded.ljust(2 * word_count, b"\0")


def encode_trace(process_id, threads, paths, elapsed_ns, min_call_ns):
    """A tick is a nanosecond."""
    content, dropped_count = b"pmctrace" + encode_numbers(1), 0
    for tid, calls in enumerate(threads):
        block, previous_ns = encode_numbers(tid, 0, 0), 0
        for path, begin_ns, end_ns in calls:
            dropped_count += end_ns - begin_ns < min_call_ns
            if end_ns - begin_ns >= min_call_ns:
                block += encode_numbers(16 * (paths.index(path) + 1), end_ns - previous_ns, end_ns - begin_ns)
                previous_ns = end_ns
        content += encode_numbers(len(block) // 2) + block
    content += encode_numbers(0) + encode_string(process_id)
    content += encode_numbers(0, 0, elapsed_ns, elapsed_ns, dropped_count, min_call_ns, 0, len(paths))
    for path in paths:
        content += encode_numbers(paths.index(path[:-1]) + 1 if path[:-1] else 0) + encode_string(path[-1])
    return content


def save_simulation(name, programs, rank=None, ranks=0, host="node", min_call_ms=None, **overrides):
    """`programs` has one for each thread. With `min_call_ms`, a trace has the calls of at least that length."""
    threads, end_times = zip(*map(list_calls, programs))
    paths = list(dict.fromkeys(path[:depth + 1] for calls in threads for path, _, _ in calls
                               for depth in range(len(path))))
    content = make_report([], [make_rows(calls, paths) for calls in threads], rank, ranks, host,
                          [{"name": "instructions", "unit": "count"}], **overrides)
    content["regions"] = [{"kind": get_kind(path[-1]) or "user", "path": path} for path in paths]
    content["processes"][0].update(id=name, elapsed_ns=max(end_times))
    if min_call_ms is not None:
        path = os.path.abspath(name.removesuffix(".json") + ".trace")
        content["processes"][0]["trace"] = {"start_ns": 0, "realtime_offset_ns": 0, "path": path}
        with open(path, "wb") as file:
            file.write(encode_trace(name, threads, paths, max(end_times), min_call_ms * MS))
    return save_json(name, content)


def save_job(get_work_ms, rank_count=4, step_count=20, step_name="step", ranks_per_host=4, prefix="run", **options):
    """In each step, a rank solves for get_work_ms(rank, step) and waits for the slowest, and then 1 ms more."""
    for rank in range(rank_count):
        program = []
        for step in range(1, step_count + 1):
            work_ms = [get_work_ms(other, step) for other in range(rank_count)]
            body = [(step_name and "solve", work_ms[rank]), ("MPI_Allreduce", max(work_ms) - work_ms[rank] + 1)]
            program += [(step_name, body)] if step_name else body
        save_simulation(f"{prefix}.{rank}.json", [program], rank, rank_count, f"node{rank // ranks_per_host}",
                        run=prefix, **options)


def save_roofline(name="roofs.json", host="node", cpu="Some CPU"):
    """One core has its ridge at 5 FLOP/byte."""
    roofs = [{"cores": cores, "flops_per_second": {"double": 50e9 * cores, "single": 100e9 * cores},
              "bytes_per_second": {"L1": 200e9 * cores, "L2": 80e9 * cores, "memory": memory}}
             for cores, memory in ((1, 10e9), (8, 25e9))]
    return save_json(name, {"format": "pmcapi-roofline", "version": 1, "host": host, "cpu": cpu, "vector": "AVX2",
                            "roofs": roofs})


def save_kernels(name="kernels.json", events=("app::flops", "app::bytes"), thread_count=1):
    """On each thread, each kernel takes a second."""
    kernels = {"triad": (0.9e9, 9e9), "cached": (4e9, 40e9), "product": (40e9, 2e9), "setup": (0, 1e9)}
    rows = [make_row(i, 1000 * MS, [int(count) for count in counts]) for i, counts in enumerate(kernels.values())]
    return save_json(name, make_report([[kernel] for kernel in kernels], [rows] * thread_count,
                                       events=[{"name": event} for event in events]))
