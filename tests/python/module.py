#!/usr/bin/env python3
"""The Python module: regions in child processes, and event sets, events and reports in this process."""
import glob
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import unittest

sys.dont_write_bytecode = True
TEST_DIRECTORY = os.path.dirname(os.path.abspath(__file__))
SOURCE_DIRECTORY = os.path.dirname(os.path.dirname(TEST_DIRECTORY))
SCRIPT_PATH = os.path.abspath(__file__)
# This script executes itself again with the ASan runtime, which the harness must not inherit.
HAS_ASAN_RUNTIME = "asan" in os.environ.pop("LD_PRELOAD", "")
sys.path.append(os.path.join(SOURCE_DIRECTORY, "tests", "support"))
from harness import (BUILD_DIRECTORY, ENV, EXIT_SKIPPED, SANITIZER_ENABLED, TEMP_DIRECTORY, main, preload_asan,
                     run_command, skip_unless_installed)

LIBRARY_DIRECTORY = os.path.join(BUILD_DIRECTORY, ".libs")
EXTENSION = os.path.join(LIBRARY_DIRECTORY, "_pmcapi.abi3.so")
SYSTEM_PYTHON = "/usr/bin/python3"  # the interpreter of the distribution's pandas and mpi4py
# The page faults of the interpreter itself, in a region of a thousand or more.
FAULT_TOLERANCE = 250

if not os.path.exists(EXTENSION):
    print("SKIP the Python module is not built")
    sys.exit(EXIT_SKIPPED)
if SANITIZER_ENABLED and not HAS_ASAN_RUNTIME:
    command, environment = preload_asan([sys.executable, SCRIPT_PATH, *sys.argv[1:]], dict(os.environ))
    sys.exit(subprocess.run(command, env={**environment, "PMC_BUILDDIR": BUILD_DIRECTORY}).returncode)
shutil.copytree(os.path.join(SOURCE_DIRECTORY, "lib/addons/python/pmcapi"), "pmcapi")
shutil.copy(EXTENSION, "pmcapi")
sys.path.insert(0, TEMP_DIRECTORY.name)
import pmcapi
from workload import touch_pages


class ModuleTestCase(unittest.TestCase):
    def setUp(self):
        os.chdir(tempfile.mkdtemp(dir=TEMP_DIRECTORY.name))

    def run_python(self, *arguments, launcher=(sys.executable,), check=True, **environment):
        return run_command(*launcher, *arguments, check=check, env={
            **ENV, "LD_LIBRARY_PATH": LIBRARY_DIRECTORY, "PYTHONPATH": TEMP_DIRECTORY.name,
            "PYTHONDONTWRITEBYTECODE": "1", "PMC_EVENTS": "page-faults", "PMC_OUTPUT": "run.json", **environment})

    def run_workload(self, *arguments, **options):
        return self.run_python(os.path.join(TEST_DIRECTORY, "workload.py"), *arguments, **options)

    def read_regions(self, **options):
        return {record["region"]: record for record in pmcapi.read_report(".", **options)}

    def assert_faults(self, record, expected, tolerance=FAULT_TOLERANCE):
        """A sanitizer adds page faults, so with one only the lower bound applies."""
        self.assertGreaterEqual(record["page-faults"], expected)
        if not SANITIZER_ENABLED:
            self.assertLessEqual(record["page-faults"], expected + tolerance)

    def assert_error(self, code, message, function, *arguments, **keywords):
        with self.assertRaisesRegex(pmcapi.Error, message) as context:
            function(*arguments, **keywords)
        self.assertEqual(context.exception.code, code)
        return context.exception

    def skip_unless_importable(self, name):
        skip_unless_installed(SYSTEM_PYTHON)
        script = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({name!r}))"
        if run_command(SYSTEM_PYTHON, "-c", script, check=False).returncode:
            self.skipTest(f"{name} is not installed")


