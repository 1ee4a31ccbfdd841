#!/bin/sh
# Compares event resolution and pmc_avail with PAPI (the one in PAPI_PREFIX, if set): here, then in the arm64 guest.
set -eu
# shellcheck source=tests/bench/peer
. "$PMC_SRCDIR/tests/bench/peer"

if [ "${1:-}" != guest ]; then
    make -s pmc_avail
    make_with_peer tests/bench/event
    PATH=${PAPI_PREFIX:+$PAPI_PREFIX/bin:}$PATH
    # The program itself, not libtool's script around it.
    PATH=$PMC_BUILDDIR/.libs:$PATH LD_LIBRARY_PATH=$PMC_BUILDDIR/.libs tests/bench/event
    if papi_native_avail | grep -q 'No events detected'; then
        echo "This PAPI does not support this CPU and opens no event, so its times cover only start-up."
    fi
    echo
fi
if [ "${1:-}" != host ]; then
    run=$PMC_SRCDIR/tests/guest/run
    tools=$("$run" --print sysroot arm64)/usr/bin
    "$run" --make pmc_avail --make tests/bench/event --file "$tools/papi_avail" \
        --file "$tools/papi_native_avail" arm64 tests/bench/event
fi
