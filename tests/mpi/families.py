"""Builds and launches programs with MPICH and with Open MPI."""
import os
import shutil
import sys

sys.path.append(os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "region"))
from fixture import (LIBRARY_DIRECTORY, RegionTestCase, build_program, find_library, main,  # noqa: E402, F401
                     skip_unless_installed)

PMC_RUN = os.path.join(LIBRARY_DIRECTORY, "pmc_run")


class MpiTestCase(RegionTestCase):
    def find_command(self, name):
        """Debian adds a suffix to each MPI's commands. Elsewhere, the plain name is that of the only MPI."""
        find_library(self.add_on)
        return f"{name}.{self.family}" if shutil.which(f"mpiexec.{self.family}") else name

    @property
    def add_on(self):
        return f"pmcapi_mpi_{self.family}"

    def run_mpiexec(self, ranks, *command, **environment):
        skip_unless_installed(self.find_command("mpiexec"))
        return self.run_program(self.find_command("mpiexec"), *self.options, "-n", str(ranks), *command,
                                **self.environment | environment)


# Both MPIs use only shared memory and the loopback interface.
class MpichTestCase(MpiTestCase):
    family, other_family = "mpich", "openmpi"
    options = ("-launcher", "fork", "-hosts", "localhost", "-localhost", "localhost")
    environment = {"UCX_TLS": "self,sm"}


class OpenMpiTestCase(MpiTestCase):
    family, other_family = "openmpi", "mpich"
    options = ("--oversubscribe", "--bind-to", "none")
    environment = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "HOME": "/nonexistent",
                   "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
                   "OMPI_MCA_plm": "isolated", "OMPI_MCA_odls_base_sigkill_timeout": "0",
                   "OMPI_MCA_osc": "sm,pt2pt"}