class Regions(ModuleTestCase):
    def test_nested_regions_count_their_page_faults(self):
        self.run_workload("nested")
        regions = self.read_regions()
        self.assertEqual(len(regions), 4 + 4500)
        self.assertEqual([regions[name]["calls"] for name in ("outer/work", "exit stack", "name 0", "name 4499")],
                         [3, 1, 2, 1])
        record = regions["outer/größe/1"]
        self.assertEqual([record[key] for key in ("path", "name", "depth", "open", "incomplete")],
                         [("outer", "größe/1"), "größe/1", 1, 0, False])
        self.assertEqual(regions["outer"]["page-faults status"], "exact")
        self.assert_faults(regions["outer"], 7000)
        self.assert_faults(regions["outer/work"], 6000)
        self.assert_faults(self.read_regions(exclusive=True)["outer"], 1000)

    def test_decorated_generators_and_coroutines_count_only_while_they_run(self):
        result = self.run_workload("decorators")
        self.assertEqual(result.stdout, "result\n")
        regions = self.read_regions()
        self.assertEqual({name: record["calls"] for name, record in regions.items()}, {
            "create": 1, "Solver.recurse": 1, "Solver.recurse/Solver.recurse": 1,
            "Solver.recurse/Solver.recurse/Solver.recurse": 1, "generator": 3, "first": 3, "second": 3,
            "async generator": 5})
        for name, expected in ("generator", 1000), ("first", 2000), ("second", 6000):
            self.assert_faults(regions[name], expected)

    def test_threads_share_a_region_object(self):
        self.run_workload("threads")
        records = sorted(pmcapi.read_report("run.json", by="thread"), key=lambda record: record["page-faults"])
        self.assertEqual([(record["region"], record["calls"]) for record in records], [("shared", 1)] * 4)
        self.assertEqual(len({record["thread"] for record in records}), 4)
        for index, record in enumerate(records):
            self.assert_faults(record, 1000 * (index + 1))

    def test_workers_of_every_start_method_form_one_complete_run(self):
        for start_method in "fork", "spawn", "forkserver":
            with self.subTest(start_method):
                self.setUp()
                self.run_workload("workers", start_method, PMC_EVENTS="none")
                records = pmcapi.read_report(*glob.glob("workers.*.json"), by="rank")
                self.assertEqual([(record["calls"], record["incomplete"]) for record in records], [(3, False)] * 3)
                for record in records:
                    self.assert_faults(record, 3000)

    def test_os_exit_and_keyboard_interrupt_keep_every_call(self):
        for ending, status in ("_exit", 3), ("interrupt", -signal.SIGINT):
            self.assertEqual(self.run_workload("until_ending", ending, check=False).returncode, status)
            self.assertEqual(self.read_regions()["work"]["calls"], 5)

    def check_ranks(self, *wrapper):
        self.skip_unless_importable("mpi4py")
        skip_unless_installed("mpiexec.openmpi")
        self.run_workload("ranks", launcher=("mpiexec.openmpi", "--oversubscribe", "--allow-run-as-root", "-n", "2",
                                             *wrapper, SYSTEM_PYTHON), OMPI_MCA_btl="self,vader", OMPI_MCA_pml="ob1")
        records = [record for record in pmcapi.read_report(".", by="rank") if record["name"] == "work"]
        self.assertEqual([(record["rank"], record["calls"]) for record in records], [(0, 2), (1, 2)])
        for record in records:
            self.assert_faults(record, 2000 * (record["rank"] + 1))

    def test_mpi4py_ranks_write_one_file_each(self):
        self.check_ranks()
        self.assertEqual(sorted(os.listdir()), ["run.0.json", "run.1.json"])
        self.assertTrue(pmcapi.read_report("run.0.json")[0]["incomplete"])

    def test_mpi4py_ranks_merge_with_the_add_on(self):
        add_on = os.path.join(LIBRARY_DIRECTORY, "libpmcapi_mpi_openmpi.so")
        if not os.path.exists(add_on):
            self.skipTest("the add-on for Open MPI is not built")
        self.check_ranks("env", f"LD_PRELOAD={add_on}")
        self.assertEqual(os.listdir(), ["run.json"])

    def test_a_failed_begin_raises_and_leaves_the_nesting_intact(self):
        self.assertEqual(self.run_workload("errors").stdout.split(), ["PMC_ELIMIT", "PMC_ESTATE"])
        for path in "run.json", "copy.json":
            self.assertEqual([record["region"] for record in pmcapi.read_report(path)], ["outer", "outer/work"])

    def test_the_samples_of_the_manual_run(self):
        with open(os.path.join(SOURCE_DIRECTORY, "docs/python.md"), encoding="utf-8") as file:
            samples = re.findall(r"```python\n(.*?)```", file.read(), re.DOTALL)
        self.run_python("-c", "".join(sample for sample in samples if "pandas" not in sample))
        self.assertEqual(self.read_regions()["solve/sweep"]["calls"], 10)

    def test_invalid_names_are_rejected(self):
        for argument, error in (1, TypeError), (None, TypeError), (b"a", TypeError), (int, TypeError), \
                               ("a\0b", ValueError), ("\ud800", ValueError):
            self.assertRaises(error, pmcapi.region, argument)
        self.assertRaises(TypeError, pmcapi.region("name"), "not a function")
        self.assertRaises(TypeError, pmcapi.Region.__enter__, "not a region")
        self.assertRaises(TypeError, pmcapi.Region)


