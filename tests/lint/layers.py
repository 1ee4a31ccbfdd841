#!/usr/bin/env python3
"""scripts/check_layers.py accepts and rejects small source trees as the layer rules require."""
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.append(str(SOURCE / "tests/support"))
from harness import main, run_command

HEADERS = ("include/pmcapi.h lib/util/error.h lib/util/fork.h lib/count/count.h lib/set/set.h lib/clock/clock.h "
           "lib/scope/scope.h lib/report/report.h components/os/usage.h utils/common/tool.h "
           "lib/addons/mpi/merge.h tests/support/support.h").split()


def check_tree(files):
    """Runs the check on HEADERS plus `files`, a dictionary from path to content."""
    with tempfile.TemporaryDirectory() as root:
        for path, content in {**dict.fromkeys(HEADERS, ""), **files}.items():
            Path(root, path).parent.mkdir(parents=True, exist_ok=True)
            Path(root, path).write_text(content)
        return run_command(sys.executable, SOURCE / "scripts/check_layers.py", *files, cwd=root, check=False)


class Layers(unittest.TestCase):
    def test_permitted_code_passes(self):
        result = check_tree({
            "lib/set/a.c": '#include "clock/clock.h"\n#include <stdio.h>\n/* _Atomic\n#include "os/usage.h" */',
            "lib/scope/a.c": '#include "clock/clock.h"',
            "lib/component/registry.c": '#include "os/usage.h"',
            "lib/sampler/a.c": '#include "os/usage.h"',
            "lib/util/fork.c": "pthread_atfork(a, b, c);",
            "utils/pmc_stat/a.c": '#include <pmcapi.h>\n#include "common/tool.h"\n#include "report/report.h"\n'
                                  '#include "util/fork.h"\n#include "count/count.h"',
            "tests/core/a.c": '#include "os/usage.h"\npthread_atfork(a, b, c);'})
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def test_each_violation_fails_with_its_line_number(self):
        for path, line, message in [
                ("lib/clock/a.c", '#include "set/set.h"', "lib/set is in a higher layer than lib/clock"),
                ("lib/clock/a.c", '#include "../set/set.h"', "higher layer"),
                ("lib/clock/a.c", "#  include <set/set.h>", "higher layer"),
                ("include/a.h", '#include "util/fork.h"', "higher layer"),
                ("lib/component/registry.c", '#include "set/set.h"', "higher layer"),
                ("lib/set/a.c", '#include "os/usage.h"', "a component's header"),
                ("lib/component/a.c", '#include "os/usage.h"', "a component's header"),
                ("utils/pmc_stat/a.c", '#include "set/set.h"', "not available to add-ons and tools"),
                ("utils/pmc_stat/a.c", '#include "addons/mpi/merge.h"', "not available"),
                ("lib/addons/papi/a.c", '#include "util/error.h"', "not available"),
                ("lib/set/a.c", '#include "tests/support/support.h"', "in no layer"),
                ("lib/set/a.c", "#include <stdatomic.h>", "__atomic builtins"),
                ("tests/core/a.c", "static _Atomic int count;", "__atomic builtins"),
                ("lib/set/a.c", "pthread_atfork(a, b, c);", "only lib/util/fork.c")]:
            with self.subTest(path=path, line=line):
                result = check_tree({path: f"/* A\n * comment. */\n{line}\n"})
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stdout, f"^{path}:3: error: .*{message}")

    def test_a_cycle_within_a_layer_fails(self):
        result = check_tree({"lib/clock/a.c": '#include "scope/scope.h"',
                             "lib/scope/a.c": '#include "topology/a.h"',
                             "lib/topology/a.h": '#include "clock/clock.h"'})
        self.assertEqual((result.returncode, result.stdout.count("form a cycle")), (1, 3))

    def test_a_directory_without_a_layer_fails(self):
        result = check_tree({"lib/new/a.c": ""})
        self.assertEqual(result.returncode, 1)
        self.assertIn("missing from LAYERS", result.stdout)


main()
