#!/usr/bin/env python3
"""pmc_profile as users run it. Tests of symbol names sample page faults, whose counts are exact."""

import csv
import glob
import json
import os
import pwd
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
from programs import (
    ENV,
    SOURCES,
    build_program,
    load_report,
    main,
    run_command,
    run_if,
    copy_tool,
    skip_unless_installed,
)

EVERY_FAULT = ("-e", "page-faults:u", "-c", "1")
EVERY_25TH_FAULT = ("-e", "page-faults:u", "-c", "25")  # so that their stacks fit in any ring buffer
EXPECTED_SHARES = {"seventy": 70, "twenty": 20, "ten": 10}


def run_profile(*arguments, **options):
    return load_report("pmc_profile", *arguments, **options)


def profile_faults(program, *arguments, **options):
    """Returns the three top rows, which have 700, 200 and 100 faults."""
    result = run_profile(*EVERY_FAULT, *arguments, program, "faults", "1", **options)
    return result.get("functions", result.get("lines"))[:3]


def get_function_names(rows):
    return [row["function"] for row in rows]


def find_line(substring, source):
    with open(os.path.join(SOURCES, source), encoding="utf-8") as file:
        return next(number for number, line in enumerate(file, 1) if substring in line)


def start_process(*command):
    return subprocess.Popen(
        command, env=ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, encoding="utf-8"
    )


class Case(unittest.TestCase):
    def setUp(self):
        self.workload = build_program("workload")
        self.skip_unless_perf()

    def skip_unless_perf(self, **user):
        """Asks the kernel and not pmc_profile, so that a fault of the tool cannot become a skip."""
        if run_command(self.workload, "probe", "0", check=False, **user).returncode:
            self.skipTest("this user may not call perf_event_open")

    def assert_shares(self, result, shares):
        found = {row["function"]: row["percent"] for row in result["functions"]}
        for name, share in shares.items():
            self.assertAlmostEqual(found.get(name, 0), share, delta=3, msg=found)

    def assert_expected_faults(self, rows):
        self.assertEqual(get_function_names(rows), list(EXPECTED_SHARES))
        for row in rows:
            self.assertAlmostEqual(row["samples"], 10 * EXPECTED_SHARES[row["function"]], delta=2)


