"""The PEP 517 backend for `pip install`. It runs configure and make, and needs no package from an index.

The wheel contains libpmcapi. Hooks run in the root of the source tree.
"""
import base64
import hashlib
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

Settings = dict[str, str] | None


def read_version() -> str:
    return str(re.findall(r"AC_INIT\(\[pmcapi\], \[(.+?)\]", Path("configure.ac").read_text(encoding="utf-8"))[0])


def format_metadata() -> str:
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    return (f"Metadata-Version: 2.4\nName: {project['name']}\nVersion: {read_version()}\n"
            f"Summary: {project['description']}\nLicense-Expression: {project['license']}\nLicense-File: LICENSE\n"
            f"Requires-Python: {project['requires-python']}\n")


def configure_build(temporary_directory: str, settings: Settings) -> str:
    """Returns the build directory. It is the source tree if it is configured, as configure then requires."""
    if os.path.exists("config.status"):
        return "."
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit(f"pmcapi: the headers of {sys.executable} are not installed (Debian: python3-dev)")
    if not os.path.exists("configure"):
        subprocess.run(["autoreconf", "-i"], check=True)
    subprocess.run([os.path.abspath("configure"), "--disable-static", "--without-kernel-headers", "FC=no", "MPICC=no",
                    f"PYTHON={sys.executable}", *shlex.split((settings or {}).get("configure", ""))],
                   cwd=temporary_directory, check=True)
    return temporary_directory


def run_make(build_directory: str, *arguments: str) -> None:
    subprocess.run(["make", f"-j{len(os.sched_getaffinity(0))}", *arguments], cwd=build_directory, check=True)


def format_record(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(contents)}\n"


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as temporary_directory, tempfile.TemporaryDirectory() as package_directory:
        build_directory = configure_build(temporary_directory, config_settings)
        run_make(build_directory, "python-wheel-files", f"WHEEL_DIRECTORY={package_directory}")
        files = {f"pmcapi/{path.name}": path.read_bytes() for path in sorted(Path(package_directory).iterdir())}

    stem = f"pmcapi-{read_version()}"
    tag = "cp311-abi3-" + re.sub(r"\W", "_", sysconfig.get_platform())
    files[f"{stem}.dist-info/licenses/LICENSE"] = Path("LICENSE").read_bytes()
    files[f"{stem}.dist-info/METADATA"] = format_metadata().encode()
    files[f"{stem}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: pmcapi\nRoot-Is-Purelib: false\nTag: {tag}\n".encode())
    record = "".join(format_record(name, contents) for name, contents in files.items())
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    with zipfile.ZipFile(Path(wheel_directory, f"{stem}-{tag}.whl"), "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, contents in files.items():
            wheel.writestr(name, contents)
    return f"{stem}-{tag}.whl"


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    stem = f"pmcapi-{read_version()}"
    with tempfile.TemporaryDirectory() as temporary_directory:
        distribution = Path(temporary_directory, stem)
        run_make(configure_build(temporary_directory, config_settings), "distdir", f"distdir={distribution}")
        Path(distribution, "PKG-INFO").write_text(format_metadata(), encoding="utf-8")
        with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive:
            archive.add(distribution, stem)
    return f"{stem}.tar.gz"
