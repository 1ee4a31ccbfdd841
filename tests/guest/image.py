"""Assembles a guest's root file system, with only the files that the run needs."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import debian
from build import SOURCE_DIRECTORY
from machines import Machine

match_excluded_names = shutil.ignore_patterns(".*", "*.cache", "Makefile.in", "configure", "*.m4",
                                              "*~")
DLOPENED_LIBRARIES = ("libgcc_s.so.1", "libpfm.so.4")


def is_elf(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def copy_path(source: Path, target: Path) -> None:
    """Copies a file or a directory, and creates the parents of `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        target.unlink(missing_ok=True)
        shutil.copy(source, target)


def copy_sources(target: Path) -> None:
    def list_excluded_names(directory: str, names: list[str]) -> set[str]:
        build_directories = {"build", "build-aux"} if directory == str(SOURCE_DIRECTORY) else set()
        return match_excluded_names(directory, names) | build_directories

    shutil.copytree(str(SOURCE_DIRECTORY), target, symlinks=True, ignore=list_excluded_names,
                    dirs_exist_ok=True)


def copy_build(build_directory: Path, target: Path) -> None:
    """Copies programs and shared libraries. Each program replaces its libtool wrapper script."""
    for directory, subdirectories, names in os.walk(build_directory):
        subdirectories[:] = [name for name in subdirectories if name != ".deps"]
        for path in (Path(directory, name) for name in names if not name.startswith("lt-")):
            if not (os.access(path, os.X_OK) and is_elf(path)):
                continue
            copy = target / path.relative_to(build_directory)
            if copy.parent.name == ".libs" and ".so" not in copy.name:
                copy = copy.parent.parent / copy.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy, follow_symlinks=False)


def copy_project(build_directory: str | Path | None, root: str | Path) -> None:
    """The sources and the build keep their absolute paths, so compiled-in paths stay valid."""
    copy_sources(Path(f"{root}{SOURCE_DIRECTORY}"))
    if build_directory:
        target = Path(f"{root}{build_directory}")
        target.mkdir(parents=True, exist_ok=True)
        copy_build(Path(build_directory), target)


def create_symlink(path: Path, target: str | Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.is_symlink():
        path.symlink_to(target)


def add_libraries(machine: Machine, root: Path) -> None:
    """Copies the dynamic linker and the shared libraries that the programs under `root` load."""
    sysroot = debian.fetch_sysroot(machine)
    directories = [sysroot / prefix / machine.triplet for prefix in ("lib", "usr/lib")]
    pending = [path for path in root.rglob("*")
               if path.is_file() and not path.is_symlink() and is_elf(path)]
    names: set[str] = set(DLOPENED_LIBRARIES)
    while pending:
        output = subprocess.run(["readelf", "-dlW", *pending], text=True, capture_output=True,
                                env={**os.environ, "LC_ALL": "C"}).stdout
        for interpreter in map(Path, set(re.findall(r"interpreter: /(\S+)\]", output))):
            names.add(interpreter.name)
            if interpreter.parent.name != "lib":
                create_symlink(root / interpreter, f"/lib/{interpreter.name}")
        names.update(re.findall(r"Shared library: \[(.+)\]", output))
        for run_path in re.findall(r"Library (?:runpath|rpath): \[(.+)\]", output):
            directories += [sysroot / entry.lstrip("/") for entry in run_path.split(":")]
        pending = []
        for name in names:
            matches = [directory / name for directory in directories if (directory / name).exists()]
            if matches and not os.path.lexists(root / "lib" / name):
                copy_path(matches[0], root / "lib" / name)
                pending.append(root / "lib" / name)


def assemble_root(machine: Machine, root: Path, build_directory: Path | None,
                  tools: Sequence[Path]) -> None:
    copy_path(debian.fetch_busybox(machine), root / "bin/busybox")
    copy_path(Path(__file__).with_name("init"), root / "init")
    copy_project(build_directory, root)
    for library in list(root.rglob(".libs/lib*.so*")):
        create_symlink(root / "lib" / library.name, "/" / library.relative_to(root))
    for tool in tools:
        create_symlink(root / "usr/bin" / tool.name, tool)


def create_archive(root: Path, archive: Path) -> None:
    """The archive is uncompressed, because the guest unpacks it under emulation."""
    debian.capture_output("chmod", "-R", "a+rX", root)
    names = "".join(f"{path.relative_to(root)}\0" for path in sorted(root.rglob("*")))
    debian.capture_output("cpio", "--quiet", "-0o", "-Hnewc", "-R0:0", "-O", archive, input=names,
                          cwd=root)