class Shares(Case):
    def test_text_report_of_an_ordinary_user(self):
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        self.skip_unless_perf(**user)
        completed = run_command(copy_tool("pmc_profile"), self.workload, "time", "400", **user)
        self.assertRegex(completed.stderr, "(?s)samples of cycles|samples of task-clock.*This is CPU time")
        rows = re.findall(r"([\d.]+)% +[\d,]+ +workload +(\w+)\n", completed.stderr)
        self.assert_shares({"functions": [{"function": f, "percent": float(p)} for p, f in rows]}, EXPECTED_SHARES)

    def test_agrees_with_perf_report(self):
        skip_unless_installed("perf")
        command = ("-e", "task-clock:u", self.workload, "time", "400")
        if run_command("perf", "record", "-N", "--no-bpf-event", "-o", "perf.data", *command, check=False).returncode:
            self.skipTest("perf record does not work here")
        text = run_command("perf", "report", "-i", "perf.data", "--stdio", "--sort", "symbol").stdout
        perf_shares = {name: float(re.search(rf"([\d.]+)%.* {name}\b", text)[1]) for name in EXPECTED_SHARES}
        self.assert_shares(run_profile(*command), perf_shares)

    def test_later_threads_forks_and_execs(self):
        self.assert_shares(
            run_profile("-e", "task-clock:u", "sh", "-c", f"{self.workload} parallel 400; true"), EXPECTED_SHARES
        )

    def test_the_scope_process_is_the_command_and_not_the_tool(self):
        rows = run_profile(*EVERY_FAULT, "--scope", "process", build_program("workload"), "faults", "1")["functions"]
        self.assertEqual([row["samples"] for row in rows if row["function"] == "seventy"], [700])
        self.assertEqual([row for row in rows if "pmc_profile" in row["module"] or "libpmcapi" in row["module"]], [])

    def test_two_libraries_at_one_address(self):
        plugins = [
            build_program(f"{name}.so", "-shared", "-fPIC", f"-DPLUGIN=plugin_{name}", source="plugin.c")
            for name in "ab"
        ]
        result = run_profile("-e", "task-clock:u", self.workload, "plugins", "300", *plugins)
        self.assert_shares(result, {"plugin_a": 70, "plugin_b": 30})
        self.assertEqual(result["functions"][1]["module"], os.path.abspath("b.so"))

    def test_a_running_process_until_it_exits(self):
        with start_process(self.workload, "waiting", "1") as target:
            target.stdout.readline()
            release = f"echo > /proc/{target.pid}/fd/0"
            self.assert_expected_faults(
                run_profile(
                    *EVERY_FAULT,
                    f"pid:{target.pid}",
                    "sh",
                    "-c",
                    f"{release}; cat /proc/{os.getpid()}/fd/{target.stdout.fileno()} >&2",
                )["functions"][:3]
            )
        with start_process("sleep", "1") as target:
            self.assertEqual(run_profile("--scope", f"pid:{target.pid}")["command"], [])

    def test_folded_stacks_add_up(self):
        result = run_profile(*EVERY_25TH_FAULT, "--folded", "stacks", self.workload, "faults", "1")
        with open("stacks", encoding="utf-8") as file:
            stacks = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in file)}
        self.assertEqual(sum(stacks.values()), result["samples"])
        self.assertEqual(
            [count for stack, count in stacks.items() if stack.endswith(";twenty")], [result["functions"][1]["samples"]]
        )

    @run_if(os.uname().machine in ("x86_64", "aarch64"))  # the architectures with unwind-table support
    def test_a_deep_stack_is_marked_or_unwound(self):
        program = build_program("deep", "-DFRAME_BYTES=20000", "-fomit-frame-pointer")
        for size, root in ("8", "deep;[truncated];"), ("32", "deep;_start;"):
            completed = run_command(
                copy_tool("pmc_profile"),
                "-e",
                "page-faults:u",
                "-c",
                "100",
                "--folded",
                "-",
                "--stack-size",
                size,
                program,
                "faults",
                "1",
            )
            self.assertRegex(completed.stdout, re.escape(root) + ".*ninety;seventy ")
            self.assertEqual("--stack-size" in completed.stderr, size == "8")

    def test_lost_samples_are_reported(self):
        script = f"kill -STOP $PPID; {self.workload} faults {20 * os.cpu_count()}; kill -CONT $PPID"
        result = run_profile(*EVERY_FAULT, "sh", "-c", script)
        self.assertGreater(result["lost"], 0)
        self.assertIn("were lost", result["notes"][0])
        self.assertAlmostEqual(result["samples"] + result["lost"], 20000 * os.cpu_count(), delta=1000)

    def test_memory_does_not_grow_with_samples(self):
        peak = "grep VmHWM /proc/$PPID/status"
        work = f"{self.workload} faults 40"
        script = f"{work}; {peak}; for i in 1 2 3 4 5; do {work}; done; {peak}"
        text = run_command(
            copy_tool("pmc_profile"),
            *EVERY_FAULT,
            "--folded",
            "/dev/null",
            "--json",
            "-o",
            "memory.json",
            "sh",
            "-c",
            script,
        ).stdout
        with open("memory.json", encoding="utf-8") as file:
            result = json.load(file)
        self.assertGreater(result["samples"], 1000)
        self.assertGreaterEqual(result["samples"] + result["lost"], 6 * 40000)
        early, late = map(int, re.findall(r"\d+", text))
        self.assertLess(late - early, 1024 + 2048 * os.cpu_count())  # KiB; a ring counts once it is used


