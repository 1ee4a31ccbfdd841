#!/bin/sh
# Regions compared with PAPI's high-level API, pmc_report on many ranks, the soak, and the guests.
# An argument selects one of: host, trace, calls, languages, program, add_ons, report, soak, guest.
set -eu
# shellcheck source=tests/bench/peer
. "$PMC_SRCDIR/tests/bench/peer"

temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
export PMC_OUTPUT=/dev/null PAPI_OUTPUT_DIRECTORY="$temp_directory"

without_faults() {
    PMC_EVENTS=task-clock,context-switches PAPI_EVENTS=perf::TASK-CLOCK,perf::CONTEXT-SWITCHES "$@"
}

with_faults() {
    PMC_EVENTS=task-clock,context-switches,page-faults \
        PAPI_EVENTS=perf::TASK-CLOCK,perf::CONTEXT-SWITCHES,perf::PAGE-FAULTS "$@"
}

run_host() {
    make_with_peer tests/bench/region
    without_faults tests/bench/region
    echo
    with_faults tests/bench/region brief
}

run_trace() {
    make -s tests/bench/region_trace
    without_faults tests/bench/region_trace
    echo
    with_faults tests/bench/region_trace
}

run_calls() {
    make_with_peer tests/bench/region_calls
    without_faults tests/bench/region_calls
}

run_languages() {
    if [ -f libpmcapi_fortran.la ]; then
        make_with_peer tests/bench/region_languages
        without_faults tests/bench/region_languages
    else
        echo "the Fortran module is not built"
    fi
}

run_add_ons() {
    without_faults python3 -B "$PMC_SRCDIR/tests/bench/region_add_ons.py" "$temp_directory"
}

run_program() {
    make -s pmc_stat tests/bench/region_program
    make_with_peer tests/bench/region_program_papi
    without_faults python3 -B "$PMC_SRCDIR/tests/bench/region_program.py" "$temp_directory"
    echo
    with_faults python3 -B "$PMC_SRCDIR/tests/bench/region_program.py" "$temp_directory"
}

run_report() {
    make -s pmc_report
    PYTHONPATH="$PMC_SRCDIR/tests/report" python3 -B "$PMC_SRCDIR/tests/bench/region_report.py" \
        "$temp_directory"
}

run_soak() {
    make -s tests/bench/region_soak
    PMC_EVENTS=task-clock,context-switches tests/bench/region_soak 100
    PMC_EVENTS=task-clock,page-faults tests/bench/region_soak 10
}

run_in_guest() {
    "$PMC_SRCDIR/tests/guest/run" --make tests/bench/region --make tests/bench/region_trace \
        --env PMC_EVENTS=instructions,cycles \
        --env PAPI_EVENTS=PAPI_TOT_INS,PAPI_TOT_CYC --env PAPI_OUTPUT_DIRECTORY=/tmp \
        "$1" 'tests/bench/region && PMC_OUTPUT=/dev/null tests/bench/region_trace'
}

run_guest() {
    run_in_guest arm64
    echo
    run_in_guest intel
}

for benchmark in ${1:-host trace calls languages program add_ons report soak guest}; do
    "run_$benchmark"
    echo
done
