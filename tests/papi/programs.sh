#!/bin/sh
# Builds programs against the PAPI add-on as its users do: C89, C++, Fortran, and the quick ones among
# PAPI's own tests.
set -u
top=$PMC_SRCDIR
# shellcheck source=tests/papi/toolchain
. "$top/tests/papi/toolchain"
select_toolchain host pmcapi
# shellcheck source=tests/support/harness.sh
. "$top/tests/support/harness.sh"
cd "$temp_directory" || exit 1

# shellcheck disable=SC2086 # lists of flags
compile_header() {
    echo '#include <papi.h>
        int main(void) { return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT; }' |
        "$@" -Wall -Wextra -Wundef -pedantic -Wno-long-long -Werror $cflags - $libs -o header &&
        LD_PRELOAD=$PROGRAM_PRELOAD ./header
}

# shellcheck disable=SC2086
run_fortran_program() {
    $fc $cflags "$top/tests/papi/calls.f90" $libs -o calls &&
        LD_PRELOAD=$PROGRAM_PRELOAD PAPI_EVENTS=perf::PAGE-FAULTS ./calls &&
        grep -q touch papi_hl_output/*.json
}

library_path=$PMC_BUILDDIR/.libs/libpmcapi_papi.so
if [ ! -f "$library_path" ]; then
    skip_case "libpmcapi_papi.so is not built"
    exit_with_summary "papi programs"
fi

# A program that is not instrumented must load the ASan runtime before an instrumented library.
PROGRAM_PRELOAD=$(ldd "$library_path" | sed -n 's/.*asan[^ ]* => \([^ ]*\).*/\1/p')
export PROGRAM_PRELOAD ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0"

run_case "papi.h as C89" compile_header cc -xc -std=c89
if is_installed c++; then
    run_case "papi.h as C++" compile_header c++ -xc++
else
    skip_case "papi.h as C++: c++ is not installed"
fi
if [ -n "$fc" ]; then
    run_case "Fortran calls" run_fortran_program
else
    skip_case "Fortran calls: gfortran is not installed"
fi

quick_examples='ctests/cmpinfo ctests/code2name ctests/disable_component ctests/dmem_info ctests/eventname
    ctests/failed_events ctests/fork2 ctests/forkexec ctests/get_event_component ctests/hwinfo
    ctests/max_multiplex ctests/serial_hl ctests/version
    components/sysdetect/tests/query_device_simple'
[ -z "$fc" ] || quick_examples="$quick_examples ftests/avail ftests/fdmemtest ftests/strtest"
if [ -d /usr/share/doc/papi-examples/examples/ctests ]; then
    # shellcheck disable=SC2086
    "$top/tests/papi/build-and-run-examples.sh" host pmcapi examples $quick_examples >outcomes.txt
    grep -v ' passed$' outcomes.txt
    for name in $quick_examples; do
        run_case "$name" grep -qx "$name passed" outcomes.txt
    done
else
    skip_case "PAPI's examples: papi-examples is not installed"
fi

exit_with_summary "papi programs"
