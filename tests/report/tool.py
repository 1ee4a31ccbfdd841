#!/usr/bin/env python3
"""Tests pmc_report on reports with known values."""
import copy
import csv
import html
import io
import json
import math
import os
import re
import sys
from pathlib import Path

from sample import LONG_NAMES, find_cells, make_report, make_row, save_json
from simulation import save_job, save_kernels, save_roofline

TEST_DIRECTORY = os.path.dirname(os.path.abspath(__file__))
sys.path.append(os.path.join(TEST_DIRECTORY, "..", "region"))
from fixture import RegionTestCase, main  # noqa: E402
from harness import run_command, skip_unless_installed  # noqa: E402

# Written by version 0.1.0. It is never changed, and every version must read it.
VERSION_1 = os.path.join(TEST_DIRECTORY, "version-1.json")
MS = 1_000_000
CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                  "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
SPECIAL_NAMES = ['a "b", c', "back\\slash/slash", "new\nline\x1b[31m", "=1+1", "größe 求",
                 "</script><script>document.title='broken'</script><!--",
                 "<img src=x onerror=\"document.title='broken'\">", "@DATA@"]


def save_two_ranks():
    """The last thread of rank 1 takes twice the mean."""
    paths = [["solve"], ["solve", "halo"]]
    for rank, times in enumerate([(10, 20), (30, 60)]):
        threads = [[make_row(0, ms * MS, [ms * MS // 2, ms * 1000], self_ns=ms * MS - MS,
                             self_counts=[0, ms * 1000 - 7]),
                    make_row(1, MS, [MS, 7], calls=5)] for ms in times]
        metric = {"name": "per-ns", "unit": "", "formula": "instructions / task-clock"}
        save_json(f"run.{rank}.json", make_report(paths, threads, rank, 2, metrics=[metric]))
    return "run.0.json", "run.1.json"


def save_one_thread(name, **regions):
    rows = [make_row(i, wall_ns, [wall_ns, instructions]) for i, (wall_ns, instructions) in enumerate(regions.values())]
    return save_json(name, make_report([[region] for region in regions], [rows]))


def save_special_names():
    rows = [make_row(i, 5, [1, 2]) for i in range(len(SPECIAL_NAMES))]
    content = make_report([[name] for name in SPECIAL_NAMES], [rows])
    content["processes"][0].update(command=SPECIAL_NAMES, host=SPECIAL_NAMES[5],
                                   notes=[{"text": SPECIAL_NAMES[2], "times": 1}])
    return save_json("special.json", content)


class Views(RegionTestCase):
    def read_csv(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.run_pmc_report("--csv", *arguments).stdout)))

    def test_the_table_shows_the_slowest_thread(self):
        output = self.run_pmc_report(*save_two_ranks()).stdout
        self.assertIn("2 ranks, 4 threads, on node (Some CPU)", output)
        self.assertEqual(find_cells(output, "solve"),
                         ["solve", "4", "60 ms", "50.0%", "59 ms", "! 100%", "rank 1, thread 1", "4", "60 ms",
                          "120,000", "0.00"])
        self.assertIn("\n  halo ", output)
        self.assertNotIn("halo", self.run_pmc_report("--depth", "1", *save_two_ranks()).stdout)

    def test_by_rank_and_thread(self):
        self.assertEqual(find_cells(self.run_pmc_report("--by", "rank", *save_two_ranks()).stdout, "| rank 0")[1:3],
                         ["2", "20 ms"])
        lines = self.read_csv("--by", "thread", "-d1", *reversed(save_two_ranks()))
        self.assertEqual([(line["rank"], line["thread"], line["instructions"]) for line in lines],
                         [("0", "0", "10000"), ("0", "1", "20000"), ("1", "0", "30000"), ("1", "1", "60000")])

    def test_csv_has_exact_numbers(self):
        solve, halo = self.read_csv(*save_two_ranks())
        self.assertEqual((solve["wall_ns"], solve["per-ns"], solve["instructions status"]),
                         ("120000000", "0.002", "exact"))
        self.assertEqual((halo["region"], halo["calls"]), ("solve/halo", "20"))
        self.assertEqual(self.read_csv("--exclusive", *save_two_ranks())[0]["instructions"], str(120000 - 28))

    def test_the_shortest_and_longest_call_merge(self):
        def save_rank(rank, *rows):
            return save_json(f"{rank}.json", make_report([["a"]], [[row] for row in rows], rank, 3))

        timed = [make_row(0, 90, [1, 1], calls=3, min_call_ns=low, max_call_ns=high)
                 for low, high in ((20, 50), (0, 45), (25, 70))]
        files = [save_rank(0, *timed[:2], make_row(0, 5, [1, 1], calls=0)),
                 save_rank(1, timed[2], make_row(0, 500, [1, 1], open=1))]
        region, (line,) = self.load_regions(*files)["a",], self.read_csv(*files)
        self.assertEqual([(part["min_call_ns"], part["max_call_ns"]) for part in (region, *region["by_rank"], line)],
                         [(0, 70), (0, 50), (25, 70), ("0", "70")])
        files.append(save_rank(2, make_row(0, 1000, [1, 1])))  # as version 0.1 writes it
        self.assertNotIn("max_call_ns", self.load_regions(*files)["a",])
        self.assertEqual(self.read_csv(*files)[0]["max_call_ns"], "")

    def test_json_output_round_trips(self):
        merged = self.run_pmc_report("--json", *save_two_ranks()).stdout
        solve = json.loads(merged)["regions"][0]
        self.assertEqual(solve["ranks"]["wall_ns"], {"min": 20 * MS, "mean": 40 * MS, "max": 60 * MS, "max_rank": 1})
        self.assertEqual([part["counts"]["instructions"] for part in solve["by_rank"]], [30000, 90000])
        self.assertEqual(self.run_pmc_report("--json", "-", input=merged).stdout, merged)

    def test_a_file_with_bom_crlf_and_sorted_keys(self):
        content = json.loads(self.run_pmc_report("--json", *save_two_ranks()).stdout)
        output = "\ufeff" + json.dumps({**content, "later": [{}]}, indent="\t", sort_keys=True).replace("\n", "\r\n")
        self.assertEqual(self.run_pmc_report("-", input=output).stdout, self.run_pmc_report(*save_two_ranks()).stdout)

    def test_version_1_still_opens(self):
        with open(VERSION_1, encoding="utf-8") as file:
            stored = {tuple(region["path"]): region for region in json.load(file)["regions"]}
        regions = self.load_regions(VERSION_1)
        self.assertEqual(list(regions), list(stored))
        for path, region in stored.items():
            for key in "calls", "wall_ns", "self_ns", "counts", "self_counts", "status", "by_rank", "metrics":
                self.assertEqual(regions[path][key], region[key])

    def test_missing_and_repeated_ranks_are_named(self):
        for rank in 0, 1, 5, 7:
            save_json(f"run.{rank}.json", make_report([["a"]], [[make_row(0, 1, [1, 1])]], rank, 9))
        self.assertIn("missing ranks 2-4, 6, 8 (5 of 9)", self.run_pmc_report(".").stdout)
        result = self.run_pmc_report("--json", ".")
        self.assertEqual(json.loads(result.stdout)["missing_ranks"], [[2, 4], [6, 6], [8, 8]])
        self.assertIn("missing ranks", result.stderr)
        self.assertIn("rank 5 appears more than once", self.run_pmc_report(".", "run.5.json").stdout)
        self.assertIn("different numbers of ranks", self.run_pmc_report(".", VERSION_1).stdout)
        self.assertEqual(self.load_regions(VERSION_1, VERSION_1), self.load_regions(VERSION_1))

    def test_inexact_values_are_marked(self):
        estimate = {"status": ["exact", "estimated"], "self_status": ["exact", "estimated"], "coverage": [1, 0.5]}
        first = [make_row(0, 9, [9, 1000], **estimate), make_row(1, 9, [9, 50]), make_row(2, 9, [9, None], open=1)]
        save_json("run.json", make_report([["shared"], ["partly"], ["never"]], [first, [make_row(1, 9, [9])]]))
        output, regions = self.run_pmc_report("run.json").stdout, self.load_regions()
        self.assertEqual([find_cells(output, name)[-1] for name in ("shared", "partly", "never")],
                         ["~1,000 (50%)", ">50 (50%)", "-"])
        self.assertEqual(find_cells(output, "never")[1], "*1")
        self.assertEqual([(region["counts"]["instructions"], region["status"]["instructions"])
                          for region in regions.values()],
                         [(1000, "estimated"), (50, "estimated"), (None, "not-counted")])

    def test_ranks_with_different_events_merge_by_name(self):
        save_json("a.json", make_report([["a"]], [[make_row(0, 1, [3, 40])]], 0, 2))
        save_json("b.json", make_report([["b"], ["a"]], [[make_row(1, 1, [2, 5])]], 1, 2,
                                        events=[{"name": "instructions"}, {"name": "cycles"}]))
        a = self.load_regions(".")["a",]
        self.assertEqual((a["counts"], a["partial"]),
                         ({"task-clock": 3, "instructions": 42, "cycles": 5}, {"task-clock": True, "cycles": True}))

    def test_a_package_counts_once_on_each_host(self):
        events = [{"name": "energy-pkg", "unit": "nJ"}]
        columns = [{"event": "energy-pkg", "package": package} for package in (0, 1)]
        counts_by_rank = [("a", [100, None]), ("a", [110, None]), ("a", [None, 20]), ("b", [1000, 3])]
        for rank, (host, counts) in enumerate(counts_by_rank):
            save_json(f"{rank}.json",
                      make_report([["hot"]], [[make_row(0, 9, counts)]] * 2, rank, 4, host, events, columns))
        hot = self.load_regions(".")["hot",]
        self.assertEqual((hot["counts"], hot["status"]), ({"energy-pkg": 110 + 20 + 1003}, {"energy-pkg": "estimated"}))
        self.assertEqual([part["counts"]["energy-pkg"] for part in hot["by_rank"]], [100, 110, 20, 1003])
        save_json("alone", make_report([["hot"]], [[make_row(0, 9, [5, 6])]], 0, 1, "a", events, columns))
        self.assertEqual(self.load_regions("alone")["hot",]["status"], {"energy-pkg": "exact"})

    def test_special_characters_are_escaped(self):
        self.assertEqual([path[0] for path in self.load_regions(save_special_names())], SPECIAL_NAMES)
        self.assertEqual([line["region"] for line in self.read_csv("special.json")][:5],
                         [SPECIAL_NAMES[0], "back\\\\slash\\/slash", "new\nline\\x1b[31m", "'=1+1", SPECIAL_NAMES[4]])
        result = self.run_pmc_report("special.json")
        self.assertNotIn("\x1b", result.stdout + self.run_pmc_report("--csv", "special.json").stderr)
        self.assertIn("new\\x0aline", result.stdout)
        page = self.run_pmc_report("--html", "special.json").stdout
        self.assertEqual((page.count("<script"), page.count("<img"), page.count("<!--")), (2, 0, 0))
        self.assertNotRegex(page, r"https?:|<link")


