#!/usr/bin/env python3
"""Real mpiexec runs of MPICH and Open MPI on this machine, with and without the add-on."""
import glob
import json
import math
import os
import subprocess

import families
from families import PMC_RUN, build_program, find_library, main

UNSHARE = "unshare", "--map-root-user", "--uts", "--mount", "--time"
# Run by each rank. The ranks alternate between two hosts. The second has a clock that is 1000 s ahead, and does not
# see the files in out/.
SECOND_HOST_SCRIPT = f"""[ $((${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}} % 2)) = 0 ] && exec "$@"
exec {" ".join(UNSHARE)} --monotonic 1000 --fork sh -c 'hostname second && mount -t tmpfs none out && exec "$@"' - "$@"
"""


class Real(float):
    """Compares with a tolerance, because a sum of reals depends on the order of its terms."""

    def __eq__(self, other):
        return math.isclose(self, other, rel_tol=1e-9, abs_tol=2e-6)


class CommonTests:
    def build_mpi_program(self, source="tests/mpi/programs/ranks.c", linked=True):
        return build_program(self.find_command("mpicc"), source, libraries=(self.add_on,) * linked + ("pmcapi",))

    def check_merged(self, ranks, *files):
        regions = self.load_regions(*files)
        faults = {rank: 100 * (rank + 1) for rank in range(ranks) if rank != 1 or ranks == 2}
        work = regions["work",]
        self.assertEqual([entry["rank"] for entry in work["by_rank"]], list(faults))
        self.assertEqual(regions["even",]["calls"], (ranks + 1) // 2)
        self.assertEqual(regions["around finalize",]["calls"], len(faults))

        self.skip_unless_exact_faults()
        self.assertEqual({entry["rank"]: entry["counts"]["page-faults"] for entry in work["by_rank"]}, faults)
        self.assertEqual(work["counts"]["page-faults"], sum(faults.values()))
        actual = work["ranks"]["counts"]["page-faults"]
        self.assertEqual((actual["min"], actual["max"], actual["max_rank"]), (100, 100 * ranks, ranks - 1))
        self.assertAlmostEqual(actual["mean"], sum(faults.values()) / len(faults), places=6)

    def check_one_report(self, result):
        self.assertEqual(glob.glob("*.json"), ["run.json"])
        self.assertEqual(result.stderr.count("pmcapi:"), 1, result.stderr)
        self.check_totals("run.json")

    def check_totals(self, path):
        """The totals that the ranks reduced must equal those that pmc_report computes from the rows."""
        with open(path, encoding="utf-8") as file:
            merged = json.load(file, parse_float=Real)
        recomputed = json.loads(self.run_pmc_report("--json", path).stdout, parse_float=Real)
        for key in "ranks", "missing_ranks", "events", "columns", "regions":
            self.assertTrue(merged[key] == recomputed[key], key)
        self.assertEqual([process["rank"] for process in merged["processes"]], list(range(merged["ranks"])))
        self.assertEqual(glob.glob(os.path.join(os.path.dirname(path), ".pmcapi*")), [])
        return merged

    def create_energy_zones(self):
        zones = "root/sys/class/powercap/intel-rapl:"
        for package in range(16):
            os.makedirs(f"{zones}{package}", exist_ok=True)
            for name, contents in ("name", f"package-{package}"), ("energy_uj", "1000000"), \
                    ("max_energy_range_uj", "262143000000"):
                with open(f"{zones}{package}/{name}", "w", encoding="ascii") as file:
                    file.write(contents + "\n")
        return zones + "0/energy_uj"

    def test_linked_add_on_merges_1_2_and_13_ranks(self):
        for ranks in 1, 2, 13:
            self.check_one_report(self.run_mpiexec(ranks, self.build_mpi_program()))
            self.assertNotIn("missing", self.run_pmc_report("run.json").stdout)
            if ranks > 1:
                self.check_merged(ranks)

    def test_preloaded_add_on_merges_and_removes_interval_files(self):
        self.check_one_report(self.run_mpiexec(3, "env", f"LD_PRELOAD={find_library(self.add_on)}",
                                               self.build_mpi_program(linked=False), PMC_INTERVAL="0.01"))
        self.check_merged(3)

    def test_a_rank_with_a_report_over_16_mib_merges_between_small_ones(self):
        os.close(os.open("run.json", os.O_CREAT, 0o640))
        self.check_one_report(self.run_mpiexec(3, self.build_mpi_program(), "large"))
        self.assertEqual(os.stat("run.json").st_mode & 0o777, 0o640)
        with open("run.json", encoding="utf-8") as file:
            regions = {tuple(region["path"]): region for region in json.load(file)["regions"]}
        deep_paths = [path for path in regions if len(path[0]) == 4096]
        self.assertGreater(sum(len(name) for path in deep_paths for name in path), 16 << 20)
        self.assertEqual([(len(path), regions[path]["by_rank"][0]["rank"], regions[path]["calls"])
                          for path in deep_paths],
                         [(depth, 1, 1) for depth in range(1, 93)])
        self.skip_unless_exact_faults()
        self.assertEqual([entry["counts"]["page-faults"] for entry in regions["work",]["by_rank"]], [100, 300])

    def test_without_the_add_on_each_rank_writes_and_the_missing_one_is_named(self):
        self.run_mpiexec(4, self.build_mpi_program(linked=False))
        files = sorted(glob.glob("*.json"))
        self.assertEqual(files, ["run.0.json", "run.2.json", "run.3.json"])
        self.assertIn("missing rank 1 (1 of 4)", self.run_pmc_report(".").stdout)
        self.check_merged(4, *files)

        self.run_mpiexec(2, self.build_mpi_program(linked=False))
        self.assertIn("different runs", self.run_pmc_report(".", check=False).stderr)
        self.check_merged(2, "--run", "latest", ".")

    def test_a_rank_without_the_add_on_does_not_hang_the_others(self):
        result = self.run_mpiexec(1, self.build_mpi_program(linked=False), ":", "-n", "3", self.build_mpi_program())
        self.assertIn("rank 0 has not loaded libpmcapi_mpi", result.stderr)
        self.check_merged(4, "run.0.json", "run.2.json", "run.3.json")

    def test_a_failed_write_of_the_merged_report_keeps_those_of_the_ranks(self):
        os.symlink("absent/run.json", "run.json")
        self.assertRegex(self.run_mpiexec(2, self.build_mpi_program()).stderr, "cannot merge.*run.json: No such file")
        self.check_merged(2, "run.0.json", "run.1.json")

    def check_abort(self, program):
        with self.assertRaisesRegex(AssertionError, "exited with 7:"):
            self.run_mpiexec(2, program, "abort")
        self.assertIn("ended by MPI_Abort", self.run_pmc_report("run.0.json").stdout)
        self.assertEqual(self.load_regions("run.0.json")["work",]["calls"], 1)
        os.remove("run.0.json")

    def test_an_aborting_rank_writes_its_report(self):
        self.check_abort(self.build_mpi_program())

    def test_the_add_on_of_the_other_mpi_warns_and_loses_nothing(self):
        result = self.run_mpiexec(2, "env", f"LD_PRELOAD={find_library('pmcapi_mpi_' + self.other_family)}",
                                  self.build_mpi_program(linked=False))
        self.assertIn(f"use lib{self.add_on}", result.stderr)
        self.check_merged(2, "run.0.json", "run.1.json")

    def test_fortran_modules_merge(self):
        for flags in ["-DMPI_MODULE=mpi"], ["-DMPI_MODULE=mpi_f08", "-DNO_ERROR_ARGUMENT"]:
            program = build_program(self.find_command("mpif90"), "tests/mpi/programs/ranks.F90", *flags,
                                    libraries=(self.add_on, "pmcapi_fortran", "pmcapi"))
            self.check_one_report(self.run_mpiexec(2, program))
            self.assertEqual([entry["calls"] for entry in self.load_regions()["work",]["by_rank"]], [1, 2])
            os.remove("run.json")
        self.check_abort(program)

    def test_energy_counts_once_for_ranks_that_share_a_package(self):
        for linked in True, False:
            self.run_mpiexec(3, self.build_mpi_program(linked=linked), self.create_energy_zones(),
                             PMC_EVENTS="energy-pkg", PMC_SYSROOT=os.path.abspath("root"), PMC_OUTPUT=f"{linked}/")
            if linked:
                self.check_totals(*glob.glob("True/*.json"))
            energy = self.load_regions(str(linked))["energy",]
            self.assertEqual((energy["calls"], energy["counts"]["energy-pkg"]), (3, 5 * 10**9))
            self.assertAlmostEqual(energy["metrics"]["package-power"] * energy["threads"]["wall_ns"]["max"] / 1e9, 5)

    def test_the_example(self):
        """pmc_run must not load a second add-on."""
        result = self.run_mpiexec(2, PMC_RUN, "--mpi", self.other_family, self.build_mpi_program("examples/mpi.c"))
        self.check_one_report(result)
        self.assertEqual({path[-1]: region["calls"] for path, region in self.load_regions().items()},
                         {"step": 10, "compute": 10, "exchange": 10, "MPI_Allreduce": 10})


class Mpich(CommonTests, families.MpichTestCase):
    def run_on_two_hosts(self, ranks, *arguments, **environment):
        if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode:
            self.skipTest("namespaces are not permitted")
        os.mkdir("out")
        self.run_mpiexec(ranks, "sh", "-c", SECOND_HOST_SCRIPT, "-", self.build_mpi_program(), *arguments,
                         PMC_OUTPUT="out/run.json", UCX_TLS="self,sysv", **environment)
        return self.check_totals("out/run.json")

    def test_each_host_has_its_own_clock_and_shared_counters(self):
        merged = self.run_on_two_hosts(5, self.create_energy_zones(), PMC_EVENTS="energy-pkg", PMC_TRACE="1",
                                       PMC_SYSROOT=os.path.abspath("root"))
        self.assertEqual(merged["regions"][0]["counts"]["energy-pkg"], 10 * 10**9)
        for rank, process in enumerate(merged["processes"]):
            self.assertEqual(process["host"] == "second", rank % 2 == 1)
            self.assertAlmostEqual(process["clock_offset_ns"], -10**12 * (rank % 2), delta=process["clock_error_ns"])
            self.assertLess(process["clock_error_ns"], 10**9)

    def test_a_large_report_needs_no_shared_file_system(self):
        self.assertEqual(max(len(region["path"]) for region in self.run_on_two_hosts(3, "large")["regions"]), 92)

    def test_the_ranks_may_count_different_events(self):
        self.check_one_report(self.run_mpiexec(
            2, self.build_mpi_program(), ":", "-n", "2", "env", "PMC_EVENTS=task-clock,page-faults",
            self.build_mpi_program()))
        self.assertEqual(self.load_regions()["work",]["partial"], {"task-clock": True})

    def test_a_late_rank_is_waited_for_without_a_checkpoint(self):
        self.check_one_report(self.run_mpiexec(2, self.build_mpi_program(), "late"))

    def test_without_a_name_service_the_wait_has_a_timeout(self):
        result = self.run_mpiexec(1, "env", "-u", "HYDI_CONTROL_FD", self.build_mpi_program(), ":",
                                  "-n", "1", self.build_mpi_program(linked=False), PMC_MPI_TIMEOUT="1")
        self.assertIn("within 1 s (PMC_MPI_TIMEOUT)", result.stderr)
        self.check_merged(2, "run.0.json", "run.1.json")


class OpenMpi(CommonTests, families.OpenMpiTestCase):
    pass


main()