class EventSets(ModuleTestCase):
    def test_a_set_counts_between_start_and_stop(self):
        with pmcapi.EventSet(["page-faults", "task-clock"]) as event_set:
            touch_pages(1000)
            self.assert_faults(event_set.read(), 1000)
            event_set.reset()
            touch_pages(2000)
        touch_pages(1000)
        self.assertEqual(event_set.events, ("page-faults", "task-clock"))
        self.assert_faults(event_set.read(), 2000)
        details = event_set.read_details()["page-faults"]
        self.assertEqual((details["value"], details["status"]), (event_set.read()["page-faults"], "exact"))
        event_set.start()
        touch_pages(500)
        self.assert_faults(event_set.stop(), 500)

    def test_the_scope_selects_the_threads(self):
        with pmcapi.EventSet("page-faults") as own, pmcapi.EventSet("page-faults", scope="process") as process:
            thread = threading.Thread(target=touch_pages, args=(5000,))
            thread.start()
            thread.join()
        self.assert_faults(own.read(), 0)
        self.assert_faults(process.read(), 5000)

    def test_metrics_are_computed_from_the_counts(self):
        with open("definitions", "w", encoding="utf-8") as file:
            file.write("metric twice = 2 * page-faults\n")
        script = ("import json, pmcapi\n"
                  "with pmcapi.EventSet(metrics='twice') as event_set: bytearray(b'x') * 2**24\n"
                  "print(json.dumps([event_set.read(), event_set.read_metrics()]))")
        counts, metrics = json.loads(self.run_python("-c", script, PMC_DEFINITIONS="definitions").stdout)
        self.assertGreater(counts["page-faults"], 0)
        self.assertEqual(metrics, {"twice": 2 * counts["page-faults"]})

    def test_errors_have_the_message_and_code_of_the_library(self):
        error = self.assert_error("PMC_ENAME", "page-faults", pmcapi.EventSet, "page-fautls")
        self.assertEqual(pickle.loads(pickle.dumps(error)).code, "PMC_ENAME")
        self.assertRaises(ValueError, pmcapi.EventSet, [])
        self.assertRaises(TypeError, pmcapi.EventSet, [1])
        event_set = pmcapi.EventSet("page-faults")
        self.assert_error("PMC_ESTATE", "start", event_set.read)
        with event_set:
            event_set.close()
        for method in "start", "read", "stop", "reset", "read_details", "read_metrics", "__enter__":
            self.assert_error("PMC_ESTATE", "closed", getattr(event_set, method))


