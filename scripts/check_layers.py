#!/usr/bin/env python3
"""check_layers.py FILE...: checks C and C++ files against the layers in docs/architecture.md.

Run it in the root of the source tree. It prints one diagnostic for each violation in the given
files, and exits with 1 if there is any.
"""
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# A module may include modules on earlier lines, and modules on its own line if no cycle results.
# "DIRECTORY/*" makes each subdirectory a module.
LAYERS = [
    "include",
    "lib/util lib/count",
    "lib/clock lib/topology lib/scope",
    "lib/component",
    "components/*",
    "lib/definitions",
    "lib/event",
    "lib/set",
    "lib/sampler lib/describe lib/report lib/symbols",
    "lib/region",
    "lib/addons/*",
    "utils/*",
]
# Only these may include a component's header. The registry is the one upward dependency.
REGISTRY = "lib/component/registry.c"
COMPONENT_USERS = ("components/", "lib/sampler/", REGISTRY)
# Clients are linked outside libpmcapi, so they may include only these of its directories, and
# none of the lib/util headers that depend on the library's state.
CLIENTS = ("lib/addons/", "utils/")
CLIENT_DEPENDENCIES = ("include/", "lib/count/", "lib/report/", "lib/symbols/", "lib/util/")
STATEFUL_HEADERS = ("lib/util/error.h", "lib/util/options.h", "lib/util/sysfs.h")
ATFORK_MODULE = "lib/util/fork.c"

PRODUCT_DIRECTORIES = ("include/", "lib/", "components/", "utils/")
INCLUDE_PATH = ("include", "include/papi", "lib", "components", "utils", ".")
SOURCE_SUFFIXES = (".c", ".h", ".cpp", ".hpp")
LAYER_INDEX = {module: index for index, line in enumerate(LAYERS) for module in line.split()}
COMMENT_OR_LITERAL = re.compile(
    r"""(/\*.*?\*/|//[^\n]*)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)


class Module(NamedTuple):
    directory: str
    layer: int


def find_module(path: str) -> Module | None:
    for pattern, layer in LAYER_INDEX.items():
        if match := re.match(pattern.replace("*", "[^/]+") + "(?=/)", path):
            return Module(match[0], layer)
    return None


def read_code_lines(path: str) -> Iterator[tuple[int, str]]:
    """Yields the numbered lines of a source file, with comments removed."""
    code = COMMENT_OR_LITERAL.sub(
        lambda match: "\n" * match[0].count("\n") if match[1] else match[0],
        Path(path).read_text(encoding="utf-8"))
    return enumerate(code.split("\n"), 1)


def resolve_include(path: str, line: str) -> str | None:
    """Returns the file of this tree that `line` of the file `path` includes, if any."""
    match = re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line)
    if not match:
        return None
    directories = (os.path.dirname(path), *INCLUDE_PATH) if match[1] == '"' else INCLUDE_PATH
    candidates = (os.path.relpath(Path(directory, match[2])) for directory in directories)
    return next((file for file in candidates if os.path.isfile(file)), None)


def build_peer_graph() -> dict[Module, set[Module]]:
    """Maps each module to the modules of the same layer that it includes."""
    graph: dict[Module, set[Module]] = {}
    for path in (file for root in PRODUCT_DIRECTORIES for file in Path(root).rglob("*")):
        module = find_module(str(path))
        if not module or path.suffix not in SOURCE_SUFFIXES:
            continue
        for _, line in read_code_lines(str(path)):
            target = find_module(resolve_include(str(path), line) or "")
            if target and target.layer == module.layer:
                graph.setdefault(module, set()).add(target)
    return graph


def is_reachable(graph: dict[Module, set[Module]], start: Module, end: Module) -> bool:
    visited = [start]
    for module in visited:
        visited.extend(graph.get(module, set()).difference(visited))
    return end in visited


def check_include(path: str, header: str, graph: dict[Module, set[Module]]) -> str | None:
    """Returns the rule that the product file `path` violates by including `header`, if any."""
    module, target = find_module(path), find_module(header)
    if not module or module == target or header == "config.h":
        return None
    if not target:
        return "it is in no layer"
    if header.startswith("components/") and not path.startswith(COMPONENT_USERS):
        return f"only {', '.join(COMPONENT_USERS)} may include a component's header"
    if target.layer > module.layer and not (path == REGISTRY and header.startswith("components/")):
        return f"{target.directory} is in a higher layer than {module.directory}"
    if target.layer == module.layer:
        if is_reachable(graph, target, module):
            return f"{module.directory} and {target.directory} form a cycle"
    elif path.startswith(CLIENTS):
        if not header.startswith(CLIENT_DEPENDENCIES) or header in STATEFUL_HEADERS:
            return "it is not available to add-ons and tools"
    return None


def check_file(path: str, graph: dict[Module, set[Module]]) -> Iterator[tuple[int, str]]:
    """Yields the line number and message of each violation."""
    is_product = path.startswith(PRODUCT_DIRECTORIES)
    if is_product and not find_module(path):
        yield 1, "the file's directory is missing from LAYERS in scripts/check_layers.py"
    for number, line in read_code_lines(path):
        if re.search(r"\bstdatomic\.h|\b_Atomic\b", line):
            yield number, "use the __atomic builtins, not <stdatomic.h> or _Atomic"
        if is_product and path != ATFORK_MODULE and re.search(r"\bpthread_atfork\b", line):
            yield number, f"only {ATFORK_MODULE} may call pthread_atfork"
        header = resolve_include(path, line)
        if header and (rule := check_include(path, header, graph)):
            yield number, f"cannot include {header}: {rule}"


def main() -> int:
    graph = build_peer_graph()
    status = 0
    for path in map(os.path.relpath, sys.argv[1:]):
        for number, message in check_file(path, graph):
            print(f"{path}:{number}: error: {message}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