class Splits(Case):
    def test_threads_and_processes_have_their_own_faults(self):
        command = (self.workload, "parallel-faults", "1")
        rows = run_profile(*EVERY_FAULT, "--by", "thread,function", *command)["functions"]
        thread, child, main_thread = (next(row for row in rows if row["function"] == name) for name in EXPECTED_SHARES)
        self.assert_expected_faults([thread, child, main_thread])
        self.assertEqual([row["thread"] for row in (thread, child, main_thread)], ["worker", "workload", "workload"])
        self.assertEqual((thread["pid"], thread["process"]), (main_thread["tid"], "workload"))
        self.assertEqual(len({thread["tid"], child["tid"], main_thread["tid"]}), 3)
        self.assertEqual(child["pid"], child["tid"])

        for split, key, minimums in ("thread", "threads", [700, 200, 100]), ("process", "processes", [800, 200]):
            result = run_profile(*EVERY_FAULT, "--by", split, *command)
            self.assertEqual(sum(row["samples"] for row in result[key]), result["samples"])
            for row, minimum in zip(result[key], minimums, strict=True):
                self.assertTrue(minimum <= row["samples"] < minimum + 150, result[key])

    def test_an_exec_begins_a_new_process_row(self):
        text = run_command(copy_tool("pmc_profile"), *EVERY_FAULT, "--by", "process,module", "sh", "-c",
                           f"exec {self.workload} faults 1").stderr
        self.assertRegex(text, r"(?s)pid +process +module\n.* 1,0\d\d +(\d+) +workload +workload\n.* \1 +sh ")

    def test_modules_add_up(self):
        result = run_profile(*EVERY_FAULT, "--by", "module", self.workload, "faults", "1")
        top = result["modules"][0]
        self.assertEqual(top["module"], os.path.abspath(self.workload))
        self.assertAlmostEqual(top["samples"], 1000, delta=10)
        self.assertNotIn("function", top)
        self.assertEqual(sum(row["samples"] for row in result["modules"]), result["samples"])

    def test_perf_options_select_the_scope(self):
        with start_process(self.workload, "waiting", "1") as target:
            target.stdout.readline()
            self.assertEqual(run_profile("-t", str(target.pid), "true")["scope"], f"tid:{target.pid}")
            script = f"echo > /proc/{target.pid}/fd/0; cat /proc/{os.getpid()}/fd/{target.stdout.fileno()} >&2"
            result = run_profile(*EVERY_FAULT, "-p", str(target.pid), "--by", "process,function", "sh", "-c", script)
        self.assert_expected_faults(result["functions"][:3])
        self.assertEqual({(row["pid"], row["process"]) for row in result["functions"]}, {(target.pid, "workload")})

    @run_if(os.geteuid() == 0)
    def test_all_cpus_include_the_command(self):
        if run_command(copy_tool("pmc_profile"), "--scope", "system", "true", check=False).returncode:
            self.skipTest("root may not sample whole CPUs here")
        self.assertEqual(run_profile("-a", "-C", "0", "true")["scope"], "cpu:0")
        result = run_profile("-a", "-e", "task-clock:u", "--by", "process", self.workload, "time", "100")
        self.assertEqual(result["scope"], "system")
        self.assertIn("workload", [row["process"] for row in result["processes"]])

    @run_if(os.uname().machine in ("x86_64", "aarch64"))
    def test_call_graph_has_inclusive_shares(self):
        arguments = ("-g", *EVERY_25TH_FAULT, self.workload, "faults", "1")
        result = run_profile(*arguments)
        total = result["events"][0]["value"]
        inclusive = {row["function"]: row["inclusive_percent"] * total / 100 for row in result["functions"]}
        for name, expected in ("main", 1000), ("ninety", 900), ("seventy", 700):
            self.assertAlmostEqual(inclusive[name], expected, delta=50)
        self.assertEqual(list(inclusive.values()), sorted(inclusive.values(), reverse=True))
        self.assertEqual(sum(stack["count"] for stack in result["stacks"]), total)
        self.assertRegex(run_command(copy_tool("pmc_profile"), *arguments).stderr,
                         r"(?s)call tree.*%( +)main\n.*%\1 ninety\n.*%\1  seventy\n.*%\1  twenty\n.*%\1 ten\n")


