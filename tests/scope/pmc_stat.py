#!/usr/bin/env python3
"""Tests pmc_stat end to end, and compares its counts with those of perf stat."""

import csv
import json
import os
import pty
import re
import select
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from harness import SANITIZER_ENABLED, main, run_if  # noqa: E402

BUILD = Path(os.environ["PMC_BUILDDIR"])
STAT = str(BUILD / "pmc_stat")
WORKLOAD = str(BUILD / "tests/scope/workload")
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_PRIVILEGED = os.geteuid() == 0 or PARANOID <= 0
CPUS = sorted(os.sched_getaffinity(0))


def run_program(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, timeout=60, check=False, **options)


def count_with_perf(events, *command, options=()):
    if not shutil.which("perf"):
        raise unittest.SkipTest("perf is not installed")
    result = run_program("perf", "stat", "-x,", "-e", events, *options, "--", *command)
    counts = [line.split(",")[0] for line in result.stderr.splitlines()]
    if result.returncode != 0 or not all(count.isdigit() for count in counts):
        raise unittest.SkipTest(f"perf cannot count {events}")
    return [int(count) for count in counts]


def find_item(report, name):
    return next(item for item in report["events"] + report["metrics"] if item["name"] == name)


def get_value(report, name):
    return find_item(report, name)["value"]


