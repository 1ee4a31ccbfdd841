#!/usr/bin/env python3
"""Tests the overview, the views, comparisons, scaling and the roofline of pmc_report on simulated runs."""
import csv
import io
import json
import os
import re
import sys
from pathlib import Path

from sample import LONG_NAMES, find_cells, make_report, make_row, save_json
from simulation import MS, save_job, save_kernels, save_roofline, save_simulation

sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "region"))
from fixture import ENV, RegionTestCase, main  # noqa: E402


class ReportTestCase(RegionTestCase):
    def print_report(self, *arguments):
        output = self.run_pmc_report(*arguments).stdout
        self.assertLessEqual(max(map(len, output.splitlines())), 120, output)
        return output

    def read_overview(self, *arguments):
        """Returns the text of each finding by its title, on one line."""
        findings = re.split(r"\n(?=\S)", self.print_report(*arguments).split("\n\n")[1])
        return {finding[:12].strip(): " ".join(finding[12:].split()) for finding in findings}

    def read_csv(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.run_pmc_report("--csv", *arguments).stdout)))

    def list_names(self, *arguments):
        return [line["region"] for line in self.read_csv(*arguments)]

    def expect_failure(self, status, *arguments, **options):
        result = self.run_pmc_report(*arguments, check=False, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr


class Overview(ReportTestCase):
    def test_a_slow_rank_is_named_although_all_take_equally_long(self):
        save_job(lambda rank, step: 9 if rank == 2 else 3)
        self.assertEqual(self.read_overview("."), {
            "Elapsed": "200 ms: work 45.0%, MPI 55.0%",
            "Efficiency": "parallel 45% = load balance 50% x communication 90%",
            "Slowest": "rank 2 works 100% longer than the mean, which costs 90 ms (45% of the run) "
                       "100% of that is in solve",
            "When": "unknown: record a trace with PMC_TRACE=1"})
        output = self.print_report(".")
        self.assertEqual(find_cells(output, "step")[1:8], ["80", "200 ms", "100.0%", "0 ns", "55%", "! 100%", "rank 2"])
        self.assertEqual(find_cells(output, "MPI_Allreduce")[1:7], ["80", "140 ms", "55.0%", "140 ms", "100%", "4"])
        step = self.read_csv(".")[0]
        self.assertEqual([step[key] for key in ("slowest", "imbalance_share_percent", "mpi_wait_ns")],
                         ["rank 2", "45.00", str(440 * MS)])

    def test_work_outside_regions_and_mpi_init(self):
        for rank, work_ms in enumerate((30, 90)):
            save_simulation(f"{rank}.json", [[("MPI_Init", 100), (None, work_ms), ("MPI_Barrier", 100 - work_ms)]],
                            rank, 2)
        overview = self.read_overview(".")
        self.assertEqual(overview["Elapsed"], "200 ms: MPI 70.0%, outside all regions 30.0%")
        self.assertEqual(overview["Efficiency"], "parallel 60% = load balance 67% x communication 90%")
        self.assertRegex(overview["Slowest"], "rank 1 works 50% .* is outside all regions")

    def test_without_mpi_regions_there_is_no_efficiency(self):
        for rank in range(2):
            save_simulation(f"{rank}.json", [[("solve", 10)]], rank, 2)
        self.assertRegex(self.read_overview(".")["Efficiency"], "^unknown: .* pmc_run")

    def test_a_slow_thread_and_serial_work(self):
        loop = "omp parallel main (app.c:7)"
        save_simulation("run.json", [[("setup", 50), (loop, [(None, 10), ("omp barrier", 40)])],
                                     [(None, 50), (loop, [(None, 50), ("omp barrier", 0)])]])
        overview = self.read_overview("run.json")
        self.assertEqual(overview["Elapsed"], "100 ms: work 55.0%, OpenMP waiting 45.0%")
        self.assertEqual(overview["Efficiency"], "parallel 55% = load balance 92% x communication 60%")
        self.assertEqual(overview["Slowest"],
                         f"thread 1 works 67% longer than the mean, which costs 20 ms (20% of the run) in {loop} "
                         "the main thread works outside parallel regions for 50% of the run, while the others wait")

    def test_a_rank_that_waits_for_its_workers_is_slow_there(self):
        loop = "omp parallel main (app.c:7)"
        for rank, join_ms in enumerate((0, 60)):
            save_simulation(f"{rank}.json", [[(loop, 10), ("omp join", join_ms), ("MPI_Barrier", 61 - join_ms)],
                                             [(None, join_ms), (loop, 10)]], rank, 2)
        self.assertRegex(self.read_overview(".")["Slowest"], "^rank 1 .* 100% of that is in omp join")

    def test_more_working_threads_than_cpus_are_a_warning(self):
        loop = "omp parallel main (app.c:7)"
        concurrent, successive = [[(loop, 10)]] * 3, [[(loop, 10)], [(loop, 5)], [(None, 5), (loop, 5)]]
        warning = "3 threads share 2 CPUs on node, which distorts times, imbalances and rates"
        for programs, cpu_count, expected in (concurrent, 2, warning), (concurrent, 3, None), (successive, 2, None):
            report = json.loads(Path(save_simulation("run.json", programs)).read_text())
            report["processes"][0]["cpu_count"] = cpu_count
            self.assertEqual(self.read_overview(save_json("run.json", report)).get("Warning"), expected)

    def test_only_a_costly_imbalance_is_marked(self):
        for rank in range(2):
            save_simulation(f"{rank}.json", [[("small", 1 + 8 * rank), ("MPI_Barrier", 9 - 8 * rank), ("large", 990)]],
                            rank, 2)
        self.assertEqual(find_cells(self.print_report("."), "small")[5:7], ["80%", "rank 1"])
        self.assertRegex(self.read_overview(".")["Slowest"], "^none")

    def test_a_slow_host(self):
        save_job(lambda rank, step: 9 if rank >= 2 else 3, ranks_per_host=2)
        self.assertRegex(self.read_overview(".")["Slowest"], "rank 2 on node1 .* ranks on node1 are slow too, by 50%")
        self.assertEqual([(line["host"], line["instructions"], line["share_percent"])
                          for line in self.read_csv("--by", "host", ".") if line["region"] == "step/solve"],
                         [("node0", "120000", "30.00"), ("node1", "360000", "90.00")])
        self.assertEqual(find_cells(self.print_report("--by", "host", "."), "| node1")[1], "40")


def get_disturbed_work_ms(rank, step):
    return 29 if rank == 1 and 6 <= step <= 10 else 9


class Steps(ReportTestCase):
    def test_the_steps_of_an_imbalance_are_named(self):
        save_job(get_disturbed_work_ms, min_call_ms=0)
        self.assertEqual(self.read_overview(".")["When"],
                         "steps 6-10 of 20, from 50 ms to 200 ms: 100% of the imbalance; the slowest is rank 1 "
                         "a step begins at each call of step")
        self.assertIn("each call of solve", self.read_overview("--step", "solve", ".")["When"])
        self.assertIn('no region "absent"', self.expect_failure(1, "--step", "absent", "."))

    def test_a_collective_marks_the_steps_of_an_unmodified_program(self):
        save_job(get_disturbed_work_ms, step_name=None, min_call_ms=0)
        self.assertRegex(self.read_overview(".")["When"], "^steps 5-9 of 19, .* rank 1 .* of MPI_Allreduce")

    def test_many_steps_with_a_changing_slowest_rank(self):
        save_job(lambda rank, step: 9 if rank == step % 2 else 3, 2, 450, min_call_ms=0)
        self.assertEqual(self.read_overview(".")["Slowest"][:4], "none")
        self.assertRegex(self.read_overview(".")["When"], "throughout, 30% of the run; the slowest rank varies")

    def test_dropped_calls_leave_intervals_of_time(self):
        save_job(get_disturbed_work_ms, step_name=None, min_call_ms=2)
        self.assertRegex(self.read_overview(".")["When"], r"^from 60 ms to 201 ms: 99% .* rank 1$")  # of 59 to 199
        self.assertIn("the trace lacks calls shorter than 2 ms", self.print_report("."))

    def test_the_threads_of_one_process(self):
        loop = "omp parallel main (app.c:7)"
        work = [30 if step == 3 else 10 for step in range(1, 11)]
        save_simulation("run.json", [[("step", [(loop, 10), ("omp join", ms - 10)]) for ms in work],
                                     [("step", [(loop, ms)]) for ms in work]], min_call_ms=0)
        self.assertRegex(self.read_overview(".")["When"], "^step 3 of 10, from 20 ms to 50 ms: 100% .* thread 1")

    def test_a_missing_trace_is_a_note(self):
        save_job(get_disturbed_work_ms, min_call_ms=0)
        os.remove("run.2.trace")
        self.assertIn("Note: no time steps", self.run_pmc_report(".").stdout)


class Views(ReportTestCase):
    def save_tree(self):
        return save_simulation("run.json", [[
            ("read", [("copy", 5), ("parse", 1)]),
            ("solve", [(None, 2), ("copy", 20), ("refine", [(None, 30), ("solve", [(None, 8), ("copy", 10)])])]),
            ("write", 24)]])

    def test_sort_and_top(self):
        self.assertEqual(self.list_names("--sort", "time", "-d", "2", self.save_tree()),
                         ["solve", "solve/refine", "solve/copy", "write", "read", "read/copy", "read/parse"])
        self.assertEqual(self.list_names("--top", "3", "run.json"), ["solve", "solve/refine", "write"])
        self.assertEqual(self.list_names("--top", "1", "--sort", "Instructions", "--exclusive", "run.json"),
                         ["solve", "solve/refine"])
        self.assertIn("--top omits 6 regions", self.print_report("--top", "3", "run.json"))
        self.assertRegex(self.expect_failure(1, "--sort", "size", "run.json"), '"size".* imbalance.* instructions')

    def test_a_flat_view_counts_recursion_once(self):
        self.assertEqual([(line["region"], line["calls"], line["wall_ns"], line["instructions"], line["share_percent"])
                          for line in self.read_csv("--flat", "--top", "4", self.save_tree())],
                         [(name, str(calls), str(ms * MS), str(ms * 1000), f"{share}.00") for name, calls, ms, share in
                          (("copy", 3, 35, 35), ("refine", 1, 48, 30), ("write", 1, 24, 24), ("solve", 2, 70, 10))])
        self.assertEqual(self.read_overview("run.json")["Most time"],
                         "35.0% copy 30.0% refine, outside nested regions 24.0% write "
                         "10.0% solve, outside nested regions 1.0% parse")

    def test_long_names_and_many_events_fit(self):
        events = [{"name": f"some-event-{i}"} for i in range(12)]
        paths = [[name] for name in LONG_NAMES] + [["x"] * depth for depth in range(1, 40)]
        rows = [make_row(i, 10**12, [10**15 + e for e in range(12)], 10**9) for i in range(len(paths))]
        save_json("run.json", make_report(paths, [rows, rows], events=events))
        output = self.print_report("run.json")
        for name in "omp fem::Solver::assemble (solver.hpp:120)", "omp Grid::operator<< (grid.cc:9)", \
                "omp run::{lambda#2}::operator() (main.cc:31)":
            self.assertIn(f"\n{name}  ", output)
        self.assertEqual([output.count(f"{10**15 * 2 + 2 * e:,}") for e in range(12)], [len(paths)] * 12)
        self.assertIn("--full-names", output)
        self.print_report("-c", "run.json", "run.json")
        for name in LONG_NAMES:
            self.assertIn(name, self.run_pmc_report("--full-names", "run.json").stdout)

    def test_the_top_down_tree_marks_the_bottleneck(self):
        nodes = (("retiring", "", 45), ("frontend-bound", "", 15), ("backend-bound", "", 40),
                 ("tma_core_bound", "tma_backend_bound", 12), ("tma_memory_bound", "tma_backend_bound", 28),
                 ("tma_dram_bound", "tma_memory_bound", 9), ("loop", "loop", 99))
        metrics = [{"name": name, "parent": parent, "formula": str(value)} for name, parent, value in nodes]
        save_simulation("run.json", [[("solve", 10)]], metrics=metrics)
        self.assertEqual(self.print_report("run.json").split("Top-down of solve\n")[1].split("\n\n")[0].splitlines(), [
            "  retiring            45.0%",
            "  frontend-bound      15.0%",
            "  backend-bound       40.0%",
            "    tma_core_bound    12.0%",
            "    tma_memory_bound  28.0%  <- bottleneck",
            "      tma_dram_bound   9.0%"])

    def test_new_definitions_apply_to_an_existing_report(self):
        save_json("run.json", make_report([["a"]], [[make_row(0, MS, [MS // 2, 6000], calls=3)]],
                                          metrics=[{"name": "per-call", "formula": "1"}]))
        Path("mine.pmc").write_text("metric per-call = instructions / calls\nmetric absent = app::cells / calls\n")
        result = self.run_pmc_report("--csv", "--definitions", "mine.pmc", "run.json")
        self.assertEqual(next(csv.DictReader(io.StringIO(result.stdout)))["per-call"], "2000")
        self.assertRegex(result.stderr, '"absent".*app::cells')
        self.assertEqual(self.load_regions("-M", "cpu-utilisation", "run.json")["a",]["metrics"],
                         {"per-call": 1, "cpu-utilisation": 0.5})
        self.assertIn("cycles", self.expect_failure(1, "--metrics", "ipc", "run.json"))

    def test_device_events_and_gauges_have_their_units(self):
        events = [{"name": "power", "label": "power (device-wide)", "unit": "mW", "domain": "device", "kind": "gauge"},
                  {"name": "clock", "unit": "Hz", "kind": "gauge"}, {"name": "heat", "unit": "mdegC", "kind": "gauge"}]
        columns = [{"event": "power", "package": 0}, {"event": "clock"}, {"event": "heat"}]
        rows = [make_row(0, MS, [22_200, 2_500_000_000, 55_000]), make_row(1, MS, [30_000, 10**9, 40_000])]
        save_json("run.json", make_report([["a"], ["a", "a"]], [rows], events=events, columns=columns))
        output = self.print_report("run.json")
        self.assertEqual(find_cells(output, "region")[-3], "power (device-wide)")
        self.assertEqual(find_cells(output, "a ")[-3:], ["22.2 W", "2.50 GHz", "55.0 degC"])
        self.assertEqual([self.read_csv("run.json")[0][key] for key in ("power", "power scope")],
                         ["22200", "device-wide"])

    def test_tokens_span_the_read_buffer(self):
        """The padding moves each byte of the rest of the file across the end of the first 64 KiB."""
        text = json.dumps(make_report([['a"\\]}']], [[make_row(0, 123456789, [None, 2**63 - 1], extra=["]\\"])]]))
        for shift in range(len(text)):
            Path(f"{shift}.json").write_text('{"padding":"' + "x" * (2**16 - 14 - shift) + '",' + text[1:])
        lines = self.read_csv("--by", "rank", ".")
        self.assertEqual([(line["region"], line["wall_ns"], line["task-clock"], line["instructions"])
                          for line in lines],
                         [('a"\\\\]}', "123456789", "", str(2**63 - 1))] * len(text))


def save_loops(name, *loops, **options):
    """Each loop is a line number and its milliseconds."""
    return save_simulation(name, [[("init", 50)] + [(f"omp parallel main (app.c:{line})", ms) for line, ms in loops]],
                           **options)


class Comparison(ReportTestCase):
    def list_changes(self, *arguments):
        return [(line["old"], line["new"]) for line in self.read_csv("-c", *arguments)
                if line["quantity"] == "instructions"]

    def test_regions_match_across_a_line_shift(self):
        save_loops("old.json", (10, 5), (12, 7))
        save_loops("new.json", (12, 200), (14, 7))
        self.assertEqual(self.list_changes("old.json", "new.json")[1:], [("5000", "200000"), ("7000", "7000")])
        self.assertIn("(app.c:12): time grew by 3900.0%",
                      self.expect_failure(3, "-c", "old.json", "-t", "9", "new.json"))
        save_loops("new.json", (11, 5), (12, 90), (15, 7))
        self.assertEqual(self.list_changes("old.json", "new.json")[1:],
                         [("5000", "5000"), ("", "90000"), ("7000", "7000")])

    def test_programs_with_different_names_match(self):
        for name, ms in ("old", 5), ("new", 8):
            save_simulation(f"{name}.json", [[("MPI_Init", 1), (f"app-{name}", [("MPI_Barrier", ms)])]])
        self.assertEqual(self.list_changes("old.json", "new.json")[1:], [("5000", "8000")] * 2)

    def test_unmatched_regions_do_not_pass_silently(self):
        save_simulation("old.json", [[("init", 50), ("main", [("solve", 10)])]])
        for program, status, message in (
                ([("init", 50), ("main", [("solve", 10)]), ("log", 2)], 0, "log: it is only in the new run"),
                ([("init", 50), ("main", [("solve", 10)]), ("log", 30)], 3, "add 50.0% to the time of the old ones"),
                ([("init", 50), ("main", [("renamed", 10)])], 0, "main/solve: it is only in the old run"),
                ([("init", 50), ("renamed", 20)], 3, "add 100.0% to the time of those that are gone"),
                ([("init", 50), ("main", [("solve", 10)]), (None, 60)], 0, "the elapsed time grew by 100.0%")):
            save_simulation("new.json", [program])
            self.assertIn(message, self.expect_failure(status, "-c", "old.json", "-t", "10", "new.json"))

    def test_repeated_runs_give_the_noise(self):
        for side, times in ("old", (90, 100, 110)), ("noisy", (100, 110, 120)), ("slow", (140, 150, 160)):
            os.mkdir(side)
            for ms in times:
                save_simulation(f"{side}/{ms}.json", [[("solve", ms)]], run=f"{side}{ms}")
        # The deviation is 10 ms, so the noise is 2.776 * 10 * sqrt(2 / 3) ms.
        self.assertEqual(find_cells(self.print_report("-c", "old", "noisy"), "solve")[1:5],
                         ["100 ms", "110 ms", "+10.0%", "22.7%"])
        self.assertIn("but the noise is 22.7%", self.expect_failure(0, "-c", "old", "-t", "5", "noisy"))
        self.expect_failure(3, "-c", "old", "-t", "5", "slow")
        self.expect_failure(3, "-c", "old", "-t", "5", "slow/160.json")
        comparison = json.loads(self.run_pmc_report("--json", "-c", "old", "slow").stdout)
        self.assertEqual(comparison["old"]["run_count"], 3)
        self.assertAlmostEqual(comparison["regions"][0]["changes"]["time"]["noise_percent"], 22.666, 2)

    def test_counts_are_per_process_if_the_sizes_differ(self):
        for rank_count in 2, 4:
            os.mkdir(str(rank_count))
            save_job(lambda rank, step: 9, rank_count, prefix=f"{rank_count}/run")
        self.assertEqual(self.list_changes("2", "4")[0], ("200000", "200000"))
        self.assertIn("counts are per process", self.expect_failure(0, "-c", "2", "-t", "instructions=1", "4"))
        self.assertIn("not repetitions", self.expect_failure(1, "-c", "2", "2", "4"))

    def test_scaling(self):
        for prefix, rank_count, work_ms in ("c", 8, 4), ("a", 2, 19), ("b", 4, 8), ("again", 4, 10):
            save_job(lambda rank, step: work_ms, rank_count, prefix=prefix)
        output = self.print_report("--scaling", ".")
        self.assertEqual([find_cells(output, title)[1:] for title in
                          ("ranks x", "runs", "elapsed", "speedup", "strong", "weak", "communication", "solve")],
                         [["2 x 1", "4 x 1", "8 x 1"], ["1", "2", "1"], ["400 ms", "200 ms", "100 ms"],
                          ["1.00", "2.00", "4.00"], ["100%"] * 3, ["100%", "200%", "400%"], ["95%", "90%", "80%"],
                          ["380 ms", "180 ms", "80 ms", "4.75"]])
        self.assertIn({"ranks": "4", "threads": "4", "region": "step/solve", "quantity": "time_ns",
                       "value": str(180 * MS)}, self.read_csv("--scaling", "."))
        self.assertIn("different numbers", self.expect_failure(1, "--scaling", "a.0.json", "a.1.json"))


class Roofline(ReportTestCase):
    def test_each_region_is_under_its_roof(self):
        for events in ("app::flops", "app::bytes"), ("flops-dp", "app::bytes"):
            output = self.print_report("--roofline=" + save_roofline(), save_kernels(events=events))
            self.assertEqual([find_cells(output, name)[3:] for name in ("triad", "cached", "product")],
                             [["0.100", "0.90", "9.00", "memory", "90%"], ["0.100", "4.00", "40.00", "L2", "50%"],
                              ["20.000", "40.00", "2.00", "compute", "80%"]])
            self.assertIn(f"FLOPs are {events[0]}; bytes are app::bytes", output)
            self.assertNotIn("\nsetup", output)

    def test_the_roof_depends_on_the_threads_and_the_precision(self):
        output = self.print_report("--roofline=" + save_roofline(), save_kernels(thread_count=3))
        self.assertEqual(find_cells(output, "triad")[2:], ["3", "0.100", "2.70", "27.00", "memory", "108%"])
        output = self.print_report("--roofline=roofs.json", save_kernels(events=("flops-sp", "app::bytes")))
        self.assertEqual(find_cells(output, "product (single)")[-2:], ["compute", "40%"])

    def test_nested_regions_are_indented_and_their_share_matches_their_counts(self):
        rows = [make_row(0, 4 * MS, [400, 400], self_ns=MS, self_counts=[100, 100]), make_row(1, 3 * MS, [300, 300])]
        save_json("run.json", make_report([["outer"], ["outer", "inner"]], [rows],
                                          events=[{"name": "app::flops"}, {"name": "app::bytes"}]))
        self.assertIn("\n  inner ", self.print_report("--roofline=" + save_roofline(), "run.json"))
        for options, expected in ([], "100.0%"), (["--flat"], "100.0%"), (["--exclusive"], "25.0%"):
            self.assertEqual(find_cells(self.print_report("--roofline=roofs.json", *options, "run.json"), "outer")[1],
                             expected)

    def test_hardware_traffic_is_preferred(self):
        events = [{"name": name} for name in ("flops", "app::bytes", "memory-read-bytes", "memory-write-bytes",
                                              "llc-misses")]
        rows = [make_row(0, MS, [6400, 1, 300, 100, 1]), make_row(1, MS, [6400, None, None, None, 50])]
        save_json("run.json", make_report([["first"], ["second"]], [rows], events=events))
        output = self.print_report("--roofline=" + save_roofline(), "run.json")
        self.assertEqual([find_cells(output, name)[3] for name in ("first", "second")], ["16.000", "~2.000"])

    def test_the_saved_roofs_of_the_host_or_its_cpu_are_used(self):
        environment = {**ENV, "XDG_DATA_HOME": os.getcwd()}
        self.assertIn("run pmc_avail --roofline", self.expect_failure(1, "--roofline", save_kernels(), env=environment))
        os.makedirs("pmcapi/roofline")
        save_roofline("pmcapi/roofline/a.json", "a", "Other CPU")
        for host in "login", "node":
            save_roofline(f"pmcapi/roofline/{host}.json", host)
            self.assertIn(f"Roofs of {host} ",
                          self.run_pmc_report("--roofline", "kernels.json", env=environment).stdout)

    def test_unusable_input_is_rejected(self):
        self.assertIn("PMC_EVENTS=app::flops,app::bytes",
                      self.expect_failure(1, "--roofline=" + save_roofline(), save_kernels(events=("a", "b"))))
        roofs = json.loads(Path("roofs.json").read_text())
        for change in {"version": 2}, {"roofs": []}, {"roofs": [{"cores": 1}]}, {"format": 1}:
            save_json("bad.json", {**roofs, **change})
            self.assertIn("bad.json: ", self.expect_failure(1, "--roofline=bad.json", save_kernels()))


main()