@run_if(os.uname().machine in ("x86_64", "aarch64"))  # where a copy of a leaf function runs
class GeneratedCode(Case):
    def profile_jit(self, *command):
        """Returns the faults of each name in generated code, and the notes."""
        program = build_program("jit", source="jit.c")
        completed = run_command(copy_tool("pmc_profile"), *EVERY_FAULT, "--json", "-o", "jit.json", *command[:-1],
                                program, command[-1])
        if len(command) == 1:
            for path in completed.stdout.split():
                os.remove(path)
        result = json.loads(Path("jit.json").read_text())
        return ({row["function"]: row["samples"] for row in result["functions"]
                 if row["module"] in ("[jit]", "[anonymous]")}, " ".join(result["notes"]))

    def test_a_map_that_is_written_at_exit_names_the_code(self):
        self.assertEqual(self.profile_jit("plain"), ({"first function": 700, "second": 300}, ""))

    def test_a_child_has_its_own_names_and_those_of_its_parent(self):
        self.assertEqual(self.profile_jit("fork"),
                         ({"first function": 700 + 100, "second": 300, "second in the child": 200}, ""))

    def test_a_reused_address_has_its_last_name_and_a_note(self):
        faults, notes = self.profile_jit("reuse")
        self.assertEqual(faults, {"first function": 700, "replacement": 300})
        self.assertIn("several names", notes)

    def test_a_map_of_an_earlier_process_is_not_read(self):
        faults, notes = self.profile_jit("stale")
        self.assertEqual(faults, {"[anonymous]": 1000})
        self.assertIn("older than the process", notes)

    def test_a_process_with_its_own_tmp_and_process_id(self):
        skip_unless_installed("unshare", "mount")
        launcher = ("unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c",
                    'mount -t tmpfs none /tmp && exec "$@"', "sh")
        if run_command(*launcher, "true", check=False).returncode:
            self.skipTest("this user may not create namespaces")
        self.assertEqual(self.profile_jit(*launcher, "linger")[0], {"first function": 700, "second": 300})

    def test_python_frames(self):
        candidates = glob.glob("/usr/bin/python3.1[2-9]") + glob.glob(
            f"{pwd.getpwuid(os.getuid()).pw_dir}/.pyenv/versions/3.1[2-9].*/bin/python3")
        if not candidates:
            self.skipTest("Python 3.12 or later is not installed")
        Path("script.py").write_text("import os\n"
                                     "def inner(): sum(range(5000000))\n"
                                     "def outer(): inner()\n"
                                     "outer()\n"
                                     "print(os.getpid())\n")
        completed = run_command(copy_tool("pmc_profile"), "-g", "--json", "-o", "python.json", max(candidates),
                                "-S", "-X", "perf", "script.py")
        os.remove(f"/tmp/perf-{completed.stdout.strip()}.map")
        stack = max(json.loads(Path("python.json").read_text())["stacks"], key=lambda stack: stack["count"])
        self.assertRegex(";".join(stack["frames"]),
                         r"_start;.*py::<module>:[^;]+;py::outer:[^;]+;py::inner:[^;]+script.py;_PyEval")


