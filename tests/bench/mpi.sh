#!/bin/sh
# The cost of a wrapped MPI call, and the messages of the merge.
set -eu

temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
python3 "$PMC_SRCDIR/tests/bench/mpi.py" "$temp_directory"
