#!/usr/bin/env python3
"""check_skips.py ALLOWLIST LOG...: fails if a test case ran in none of the stages' logs.

C suites and Python tests print "RAN CASE" or "NOT-RUN CASE" for each case. Shell scripts print
only "SKIP REASON"; such a case is named "SCRIPT:REASON", and it ran if some other run of the script
did not print that line. A run ends with the summary line "SCRIPT: N passed, N failed, N skipped".
If a script exits without one, scripts/stage adds one that has no name.

Each line of ALLOWLIST is "PATTERN | REASON", where PATTERN is a shell glob for case names.
"""
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

SUMMARY = re.compile(r"(?:([^:]+): )?(\d+) passed, \d+ failed(?:, \d+ skipped)?")
CASE = re.compile(r"(RAN|NOT-RUN) (\S+:[\w.]+)")


class Run(NamedTuple):
    """One execution of a suite or script."""
    name: str
    section: str  # the first word of the preceding "== " line, or else the stage
    pass_count: int
    cases: list[tuple[str, bool]]  # each case's name, and whether it ran
    skip_reasons: set[str]


def parse_log(path: Path) -> Iterator[Run]:
    section = path.stem
    cases: list[tuple[str, bool]] = []
    skip_reasons: set[str] = set()
    for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
        if line.startswith("== "):
            section = line.split(" ")[1]
        elif line.startswith("SKIP"):
            skip_reasons.add(line.removeprefix("SKIP").lstrip(": "))
        elif match := CASE.fullmatch(line):
            cases.append((match[2], match[1] == "RAN"))
        elif match := SUMMARY.fullmatch(line):
            yield Run(match[1] or section, section, int(match[2]), cases, skip_reasons)
            cases, skip_reasons = [], set()


def find_cases_never_run(runs: list[Run]) -> set[str]:
    never_run = {name for run in runs for name, _ in run.cases}
    never_run -= {name for run in runs for name, has_run in run.cases if has_run}

    passing_runs = defaultdict(list)
    for run in runs:
        if run.pass_count:
            passing_runs[run.name].append(run)
            passing_runs[run.section].append(run)
    for run in runs:
        if run.cases:
            continue
        for reason in run.skip_reasons or ([] if run.pass_count else ["no case passed"]):
            if all(reason in other.skip_reasons for other in passing_runs[run.name]):
                never_run.add(f"{run.name}:{reason}")
    return never_run


def read_allowlist(path: str) -> Iterator[str]:
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            pattern, _, reason = line.partition("|")
            if not reason.strip():
                sys.exit(f"{path}: the entry '{line}' has no reason")
            yield pattern.strip()


def main(allowlist_path: str, *log_paths: str) -> int:
    patterns = list(read_allowlist(allowlist_path))
    runs = [run for path in log_paths for run in parse_log(Path(path))]
    unexpected = [name for name in sorted(find_cases_never_run(runs))
                  if not any(fnmatchcase(name, pattern) for pattern in patterns)]
    for name in unexpected:
        print(f"ran in no stage, and is not in {allowlist_path}: {name}")
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
