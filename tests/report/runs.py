#!/usr/bin/env python3
"""Tests which files real processes write, and which of them pmc_report takes for one run."""
import glob
import os
import sys
from pathlib import Path

sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "region"))
from fixture import RegionTestCase, build_program, main  # noqa: E402


class Processes(RegionTestCase):
    def setUp(self):
        super().setUp()
        self.program = build_program("gcc", "tests/report/run_command.c")

    def list_regions(self, *arguments):
        return sorted(path[0] for path in self.load_regions(*arguments))

    def test_executed_children_share_the_run_and_keep_their_files(self):
        self.run_program(self.program, "parent",
                         f"{self.program} first; {self.program} second; PMC_OUTPUT=own.json {self.program} third")
        self.assertEqual(self.list_regions("."), ["first", "parent", "second", "third"])
        self.assertEqual((self.list_regions("run.json"), self.list_regions("own.json")), (["parent"], ["third"]))
        self.run_program(self.program, "later")
        self.assertIn("different runs", self.run_pmc_report(".", check=False).stderr)
        self.assertEqual(self.list_regions("--run", "latest", "."), ["later"])

    def test_the_child_of_a_rank_is_not_a_rank(self):
        self.run_program(self.program, "rank", f"{self.program} child", PMI_RANK="1", PMI_SIZE="2")
        self.assertEqual(self.list_regions("run.1.json"), ["rank"])
        self.assertEqual([region["by_rank"][0]["rank"] for region in self.load_regions(".").values()
                          if region["path"] == ["child"]], [None])

    def test_another_run_keeps_the_checkpoint_of_a_live_process(self):
        self.run_program(self.program, "live", f"env -u PMC_PARENT_RUN {self.program} other && cp run.json checkpoint")
        self.assertEqual([self.list_regions(name) for name in ("checkpoint", "run.json", *glob.glob("run.*.json"))],
                         [["live"], ["live"], ["other"]])
        self.assertIn("INCOMPLETE", self.run_pmc_report("checkpoint").stdout)

    def test_a_private_report_stays_private_and_has_no_secret(self):
        Path("run.json").touch(0o600)
        self.run_program(self.program, "work", "true", "--password=hunter2")
        self.assertEqual(os.stat("run.json").st_mode & 0o777, 0o600)
        self.assertIn("work true --password=***\n", self.run_pmc_report("run.json").stdout)


main()