class Counters(ModuleTestCase):
    def test_a_set_reads_exactly_what_was_added(self):
        counter = pmcapi.Counter("moved", unit="bytes", description="bytes moved")
        counter.add(5)
        with pmcapi.EventSet(counter.event) as event_set:
            counter.add()
            counter.add(2**40)
            for argument, error in (-1, ValueError), (2**63, OverflowError), (1.5, TypeError):
                self.assertRaises(error, counter.add, argument)
            self.assertRaises(TypeError, counter.add, 1, 2)
        self.assertEqual(event_set.read(), {"app::moved": 2**40 + 1})
        record = pmcapi.describe_event("app::moved")
        self.assertEqual((record["unit"], record["description"]), ("bytes", "bytes moved"))
        self.assert_error("PMC_EINVAL", "a b", pmcapi.Counter, "a b")

    def test_regions_count_each_thread_separately(self):
        self.run_workload("counters", PMC_EVENTS="app::cells")
        self.assertEqual(sorted(record["app::cells"] for record in pmcapi.read_report(".", by="thread")), [0, 30, 3000])


class Events(ModuleTestCase):
    def test_the_list_has_only_countable_events_by_default(self):
        available = {record["name"]: record for record in pmcapi.list_events()}
        self.assertEqual(available["task-clock"]["unit"], "ns")
        for record in pmcapi.list_events(include_unavailable=True):
            self.assertEqual(record["name"] in available, record["reason"] is None, record)
        self.assertRaisesRegex(ValueError, "'kind'.*'other'", pmcapi.list_events, "other")
        self.assert_error("PMC_ENAME", "no-such-event", pmcapi.describe_event, "no-such-event")


class Reports(ModuleTestCase):
    def test_pandas_takes_the_records(self):
        self.skip_unless_importable("pandas")
        self.run_workload("threads")
        script = ("import pandas, pmcapi\n"
                  "frame = pandas.DataFrame(pmcapi.read_report('run.json', by='thread'))\n"
                  "print(frame['page-faults'].dtype, frame.groupby('region')['calls'].sum()['shared'])")
        self.assertEqual(self.run_python("-c", script, launcher=(SYSTEM_PYTHON,)).stdout, "int64 4\n")

    def test_a_file_of_version_1_has_the_totals_that_it_states(self):
        path = os.path.join(SOURCE_DIRECTORY, "tests/report/version-1.json")
        with open(path, encoding="utf-8") as file:
            expected = json.load(file)["regions"]
        for region, record in zip(expected, pmcapi.read_report(path), strict=True):
            self.assertEqual((record["path"], record["wall_ns"]), (tuple(region["path"]), region["wall_ns"]))
            self.assertEqual({name: record[name] for name in region["counts"]}, region["counts"])

    def test_runs_are_added_only_on_request(self):
        for name in "a.json", "b.json":
            self.run_workload("until_ending", "_exit", check=False, PMC_OUTPUT=name)
        self.assert_error("PMC_EINVAL", "a.json and .*b.json are from different runs", pmcapi.read_report, ".")
        self.assertEqual(self.read_regions(merge_runs=True)["work"]["calls"], 10)

    def test_invalid_input_raises(self):
        self.assertRaises(FileNotFoundError, pmcapi.read_report, ".")
        self.assertRaises(FileNotFoundError, pmcapi.read_report, "missing.json")
        with open("other.json", "w", encoding="utf-8") as file:
            file.write('{"format": "other"}')
        self.assert_error("PMC_EINVAL", "^other.json: ", pmcapi.read_report, "other.json")
        self.assertRaisesRegex(ValueError, "'by'.*'node'", pmcapi.read_report, "other.json", by="node")


if __name__ == "__main__":
    main()
