#!/usr/bin/env python3
"""--simulate of both tools, compared with Cachegrind's own output."""

import collections
import csv
import glob
import os
import re
import sys
import unittest

sys.dont_write_bytecode = True
from programs import ENV, build_program, load_report, main, run_command, copy_tool, skip_unless_installed

CACHEGRIND_COLUMNS = {
    "instructions": "Ir",
    "loads": "Dr",
    "stores": "Dw",
    "branches": "Bc Bi",
    "branch-misses": "Bcm Bim",
    "l1d-misses": "D1mr D1mw",
    "l1i-misses": "I1mr",
    "cache-misses": "ILmr DLmr DLmw",
}


def run_cachegrind(*command):
    """Runs Cachegrind directly, and returns the counts of the portable events."""
    run_command(
        "valgrind",
        "--tool=cachegrind",
        "--cache-sim=yes",
        "--branch-sim=yes",
        "--I1=32768,8,64",
        "--D1=32768,8,64",
        "--LL=8388608,16,64",
        "--trace-children=yes",
        "--vex-guest-chase=no",
        *command,
    )
    sums = collections.Counter()
    for path in glob.glob("cachegrind.out.*"):
        with open(path, encoding="utf-8") as file:
            fields = {tokens[0]: tokens[1:] for tokens in map(str.split, file) if tokens}
        sums.update(dict(zip(fields["events:"], map(int, fields["summary:"]))))
        os.remove(path)
    return {name: sum(sums[column] for column in columns.split()) for name, columns in CACHEGRIND_COLUMNS.items()}


def simulate(name, *arguments, **options):
    return load_report(name, "--simulate", *arguments, **options)


