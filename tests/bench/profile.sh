#!/bin/sh
# The sampler beside PAPI, then the time that a profile adds, beside perf record and perf report.
set -eu
# shellcheck source=tests/bench/peer
. "$PMC_SRCDIR/tests/bench/peer"
cd "$PMC_BUILDDIR"
make -s pmc_profile tests/profile/workload
make_with_peer tests/bench/profile

tests/bench/profile || echo "The sampler's calls were not measured."
echo
exec python3 "$PMC_SRCDIR/tests/bench/profile.py"