def save_process(name, run=None, rank=None, ranks=0, instructions=1, label=None, **metadata):
    events = [{"name": "instructions", "label": label or "instructions"}]
    content = make_report([["a"]], [[make_row(0, MS, [instructions])]], rank, ranks, events=events)
    content["processes"][0].update(metadata)
    return save_json(name, {**content, "run": run} if run else content)


class Runs(RegionTestCase):
    def sum_instructions(self, *arguments):
        return self.load_regions(*arguments)["a",]["counts"]["instructions"]

    def print_all_formats(self, *arguments):
        return [self.run_pmc_report(*options, *arguments).stdout for options in ([], ["--csv"], ["--json"], ["--html"])]

    def compare_all_formats(self, old, new):
        return [self.run_pmc_report(*options, "-c", old, new).stdout for options in ([], ["--csv"], ["--json"])]

    def test_different_runs_are_added_only_on_request(self):
        save_process("run.0.json", "abc1", 0, 3, 10, start_time=2000)
        save_process("run.1.json", "abc1", 1, 3, 20, start_time=2000)
        save_process("run.2.json", "abd2", 2, 3, 400, start_time=1000)
        save_process("v1.json", instructions=5000)
        for selection in [], ["--run", "ab"], ["--run", "x"]:
            result = self.run_pmc_report(*selection, ".", check=False)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertRegex(result.stderr, r"(?s)unknown .*v1.json.*abd2 .*run.2.json.*abc1 .*2 files.*--run all")
        self.assertEqual([self.sum_instructions("--run", run, ".") for run in ("latest", "abd", "unknown", "all")],
                         [30, 400, 5000, 5430])
        self.assertIn("missing rank 2 (1 of 3)", self.run_pmc_report("--run", "latest", ".").stdout)
        self.assertIn("sum of 3 runs", self.run_pmc_report("--run", "all", ".").stdout)
        self.assertIn("a,instructions,400,exact,15,exact",
                      self.run_pmc_report("--csv", "-c", ".", "--old-run", "abd2", "--run", "abc1", ".").stdout)
        piped = self.run_pmc_report("--json", "--run", "abd2", "-", "run.0.json", input=Path("run.2.json").read_text())
        merged = json.loads(piped.stdout)
        self.assertEqual([merged["run"], merged["processes"][0]["rank"]], ["abd2", 2])

    def test_without_an_identity_disjoint_times_cause_a_note(self):
        cases = (None, 1002, True), ("job-7", 1002, True), (None, 1001, False), ("f0", 1002, False)
        for run, start_time, expected in cases:
            save_process("0.json", run, 0, 2, start_time=start_time, elapsed_ns=MS)
            save_process("1.json", run, 1, 2, start_time=1000, elapsed_ns=MS)
            self.assertEqual("rank 1 was written before rank 0" in self.run_pmc_report(".").stdout, expected)

    def test_the_later_record_of_a_process_is_kept(self):
        files = [save_process("early.json", "r", instructions=1, id="p", elapsed_ns=5, end="running", incomplete=True),
                 save_process("other.json", "r", instructions=100, id="q"),
                 save_process("late.json", "r", instructions=7, id="p", elapsed_ns=9, end="exit")]
        for order in files, files[::-1]:
            self.assertEqual(self.sum_instructions(*order), 107)
            self.assertNotIn("incomplete", self.run_pmc_report(*order).stdout.lower())

    def test_every_output_says_how_the_run_ended(self):
        save_process("0.json", "r", 0, 2, end="signal", signal="SIGXCPU")
        for output in self.print_all_formats(".") + self.compare_all_formats(".", "."):
            self.assertIn("SIGXCPU", output)
        save_process("1.json", "r", 1, 2, end="running", incomplete=True)
        text, table, merged, page = self.print_all_formats(".")
        for output in text, page:
            self.assertIn("rank 1: the report is incomplete", output)
        self.assertTrue(table.endswith(",SIGXCPU running,true\n") and json.loads(merged)["incomplete"], table)
        self.assertRegex(self.run_pmc_report("--csv", "--by", "rank", ".").stdout, r"SIGXCPU,false\n.*,running,true\n")
        text, table, comparison = self.compare_all_formats("0.json", "1.json")
        self.assertIn("New: run r, INCOMPLETE", text)
        self.assertIn("SIGXCPU,false,instructions,running,true", table)
        self.assertEqual([json.loads(comparison)[side]["incomplete"] for side in ("old", "new")], [False, True])

    def test_a_sum_over_different_modes_is_an_estimate(self):
        save_process("0.json", "r", 0, 3, 1, "instructions:uk")
        save_process("1.json", "r", 1, 3, 20, "instructions:uk")
        self.assertEqual(self.load_regions(".")["a",]["status"], {"instructions": "exact"})
        for output in self.print_all_formats(".") + self.compare_all_formats(".", "."):
            self.assertIn("instructions:uk", output)
        save_process("2.json", "r", 2, 3, 300)
        self.run_pmc_report("--json", "-o", "merged", ".")
        for source in ".", "merged":
            region = self.load_regions(source)["a",]
            self.assertEqual([part["status"]["instructions"] for part in (region, *region["by_rank"])],
                             ["estimated", "exact", "exact", "exact"])
            self.assertIn("counted as instructions:uk and as instructions,", self.run_pmc_report(source).stdout)
            for output in self.print_all_formats(source):
                self.assertIn("instructions (mixed)", output)

    def test_a_package_event_and_its_metric_are_labelled(self):
        metrics = [{"name": "power", "unit": "W", "formula": "energy-pkg / seconds / 1e9"},
                   {"name": "rate", "unit": "", "formula": "instructions / seconds"}]
        for rank, label in enumerate(["energy-pkg", "energy-pkg (socket-wide)"]):  # the first is that of version 0.1
            save_json(f"{rank}.json", make_report(
                [["a"]], [[make_row(0, MS, [5, 1])]], rank, 2, f"host{rank}",
                [{"name": "energy-pkg", "label": label}, {"name": "instructions"}],
                [{"event": "energy-pkg", "package": 0}, {"event": "instructions"}], metrics=metrics))
        text, table, merged, page = self.print_all_formats(".")
        for output in text, page:
            self.assertRegex(output, r"(?s)energy-pkg \(socket-wide\).*power \(W, socket-wide\)")
        (line,) = csv.DictReader(io.StringIO(table))
        keys = "energy-pkg status", "energy-pkg scope", "power scope", "rate scope"
        self.assertEqual([line.get(key) for key in keys], ["exact", "socket-wide", "socket-wide", None])
        self.assertEqual([metric.get("scope") for metric in json.loads(merged)["metrics"]], ["socket-wide", None])
        self.assertNotIn("the old run counted", self.run_pmc_report("-c", "0.json", "1.json").stderr)

    def test_no_output_has_a_control_sequence(self):
        text = "\x1b]0;x\x07\x9b"
        for name, wall_ns in ("old", MS), (text, 9 * MS):
            events = [{"name": text, "label": text + name}]
            content = make_report([[text]], [[make_row(0, wall_ns, [1])]], host=text, events=events, run=text + name,
                                  metrics=[{"name": text, "unit": text, "formula": "1"}])
            content["processes"][0].update(command=[text], cpu=text, end=text, notes=[{"text": text, "times": 1}])
            save_json(name, content)
        formats = [], ["--csv"], ["--json"]
        for arguments in (["--html", text], ["old", text], [text + "absent"],
                          *([*options, text] for options in formats),
                          *([*options, "-t", "1", "-c", "old", text] for options in formats)):
            result = self.run_pmc_report(*arguments, check=False)
            self.assertNotRegex(result.stdout + result.stderr, "[\x1b\x07\x9b]", arguments)
            self.assertRegex(result.stdout + result.stderr, r"\\x1b|\\u001B")

    def test_a_failed_run_leaves_the_output_file(self):
        Path("out-0.txt").write_text("earlier")
        os.chmod("out-0.txt", 0o600)
        self.run_pmc_report("-o", "out-%r.txt", "-t", "cycles=1", "-c", save_process("a"), "a", check=False)
        self.assertEqual(Path("out-0.txt").read_text(), "earlier")
        self.run_pmc_report("-o", "out-%r.txt", "a")
        self.assertEqual((Path("out-0.txt").read_text(), os.stat("out-0.txt").st_mode & 0o777),
                         (self.run_pmc_report("a").stdout, 0o600))


