"""Debian packages for the guests. They are unpacked in a cache directory and never installed."""

import contextlib
import fcntl
import functools
import hashlib
import os
import re
import shutil
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from machines import GuestUnavailable, Machine

LIBRARY_PACKAGES = ("libc6-dev", "libgcc-s1", "libatomic1", "libgomp1", "libstdc++6",
                    "libpfm4-dev", "libhwloc-dev", "libjansson-dev", "libdw-dev", "check")
MAX_LIST_AGE_SECONDS = 6 * 3600
ARCHIVE_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# Offsets in the header of the x86 boot protocol.
BZIMAGE_SETUP_SECTORS = 0x1f1
BZIMAGE_PAYLOAD_RANGE = 0x248
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def capture_output(*command: str | Path, **options: Any) -> str:
    """Runs `command` and returns its stdout. `options` go to subprocess.run()."""
    return str(subprocess.check_output(command, text=True, **options))


@functools.cache
def get_host_architecture() -> str:
    if not shutil.which("apt-get"):
        raise GuestUnavailable("guests are built from Debian packages, and this host has no apt")
    return capture_output("dpkg", "--print-architecture").strip()


@functools.cache
def get_cache_directory() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    release = dict(re.findall(r'(\w+)="?([^"\n]*)', Path("/etc/os-release").read_text()))
    if release["ID"] != "debian":
        raise GuestUnavailable("guests need Debian's kernels: run them on Debian or in a Debian "
                               "container")
    return home / "pmcapi" / str(release.get("VERSION_CODENAME", "sid"))


@contextlib.contextmanager
def hold_lock(path: Path) -> Iterator[None]:
    """Holds an exclusive lock on the file `path`.lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def get_cache_entry(name: str, populate: Callable[[Path], None]) -> Path:
    """Returns the cache subdirectory `name`. If absent, `populate` fills it, atomically."""
    directory = get_cache_directory() / name
    with hold_lock(directory):
        if not directory.exists():
            with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
                staging_directory = Path(temporary_directory, name)
                staging_directory.mkdir()
                populate(staging_directory)
                staging_directory.rename(directory)
    return directory


class Apt:
    """apt with a private state directory, in which no package is installed.

    It uses the host's sources, or only the given `suite` of the host's Debian mirror.
    """

    def __init__(self, architecture: str, suite: str | None = None) -> None:
        state = get_cache_directory() / "-".join(filter(None, ("apt", architecture, suite)))
        self.options = [f"-o{setting}" for setting in (
            f"APT::Architecture={architecture}", f"APT::Architectures={architecture}",
            f"Dir::State={state}", "Dir::State::status=/dev/null", f"Dir::Cache={state}",
            "Dir::Cache::pkgcache=pkgcache.bin", "Acquire::Languages=none",
            "Acquire::GzipIndexes=false", "Acquire::Retries=3", "APT::Sandbox::User=root",
            "APT::Install-Recommends=false", "Debug::NoLocking=true")]
        source_list = state / "sources.list"
        if suite:
            self.options += [f"-oDir::Etc::SourceList={source_list}",
                             "-oDir::Etc::SourceParts=/dev/null"]
        with hold_lock(state):
            stamp = state / "updated"
            if stamp.exists() and time.time() - stamp.stat().st_mtime < MAX_LIST_AGE_SECONDS:
                return
            (state / "lists/partial").mkdir(parents=True, exist_ok=True)
            if suite:
                mirror = Apt(architecture).find_mirror()
                source_list.write_text(f"deb [signed-by={ARCHIVE_KEYRING}] {mirror} {suite} main\n")
            self.run_apt_get("update", "--error-on=any")
            stamp.touch()

    def run_apt_get(self, *arguments: str, cwd: str | None = None) -> str:
        return capture_output("apt-get", "-qq", *self.options, *arguments, cwd=cwd)

    def find_mirror(self) -> str:
        """Returns the URI of the first source that is a mirror of Debian's main archive."""
        mirrors = self.run_apt_get("indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                                   "Label: Debian").split()
        if not mirrors:
            raise GuestUnavailable("none of apt's sources is a Debian mirror")
        return mirrors[0]

    def list_dependencies(self, package: str) -> list[str]:
        """Returns the direct dependencies, or an empty list if `package` does not exist."""
        output = subprocess.run(["apt-cache", *self.options, "depends", package], text=True,
                                capture_output=True, env={**os.environ, "LC_ALL": "C"}).stdout
        return re.findall(r"Depends: (\S+)", output)

    def resolve_dependencies(self, packages: Sequence[str]) -> list[str]:
        """Returns `packages` and their transitive dependencies."""
        if not self.list_dependencies("libc6"):
            raise GuestUnavailable("this Debian release does not support the architecture")
        return re.findall(r"^Inst (\S+)", self.run_apt_get("install", "--simulate", *packages),
                          re.MULTILINE)

    @contextlib.contextmanager
    def download_packages(self, packages: Sequence[str]) -> Iterator[list[Path]]:
        with tempfile.TemporaryDirectory(dir=get_cache_directory()) as directory:
            self.run_apt_get("download", *packages, cwd=directory)
            yield sorted(Path(directory).glob("*.deb"))

    def unpack_packages(self, packages: Sequence[str], root: Path) -> None:
        """Unpacks `packages` under `root`, and makes their absolute symbolic links relative."""
        with self.download_packages(packages) as archives:
            for archive in archives:
                capture_output("dpkg-deb", "-x", archive, root)
        for link in filter(Path.is_symlink, root.rglob("*")):
            target = os.readlink(link)
            if os.path.isabs(target):
                link.unlink()
                link.symlink_to(os.path.relpath(root / target[1:], link.parent))


def fetch_sysroot(machine: Machine) -> Path:
    """Returns the headers and libraries to build against: / for the host's architecture."""
    if machine.architecture == get_host_architecture():
        return Path("/")
    packages = LIBRARY_PACKAGES + machine.extra_packages

    def populate(root: Path) -> None:
        apt = Apt(machine.architecture)
        apt.unpack_packages(apt.resolve_dependencies(packages), root)
        # The profiler links libstdc++ for demangling; no C++ is compiled.
        (root / "usr/lib" / machine.triplet / "libstdc++.so").symlink_to("libstdc++.so.6")
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")

    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:8]
    return get_cache_entry(f"sysroot-{machine.architecture}-{digest}", populate)


