#!/bin/sh
# The cost of LIKWID's markers over pmcapi's own. LIKWID itself is no baseline on a machine without a PMU.
set -eu
make -s libpmcapi_likwid.la
cc -O2 -I"$PMC_SRCDIR/include" "$PMC_SRCDIR/tests/bench/likwid.c" -o likwid-bench-markers \
    -L.libs -Wl,-rpath,"$PWD/.libs" -lpmcapi_likwid -lpmcapi
PMC_EVENTS=task-clock PMC_OUTPUT=/dev/null ./likwid-bench-markers
rm likwid-bench-markers