class Page(RegionTestCase):
    def render_page(self, script, *files):
        """Returns the DOM of the HTML report after Chromium has run the page's script and `script`."""
        skip_unless_installed("chromium")
        self.run_pmc_report("--html", "-o", "page.html", *files)
        with open("page.html", "a", encoding="utf-8") as file:
            file.write(f"<script>{script}</script>")
        # Chromium refuses to start as root with its sandbox.
        sandbox_flags = ["--no-sandbox"] if os.geteuid() == 0 else []
        return run_command("chromium", *CHROMIUM_FLAGS, *sandbox_flags, f"--user-data-dir={os.getcwd()}/profile",
                           "--window-size=1280,800", "--dump-dom", Path("page.html").absolute().as_uri()).stdout

    def test_the_tree_sorts_and_names_cannot_inject_markup(self):
        page = self.render_page("document.querySelectorAll('#tree th button')[1].click()",
                                save_special_names(), *save_two_ranks())
        names = [html.unescape(name) for name in re.findall(r'class="toggle".*?<button>(.*?)</button>', page)]
        escaped_names = [name.replace("\n", "\\x0a").replace("\x1b", "\\x1b") for name in SPECIAL_NAMES]
        self.assertEqual(names, ["solve", "halo", *escaped_names])
        self.assertIn("<title>Regions: ./app -n 1</title>", page)
        self.assertIn('<td class="imbalanced">100%</td><td class="text">rank 1, thread 1</td>', page)
        self.assertIn('title="rank 1 on node, thread 1: 60 ms"', page)

    def test_a_click_selects_the_region_of_the_heat_map(self):
        estimated = make_row(1, 9, [9, 1000], status=["exact", "estimated"], coverage=[1, 0.5])
        save_json("run.json", make_report([["first"], ["second"]], [[make_row(0, 9, [9, None]), estimated]]))
        page = self.render_page("document.querySelector('#quantity').value = 7;"
                                "document.querySelectorAll('#tree tbody tr')[1].click()", "run.json")
        self.assertIn("<td>\u2013</td>", page)
        self.assertIn("By rank and thread: second</h2>", page)
        self.assertIn('title="pid 100 on node, thread 0: ~1,000 (50%)"', page)

    def evaluate_page(self, expression, *arguments):
        page = self.render_page(f"""const select = selector => [...document.querySelectorAll(selector)];
                                    document.title = JSON.stringify({expression});""", *arguments)
        return json.loads(html.unescape(re.search("<title>(.*?)</title>", page)[1]))

    def test_numbers_and_charts_are_on_the_first_screen(self):
        save_job(lambda rank, step: 29 if (rank, step) == (1, 6) else 9, step_name="x" * 250, min_call_ms=0)
        events = [{"name": f"some-long-event-{i}"} for i in range(5)]
        rows = [make_row(i, MS, [10**12] * 5) for i in range(len(LONG_NAMES))]
        save_json("child.json", make_report([[name] for name in LONG_NAMES], [rows], events=events, run="run"))
        page = self.evaluate_page("""{
            groups: select("#groups button").reverse().map(button => (button.click(), {
                titles: select("#tree th").map(element => element.textContent),
                right: Math.max(...select("#tree td, svg").map(element => element.getBoundingClientRect().right))})),
            bottom: select("#tree tbody tr")[0].getBoundingClientRect().bottom,
            findings: select("#findings dt").map(element => element.textContent).filter(Boolean),
            lanes: select("#lanes .bar title").map(element => element.textContent),
            steps: select("#steps .bar title").map(element => element.textContent),
            matches: ["ALLREDUCE", "basic_ostream", "absent"].map(query => {
                Object.assign(select("#search")[0], {value: query}).dispatchEvent(new Event("input"));
                return select("#tree .name").map(element => element.title);
            })}""", "--full-names", ".")
        self.assertLessEqual(max(group["right"] for group in page["groups"]), 1280)
        self.assertEqual([group["titles"][-1] for group in page["groups"]], ["instructions", "threads"])
        self.assertLessEqual(page["bottom"], 650)
        self.assertEqual(page["findings"], ["Elapsed", "Efficiency", "Most time", "Slowest", "When"])
        self.assertEqual(page["lanes"][1],
                         "rank 1: work 200 ms, outside all regions 0 ns, OpenMP waiting 0 ns, MPI 20 ms")
        self.assertEqual((len(page["steps"]), page["steps"][5]),
                         (20, "step 6 at 50 ms: 30 ms, mean work 14 ms, rank 1 29 ms"))
        self.assertEqual(page["matches"], [["x" * 250, "MPI_Allreduce"], [LONG_NAMES[1]], []])

    def test_the_roofline_plot(self):
        page = self.evaluate_page("""{
            roof: [...select(".roof.memory")[0].points].map(point => [point.x, point.y]),
            points: select("#roofline circle").map(circle => [circle.cx.baseVal.value, circle.cy.baseVal.value,
                                                              circle.textContent])}""",
                                  "--roofline=" + save_roofline(), save_kernels())
        (left_x, left_y), (ridge_x, ridge_y), _ = page["roof"]
        (triad_x, triad_y, title), _, (product_x, product_y, _) = page["points"]
        self.assertEqual(title, "triad: 0.1 FLOP/byte, 0.9 GFLOP/s, 90% of the memory roof")
        roof_y = left_y + (ridge_y - left_y) * (triad_x - left_x) / (ridge_x - left_x)
        self.assertAlmostEqual((triad_y - roof_y) / (triad_y - product_y), math.log(1 / 0.9) / math.log(40 / 0.9), 3)
        self.assertTrue(product_x > ridge_x and product_y > ridge_y, page)


