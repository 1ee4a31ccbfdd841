"""Shared by the Python tests: a temporary directory, copies of the tools, and result reporting."""
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn, TypeVar

EXIT_SKIPPED = 77
SCRIPT_NAME = "/".join(Path(sys.argv[0]).resolve().parts[-3:])
BUILD_DIRECTORY = os.environ.get("PMC_BUILDDIR", os.getcwd())
TEMP_DIRECTORY = tempfile.TemporaryDirectory(prefix="pmc-test-")
os.chmod(TEMP_DIRECTORY.name, 0o755)
os.chdir(TEMP_DIRECTORY.name)

# Small and fixed, because simulated counts depend on the size of the environment.
ENV = {"LD_LIBRARY_PATH": TEMP_DIRECTORY.name, "TMPDIR": TEMP_DIRECTORY.name,
       "HOME": TEMP_DIRECTORY.name}
ENV.update((name, value) for name, value in os.environ.items() if re.fullmatch(
    "PATH|CLANG_NO_DEFAULT_CONFIG|(OMPI|MPICH)_(CC|CXX)|(A|UB)SAN_OPTIONS", name))


def find_asan_runtime() -> str | None:
    """Returns the path of the ASan runtime if libpmcapi.so depends on it."""
    dependencies = subprocess.run(["ldd", f"{BUILD_DIRECTORY}/.libs/libpmcapi.so"],
                                  capture_output=True, text=True, check=False).stdout
    match = re.search(r"asan\S* => (/\S+)", dependencies)
    return match[1] if match else None


ASAN_RUNTIME = find_asan_runtime()
SANITIZER_ENABLED = ASAN_RUNTIME is not None
Test = TypeVar("Test")


def run_if(condition: object) -> Callable[[Test], Test]:
    """Decorates a test method or class. If `condition` is false, it is neither run nor counted."""
    def decorate(test: Test) -> Test:
        if not condition:
            setattr(test, "not_applicable", True)
        return test
    return decorate


@functools.cache
def copy_tool(name: str) -> str:
    """Returns a copy of the built program `name` that any user can run without libtool's wrapper."""
    wrapper, libraries = Path(BUILD_DIRECTORY, name), Path(BUILD_DIRECTORY, ".libs")
    if not wrapper.exists():
        raise unittest.SkipTest(f"{name} is not built")
    if not (libraries / name).exists():
        return str(shutil.copy(wrapper, TEMP_DIRECTORY.name))
    if not Path(TEMP_DIRECTORY.name, "libpmcapi.so.0").exists():
        shutil.copy(libraries / "libpmcapi.so.0", TEMP_DIRECTORY.name)
    return str(shutil.copy(libraries / name, TEMP_DIRECTORY.name))


def skip_unless_installed(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise unittest.SkipTest(f"{program} is not installed")


def preload_asan(command: list[str], env: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Loads the ASan runtime first, as an uninstrumented program needs for an instrumented library.

    Leak detection is disabled, because MPI, OpenMP and Python do not free their memory at exit.
    """
    return ([re.sub("^LD_PRELOAD=", f"LD_PRELOAD={ASAN_RUNTIME} ", word) for word in command],
            {**env, "LD_PRELOAD": f"{ASAN_RUNTIME} {env.get('LD_PRELOAD', '')}",
             "ASAN_OPTIONS": env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"})


def run_command(*command: str | bytes | Path, check: bool = True, env: dict[str, str] = ENV,
                **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs `command` with captured output. If `check` is true, a non-zero status fails the test."""
    arguments = [os.fsdecode(word) for word in command]
    if SANITIZER_ENABLED and f"{BUILD_DIRECTORY}/.libs" in env.get("LD_LIBRARY_PATH", ""):
        arguments, env = preload_asan(arguments, env)
    result = subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=120, env=env,
                            **options)
    if check and result.returncode:
        raise AssertionError(f"{command} exited with {result.returncode}: {result.stderr}")
    return result


def flatten_suite(test: unittest.TestSuite | unittest.TestCase) -> Iterator[unittest.TestCase]:
    if isinstance(test, unittest.TestCase):
        yield test
    else:
        for child in test:
            yield from flatten_suite(child)


def is_applicable(test: unittest.TestCase) -> bool:
    method = getattr(test, test.id().rpartition(".")[2], None)
    return not hasattr(test, "not_applicable") and not hasattr(method, "not_applicable")


class Result(unittest.TextTestResult):
    """Also records the tests that passed."""

    def startTestRun(self) -> None:
        self.passed: set[str] = set()

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.passed.add(test.id())


def main() -> NoReturn:
    """Runs the tests of __main__ and prints the totals. Arguments select tests by substring."""
    suite = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    tests = [test for test in flatten_suite(suite)
             if any(substring in test.id() for substring in sys.argv[1:] or [""])]
    applicable = list(filter(is_applicable, tests))
    result = unittest.TextTestRunner(verbosity=0, resultclass=Result).run(
        unittest.TestSuite(applicable))
    assert isinstance(result, Result)
    for test, reason in result.skipped:
        print(f"SKIP {test.id()}: {reason}")
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    executed = result.passed | failed
    if "PMC_LIST_CASES" in os.environ:
        for test in tests:
            print("RAN" if test.id() in executed else "NOT-RUN",
                  f"{SCRIPT_NAME}:{test.id().removeprefix('__main__.')}")
    skip_count = sum(test.id() not in executed for test in applicable)
    print(f"{SCRIPT_NAME}: {len(result.passed)} passed, {len(failed)} failed, {skip_count} skipped")
    sys.exit(1 if failed else 0 if result.passed else EXIT_SKIPPED)