def fetch_busybox(machine: Machine) -> Path:
    root = get_cache_entry(
        f"busybox-{machine.architecture}",
        lambda root: Apt(machine.architecture).unpack_packages(["busybox-static"], root))
    return next(root.glob("**/bin/busybox"))


def fetch_unstable_qemu() -> Path:
    """Returns a root directory with Debian unstable's qemu-system-x86 and its libraries."""

    def populate(root: Path) -> None:
        apt = Apt(get_host_architecture(), "sid")
        apt.unpack_packages(apt.resolve_dependencies(["qemu-system-x86"]), root)

    return get_cache_entry("qemu-unstable", populate)


def find_kernel_release(apt: Apt, machine: Machine, series: str | None) -> str:
    """Returns a release such as 6.1.0-40-arm64. With no `series`, that of the default kernel."""
    flavour = machine.kernel_flavour
    for metapackage in (f"linux-image-{flavour}", f"linux-image-{series}-{flavour}"):
        for package in apt.list_dependencies(metapackage):
            if package.startswith(f"linux-image-{series}." if series else "linux-image-"):
                return package.removeprefix("linux-image-")
    raise GuestUnavailable(f"this Debian release has no Linux {series or ''} for {machine.name}")


def get_image_release(image: Path) -> str:
    return image.name.partition("-")[2]


def fetch_kernel(machine: Machine, series: str | None) -> Path:
    """Returns the kernel image, whose name is vmlinuz-RELEASE or vmlinux-RELEASE."""

    def populate(directory: Path) -> None:
        apt = Apt(machine.architecture)
        package = f"linux-image-{find_kernel_release(apt, machine, series)}"
        with apt.download_packages([package]) as (archive,):
            # --occurrence stops before the modules, which are 90% of the archive.
            with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL) as dpkg:
                capture_output("tar", "-xC", directory, "--strip-components=2", "--occurrence",
                               "--wildcards", "./boot/vmlinu*", stdin=dpkg.stdout)

    if series and get_image_release(fetch_kernel(machine, None)).startswith(f"{series}."):
        series = None
    directory = get_cache_entry(f"kernel-{machine.architecture}-{series or 'default'}", populate)
    return next(directory.glob("vmlinu*"))


def fetch_boot_image(machine: Machine, series: str | None) -> Path:
    """Returns the file for QEMU's -kernel.

    An x86 kernel spends half of its boot decompressing itself, so the host extracts the ELF image,
    which QEMU starts through the PVH entry point.
    """
    image = fetch_kernel(machine, series)
    if machine.architecture != "amd64":
        return image

    def populate(directory: Path) -> None:
        contents = image.read_bytes()
        setup_size = 512 * (contents[BZIMAGE_SETUP_SECTORS] + 1)
        offset, size = struct.unpack_from("<II", contents, BZIMAGE_PAYLOAD_RANGE)
        # The last 4 bytes of the payload are the decompressed size.
        payload = contents[setup_size + offset:][:size - 4]
        decompressor = "zstd" if payload.startswith(ZSTD_MAGIC) else "xz"
        (directory / "vmlinux").write_bytes(
            subprocess.check_output([decompressor, "-d"], input=payload))

    return get_cache_entry(f"elf-{get_image_release(image)}", populate) / "vmlinux"


def fetch_kernel_headers(machine: Machine, series: str | None) -> Path:
    """Returns the directory for `make -C` that builds modules for fetch_kernel()'s image."""
    release = get_image_release(fetch_kernel(machine, series))
    package = f"linux-headers-{release}"

    def populate(root: Path) -> None:
        apt = Apt(machine.architecture)
        dependencies = apt.list_dependencies(package)
        Apt(get_host_architecture()).unpack_packages(
            [name for name in dependencies if name.startswith("linux-kbuild")], root)
        apt.unpack_packages([package, *(name for name in dependencies if name.endswith("-common"))],
                            root)
        makefile = root / "usr/src" / package / "Makefile"
        final_root = get_cache_directory() / root.name
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{final_root}/usr/src/"))

    return get_cache_entry(f"headers-{release}", populate) / "usr/src" / package