class Symbols(Case):
    def test_fixed_address_program(self):
        self.assert_expected_faults(profile_faults(build_program("fixed", "-no-pie", "-fno-pie")))

    def test_lines_from_either_compiler(self):
        for program in self.workload, build_program("by-clang", compiler="clang-22"):
            top = profile_faults(program, "--by", "line")[0]
            self.assertEqual(
                (os.path.basename(top["file"]), top["line"]),
                ("workload.c", find_line("memory[offset] = 1", "workload.c")),
            )

    def test_cpp_names(self):
        result = run_profile(build_program("names", source="names.cpp", compiler="c++"))
        self.assertEqual(result["functions"][0]["function"], "solver::Grid<long>::relax(long)")

    def split_debug_file(self, program, name):
        skip_unless_installed("objcopy")
        run_command("objcopy", "--only-keep-debug", program, f"{name}.debug")
        run_command("objcopy", "--strip-all", f"--add-gnu-debuglink={name}.debug", program, name)
        return "./" + name

    def test_separate_debug_file_of_this_build_only(self):
        for program in self.workload, build_program("no-id", "-Wl,--build-id=none"):
            stripped = self.split_debug_file(program, "split")
            self.assert_expected_faults(profile_faults(stripped, "--by", "line"))
            shutil.copy(build_program("fixed", "-no-pie", "-fno-pie"), "split.debug")
            self.assertRegex(profile_faults(stripped)[0]["function"], r"^split\+0x")

    def test_stripped_code_shows_offsets_and_asks_no_server(self):
        skip_unless_installed("nm")
        stripped = self.split_debug_file(self.workload, "stripped")
        os.remove("stripped.debug")
        addresses = {
            name: int(at, 16) for at, name in re.findall(r"(\w+) t (\w+)\n", run_command("nm", self.workload).stdout)
        }
        with socket.create_server(("127.0.0.1", 0)) as server:
            env = dict(
                ENV, DEBUGINFOD_URLS=f"http://127.0.0.1:{server.getsockname()[1]}", DEBUGINFOD_TIMEOUT="1", HOME="."
            )
            rows = profile_faults(stripped, env=env)
            profile_faults(stripped, "--by", "line", env=env)
            self.assertEqual(select.select([server], [], [], 0)[0], [])
        self.assertEqual(get_function_names(rows), [f"stripped+{addresses[name]:#x}" for name in EXPECTED_SHARES])

    def test_a_rewritten_program_gets_no_wrong_names(self):
        other = build_program("fixed", "-no-pie", "-fno-pie")
        script = f"kill -STOP $PPID; cp workload gone; ./gone faults 1; sleep 0.05; cp {other} gone; kill -CONT $PPID"
        result = run_profile(*EVERY_FAULT, "sh", "-c", script)
        self.assertRegex(result["functions"][0]["function"], r"^gone\+0x")
        self.assertIn("rewritten", result["notes"][0])

    def test_control_characters_in_file_names_are_escaped(self):
        name = os.fsdecode(b'./a "b";\x1b\n\xff')
        shutil.copy("workload", name)
        self.assert_expected_faults(profile_faults(name))
        self.assertNotIn(
            "\x1b",
            run_command(copy_tool("pmc_profile"), *EVERY_25TH_FAULT, "--folded", "odd", name, "faults", "1").stderr,
        )
        with open("odd", encoding="utf-8") as file:
            self.assertEqual({line.split(";")[0] for line in file}, {r'a "b":\x1b\x0a\xff'})