class StatTestCase(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)
        self.output_path = self.directory / "report"
        self.marker = self.directory / "ran"

    def run_json(self, *arguments, status=0, **options):
        result = run_program(STAT, "--json", "-o", self.output_path, *arguments, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(self.output_path.read_text())

    def start_process(self, *arguments, **options):
        process = subprocess.Popen(arguments, text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def assert_between(self, number, low, high):
        self.assertTrue(low <= number <= high, f"{number} is not in {low}..{high}")

    def skip_unless_perf(self):
        if count_with_perf("page-faults:u", "true") == [0]:
            self.skipTest("perf counts nothing")

    def skip_unless_cpu_scope(self):
        count_with_perf("page-faults", "true", options=["-a"])

    def create_fake_package_pmus(self):
        """Returns the environment of a machine with two sockets."""
        self.skip_unless_cpu_scope()
        if CPUS[:2] != [0, 1]:
            self.skipTest("needs CPUs 0 and 1")
        for pmu, event, scale, unit in (
            ("power", "energy-pkg", "50e-9", "Joules"),
            ("uncore_imc_0", "cas_count_read", "6.103515625e-5", "MiB"),
        ):
            # The type and the event are those of cpu-clock, which counts nanoseconds.
            files = {"type": "1", "cpumask": "0,1", "format/event": "config:0-7"}
            files |= {f"events/{event}{suffix}": content for suffix, content in
                      (("", "event=0"), (".scale", scale), (".unit", unit))}  # fmt: skip
            for name, content in files.items():
                path = self.directory / "sys/bus/event_source/devices" / pmu / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content + "\n")
        return os.environ | {"PMC_SYSROOT": str(self.directory), "HWLOC_SYNTHETIC": "pack:2 core:1 pu:1"}


class Counts(StatTestCase):
    def test_page_faults_agree_with_perf(self):
        [expected] = count_with_perf("page-faults:u", WORKLOAD, "2000")
        actual = get_value(self.run_json("-e", "page-faults:u", WORKLOAD, "2000"), "page-faults:u")
        self.assert_between(actual, 6000, 6300)
        self.assert_between(actual, expected - 15, expected + 15)

    def test_writes_agree_with_perf_exactly(self):
        event = "mem:0x20000000:w:u"
        self.assertEqual(count_with_perf(event, WORKLOAD, "300"), [900])
        self.assertEqual(get_value(self.run_json("-e", event, WORKLOAD, "300"), event), 900)

    def test_instructions_agree_with_perf(self):
        [expected] = count_with_perf("instructions:u", WORKLOAD, "2000")
        actual = get_value(self.run_json("-e", "instructions", WORKLOAD, "2000"), "instructions")
        self.assert_between(actual, expected * 0.99, expected * 1.01)

    def test_defaults_are_an_aligned_table_on_stderr(self):
        result = run_program(STAT, "echo", "hello")
        self.assertEqual((result.returncode, result.stdout), (0, "hello\n"))
        starts = {
            line.index(name)
            for name in (" task-clock", " page-faults", " cpu-utilisation", " elapsed")
            for line in [next(line for line in result.stderr.splitlines() if name in line)]
        }
        self.assertEqual(len(starts), 1, result.stderr)
        self.assertNotRegex(result.stderr, r"(?m)^ ?\d")  # the values are indented

    def test_metrics_follow_from_the_counts(self):
        for choice in (["-e", "Task-Clock "], ["-g", "cpu-utilisation"]):
            report = self.run_json(*choice, WORKLOAD, "500")
            self.assertAlmostEqual(
                get_value(report, "cpu-utilisation"),
                report["events"][0]["value"] / report["elapsed_ns"],
            )

    def test_repeats_give_mean_and_stddev(self):
        self.skip_unless_perf()
        script = f'echo >>"$0"; exec {WORKLOAD} $((1000 * $(wc -l <"$0")))'
        report = self.run_json("-r", "3", "-e", "page-faults", "sh", "-c", script, self.marker)
        faults = find_item(report, "page-faults")
        self.assertEqual(report["runs"], 3)
        self.assert_between(faults["value"], 6000, 6800)
        self.assert_between(faults["stddev"] - statistics.stdev([3000, 6000, 9000]), -60, 60)

    def test_intervals_add_up_to_the_total(self):
        self.skip_unless_perf()
        script = f"{WORKLOAD} 500; sleep 0.15; {WORKLOAD} 500"
        result = run_program(STAT, "--json", "-I", "20", "-e", "page-faults", "sh", "-c", script)
        *intervals, total = map(json.loads, result.stderr.splitlines())
        self.assertGreater(len(intervals), 1)
        self.assertEqual(sum(get_value(i, "page-faults") for i in intervals), get_value(total, "page-faults"))
        self.assertEqual(sum(i["elapsed_ns"] for i in intervals), total["elapsed_ns"])

    def test_a_pinned_command_shows_on_its_cpu(self):
        self.skip_unless_perf()
        report = self.run_json(
            "--by", "cpu", "-e", "page-faults", WORKLOAD, "500",
            preexec_fn=lambda: os.sched_setaffinity(0, CPUS[-1:]),
        )  # fmt: skip
        nonzero_counts = {p["name"]: get_value(p, "page-faults") for p in report["parts"]
                          if get_value(p, "page-faults")}
        self.assertEqual(nonzero_counts, {f"cpu:{CPUS[-1]}": get_value(report, "page-faults")})
        self.assertEqual(find_item(report, "page-faults")["status"], "exact")

    def test_a_running_process_is_counted_until_it_exits(self):
        self.skip_unless_perf()
        target = self.start_process("sh", "-c", f"read line; {WORKLOAD} 1000", stdin=subprocess.PIPE)
        tool = self.start_process(
            STAT, "--scope", f"pid:{target.pid}", "--by", "thread", "-I", "10", "--json",
            "-e", "page-faults", stderr=subprocess.PIPE,
        )  # fmt: skip
        tool.stderr.readline()
        print(file=target.stdin, flush=True)
        total = json.loads(tool.stderr.readlines()[-1])
        self.assertEqual(tool.wait(), 0)
        [part] = total["parts"]
        self.assertEqual((part["id"], part["with_descendants"]), (target.pid, True))
        self.assert_between(get_value(part, "page-faults"), 3000, 3500)

    def test_the_monitor_shows_bandwidth_and_power_of_each_socket(self):
        env = self.create_fake_package_pmus()
        tool = self.start_process(
            STAT, "-I", "100", "--by", "socket", "--json",
            stderr=subprocess.PIPE, env=env,
        )  # fmt: skip
        intervals = [json.loads(tool.stderr.readline()) for _ in range(3)]
        tool.send_signal(signal.SIGINT)
        self.assertEqual(json.loads(tool.stderr.readlines()[-1])["scope"], "system")
        self.assertEqual(tool.wait(), 0)
        for socket in (0, 1):
            for metric, expected in (("package-power", 50), ("memory-read-bandwidth", 64)):
                median = statistics.median(get_value(i["parts"][socket], metric) for i in intervals)
                self.assert_between(median, 0.7 * expected, 1.3 * expected)

    def test_with_perf_event_open_blocked_the_os_component_counts(self):
        result = run_program(WORKLOAD, "--block-perf", STAT, "--json", WORKLOAD, "1000")
        report = json.loads(result.stderr)
        self.assertEqual({event["source"] for event in report["events"]}, {"os"})
        self.assert_between(get_value(report, "page-faults"), 3000, 5000)
        self.assertGreater(get_value(report, "task-clock"), 0)
        self.assertTrue(report["notes"])

    def test_a_gauge_shows_its_highest_level(self):
        script = "import time; block = b'x' * (64 << 20); time.sleep(0.3); del block; time.sleep(0.05)"
        item = find_item(self.run_json("-e", "rss-bytes", sys.executable, "-c", script), "rss-bytes")
        self.assertTrue(item["gauge"])
        self.assert_between(item["value"], 64 << 20, 128 << 20)

    def test_the_name_term_is_the_label(self):
        self.skip_unless_perf()
        report = self.run_json("-e", "software/config=2,name=mine/u,duration_time", "true")
        self.assertEqual([event["label"] for event in report["events"]], ["mine", "duration_time"])

    def test_simulated_counts_are_marked(self):
        if not shutil.which("valgrind"):
            self.skipTest("Valgrind is not installed")
        report = self.run_json("--simulate", "-e", "instructions", "-g", "branch", WORKLOAD, "500")
        self.assertEqual({i["status"] for i in report["events"] + report["metrics"]},
                         {"simulated-overcounted" if SANITIZER_ENABLED else "simulated"})  # the workload forks
        self.assertGreater(get_value(report, "instructions"), 3 * 2 * 500000)

    @run_if(not SANITIZER_ENABLED)
    def test_simulated_work_is_counted_once_across_fork_and_exec(self):
        if not shutil.which("valgrind"):
            self.skipTest("Valgrind is not installed")

        def count_instructions(script):
            loop = "i=0; while [ $i -lt 1000 ]; do i=$((i + 1)); done"
            report = self.run_json("--simulate", "-e", "instructions", "sh", "-c", script.replace("LOOP", loop))
            self.assertEqual(report["events"][0]["status"], "simulated", report["notes"])
            return report["events"][0]["value"]

        loop_count = count_instructions("LOOP")
        # The parent, a child that exits and a child that calls exec each run the loop.
        total = count_instructions("LOOP; (LOOP); (LOOP; exec true); exec true")
        self.assert_between(total / loop_count, 2.9, 3.2)


class PerfOptions(StatTestCase):
    def run_fields(self, *arguments):
        result = run_program(STAT, "-x", ";", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [line.split(";") for line in result.stderr.splitlines()]

    def test_options_select_scopes(self):
        self.skip_unless_cpu_scope()
        pid, cpu = os.getpid(), CPUS[0]
        for arguments, scope in (
            (["-a"], "system"),
            (["-a", "-C", f"{cpu}"], f"cpu:{cpu}"),
            (["-p", f"{pid}"], f"pid:{pid}"),
            (["-t", f"{pid},{pid}"], f"tid:{pid}+,{pid}+"),
        ):
            self.assertEqual(self.run_json(*arguments, "-e", "page-faults", "true")["scope"], scope)

    def test_fields_are_those_of_perf(self):
        self.skip_unless_cpu_scope()
        for options in ([], ["-r2"], ["-a", "-A"], ["-a", "--per-socket"], ["-a", "--per-core", "-I", "5000"]):
            arguments = [*options, "-e", "page-faults:u", "true"]
            expected = run_program("perf", "stat", "-x", ";", *arguments).stderr.splitlines()[0].split(";")
            actual = self.run_fields(*arguments)[0]
            self.assertEqual(len(actual), len(expected), options)
            for field, expected_field in zip(actual[:-2], expected):
                if re.search("[A-Za-z]", expected_field):
                    self.assertEqual(field, expected_field, options)

    def test_separated_values_have_counts_units_and_metrics(self):
        self.skip_unless_perf()
        clock, faults = self.run_fields("-e", "task-clock,page-faults:u", WORKLOAD, "2000")
        self.assertEqual(clock[1:3] + clock[4:5] + clock[6:], ["msec", "task-clock", "100.00", "CPUs  cpu-utilisation"])
        self.assertAlmostEqual(float(clock[0]), int(clock[3]) / 1e6, delta=0.1 * float(clock[0]))
        self.assert_between(int(faults[0]), 6000, 6300)

    def test_json_lines_have_the_keys_of_perf(self):
        self.skip_unless_perf()
        result = run_program(STAT, "-j", "-M", "cpu-utilisation", "-e", "page-faults:u", WORKLOAD, "2000")
        faults, clock = map(json.loads, result.stderr.splitlines())
        self.assertEqual(list(faults), ["counter-value", "unit", "event", "event-runtime", "pcnt-running"])
        self.assert_between(float(faults["counter-value"]), 6000, 6300)
        self.assertEqual(clock["metric-unit"], "CPUs  cpu-utilisation")

    def test_work_before_the_delay_is_not_counted(self):
        self.skip_unless_perf()
        report = self.run_json("-D", "60000", "-e", "page-faults", WORKLOAD, "500")
        self.assertEqual(get_value(report, "page-faults"), 0)
        self.assertIn("before the delay", report["notes"][0])
        # The first interval ends after the delay, and only then does the command continue.
        tool = self.start_process(
            STAT, "-D", "20", "-I", "10", "--json", "-e", "page-faults", "sh", "-c", f"read line; {WORKLOAD} 1000",
            stdin=subprocess.PIPE, stderr=subprocess.PIPE,
        )  # fmt: skip
        tool.stderr.readline()
        print(file=tool.stdin, flush=True)
        self.assert_between(get_value(json.loads(tool.stderr.readlines()[-1]), "page-faults"), 3000, 3600)

    def test_each_detailed_event_is_counted_or_in_a_note(self):
        for option, count in (("-d", 2), ("-ddd", 6)):
            report = self.run_json(option, "-e", "task-clock", "true")
            names = [event["name"] for event in report["events"]]
            names += [name for note in report["notes"] for name in note.split(". ")[0].split(", ")]
            self.assertEqual(sum(name.endswith("-misses") for name in names), count, names)


class Termination(StatTestCase):
    def test_the_exit_status_is_passed_on(self):
        self.run_json("sh", "-c", "exit 42", status=42)
        self.run_json("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)

    def test_one_failed_run_is_not_hidden_by_later_ones(self):
        script = 'test -e "$0" || { : >"$0"; exit 3; }'
        report = self.run_json("-r", "3", "sh", "-c", script, self.marker, status=3)
        self.assertIn("the command failed in 1 of 3 runs", report["notes"])

    def test_a_missing_command_is_127_and_keeps_the_old_report(self):
        self.output_path.write_text("old")
        self.assertEqual(run_program(STAT, "no-such-command").returncode, 127)
        self.assertEqual(run_program(STAT, "-o", self.output_path, "no-such-command").returncode, 127)
        self.assertEqual(run_program(STAT, self.output_path).returncode, 126)
        self.assertEqual(self.output_path.read_text(), "old")

    def test_a_signal_reaches_the_command_and_the_report_is_printed(self):
        tool = self.start_process(
            STAT, "sh", "-c", "echo; exec sleep 60", stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        tool.stdout.readline()
        tool.terminate()
        self.assertIn("task-clock", tool.stderr.read())
        self.assertEqual(tool.wait(), -signal.SIGTERM)

    def test_a_terminal_shows_progress_and_ctrl_c_reports_the_finished_runs(self):
        script = 'echo >>"$0"; [ $(wc -l <"$0") -lt 3 ] || { echo third; exec sleep 60; }'
        pid, terminal = pty.fork()
        if pid == 0:
            os.execv(STAT, [STAT, "-r", "5", "sh", "-c", script, self.marker])
        output = b""
        has_sent_ctrl_c = False
        deadline = time.monotonic() + 30
        while b"of 5 runs" not in output and time.monotonic() < deadline:
            if select.select([terminal], [], [], 1)[0]:
                output += os.read(terminal, 4096)
            if b"third" in output and not has_sent_ctrl_c:
                has_sent_ctrl_c = os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), -signal.SIGINT)
        os.close(terminal)
        for expected in (b"run 3 of 5", b"+- ", b"covers 2 of 5 runs"):
            self.assertIn(expected, output)

    def test_errors_are_reported_before_the_command_starts(self):
        cases = [
            (["-e", "page-fault"], 1, "page-faults"),
            (["-e", "task-clock,r" + "f" * 17], 1, "fff"),
            (["-g", "no-such-group"], 1, "no-such-group"),
            (["--scope", "socket:999"], 1, "socket:999"),
            (["--scope", "pid:2147483647"], 1, "no process"),
            (["-o", self.directory / "none/file"], 1, "cannot write"),
            (["--simulate", "-e", "cycles"], 1, "cannot be simulated"),
            (["--by", "planet"], 2, "--by takes"),
            (["-I", "0"], 2, "-I takes"),
            (["-r", "2x"], 2, "-r takes"),
            (["-r", "2", "-I", "5"], 2, "cannot be combined"),
            (["--json", "--csv"], 2, "one of"),
            (["--scope", "thread"], 2, "tid:N"),
            (["--by", "core socket"], 2, "--by takes"),
            (["-a", "-p", "1"], 2, "one of"),
            (["-x,", "-j"], 2, "one of"),
            (["-G", "a,b"], 2, "one cgroup"),
            (["-G", "no-such-cgroup"], 1, "cgroup"),
            (["-D", "-1"], 2, "-D takes"),
            (["pid:1"], 2, "--scope pid:1"),
        ]
        if IS_PRIVILEGED:
            cases.append((["--scope", "system", "--by", "thread"], 1, "by thread"))
        if not list(Path("/sys/bus/event_source/devices").glob("*/events/*cycles")):
            cases.append((["-e", "task-clock,cycles"], 1, "cycles"))
        for arguments, status, message in cases:
            result = run_program(STAT, *arguments, "touch", self.marker)
            self.assertEqual(result.returncode, status, arguments)
            self.assertIn(message, result.stderr)
            self.assertFalse(self.marker.exists(), arguments)
        self.assertEqual(run_program(STAT).returncode, 2)

    def test_a_write_error_is_a_failure(self):
        result = run_program(STAT, "-o", "/dev/full", "true")
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot write", result.stderr)

    def test_the_command_inherits_nothing_of_the_tool(self):
        probe = ["sh", "-c", "ls /proc/self/fd; ulimit -n; echo ${HWLOC_PLUGINS_PATH-unset}"]
        result = run_program(STAT, "-o", self.output_path, "--by", "core-type", *probe)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stdout, run_program(*probe).stdout)


class Formats(StatTestCase):
    def test_special_characters_are_escaped(self):
        argument = 'a"b\\\n\x1b[31m'
        self.assertEqual(self.run_json("true", argument)["command"], ["true", argument])
        self.assertIn('Counts of true a"b\\\\x0a\\x1b[31m:', run_program(STAT, "true", argument).stderr)

    def test_values_that_cover_more_than_the_scope_are_labelled(self):
        env = self.create_fake_package_pmus()
        arguments = ("-e", "task-clock", "-g", "package-power", "true")
        expected = {"task-clock", "energy-pkg (socket-wide)", "package-power (socket-wide)"}
        report = self.run_json(*arguments, env=env)
        self.assertEqual({item["label"] for item in report["events"] + report["metrics"]}, expected)
        rows = csv.DictReader(run_program(STAT, "--csv", *arguments, env=env).stderr.splitlines())
        self.assertEqual({row["label"] for row in rows}, expected | {"elapsed"})
        table = run_program(STAT, *arguments, env=env).stderr
        for label in expected:
            self.assertIn(label, table)

    def test_csv_sends_its_notes_to_stderr(self):
        result = run_program(STAT, "--csv", "-o", "-", "-r", "2", "false")
        self.assertIn("failed in 2 of 2 runs", result.stderr)
        self.assertNotIn("failed", result.stdout)

    def test_csv_has_one_line_for_each_number(self):
        self.skip_unless_perf()
        event = "software/config=2,config1=0/"
        result = run_program(STAT, "--csv", "-o", "-", "--by", "socket", "-e", event, WORKLOAD, "500")
        rows = [row for row in csv.DictReader(result.stdout.splitlines()) if row["name"] == event]
        *parts, total = rows
        self.assertEqual((total["part"], total["status"]), ("total", "exact"))
        self.assert_between(int(total["value"]), 1500, 1900)
        self.assertEqual(sum(int(part["value"]) for part in parts), int(total["value"]))


main()
