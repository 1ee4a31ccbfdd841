#!/usr/bin/env python3
"""PMC_TRACE and pmc_report --trace."""
import collections
import decimal
import glob
import json
import os
import re
import shutil
import signal
import subprocess

from fixture import ENV, LIBRARY_DIRECTORY, RegionTestCase, build_program, main, run_command

TOUCH = 'touch "<\n'
STEP_FAULTS = [10, 20, 30, 40, 50]


def select_events(events, phase, name=None):
    return [event for event in events if event["ph"] == phase and name in (None, event["name"])]


class Trace(RegionTestCase):
    def record_trace(self, mode, **environment):
        return self.run_program(build_program("gcc", "traced.c"), mode, **{"PMC_TRACE": "1", **environment})

    def load_events(self, *files):
        self.result = self.run_pmc_report("--trace", *(files or ["run.json"]))
        events = json.loads(self.result.stdout, parse_float=decimal.Decimal)["traceEvents"]
        self.check_nesting(events)
        return events

    def check_nesting(self, events):
        stacks = collections.defaultdict(list)
        for event in sorted(select_events(events, "X"), key=lambda event: (event["ts"], -event["dur"])):
            stack = stacks[event["pid"], event["tid"]]
            while stack and stack[-1] <= event["ts"]:
                stack.pop()
            self.assertTrue(not stack or event["ts"] + event["dur"] <= stack[-1], event)
            stack.append(event["ts"] + event["dur"])

    def run_failing_conversion(self):
        result = subprocess.run([self.pmc_report, "--trace", "run.json"], capture_output=True, text=True, env=ENV,
                                check=False)
        self.assertEqual(result.returncode, 1)
        return result.stderr

    def test_the_calls_of_every_thread_add_up_to_the_report(self):
        self.record_trace("threads", PMC_EVENTS="task-clock,page-faults")
        events = self.load_events()
        for path, region in self.load_regions().items():
            with self.subTest(path):
                calls = select_events(events, "b" if path == ("overlapping",) else "X", path[-1])
                self.assertEqual(sum("joined" not in call["args"] for call in calls), region["calls"])
                self.assertEqual(sum(call["args"]["page-faults"] for call in calls), region["counts"]["page-faults"])
                # A difference of clocks can be negative by a few nanoseconds, which a call rounds up to 0.
                self.assertAlmostEqual(sum(call["args"]["task-clock"] for call in calls),
                                       region["counts"]["task-clock"], delta=region["counts"]["task-clock"] / 100)
        self.assertEqual({event["args"]["name"] for event in select_events(events, "M", "thread_name")},
                         {"thread 0", "thread 1"})
        self.assertEqual(len(select_events(events, "e")), 1)
        for call in select_events(events, "X", "MPI_Wait"):
            self.assertEqual(call["cat"], "mpi")
            self.assertGreater(call["dur"], 1990)
        self.assertLess(os.path.getsize("run.trace"), 12 * len(select_events(events, "X")))

        self.skip_unless_exact_faults()
        self.assertEqual([call["args"]["page-faults"] for call in select_events(events, "X", TOUCH)], 2 * STEP_FAULTS)
        self.assertEqual([call["args"]["page-faults"] for call in select_events(events, "X", "step")], 2 * STEP_FAULTS)

    def test_a_counter_track_integrates_to_the_count(self):
        self.record_trace("plain")
        events = self.load_events()
        track = select_events(events, "C", "thread 0 page-faults")
        integral = sum(event["args"]["per second"] * (following["ts"] - event["ts"]) / 1000000
                       for event, following in zip(track, track[1:]))
        self.assertAlmostEqual(float(integral), self.load_regions()["run",]["counts"]["page-faults"], delta=0.01)
        self.assertEqual(track[-1]["args"]["per second"], 0)

    def test_a_full_trace_drops_the_shortest_calls_and_says_so(self):
        result = self.record_trace("many", PMC_TRACE_LIMIT="1", PMC_EVENTS="task-clock")
        self.assertIn("PMC_TRACE_LIMIT=1", result.stderr)
        self.assertLess(os.path.getsize("run.trace"), 1.05 * 2**20)
        events = self.load_events()
        dropped_count, min_ns = map(int, re.search(r"lacks (\d+) calls.* (\d+) ns", self.result.stderr).groups())
        self.assertEqual(dropped_count + len(select_events(events, "X")),
                         sum(region["calls"] for region in self.load_regions().values()))
        self.assertLess(min_ns, 2e6)
        self.assertEqual([len(select_events(events, "X", name)) for name in ("run", "step", "MPI_Wait")], [1, 5, 5])

    def test_a_signal_keeps_the_finished_and_the_open_calls(self):
        environment = {**ENV, "LD_LIBRARY_PATH": LIBRARY_DIRECTORY, "PMC_OUTPUT": "run.json", "PMC_TRACE": "1",
                       "PMC_EVENTS": "none"}
        result = run_command(build_program("gcc", "traced.c"), "signal", env=environment, check=False)
        self.assertEqual(result.returncode, -signal.SIGTERM)
        events = self.load_events()
        self.assertEqual(len(select_events(events, "X", "short")), 15000)
        (run,) = select_events(events, "X", "run")
        self.assertEqual(run["args"], {"open": True})
        self.assertLessEqual(run["ts"], select_events(events, "X", "step")[0]["ts"])

    def test_a_forked_child_has_its_own_trace_on_the_same_clock(self):
        self.record_trace("fork")
        self.assertEqual(len(glob.glob("run*.trace")), 2)
        events = self.load_events(*glob.glob("run*.json"))
        (run,) = [call for call in select_events(events, "X", "run") if "joined" not in call["args"]]
        steps = sorted(select_events(events, "X", "step"), key=lambda call: call["ts"])
        self.assertEqual([step["pid"] == run["pid"] for step in steps], 5 * [True] + 5 * [False])
        self.assertLess(steps[-1]["ts"] + steps[-1]["dur"], run["ts"] + run["dur"])

    def test_merged_ranks_are_shifted_by_their_clock_offsets(self):
        for rank in range(2):
            self.record_trace("plain", PMC_EVENTS="none", PMC_OUTPUT=f"{rank}.json", PMC_RUN_ID="job")
        starts = []
        for offset_ns in 0, 10**9:
            for rank in range(2):
                with open(f"{rank}.json", encoding="utf-8") as file:
                    report = json.load(file)
                report["ranks"] = 2
                report["processes"][0].update(rank=rank, clock_offset_ns=rank * offset_ns)
                with open(f"{rank}.json", "w", encoding="utf-8") as file:
                    json.dump(report, file)
            starts.append([call["ts"] for call in select_events(self.load_events("0.json", "1.json"), "X", "run")])
        self.assertEqual([after - before for before, after in zip(*starts)], [0, 10**6])

    def test_a_trace_is_found_beside_a_report_that_has_moved(self):
        self.record_trace("plain", PMC_OUTPUT="old/")
        shutil.move("old", "new")
        self.assertEqual(len(select_events(self.load_events(*glob.glob("new/*.json")), "X", "step")), 5)

    def test_a_missing_stale_or_truncated_trace_is_an_error(self):
        self.record_trace("plain")
        shutil.copy("run.trace", "stale")
        result = self.record_trace("plain", PMC_TRACE="yes")
        self.assertIn("PMC_TRACE=yes is neither 0 nor 1", result.stderr)
        self.assertIn("PMC_TRACE=1", self.run_failing_conversion())
        self.assertIn("PMC_TRACE_LIMIT=0 is not", self.record_trace("plain", PMC_TRACE_LIMIT="0").stderr)
        os.truncate("run.trace", os.path.getsize("run.trace") - 2)
        self.assertIn("truncated", self.run_failing_conversion())
        os.replace("stale", "run.trace")
        self.assertIn("another run", self.run_failing_conversion())
        os.remove("run.trace")
        self.assertIn("cannot find the trace run.trace", self.run_failing_conversion())


main()
