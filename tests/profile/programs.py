"""Builds the programs of this directory, and reads what the tools report on them."""

import functools
import json
import os
import sys

SOURCES = os.path.dirname(os.path.abspath(__file__))
sys.path.append(os.path.join(SOURCES, "..", "support"))
from harness import ENV, main, run_command, run_if, copy_tool, skip_unless_installed  # noqa: E402, F401


def load_report(name, *arguments, **options):
    return json.loads(
        run_command(
            copy_tool(name), "--json", "-o", "/dev/stdout" if name == "pmc_stat" else "-", *arguments, **options
        ).stdout
    )


@functools.lru_cache(None)
def build_program(name, *flags, source="workload.c", compiler="cc"):
    skip_unless_installed(compiler)
    standard = "-std=gnu++23" if source.endswith(".cpp") else "-std=gnu23"
    run_command(compiler, standard, "-O2", "-g", "-pthread", os.path.join(SOURCES, source), "-o", name, *flags, "-ldl")
    return "./" + name
