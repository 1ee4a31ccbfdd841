#!/usr/bin/env python3
"""Checks that programs linked with release 0.1 keep running, and that the check detects breaks."""
import os
import re
import shutil
import struct
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE_DIRECTORY = Path(os.environ["PMC_SRCDIR"])
sys.dont_write_bytecode = True
sys.path.insert(0, str(SOURCE_DIRECTORY / "tests/support"))
import abi  # noqa: E402
import harness  # noqa: E402

INCLUDE_DIRECTORY = SOURCE_DIRECTORY / "include"
LIBRARY_DIRECTORY = Path(os.environ["PMC_BUILDDIR"], ".libs")
# libpmcapi_papi changed its SONAME in 0.2. Like PAPI, it has no symbol versions.
BASELINE_DIRECTORIES = {"libpmcapi": SOURCE_DIRECTORY / "tests/abi/0.1",
                        "libpmcapi_papi": SOURCE_DIRECTORY / "tests/abi/0.2"}
BASELINE_SYMBOLS = {library: symbols for directory in BASELINE_DIRECTORIES.values()
                    for library, symbols in abi.read_baseline_symbols(directory).items()}
VERSION_SCRIPTS = {"libpmcapi": "lib/libpmcapi.map"}


def find_missing_symbols(library, library_path):
    return BASELINE_SYMBOLS[library] - abi.read_symbols(library_path)


class Symbols(unittest.TestCase):
    def setUp(self):
        harness.skip_unless_installed("gcc", "nm", "objdump")

    def get_library_path(self, library):
        path = LIBRARY_DIRECTORY / f"{library}.so"
        if not path.exists():
            self.skipTest(f"{path.name} is not built")
        return path

    def test_every_built_library_exports_its_baseline_symbols(self):
        self.get_library_path("libpmcapi")
        for path in LIBRARY_DIRECTORY.glob("libpmcapi*.so"):
            if path.stem in BASELINE_SYMBOLS:
                with self.subTest(path.name):
                    self.assertEqual(find_missing_symbols(path.stem, path), set())

    def test_new_symbols_are_not_in_a_released_version_node(self):
        for library in VERSION_SCRIPTS:
            added = abi.read_symbols(self.get_library_path(library)) - BASELINE_SYMBOLS[library]
            self.assertEqual({symbol for symbol in added if symbol.endswith("_0.1")}, set())

    def test_version_scripts_list_exactly_the_declared_symbols(self):
        for library, script in VERSION_SCRIPTS.items():
            source = re.sub(r"(?s)/\*.*?\*/|local:\s*\*;", "", (SOURCE_DIRECTORY / script).read_text())
            listed = set(re.findall(r"(\S+);", re.sub(r"}.*;", "", source)))
            exported = {symbol.partition("@")[0] for symbol in
                        abi.read_symbols(self.get_library_path(library)) if "@" in symbol}
            self.assertEqual(listed, exported)
            self.assertEqual(listed, abi.find_declared_symbols(INCLUDE_DIRECTORY, abi.HEADERS[library]))

    def test_a_removed_symbol_and_a_changed_version_are_detected(self):
        Path("partial.map").write_text("PMCAPI_0.1 { pmc_set_add; }; PMCAPI_0.2 { pmc_set_read; };")
        abi.run_command("gcc", "-shared", "-Wl,--version-script=partial.map", "-Wl,-soname,other.so",
                        "-xc", "-", "-o", "partial.so", input="int pmc_set_add, pmc_set_read;")
        self.assertEqual(find_missing_symbols("libpmcapi", "partial.so"),
                         BASELINE_SYMBOLS["libpmcapi"] - {"pmc_set_add@PMCAPI_0.1"})


class Types(unittest.TestCase):
    def setUp(self):
        harness.skip_unless_installed("gcc", "abidw", "abidiff")
        if struct.calcsize("P") != 8:
            self.skipTest("the baseline describes a 64-bit ABI")

    def compare_types(self, library, include_directory):
        return abi.compare_types(BASELINE_DIRECTORIES[library] / f"{library}.abi",
                                 include_directory, abi.HEADERS[library])

    def compare_edited_header(self, header, *edits):
        """Applies each (pattern, replacement) to a copy of `header`, and returns abidiff's report."""
        with tempfile.TemporaryDirectory() as directory:
            path = shutil.copytree(INCLUDE_DIRECTORY, Path(directory, "include"),
                                   copy_function=shutil.copyfile) / header
            for child in Path(directory).rglob("*"):
                child.chmod(0o700)  # `make distcheck` has read-only sources
            source = path.read_text()
            for pattern, replacement in edits:
                source, match_count = re.subn(pattern, replacement, source, count=1, flags=re.S)
                self.assertEqual(match_count, 1, f"{header} does not match {pattern}")
            path.write_text(source)
            library = "libpmcapi_papi" if header.startswith("papi/") else "libpmcapi"
            return self.compare_types(library, Path(directory, "include"))

    def test_public_types_match_the_baseline(self):
        for library in abi.HEADERS:
            report = self.compare_types(library, INCLUDE_DIRECTORY)
            self.assertFalse(report, f"incompatible changes in {library}:\n{report}")

    def test_additions_are_accepted(self):
        self.assertEqual(self.compare_edited_header(
            "pmcapi/sample.h",
            (r"(struct pmc_record \{.*?)\n\};", r"\1\nint added; uint64_t added_too;\n};"),
            (r"(struct pmc_sampler_opts \{.*?)\n\};", r"\1\nuint64_t added;\n};"),
            (r"(enum pmc_record_type \{.*?)\n\};", r"\1\n, PMC_RECORD_ADDED\n};"),
            (r"\nPMC_END_DECLS", r"\nPMC_API int pmc_added(void);\g<0>")), "")

    def test_incompatible_changes_are_detected(self):
        for header, pattern, replacement, expected in [
            ("pmcapi/set.h", r"PMC_API int pmc_set_reset\(.*?;", "", "pmc_set_reset"),
            ("pmcapi/set.h", r"pmc_set_reset\(pmc_set \*set", r"\g<0>, int flags", "pmc_set_reset"),
            ("pmcapi/set.h", r"size_t (pmc_set_size\()", r"int \1", "pmc_set_size"),
            ("pmcapi/set.h", r"(struct pmc_value \{.*?)\n\};", r"\1\nlong added;\n};", "added"),
            ("pmcapi/sample.h", r"(struct pmc_record \{.*?)pid, tid", r"\1tid, pid", "offset changed"),
            ("pmcapi/sample.h", r"struct pmc_record \{", r"\g<0> long inserted;", "inserted"),
            ("pmcapi/sample.h", r"struct pmc_mapping \{", r"\g<0> long inserted;", "inserted"),
            ("pmcapi/sample.h", r"(struct pmc_sampler_opts \{.*?unsigned flags;)",
             r"\1 int in_padding;", "in_padding"),
            ("pmcapi/sample.h", r"enum pmc_record_type \{", r"\g<0> PMC_RECORD_INSERTED,",
             "PMC_RECORD_SAMPLE"),
            ("pmcapi/sample.h", r"(PMC_SAMPLE_STACK = )1 << 2", r"\g<1>1 << 20", "PMC_SAMPLE_STACK"),
            ("papi/papi.h", r"(#define PAPI_ECLOST) \(-5\)", r"\1 (-50)", "PAPI_ECLOST"),
            ("papi/papi_machine.h", r"int size, line_size;", "int line_size, size;", "line_size"),
        ]:
            with self.subTest(pattern):
                self.assertIn(expected, self.compare_edited_header(header, (pattern, replacement)))


if __name__ == "__main__":
    harness.main()
