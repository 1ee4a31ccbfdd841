#!/bin/sh
# Times metrics and the loading of definitions, in the arm64 guest.
set -eu
"$PMC_SRCDIR/tests/guest/run" --make tests/bench/preset arm64 tests/bench/preset
