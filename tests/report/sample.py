"""Builds reports with known values, according to docs/report-format.md and without pmcapi."""
import json
import re

EVENTS = [{"name": "task-clock", "unit": "ns"}, {"name": "instructions", "unit": "count"}]
VECTOR = "std::vector<double, std::allocator<double> >"
LONG_NAMES = [
    f"omp parallel void fem::(anonymous namespace)::Solver<{VECTOR}, 3u>::assemble<{VECTOR} >({VECTOR} const&, "
    f"{VECTOR}&, void (*)(int)) const (solver.hpp:120)",
    "omp parallel Grid::operator<<(std::basic_ostream<char, std::char_traits<char> >&) (grid.cc:9)",
    "omp parallel run[abi:cxx11](int)::{lambda(long)#2}::operator()(long) const (main.cc:31)",
    "unbalanced<(" + "gr\u00f6\u00dfe " * 40,
]


def make_row(region, wall_ns, counts, calls=1, **overrides):
    return {"region": region, "calls": calls, "wall_ns": wall_ns, "self_ns": wall_ns,
            "counts": counts, "self_counts": counts, **overrides}


def make_report(paths, threads, rank=None, ranks=0, host="node", events=EVENTS, columns=None, **overrides):
    """`threads` has a list of rows for each thread."""
    process = {"rank": rank, "pid": 100 + (rank or 0), "host": host, "cpu": "Some CPU",
               "command": ["./app", "-n", "1"],
               "threads": [{"thread": n, "tid": n, "rows": rows} for n, rows in enumerate(threads)]}
    return {"format": "pmcapi-regions", "version": 1, "ranks": ranks, "events": events, "metrics": [],
            "columns": columns or [{"event": event["name"]} for event in events],
            "regions": [{"path": path} for path in paths], "processes": [process], **overrides}


def save_json(name, content):
    with open(name, "w", encoding="utf-8") as file:
        json.dump(content, file)
    return name


def find_cells(output, prefix):
    return next(re.split(r"\s\s+", line.strip()) for line in output.splitlines() if line.strip().startswith(prefix))
