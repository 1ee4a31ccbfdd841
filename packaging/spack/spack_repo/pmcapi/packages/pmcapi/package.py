# flake8: noqa: F403, F405
import os

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import *


class Pmcapi(AutotoolsPackage):
    """A library and tools for CPU performance counters on Linux."""

    # The result of `make dist`, in the working directory or in a mirror.
    url = f"file://{os.getcwd()}/pmcapi-0.2.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.2.0")

    variant("fortran", default=True, description="Build the Fortran module")
    variant("mpi", default=True, description="Build the MPI add-on")
    variant("python", default=False, description="Build the Python module")

    requires("platform=linux")
    requires("%c=gcc@16:", "%c=llvm@22:", msg="pmcapi is written in C23 and needs GCC 16 or Clang 22")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("pkgconfig", type="build")
    depends_on("elfutils@0.170:")
    depends_on("hwloc@2.1:")
    depends_on("jansson@2.11:")
    depends_on("libpfm4")
    depends_on("zlib-api")
    depends_on("mpi@3:", when="+mpi")
    depends_on("python@3.11:", type=("build", "link", "run"), when="+python")
    extends("python", when="+python")

    def configure_args(self) -> list[str]:
        spec = self.spec
        arguments = ["--without-kernel-headers", f"MPICC={spec['mpi'].mpicc if spec.satisfies('+mpi') else 'no'}"]
        if spec.satisfies("~fortran"):
            arguments.append("FC=no")
        if spec.satisfies("+python"):
            return [*arguments, f"PYTHON={spec['python'].command.path}", f"--with-python-dir={python_platlib}"]
        return [*arguments, "PYTHON=no"]
