"""The cost of the Python module's calls, beside time.perf_counter_ns and ctypes. Each figure is a minimum."""
import ctypes
import time
import timeit

import pmcapi

ITERATION_COUNT = 20000
REPEAT_COUNT = 100


def do_nothing() -> None:
    pass


def measure_ns(statement: str, names: dict[str, object]) -> float:
    times = timeit.repeat(statement, globals=names, number=ITERATION_COUNT, repeat=REPEAT_COUNT)
    return min(times) / ITERATION_COUNT * 1e9


def main() -> None:
    event_set = pmcapi.EventSet("task-clock")
    names = {"pmcapi": pmcapi, "time": time, "library": ctypes.CDLL("libpmcapi.so.0"), "event_set": event_set,
             "counter": pmcapi.Counter("cells"), "plain": do_nothing,
             "decorated": pmcapi.region("decorated")(do_nothing)}
    event_set.start()
    for label, statement, baseline in (
            ("with pmcapi.region(name)", "with pmcapi.region('with'): pass", "pass"),
            ("two calls of time.perf_counter_ns", "time.perf_counter_ns() - time.perf_counter_ns()", "pass"),
            ("begin and end through ctypes", "library.pmc_region_begin(b'c'); library.pmc_region_end(b'c')", "pass"),
            ("added by the decorator", "decorated()", "plain()"),
            ("Counter.add", "counter.add(8)", "pass"),
            ("EventSet.read of task-clock", "event_set.read()", "pass")):
        print(f"{label:<40} {measure_ns(statement, names) - measure_ns(baseline, names):6.0f} ns")


main()