class ProtectedPrograms(Case):
    """The kernel removes the perf events of a process that executes such a program."""

    def setUp(self):
        super().setUp()
        self.user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        self.skip_unless_perf(**self.user)
        if not os.path.exists("protected"):
            os.chmod(shutil.copy(self.workload, "protected"), 0o111)
        self.script = ("sh", "-c", f"{self.workload} faults 1; ./protected faults 5; true")

    def run_tool(self, name, *arguments):
        return run_command(copy_tool(name), "-o", "-", *arguments, **self.user).stdout

    def count_faults(self, *arguments):
        report = json.loads(self.run_tool("pmc_stat", "--json", "-e", "page-faults", *arguments))
        return report["events"][0], " ".join(report["notes"])

    def test_pmc_stat_marks_an_unreadable_command_as_not_counted(self):
        event, notes = self.count_faults("./protected", "faults", "1")
        self.assertEqual((event["status"], event["value"]), ("not-counted", None))
        self.assertIn('"protected"', notes)

    def test_pmc_stat_marks_a_script_in_every_format(self):
        event, notes = self.count_faults(*self.script)
        self.assertEqual(event["status"], "estimated")
        self.assertTrue(1000 <= event["value"] < 5000, event)
        self.assertIn('"protected"', notes)
        for row in csv.DictReader(self.run_tool("pmc_stat", "--csv", "--by", "cpu", *self.script).splitlines()):
            is_removed = row["kind"] == "event" and row["source"] != "os"
            self.assertEqual('"protected"' in row["reason"], is_removed, row)
            if is_removed or row["kind"] == "metric":
                self.assertNotEqual(row["status"], "exact", row)
        self.assertRegex(self.run_tool("pmc_stat", *self.script), '(?s)page-faults:u +estimated.*"protected"')

    def test_ordinary_programs_and_the_os_component_stay_exact(self):
        event, notes = self.count_faults("-r", "3", "sh", "-c", f"{self.workload} faults 1 & (true); wait; exec true")
        self.assertEqual((event["status"], notes), ("exact", ""))
        event, notes = self.count_faults("--component", "os", *self.script)
        self.assertEqual((event["status"], notes), ("exact", ""))
        self.assertGreaterEqual(event["value"], 6000)

    @run_if(os.geteuid() == 0)  # only root can give a file to another group
    def test_a_set_group_id_program_is_marked(self):
        if os.statvfs(".").f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in run_command("cat", "/proc/self/status").stdout:
            self.skipTest("the set-group-ID bit has no effect here")
        self.user = {}
        os.chown(shutil.copy(shutil.which("true"), "setgid"), 0, 65534)
        os.chmod("setgid", 0o2750)
        event, notes = self.count_faults("sh", "-c", "./setgid; true")
        self.assertEqual(event["status"], "estimated")
        self.assertIn('"setgid"', notes)

    def test_pmc_profile_names_the_cause_in_every_format(self):
        report = json.loads(self.run_tool("pmc_profile", "--json", *EVERY_FAULT, "./protected", "faults", "1"))
        self.assertEqual((report["events"][0]["status"], report["complete"]), ("not-counted", False))
        self.assertIn('"protected"', report["notes"][0])
        text = self.run_tool("pmc_profile", *EVERY_25TH_FAULT, "--folded", "-", *self.script)
        self.assertRegex(text, r'(?s)\n\[not sampled: privileged or unreadable program] 1\n.*at least.*"protected"')


class OutputFiles(Case):
    def test_each_rank_keeps_its_report(self):
        for name in "pmc_profile", "pmc_stat":
            for output, pattern in (f"{name}.json", f"{name}.{{}}.json"), (f"%r/{name}%%", f"{{}}/{name}%"):
                command = [copy_tool(name), "--json", "-o", output, "true"]
                ranks = [subprocess.Popen(command, env=dict(ENV, PMI_RANK=str(i), PMI_SIZE="3")) for i in range(3)]
                self.assertEqual([rank.wait() for rank in ranks], [0, 0, 0])
                for rank in range(3):
                    self.assertEqual(json.loads(Path(pattern.format(rank)).read_text())["rank"], rank)

    def test_a_replaced_file_keeps_its_mode_and_link_and_has_no_secret(self):
        target = Path("target")
        os.symlink(target, "link")
        for name in "pmc_profile", "pmc_stat":
            for options in [], ["--json"]:
                target.write_text("old")
                target.chmod(0o600)
                script = "test $(cat link) = old"
                run_command(copy_tool(name), *options, "-o", "link", "sh", "-c", script, "--password=hunter2")
                self.assertEqual((os.path.islink("link"), target.stat().st_mode & 0o777), (True, 0o600))
                self.assertIn("--password=***", target.read_text())

    def test_the_intervals_of_a_running_tool_are_not_replaced(self):
        tool = (copy_tool("pmc_stat"), "--json", "-o", "live.json")
        script = "until test -s live.json; do sleep 0.01; done; echo; cat"
        with start_process(*tool, "-I", "5", "sh", "-c", script) as first:
            first.stdout.readline()
            diverted_path = run_command(*tool, "true").stderr.split()[-1]
        self.assertEqual(json.loads(Path(diverted_path).read_text())["command"], ["true"])
        *intervals, total = map(json.loads, Path("live.json").read_text().splitlines())
        self.assertEqual([item["interval"] for item in intervals], list(range(1, len(intervals) + 1)))
        self.assertEqual(total["command"][0], "sh")


