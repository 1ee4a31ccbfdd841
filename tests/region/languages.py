#!/usr/bin/env python3
"""The C++ header, the Fortran module, the serial examples, locales, and PMC_NO_REGIONS."""
import os
import re

from fixture import (SANITIZER_ENABLED, SOURCE_DIRECTORY, RegionTestCase, build_program, main, run_command,
                     skip_unless_installed)

FORTRAN_LIBRARIES = "pmcapi_fortran", "pmcapi"


def build_header_test(standard="c++23"):
    return build_program("c++", "header.cpp", f"-std={standard}", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion",
                         *["-DSANITIZED_LIBRARY"] * SANITIZER_ENABLED)


class Languages(RegionTestCase):
    def test_the_cxx_header(self):
        self.check_cxx_header("c++23")

    def test_the_cxx_header_still_works_as_cxx11(self):
        self.check_cxx_header("c++11")

    def check_cxx_header(self, standard):
        self.assertEqual(self.run_program(build_header_test(standard)).stderr.count("\n"), 1)
        regions = self.load_regions()
        self.assertEqual(list(regions), [("outer",), ("outer", "thrown"), ("outer", "last")])
        self.assert_faults(regions["outer", "last"], 42, 10)

    def test_the_fortran_module(self):
        self.run_program(build_program("gfortran", "module.f90", "-std=f2008", libraries=FORTRAN_LIBRARIES))
        for file in "fortran.json", "early.json":
            self.assertEqual(self.load_regions(file)["work",]["calls"], 1)
            self.assert_faults(self.load_regions(file)["work",], 1000000 // os.sysconf("SC_PAGESIZE"), 10)

    def test_the_fortran_constants_equal_the_c_constants(self):
        def parse_constants(*names):
            constants = {}
            for name in names:
                with open(f"{SOURCE_DIRECTORY}/include/{name}", encoding="ascii") as file:
                    for identifier, number, shift in re.findall(r"\b(PMC_\w+) = (-?\d+)(?: << (\d+))?", file.read()):
                        constants[identifier] = int(number) << int(shift or 0)
            return constants

        expected = parse_constants("pmcapi/base.h", "pmcapi/set.h")
        self.assertEqual((expected["PMC_EINVAL"], expected["PMC_MULTIPLEX"]), (-1, 1))
        self.assertLessEqual(expected.items(), parse_constants("pmcapi.f90").items())

    def test_the_c_example(self):
        self.run_program(build_program("cc", "examples/regions.c", "-std=c99", "-pedantic"))
        self.assertEqual({path: region["calls"] for path, region in self.load_regions().items()},
                         {("fill",): 1, ("solve",): 1, ("solve", "smooth"): 10, ("solve", "total"): 10})

    def test_the_cxx_example(self):
        program = build_program("c++", "examples/scoped.cpp", "-std=c++23")
        self.assertIn("page-faults", self.run_program(program).stdout)
        self.assertEqual(list(self.load_regions()), [("main",), ("main", "scramble"), ("main", "sort")])

    def test_the_fortran_example(self):
        program = build_program("gfortran", "examples/fortran.f90", libraries=FORTRAN_LIBRARIES)
        self.assertIn("page-faults", self.run_program(program).stdout)
        self.assertEqual(list(self.load_regions()), [("fill",), ("multiply",)])

    def test_compiled_out_regions_need_no_library(self):
        flags = "-DPMC_NO_REGIONS", "-Wextra"
        result = self.run_program(build_program("cc", "examples/regions.c", *flags, libraries=()))
        self.assertEqual((result.stderr, os.listdir()), ("", []))
        with open("scoped.cpp", "w", encoding="ascii") as file:
            file.write('#include <pmcapi.hpp>\nint main() { pmc::region a("a"), b(std::string("b")); }\n')
        self.run_program(build_program("c++", os.path.abspath("scoped.cpp"), "-std=c++23", *flags, libraries=()))

    def test_any_decimal_point_gives_valid_json(self):
        skip_unless_installed("localedef", "locale")
        for name, code_point in ("comma", "002C"), ("arabic", "066B"):
            with open("source", "w", encoding="ascii") as file:
                file.write(f'LC_NUMERIC\ndecimal_point "<U{code_point}>"\n'
                           'thousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
            run_command("localedef", "-c", "-f", "UTF-8", "-i", "source", f"./{name}", check=False)
            if not os.path.exists(f"{name}/LC_NUMERIC"):
                self.skipTest("localedef has no character maps (Debian: locales)")
            environment = {"LOCPATH": os.getcwd(), "LC_NUMERIC": name}
            self.assertEqual(self.run_program("locale", "decimal_point", **environment).stdout,
                             chr(int(code_point, 16)) + "\n")
            result = self.run_program(build_header_test(), PMC_EVENTS="task-clock", PMC_INTERVAL="9.5", **environment)
            self.assertEqual(result.stderr.count("\n"), 1)
            self.assertGreater(self.load_regions()["outer",]["metrics"]["cpu-utilisation"], 0)


main()
