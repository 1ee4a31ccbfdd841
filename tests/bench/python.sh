#!/bin/sh
# The Python module beside time.perf_counter_ns and ctypes.
set -eu
cd "$PMC_BUILDDIR"
make -s _pmcapi.abi3.la || { echo "The Python module is not configured." && exit; }
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cp -r "$PMC_SRCDIR/lib/addons/python/pmcapi" "$directory"
cp .libs/_pmcapi.abi3.so "$directory/pmcapi"
PYTHONPATH=$directory LD_LIBRARY_PATH=$PWD/.libs PMC_OUTPUT=/dev/null \
    "${PYTHON:-python3}" "$PMC_SRCDIR/tests/bench/python.py"
