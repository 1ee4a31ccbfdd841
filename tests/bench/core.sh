#!/bin/sh
# Event sets and clocks beside PAPI, libperf and the lower bounds.
# The arguments select from: host, arm64, intel, hybrid.
set -eu
# shellcheck source=tests/bench/peer
. "$PMC_SRCDIR/tests/bench/peer"

# find_libperf GUEST: prints the path of libperf for that architecture, or nothing.
find_libperf() {
    "$PMC_SRCDIR/tests/bench/core_libperf.py" "$1" || [ $? = 77 ]
}

[ $# -gt 0 ] || set -- host arm64 intel hybrid
for machine; do
    case $machine in
    host)
        make_with_peer tests/bench/core tests/bench/core_reads
        case $(uname -m) in
        x86_64) libperf=$(find_libperf intel) ;;
        aarch64) libperf=$(find_libperf arm64) ;;
        *) libperf= ;;
        esac
        tests/bench/core_reads ${libperf:+"$libperf"}
        echo
        tests/bench/core
        ;;
    hybrid)
        run_in_guest hybrid tests/bench/core_hybrid
        ;;
    *)
        [ "$machine" = arm64 ] || make_with_peer tests/bench/core tests/bench/core_reads
        libperf=$(find_libperf "$machine")
        run_in_guest "$machine" \
            "tests/bench/core_reads ${libperf:+/lib/libperf.so} && echo && tests/bench/core" \
            ${libperf:+--file "$libperf:/lib/"}
        ;;
    esac
done
