#!/usr/bin/env python3
"""Command-line tests of pmc_avail."""
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, os.path.join(os.environ["PMC_SRCDIR"], "tests/support"))
import harness  # noqa: E402

TOOL = Path(os.environ["PMC_BUILDDIR"], "pmc_avail")


def run(*arguments, status=0, stdout=subprocess.PIPE, **environment):
    result = subprocess.run([TOOL, *arguments], stdout=stdout, stderr=subprocess.PIPE, timeout=120,
                            encoding="utf-8", env={**os.environ, **environment})
    assert status is None or result.returncode == status, (arguments, result)
    return result


def run_json(*arguments, **options):
    return json.loads(run("--json", *arguments, **options).stdout)


def list_events(*arguments, **options):
    return {event["name"]: event for event in run_json(*arguments, **options)["events"]}


class Avail(unittest.TestCase):
    def create_directory(self, files):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        for name, content in files.items():
            path = Path(directory.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return directory.name

    def test_the_list_has_a_machine_summary_and_aligned_columns(self):
        text = run().stdout
        for label in "CPU", "Topology", "Counters", "Kernel mode", "Components":
            self.assertRegex(text, f"(?m)^{label}  +\\S")
        titles, row = (re.search(f"(?m)^{start}.*", text)[0] for start in ("Name ", "task-clock"))
        self.assertEqual(titles.index("Unit"), row.index(" ns ") + 1)
        self.assertNotRegex(text, "(?m) $")

    def test_only_all_shows_what_cannot_be_counted(self):
        listing = run_json("--all")
        available_names = {event["name"] for event in listing["events"] if event["available"]}
        self.assertEqual(available_names, set(list_events()))
        self.assertIn("page-faults", available_names)
        self.assertEqual("cycles" in available_names, listing["machine"]["counters"] > 0)
        text = run("--all").stdout
        for event in listing["events"]:
            self.assertEqual(bool(event.get("reason")), not event["available"])
            self.assertRegex(text, f"(?m)^ *{event['name']}[ :]")

    def test_search(self):
        self.assertEqual(set(list_events("--all", "PAGE", "storage")), {"major-faults"})
        self.assertEqual(set(list_events("papi_tot_ins")), {"instructions"})
        self.assertIn("config=0x1c2", run("r01c2", status=None).stdout)
        self.assertIn("did you mean task-clock?", run("tsak-clock", status=1).stderr)
        self.assertEqual(list_events("no", "such", "thing", status=1), {})

    def test_details(self):
        text = run("--event", "CS", "--component", "os").stdout
        self.assertRegex(text, "Same as +context-switches")
        self.assertRegex(text, "Component +os")
        self.assertRegex(run("-e", "task-clock:u", status=1).stdout, "Available +no: \\w")

    def test_a_preset_shows_its_formula(self):
        flops = list_events("flops-dp", PMC_CPU="intel-6-8f")["flops-dp"]
        self.assertIn("8*", flops["formula"])
        self.assertIs(flops["validated"], False)
        self.assertIn("(unvalidated)", run("flops-dp", PMC_CPU="intel-6-8f").stdout)

    def test_fit(self):
        fit = run_json("--fit", "task-clock, page-faults")
        self.assertTrue(fit["fits"])
        self.assertEqual([event["name"] for event in fit["events"]], ["task-clock", "page-faults"])
        self.assertFalse(run_json("--fit", "cs,task-clock:u", status=1)["fits"])

    def test_native_and_tracepoints(self):
        root = self.create_directory({
            "sys/bus/event_source/devices/soft/type": b"1\n",
            "sys/bus/event_source/devices/soft/events/touches": b"config=2\n",
            "sys/kernel/tracing/events/made/up/id": b"1000000\n",
        })
        self.assertEqual(list_events("--native", "soft/", PMC_SYSROOT=root)["soft/touches/"]["encoding"],
                         ["type=1 config=0x2"])
        self.assertIsNone(list_events("--tracepoints", PMC_SYSROOT=root)["made:up"]["available"])
        self.assertIs(list_events("-t", "made:up", PMC_SYSROOT=root)["made:up"]["available"], False)

    def test_metrics(self):
        metrics = {metric["name"]: metric for metric in run_json("--metrics", "--all")["metrics"]}
        self.assertTrue(metrics["cpu-utilisation"]["available"])
        self.assertIn("default", metrics["ipc"]["groups"])
        self.assertIn("= instructions / cycles", run("--metrics", "ipc").stdout)

    def test_control_characters_and_invalid_utf8_are_escaped(self):
        name = b'a"\x1b[2J\xff\xc3\xa9'
        root = self.create_directory({"proc/cpuinfo": b"model name\t: " + name + b"\n"})
        self.assertEqual(run_json(PMC_SYSROOT=root)["machine"]["cpu"]["name"], 'a"\x1b[2J\\xff\xe9')
        self.assertIn('a"\\x1b[2J\\xff\xe9', run(PMC_SYSROOT=root).stdout)

    def test_invalid_arguments(self):
        for arguments in ["--nonesuch"], ["--event"], ["-e", "cs", "-f", "cs"], ["-f", "cs", "cs"]:
            self.assertIn("--help", run(*arguments, status=2).stderr)
        self.assertIn("rdpmc", run("--component", "nonesuch", status=1).stderr)
        self.assertIn("nowhere", run("--scope", "nowhere", status=1).stderr)
        self.assertIn("/no/file", run(status=1, PMC_DEFINITIONS="/no/file").stderr)
        with open("/dev/full", "wb") as full:
            self.assertIn("cannot write", run(status=1, stdout=full).stderr)

    def test_help_and_manual_name_the_same_options(self):
        manual = Path(os.environ["PMC_SRCDIR"], "man/pmc_avail.1").read_text().replace("\\-", "-")
        self.assertEqual(*(set(re.findall("--[a-z]+", text)) for text in (run("-h").stdout, manual)))
        self.assertRegex(run("--version").stdout, r"pmc_avail \(pmcapi\) \d+\.\d+")


if __name__ == "__main__":
    harness.main()
