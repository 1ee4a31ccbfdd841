#!/bin/sh
# The calls for scopes and metrics beside PAPI, then pmc_stat beside perf stat.
# The arguments select from: host, arm64, intel, pmc_stat.
set -eu
# shellcheck source=tests/bench/peer
. "$PMC_SRCDIR/tests/bench/peer"
cd "$PMC_BUILDDIR"

[ $# -gt 0 ] || set -- host arm64 intel pmc_stat
for part; do
    case $part in
    host)
        make_with_peer tests/bench/scope
        tests/bench/scope
        ;;
    pmc_stat)
        echo
        make -s pmc_stat tests/bench/scope_lower_bound tests/bench/scope_stat
        # The program itself, not libtool's script around it.
        PATH=$PWD/.libs:$PWD/tests/bench:$PATH LD_LIBRARY_PATH=$PWD/.libs tests/bench/scope_stat
        ;;
    *)
        [ "$part" = arm64 ] || make_with_peer tests/bench/scope
        run_in_guest "$part" tests/bench/scope
        ;;
    esac
done
