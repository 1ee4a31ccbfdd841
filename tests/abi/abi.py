#!/usr/bin/env python3
"""Extracts the ABI of the installed libraries and compares it with a baseline.

    abi.py INCLUDE_DIRECTORY LIBRARY_DIRECTORY OUTPUT_DIRECTORY

writes a baseline: symbols.txt, with the SONAME and the exported symbols of every library, and an
abidw dump of the types of each public header.

The types come from a stub library that has one pointer variable for each declaration of the
header. The dump therefore has no internal struct, and does not depend on the options with which
the real libraries were compiled."""
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HEADERS = {"libpmcapi": "pmcapi.h", "libpmcapi_papi": "papi/papi.h"}

# Only the library allocates these structs, so fields may be appended.
LIBRARY_ALLOCATED_STRUCTS = {"pmc_cache", "pmc_event_info", "pmc_machine", "pmc_metric",
                             "pmc_object", "pmc_record", "pmc_sampler_info"}

# These begin with their size, so fields may be appended, but not in the tail padding: a caller
# built with the baseline header includes the padding in `size` and need not initialise it.
OPTIONS_STRUCTS = {"pmc_region_opts", "pmc_sampler_opts", "pmc_set_opts"}

# Macros that are not integer constants, or that change with every release.
IGNORED_MACROS = re.compile(r"PMC_(API.*|BEGIN_DECLS|END_DECLS|VERSION.*)|PAPI_VERSION")

# gfortran exports helper symbols for private derived types too. No program can refer to them.
PRIVATE_FORTRAN_SYMBOLS = re.compile(r"__pmcapi_MOD___\w+_pmcapi_(?!Pmc_)")

ABIDIFF_ERROR_BITS = 3


def run_command(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def read_symbols(library_path):
    """Returns "SONAME=NAME" and every exported symbol, as NAME or NAME@VERSION."""
    soname = re.search(r"SONAME +(\S+)", run_command("objdump", "-p", library_path))[1]
    lines = run_command("nm", "--dynamic", "--defined-only", library_path).splitlines()
    return {f"SONAME={soname}"} | {name.replace("@@", "@") for _, kind, name in map(str.split, lines)
                                   if kind != "A" and not PRIVATE_FORTRAN_SYMBOLS.match(name)}


def preprocess_header(include_directory, header, *options):
    return run_command("gcc", "-E", "-P", *options, f"-I{include_directory}", "-xc", "-",
                       input=f"#include <{header}>\n")


def find_declared_symbols(include_directory, header):
    """Returns the functions and variables that `header` declares with external linkage."""
    source = preprocess_header(include_directory, header)
    inline_functions = re.findall(r"\bstatic\b[^;{]*?\b(pmc_\w+) *\(", source)
    types = re.findall(r"\btypedef\b[^;{(]*\b(pmc_\w+) *\(", source)
    functions = re.findall(r"\b((?:pmc|PAPI)_[a-z]\w*) *\((?!\*)", source)
    variables = re.findall(r"\bextern\b[^;{]*\b(pmc_\w+);", source)
    return set(functions + variables) - set(inline_functions + types)


def generate_stub_source(include_directory, header):
    source = preprocess_header(include_directory, header)
    macros = re.findall(r"(?m)^#define ((?:PMC|PAPIF?)_\w+) +\S",
                        preprocess_header(include_directory, header, "-dM"))
    enumerators = re.findall(r"\b(?:PMC|PAPI)_[A-Z0-9_]+\b", source)
    constants = {name for name in macros + enumerators if not IGNORED_MACROS.fullmatch(name)}
    types = set(re.findall(r"\b((?:struct|enum) pmc_\w+|PAPI_\w+_[te])\b", source))
    declarations = types | find_declared_symbols(include_directory, header)
    return "\n".join([
        f"#include <{header}>",
        *(f"typeof({name}) *abi_{name.replace(' ', '_')};" for name in sorted(declarations)),
        "enum constants { abi_force_64_bits = 1LL << 62,",
        *(f"abi_{name} = (long long)({name})," for name in sorted(constants)),
        "} abi_constants;"])


def dump_types(include_directory, header):
    """Returns the root element of the abidw dump of `header`."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "stub.c").write_text(generate_stub_source(include_directory, header))
        run_command("gcc", "-std=gnu17", "-gdwarf-4", "-shared", "-fPIC", "-nostdlib",
                    f"-I{Path(include_directory).resolve()}", "stub.c", "-o", "stub.so",
                    cwd=directory)
        return ElementTree.fromstring(run_command(
            "abidw", "--no-architecture", "--no-comp-dir-path", "--no-corpus-path",
            "--no-show-locs", "--type-id-style", "hash", "stub.so", cwd=directory))


def remove_appended_fields(baseline, current):
    """Truncates the extensible structs of `current` to their fields in `baseline`.

    An abidiff suppression rule would also hide other changes in these structs."""
    for name in LIBRARY_ALLOCATED_STRUCTS | OPTIONS_STRUCTS:
        query = f".//class-decl[@name='{name}'][@size-in-bits]"
        old_struct, new_struct = baseline.find(query), current.find(query)
        if old_struct is None or new_struct is None:
            continue
        old_size = int(old_struct.get("size-in-bits"))
        min_offset = old_size if name in OPTIONS_STRUCTS else 0
        for field in new_struct[len(old_struct):]:
            if int(field.get("layout-offset-in-bits")) >= min_offset:
                new_struct.remove(field)
                new_struct.set("size-in-bits", str(old_size))


def serialise_dump(dump):
    """abidiff recognises its format only with single-quoted attributes."""
    return ElementTree.tostring(dump, encoding="unicode").replace('"', "'") + "\n"


def compare_types(baseline_path, include_directory, header):
    """Returns abidiff's report of the incompatible changes in `header`, or "" if there are none."""
    current = dump_types(include_directory, header)
    remove_appended_fields(ElementTree.parse(baseline_path), current)
    with tempfile.NamedTemporaryFile("w") as current_file:
        current_file.write(serialise_dump(current))
        current_file.flush()
        result = subprocess.run(["abidiff", "--no-default-suppression", "--no-added-syms",
                                 baseline_path, current_file.name], capture_output=True, text=True)
    if result.returncode < 0 or result.returncode & ABIDIFF_ERROR_BITS:
        raise RuntimeError(f"abidiff exited with status {result.returncode}: {result.stderr}")
    return result.stdout if result.returncode else ""


def read_baseline_symbols(baseline_directory):
    """Returns {library: symbols}. In symbols.txt, an empty line precedes each library's name."""
    sections = map(str.split, Path(baseline_directory, "symbols.txt").read_text().split("\n\n"))
    return {library: set(symbols) for library, *symbols in sections}


def write_baseline(include_directory, library_directory, output_directory):
    Path(output_directory).mkdir(exist_ok=True)
    sections = ("\n".join([path.stem, *sorted(read_symbols(path))]) + "\n"
                for path in sorted(Path(library_directory).glob("libpmcapi*.so")))
    Path(output_directory, "symbols.txt").write_text("\n".join(sections))
    for library, header in HEADERS.items():
        dump = serialise_dump(dump_types(include_directory, header))
        # One line for each top-level declaration.
        compact_dump = re.sub(r"\n {6,}|\n {4}(?=</)", "", dump)
        Path(output_directory, f"{library}.abi").write_text(re.sub(r"\n +", "\n", compact_dump))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    write_baseline(*sys.argv[1:])
