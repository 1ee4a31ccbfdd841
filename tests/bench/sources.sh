#!/bin/sh
# The program's own counters, and reads of I/O, memory, network and GPU events.
# The arguments select from: host, arm64, intel.
set -eu
# shellcheck source=tests/bench/peer
. "$PMC_SRCDIR/tests/bench/peer"
cd "$PMC_BUILDDIR"

make -s tests/bench/sources
[ $# -gt 0 ] || set -- host arm64 intel
for machine; do
    case $machine in
    host) tests/bench/sources ;;
    *) run_in_guest "$machine" tests/bench/sources ;;
    esac
done
