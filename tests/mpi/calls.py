#!/usr/bin/env python3
"""MPI calls become regions with the bytes that they transfer."""
import families
from families import PMC_RUN, build_program, find_library, main

# The bytes that each rank of programs/calls.c sends and receives.
NONE = [0, 0, 0]
EXPECTED_BYTES = {
    "Ssend": ([80], [0]), "Recv": ([0], [80]), "Send": (NONE, NONE), "Sendrecv": ([4, 8, 12], [12, 4, 8]),
    "Issend": ([12] * 3, NONE), "Mrecv": (NONE, [12] * 3), "Wait": (NONE, [20] * 3), "Irecv": (NONE, NONE),
    "Send_init": (NONE, NONE), "Startall": ([48] * 3, NONE), "Testall": (NONE, [48] * 3),
    "Isend": ([304] * 3, NONE), "Waitall": (NONE, [200] * 3), "Waitany": (NONE, [80] * 3),
    "Waitsome": (NONE, [12] * 3), "Testsome": (NONE, [8] * 3), "Test": (NONE, [4] * 3), "Testany": (NONE, NONE),
    "Bcast": ([0, 20, 0], [20, 0, 20]), "Reduce": ([8] * 3, [0, 0, 8]), "Iallreduce": ([16] * 3, [16] * 3),
    "Exscan": ([4] * 3, [0, 4, 4]), "Gatherv": ([4, 8, 12], [24, 0, 0]), "Scatter": ([24, 0, 0], [8] * 3),
    "Allgatherv": ([4, 8, 12], [24] * 3), "Alltoall": ([24] * 3, [24] * 3), "Alltoallw": ([17] * 3, [3, 12, 36]),
    "Reduce_scatter": ([24] * 3, [4, 8, 12]), "Neighbor_alltoall": ([4, 8, 4], [4, 8, 4]),
    "Gather": ([0, 0, 12], [12, 0, 0]), "Put": ([16] * 3, NONE), "Get": (NONE, [12] * 3),
    "Fetch_and_op": (NONE, [4] * 3), "File_write_at_all": ([40] * 3, NONE), "File_read_at": (NONE, [120, 80, 40]),
}
MPI_4_BYTES = {"Allgatherv_c": ([4, 8, 12], [24] * 3), "Start": ([12] * 3, [12] * 3)}


def get_bytes(region):
    return tuple([entry.get(key, 0) for entry in region["by_rank"]] for key in ("sent_bytes", "received_bytes"))


class CommonTests:
    def build_c(self, source, *flags, libraries=()):
        # GCC takes MPICH's MPI_STATUSES_IGNORE for an array of size 0.
        return build_program(self.find_command("mpicc"), f"tests/mpi/programs/{source}", "-Wno-unknown-warning-option",
                             "-Wno-stringop-overflow", *flags, libraries=libraries)

    def test_each_class_of_call_has_its_bytes(self):
        self.run_mpiexec(3, PMC_RUN, self.build_c("calls.c"))
        regions = self.load_regions()
        calls = {path[1].removeprefix("MPI_"): region for path, region in regions.items() if len(path) == 2}
        expected = EXPECTED_BYTES | (MPI_4_BYTES if self.family == "mpich" else {})
        self.assertEqual({name: get_bytes(calls[name]) for name in expected}, expected)
        self.assertEqual({region["kind"] for region in calls.values()}, {"mpi"})
        self.assertEqual(len(regions), len(calls) + 1, "a call inside MPI became a region")
        self.assertEqual([calls[name]["calls"] for name in ("Isend", "Barrier", "Win_fence", "File_open")],
                         [228, 3, 6, 3])
        self.assertEqual(regions["app",]["sent_bytes"], sum(sum(sent) for sent, _ in expected.values()))
        self.assertEqual(regions["app",]["wait_ns"], sum(region["wall_ns"] for region in calls.values()))

    def test_fortran_calls_are_counted_once(self):
        for flags in (), ("-DUSE_F08",):
            self.run_mpiexec(2, PMC_RUN, build_program(self.find_command("mpif90"), "tests/mpi/programs/calls.F90",
                                                       "-w", *flags, libraries=()))
            self.assertEqual({path[1]: (region["calls"], *get_bytes(region))
                              for path, region in self.load_regions().items() if len(path) > 1},
                             {"MPI_Irecv": (2, [0, 0], [0, 0]), "MPI_Isend": (2, [24, 48], [0, 0]),
                              "MPI_Waitall": (2, [0, 0], [48, 24]), "MPI_Allreduce": (2, [16, 16], [16, 16]),
                              "MPI_Barrier": (2, [0, 0], [0, 0])})

    def test_waiting_is_not_work_and_threads_and_other_tools_are_counted(self):
        program = self.build_c("marked.c", libraries=("pmcapi",))
        tool, add_on = self.build_c("tool.c", "-shared", "-fPIC"), find_library(self.add_on)
        for preload in f"{tool} {add_on}", f"{add_on} {tool}":
            result = self.run_mpiexec(2, "env", f"LD_PRELOAD={preload}", program)
            self.assertEqual(sorted(result.stdout.splitlines()), ["barriers: 2", "barriers: 4"])
            regions = self.load_regions()
            self.assertEqual((regions["MPI_Barrier",]["calls"], regions["solve", "MPI_Barrier"]["calls"]), (2, 2))
            work = regions["solve",]["ranks"]["work_ns"]
            self.assertEqual(work["max_rank"], 1)
            self.assertGreater(work["max"], max(3e8, 2 * work["min"]))
            self.assertEqual(get_bytes(regions["MPI_Isend",]), ([6400] * 2, [0, 0]))
            self.assertEqual(get_bytes(regions["MPI_Waitall",]), ([0, 0], [6400] * 2))


class Mpich(CommonTests, families.MpichTestCase):
    def test_a_program_may_configure_after_an_mpi_call(self):
        self.run_mpiexec(2, PMC_RUN, self.build_c("marked.c", "-DCONFIGURE", libraries=("pmcapi",)))
        regions = self.load_regions("configured.json")
        self.assertEqual(regions["solve", "MPI_Allreduce"]["sent_bytes"], 8)
        self.assertNotIn(("MPI_Barrier",), regions)


class OpenMpi(CommonTests, families.OpenMpiTestCase):
    def test_the_add_on_for_mpich_forwards_pointer_handles(self):
        find_library("pmcapi_mpi_mpich")
        result = self.run_mpiexec(3, PMC_RUN, "--mpi", "mpich", self.build_c("calls.c"))
        self.assertIn("use libpmcapi_mpi_openmpi", result.stderr)


main()