class Simulation(unittest.TestCase):
    def setUp(self):
        skip_unless_installed("valgrind")
        self.command = (build_program("workload"), "iterations", "400000")

    def assert_equals_cachegrind(self, name, *command):
        events = simulate(name, "-e", ",".join(CACHEGRIND_COLUMNS), *command)["events"]
        self.assertEqual({event["name"]: event["value"] for event in events}, run_cachegrind(*command))
        self.assertEqual({event["status"] for event in events}, {"simulated"})

    def test_pmc_stat_equals_cachegrind(self):
        self.assert_equals_cachegrind("pmc_stat", *self.command)

    def test_pmc_profile_equals_cachegrind(self):
        self.assert_equals_cachegrind("pmc_profile", *self.command)

    def test_every_run_is_the_same_whatever_the_valgrindrc(self):
        first = simulate("pmc_profile", "--by", "line", *self.command)
        with open(".valgrindrc", "w", encoding="utf-8") as file:
            file.write("--vex-guest-chase=yes\n--no-such-option\n")
        self.addCleanup(os.remove, ".valgrindrc")
        self.assertEqual(simulate("pmc_profile", "--by", "line", *self.command), first)
        self.assertEqual(os.path.basename(first["lines"][0]["file"]), "spin.h")
        self.assertEqual(glob.glob("pmc-simulate-*"), [])

    def test_children_are_counted_and_forks_are_named(self):
        once = " ".join(self.command)
        result = simulate("pmc_profile", "-e", "conditional-branches", "sh", "-c", f"{once}; {once}; (true); true")
        top = result["functions"][:3]
        self.assertEqual([row["function"] for row in top], ["seventy", "twenty", "ten"])
        self.assertAlmostEqual(top[0]["percent"] / top[2]["percent"], 7, delta=0.05)
        self.assertIn("forked without exec: 1.", result["notes"][0])

    def test_every_loop_iteration_is_one_branch(self):
        rows = simulate("pmc_profile", "-e", "conditional-branches", *self.command)["functions"]
        counts = {row["function"]: row["counts"]["conditional-branches"] for row in rows}
        for function, iterations in ("seventy", 280000), ("twenty", 80000), ("ten", 40000):
            self.assertAlmostEqual(counts[function], iterations, delta=40)

    def test_work_that_a_fork_repeats_is_marked_in_every_format(self):
        iterations, expected_status = 1000000, "simulated-overcounted"
        command = ("-e", "conditional-branches,instructions", self.command[0], "forking", str(iterations))
        profile, stat = simulate("pmc_profile", *command), simulate("pmc_stat", *command)
        counts = {row["function"]: row["counts"] for row in profile["functions"]}
        for function, times in ("ten", 2), ("twenty", 2), ("seventy", 7):  # ten() ran once
            self.assertAlmostEqual(counts[function]["conditional-branches"], times * iterations, delta=100)
        for result in profile, stat:
            self.assertEqual({event["status"] for event in result["events"]}, {expected_status})
        parent_instructions = re.search(r"other processes ran ([0-9,]+) ", stat["notes"][-1])[1].replace(",", "")
        self.assertAlmostEqual(int(parent_instructions) / counts["seventy"]["instructions"], 8 / 7, delta=0.05)
        lines = run_command(copy_tool("pmc_stat"), "--simulate", "--csv", *command).stderr.splitlines()
        self.assertEqual({row["status"] for row in csv.DictReader(lines)}, {expected_status})
        for name in "pmc_profile", "pmc_stat":
            self.assertIn(expected_status, run_command(copy_tool(name), "--simulate", *command).stderr)

    def test_work_that_an_exec_discards_is_marked(self):
        exec_self = 'test -n "$DONE" || DONE=1 exec sh -c "$0" "$0"'
        for name, script in ("pmc_profile", "/bin/true; true"), ("pmc_stat", exec_self):
            result = simulate(name, "-e", "instructions", "sh", "-c", script, script)
            self.assertEqual(result["events"][0]["status"], "simulated-incomplete", script)
            self.assertIn("called exec: 1.", result["notes"][-1])

    def test_a_killed_fork_is_marked(self):
        script = "{ echo >started; read line <never; } & read line <started; kill -KILL $!; wait"
        os.mkfifo("started")
        os.mkfifo("never")
        result = simulate("pmc_stat", "-e", "instructions", "sh", "-c", script)
        self.assertEqual(result["events"][0]["status"], "simulated-incomplete")
        self.assertRegex(result["notes"][-1], "^Processes not counted.*: 1.$")

    def test_other_spellings(self):
        names = "instructions, INSTRUCTIONS:u,PAPI_TOT_INS,branches,branch-instructions,loads,PAPI_LD_INS"
        values = [event["value"] for event in simulate("pmc_profile", "-e", names, "true")["events"]]
        self.assertEqual(values, 3 * [values[0]] + 2 * [values[3]] + 2 * [values[5]])

    def test_an_event_listed_twice_is_one_json_key(self):
        output = run_command(
            copy_tool("pmc_profile"), "--simulate", "-e", "loads,loads", "--json", "-n", "1", "-o", "-", "true"
        ).stdout
        self.assertEqual(output.count('"loads":'), 1)

    def test_status_is_the_commands(self):
        completed = run_command(copy_tool("pmc_profile"), "--simulate", "sh", "-c", "exit 5", check=False)
        self.assertEqual(completed.returncode, 5)
        self.assertIn("simulated", completed.stderr)

    def test_invalid_requests_are_rejected(self):
        for name in "pmc_profile", "pmc_stat":
            for arguments, env, message in [
                (("-e", "cycles", "true"), ENV, "cycles cannot be simulated"),
                (("-e", "instructions:k", "true"), ENV, "cannot be simulated"),
                (("no-such-command",), ENV, "command not found"),
                (self.command, dict(ENV, PATH="/nowhere"), "install"),
            ]:
                completed = run_command(copy_tool(name), "--simulate", *arguments, env=env, check=False)
                self.assertNotEqual(completed.returncode, 0)
                self.assertIn(message, completed.stderr)


main()
