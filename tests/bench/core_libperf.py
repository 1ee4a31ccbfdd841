#!/usr/bin/env python3
"""core_libperf.py GUEST: builds libperf for a guest, and prints the path of the shared library.

Debian ships libperf only as part of linux-source. The sources and the library stay in the guests'
cache. Exit status 77: this host cannot provide them.
"""

import shlex
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "guest"))

import build  # noqa: E402
import debian  # noqa: E402
from machines import MACHINES, GuestUnavailable, Machine  # noqa: E402

EXIT_SKIP = 77
PREFERRED_PACKAGE = "linux-source-6.12"
KERNEL_ARCHITECTURES = {"amd64": "x86", "arm64": "arm64"}
EXTRACT_COMMAND = ("dpkg-deb --fsys-tarfile \"$0\" | tar -xO --wildcards '*/linux-source-*.tar.xz' | "
                   "tar -xJ --strip-components=2 --wildcards --no-wildcards-match-slash "
                   "'*/tools/arch' '*/tools/include' '*/tools/lib'")


def unpack_sources(directory: Path) -> None:
    """Unpacks the parts of the kernel's tools directory that libperf needs."""
    apt = debian.Apt(debian.get_host_architecture())
    packages = ([PREFERRED_PACKAGE] if apt.list_dependencies(PREFERRED_PACKAGE)
                else apt.list_dependencies("linux-source"))
    if not packages:
        raise GuestUnavailable("apt has no package linux-source")
    with apt.download_packages(packages[:1]) as (archive,):
        build.run_quietly("sh", "-c", EXTRACT_COMMAND, archive, cwd=directory)


def build_libperf(machine: Machine) -> Path:
    """Uses the flags of libperf's Makefile, and -O2, which that leaves to the packager."""

    def compile_library(directory: Path) -> None:
        tools = debian.get_cache_entry("libperf-source", unpack_sources)
        headers = f"arch/{KERNEL_ARCHITECTURES[machine.architecture]}/include"
        includes = ("lib/perf/include", "lib", "include", headers, f"{headers}/uapi", "include/uapi")
        build.run_quietly(
            *shlex.split(build.get_compiler(machine)), "-std=gnu11", "-O2", "-fPIC", "-shared",
            "-fvisibility=hidden", "-D_GNU_SOURCE", *(f"-I{path}" for path in includes),
            *sorted(tools.glob("lib/perf/*.c")), "lib/zalloc.c", "lib/api/fd/array.c",
            "-Wl,--no-undefined,--version-script=lib/perf/libperf.map",
            "-o", directory / "libperf.so", cwd=tools)

    return debian.get_cache_entry(f"libperf-{machine.architecture}", compile_library) / "libperf.so"


try:
    print(build_libperf(MACHINES[sys.argv[1]]))
except GuestUnavailable as reason:
    print(f"no libperf: {reason}", file=sys.stderr)
    sys.exit(EXIT_SKIP)
except subprocess.CalledProcessError as error:
    sys.exit(f"libperf: {error}")
