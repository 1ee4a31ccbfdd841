"""Builds the project and kernel modules for a guest, and the PMU plugin for QEMU."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import debian
from machines import GuestUnavailable, Machine

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
BUILD_ROOT = Path(os.environ.get("PMC_BUILDS") or SOURCE_DIRECTORY / "build")
PLUGIN_CFLAGS = ("-std=gnu23", "-O2", "-g1", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")


def run_quietly(*command: str | Path, cwd: Path | None = None) -> None:
    """Shows the output only on failure, so that stdout holds only the guest's output."""
    # The descriptors of a parent make's job server must stay open.
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            close_fds=False, cwd=cwd)
    if result.returncode:
        sys.stderr.buffer.write(result.stdout)
        result.check_returncode()


def get_host_compiler() -> str:
    return os.environ.get("CC", "cc")


def get_compiler(machine: Machine) -> str:
    """Clang cross-compiles. It links with the binutils and libgcc of Debian's cross GCC."""
    sysroot = debian.fetch_sysroot(machine)
    if sysroot == Path("/"):
        return get_host_compiler()
    gcc = f"{machine.triplet}-gcc"
    for program, package in ("clang-22", "clang-22"), (gcc, f"gcc-{machine.triplet}"):
        if not shutil.which(program):
            raise GuestUnavailable(f"{program} is missing: install {package.replace('_', '-')}")
    libgcc = Path(debian.capture_output(gcc, "-print-libgcc-file-name").strip())
    return (f"clang-22 --target={machine.triplet} --sysroot={sysroot} "
            f"--gcc-install-dir={libgcc.parent}")


def configure_project(machine: Machine, directory: Path) -> None:
    sysroot = debian.fetch_sysroot(machine)
    compiler = ("ccache " if shutil.which("ccache") else "") + get_compiler(machine)
    with debian.hold_lock(BUILD_ROOT / "autoreconf"):
        if not (SOURCE_DIRECTORY / "configure").exists():
            run_quietly("autoreconf", "-i", cwd=SOURCE_DIRECTORY)
    if (directory / "Makefile").exists() and compiler in (directory / "Makefile").read_text():
        return
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    cross_arguments = [] if sysroot == Path("/") else [
        f"--host={machine.triplet}", "CXX=false", "FC=no",
        f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={sysroot} PKG_CONFIG_LIBDIR="
        f"{sysroot}/usr/lib/{machine.triplet}/pkgconfig:{sysroot}/usr/share/pkgconfig pkg-config"]
    run_quietly(os.path.relpath(SOURCE_DIRECTORY / "configure", directory), "--disable-static",
                f"CC={compiler}", "CFLAGS=-O2 -g1", *cross_arguments, cwd=directory)


def expand_make_expression(directory: Path, expression: str) -> list[str]:
    """Returns the words that `expression` expands to in the Makefile of `directory`."""
    run_quietly("make", "Makefile", cwd=directory)
    return debian.capture_output("make", "-s", "--no-print-directory",
                                 f"--eval=print-words: ; @echo {expression}", "print-words",
                                 cwd=directory, env={**os.environ, "MAKEFLAGS": ""}).split()


def list_programs(directory: Path) -> list[str]:
    return expand_make_expression(
        directory, "$(bin_PROGRAMS) $(noinst_PROGRAMS) $(check_PROGRAMS) $(EXTRA_PROGRAMS)")


def list_suites(directory: Path) -> list[str]:
    return expand_make_expression(directory, "$(filter tests/check_%,$(check_PROGRAMS))")


def list_tools(directory: Path) -> list[str]:
    return expand_make_expression(directory, "$(bin_PROGRAMS)")


def make_targets(directory: Path, targets: Sequence[str]) -> None:
    for goals in (expand_make_expression(directory, "$(BUILT_SOURCES)"), targets):
        if goals:
            run_quietly("make", *goals, cwd=directory)


def get_kbuild_command(machine: Machine, series: str | None) -> list[str]:
    kernel_architectures = {"amd64": "x86", "armhf": "arm", "mips64el": "mips",
                            "ppc64el": "powerpc"}
    return ["make", "-C", str(debian.fetch_kernel_headers(machine, series)),
            f"ARCH={kernel_architectures.get(machine.architecture, machine.architecture)}",
            f"CROSS_COMPILE={machine.triplet}-", f"CC={machine.triplet}-gcc",
            "CONFIG_DEBUG_INFO_BTF_MODULES="]


def build_modules(machine: Machine, series: str | None, module_directory: str) -> list[Path]:
    """Builds a directory of the project with Kbuild, and returns its .ko files."""
    relative_path = (SOURCE_DIRECTORY / module_directory).resolve().relative_to(SOURCE_DIRECTORY)
    tree = BUILD_ROOT / f"modules-{debian.fetch_kernel(machine, series).name}"
    sparse_arguments = ["C=1", "CF=-Wsparse-error"] if shutil.which("sparse") else []
    with debian.hold_lock(tree):
        # Kbuild writes into the source directory, so it gets a copy, with the headers it includes.
        for top_directory in {relative_path.parts[0], "include"}:
            shutil.copytree(SOURCE_DIRECTORY / top_directory, tree / top_directory,
                            dirs_exist_ok=True)
        run_quietly(*get_kbuild_command(machine, series), f"M={tree / relative_path}",
                    "KCFLAGS=-Werror", "W=1", *sparse_arguments, "modules")
    return sorted((tree / relative_path).glob("*.ko"))


def build_pmu_plugin() -> Path:
    """Returns the plugin's shared object, which is cached under a digest of its sources."""
    files = sorted(Path(__file__).with_name("pmu").glob("*.[ch]"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files)) + repr(PLUGIN_CFLAGS).encode())

    def compile_plugin(directory: Path) -> None:
        run_quietly(*shlex.split(get_host_compiler()), *PLUGIN_CFLAGS, "-o", directory / "pmu.so",
                    *(file for file in files if file.suffix == ".c"))

    return debian.get_cache_entry(f"pmu-{digest.hexdigest()[:12]}", compile_plugin) / "pmu.so"
