#!/usr/bin/env python3
"""scripts/check_skips.py finds exactly the cases that ran in no stage."""
import sys
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.append(str(SOURCE / "tests/support"))
from harness import main, run_command


def format_summary(name, pass_count):
    return f"{name}{': ' if name else ''}{pass_count} passed, 0 failed, 1 skipped\n"


class Skips(unittest.TestCase):
    def check_logs(self, *logs, allowlist=""):
        """Returns the names of the cases that the check reports."""
        Path("allowlist").write_text(allowlist)
        paths = [Path(f"stage{index}.log") for index in range(len(logs))]
        for path, log in zip(paths, logs):
            path.write_text(log)
        result = run_command(sys.executable, SOURCE / "scripts/check_skips.py", "allowlist", *paths, check=False)
        names = [line.split(": ", 1)[1] for line in result.stdout.splitlines()]
        self.assertEqual((result.returncode, result.stderr), (1 if names else 0, ""))
        return names

    def test_a_case_must_run_in_one_stage(self):
        host = "SKIP a: no PMU\nNOT-RUN t.c:a\nNOT-RUN t.c:b\n" + format_summary("suite", 0)
        guest = "RAN t.c:a\nNOT-RUN t.c:b\n" + format_summary("suite", 1)
        self.assertEqual(self.check_logs(host), ["t.c:a", "t.c:b"])
        self.assertEqual(self.check_logs(host, guest), ["t.c:b"])
        self.assertEqual(self.check_logs(host, guest, allowlist="# Comment.\n*:b | Needs hardware.\n"), [])

    def test_a_shell_skip_must_be_absent_from_one_run_of_the_same_script(self):
        skipping = "SKIP no PMU\n" + format_summary("my script", 1)
        self.assertEqual(self.check_logs(skipping, skipping, format_summary("other", 1)), ["my script:no PMU"])
        self.assertEqual(self.check_logs(skipping, format_summary("my script", 2)), [])

    def test_a_script_that_exits_without_a_summary_must_pass_elsewhere(self):
        skipping = "== a.log\n" + format_summary("", 0)
        self.assertEqual(self.check_logs(skipping), ["a.log:no case passed"])
        self.assertEqual(self.check_logs(skipping, "== a.log\n" + format_summary("script", 1)), [])

    def test_an_allowlist_entry_needs_a_reason(self):
        Path("allowlist").write_text("t.c:a\n")
        result = run_command(sys.executable, SOURCE / "scripts/check_skips.py", "allowlist", check=False)
        self.assertEqual(result.returncode, 1)
        self.assertIn("has no reason", result.stderr)


main()