class Command(Case):
    def run_for_status(self, *arguments):
        completed = run_command(copy_tool("pmc_profile"), *arguments, check=False)
        return completed.returncode, completed.stderr

    def test_exit_status_is_the_commands(self):
        self.assertEqual(self.run_for_status("sh", "-c", "exit 7")[0], 7)
        self.assertEqual(self.run_for_status("sh", "-c", "kill -USR1 $$")[0], -signal.SIGUSR1)
        self.assertEqual(
            self.run_for_status("-o", "untouched", "no-such-command"),
            (127, "pmc_profile: no-such-command: command not found\n"),
        )
        self.assertFalse(os.path.exists("untouched"))
        self.assertEqual(self.run_for_status("/")[0], 126)

    def test_the_command_inherits_nothing_of_the_tool(self):
        show = ("sh", "-c", "ls /proc/$$/fd; ulimit -n; exec grep -E 'SigBlk|SigIgn' /proc/self/status")
        self.assertEqual(
            run_command(copy_tool("pmc_profile"), "-o", "file", "--folded", "stacks", *show).stdout,
            run_command(*show).stdout,
        )

    def test_a_signal_reaches_the_command_and_the_report_follows(self):
        for number in signal.SIGINT, signal.SIGTERM:
            with start_process(
                copy_tool("pmc_profile"), "--json", "-o", "-", self.workload, "waiting", "1"
            ) as profiler:
                profiler.stdout.readline()
                profiler.send_signal(number)
                self.assertIn("functions", json.load(profiler.stdout))
                self.assertEqual(profiler.wait(), -number)

    def test_signals_of_time_limits_reach_the_command(self):
        for name in "pmc_profile", "pmc_stat":
            for number in signal.SIGXCPU, signal.SIGALRM, signal.SIGPIPE, signal.SIGABRT, signal.SIGRTMIN:
                script = f"trap 'exit 9' {number}; echo; while :; do sleep 0.02; done"
                with start_process(copy_tool(name), "--json", "-o", "-", "sh", "-c", script) as tool:
                    tool.stdout.readline()
                    tool.send_signal(number)
                    self.assertIn("events", json.load(tool.stdout))
                    self.assertEqual(tool.wait(), 9)

    def test_error_messages_escape_control_characters(self):
        for name in "pmc_profile", "pmc_stat":
            for arguments in [], ["-e"], ["--by"], ["--scope"], ["--simulate", "-e"]:
                stderr = run_command(copy_tool(name), *arguments, "a\x1b[31m", "true", check=False).stderr
                self.assertNotIn("\x1b", stderr)
                self.assertIn("\\x1b", stderr)

    def test_usage_errors_are_reported_before_the_command_runs(self):
        for arguments, status, substring in [
            (("-F", "1k"), 2, "requires an integer"),
            (("-F", "1", "-c", "1"), 2, "not both"),
            (("--by", "file"), 2, "function, line, module"),
            (("--by", "thread,"), 2, 'not ""'),
            (("--simulate", "--by", "thread"), 2, "only function or line"),
            (("-p", "1x"), 1, "1x"),
            (("-e", "page-fault"), 1, "page-fault"),
            (("-e", "page-faults,task-clock"), 1, "one event"),
            (("pid:4194304",), 1, "4194304"),
            (("-o", "no/directory"), 1, "cannot write no/directory"),
            (("--scope", "thread"), 2, "tid:N"),
            (("--scope", "cpu:0", "--scope", "cpu:1"), 2, "once"),
            (("--simulate", "--folded", "file"), 2, "no call stacks"),
        ]:
            found, text = self.run_for_status(*arguments, "touch", "ran")
            self.assertEqual(found, status, arguments)
            self.assertIn(substring, text)
            self.assertFalse(os.path.exists("ran"))


main()