class InvalidInput(RegionTestCase):
    def expect_failure(self, *arguments, status=1):
        result = self.run_pmc_report(*arguments, check=False)
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        return result.stderr

    def expect_rejected(self, content):
        with open("bad.json", "wb") as file:
            file.write(content if isinstance(content, bytes) else json.dumps(content).encode())
        message = self.expect_failure(VERSION_1, "bad.json")
        self.assertIn("pmc_report: bad.json: ", message)
        return message

    def test_a_truncated_file(self):
        with open(VERSION_1, "rb") as file:
            content = file.read().rstrip()
        self.assertIn("empty", self.expect_rejected(b""))
        for length in [*range(30, len(content), len(content) // 40), len(content) - 1]:
            self.assertIn("truncated", self.expect_rejected(content[:length]))

    def test_a_file_of_another_format(self):
        for content in (b"\x7fELF\0\0", b"a,b\n", [1], {"events": []}, {"regions": [{"name": "a"}]},
                        {"format": "x", "version": 1}):
            self.assertIn("not a pmcapi region report", self.expect_rejected(content))
        self.assertIn("absent.json: No such file", self.expect_failure("absent.json"))
        os.mkdir("empty")
        self.assertIn("no .json file", self.expect_failure("empty"))

    def test_a_later_version(self):
        self.assertIn("version 2", self.expect_rejected({"format": "pmcapi-regions", "version": 2, "regions": 0}))

    def test_a_malformed_file(self):
        valid = make_report([["a"]], [[make_row(0, 1, [1, 1])]])
        for change in ({"region": 1}, {"calls": -1}, {"counts": [1, 2, 3]}, {"counts": ["1"]}, {"status": ["fine"]},
                       {"coverage": [2]}):
            invalid = copy.deepcopy(valid)
            invalid["processes"][0]["threads"][0]["rows"][0].update(change)
            self.assertIn("malformed", self.expect_rejected(invalid))
        self.assertIn("data follows", self.expect_rejected(json.dumps(valid).encode() * 2))

    def test_usage_errors(self):
        for options in [], ["--by", "core", "x"], ["--csv", "--json", "x"], ["-t", "5", "x"], ["-d", "0", "x"], \
                ["-c", "x", "-t", "lots", "y"], ["-c", "x"], ["-c", "x", "--html", "y"], ["--top", "0", "x"], \
                ["--flat", "--json", "x"], ["--roofline", "--csv", "x"], ["--scaling", "--html", "x"]:
            self.assertIn("--help", self.expect_failure(*options, status=2))
        self.assertIn("--compare", self.run_pmc_report("--help").stdout)
        self.assertIn("pmcapi", self.run_pmc_report("--version").stdout)

    def test_overwriting_an_input_and_write_errors_fail(self):
        self.assertIn("overwrite", self.expect_failure("--html", "-o", save_two_ranks()[0], *save_two_ranks()))
        self.assertIn("/dev/full", self.expect_failure("-o", "/dev/full", VERSION_1))


class Comparison(RegionTestCase):
    def setUp(self):
        super().setUp()
        save_one_thread("old.json", steady=(100 * MS, 1000), slower=(100 * MS, 1000), tiny=(1000, 10), gone=(MS, 1))
        save_one_thread("new.json", added=(MS, 1), slower=(110 * MS, 1020), steady=(90 * MS, 1000), tiny=(9000, 10))

    def compare(self, *options):
        return self.run_pmc_report("--compare", "old.json", *options, "new.json", check=False)

    def expect_nothing_checked(self, threshold):
        result = self.compare("-t", threshold, "--json")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("no region has a value in both runs", result.stderr)

    def test_changes_are_shown(self):
        result = self.compare()
        self.assertEqual(result.returncode, 0)
        self.assertEqual(find_cells(result.stdout, "slower")[1:4], ["100 ms", "110 ms", "+10.0%"])
        self.assertRegex(result.stdout, r"(?s)added \(new\).*gone \(gone\)")
        self.assertIn("slower,instructions,1000,exact,1020,exact,2.0000,false", self.compare("--csv").stdout)

    def test_a_threshold_sets_the_exit_status(self):
        for threshold, status in ("10", 0), ("9.9%", 3), ("instructions=2", 0), ("Instructions=1", 3), ("cycles=5", 1):
            self.assertEqual(self.compare("-t", threshold).returncode, status, threshold)
        result = self.compare("-t", "5", "--json")
        self.assertEqual(result.stderr.splitlines()[2:], ["pmc_report: slower: time grew by 10.0%, more than 5%"])
        self.assertRegex(result.stderr, "added: it is only in the new run.*\n.*gone: it is only in the old run")
        comparison = json.loads(result.stdout)
        self.assertFalse(comparison["passed"])
        changes = {region["path"][0]: region["changes"]["time"] for region in comparison["regions"]}
        self.assertEqual(changes["slower"], {"old": {"value": 100 * MS, "status": "exact"},
                                             "new": {"value": 110 * MS, "status": "exact"},
                                             "percent": 10, "over_threshold": True})
        self.assertEqual(changes["gone"]["new"], {"value": None, "status": "not-counted"})

    def test_a_simulated_count_is_marked(self):
        save_json("new.json", make_report([["slower"]], [[make_row(0, MS, [MS, 7], status=["exact", "simulated"])]]))
        self.assertEqual(find_cells(self.compare().stdout, "slower")[7:9], ["1,000", "7 (simulated)"])

    def test_a_threshold_without_comparable_values_fails(self):
        save_one_thread("new.json", other=(MS, 1))
        self.expect_nothing_checked("5")
        save_one_thread("new.json", slower=(MS, None))
        self.expect_nothing_checked("instructions=5")


main()
