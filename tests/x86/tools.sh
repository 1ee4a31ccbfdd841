#!/bin/sh
# Tests the tools with hardware events in the intel, amd and hybrid guests.
# Its arguments only name the programs, so that tests/guest/run builds them.
set -u
# shellcheck source=tests/support/harness.sh
. "$PMC_SRCDIR/tests/support/harness.sh"
output=$temp_directory/output

# The minimum number of checks of pmc_avail --check that apply, and the last CPU.
case $PMC_GUEST_PMU in
intel) min_check_count=31 last_cpu=0 ;;
amd) min_check_count=34 last_cpu=0 ;;
hybrid) min_check_count=23 last_cpu=1 ;;
esac

# expect_range VALUE MIN MAX
expect_range() {
    echo "the value is '$1', expected $2..$3"
    awk -v value="$1" "BEGIN { exit !(value != \"\" && value >= $2 && value <= $3) }"
}

# check_cpu CPU
check_cpu() {
    taskset -c "$1" pmc_avail --check >"$output"
    status=$?
    cat "$output"
    [ $status = 0 ] && expect_range "$(grep -c ' ok$' "$output")" $min_check_count 100
}

# check_wrong_definition DEFINITION: pmc_avail --check must reject that preset.
check_wrong_definition() {
    echo "preset $1" >"$temp_directory/wrong.pmc"
    ! PMC_DEFINITIONS=$temp_directory/wrong.pmc pmc_avail --check >"$output" &&
        grep "^${1%% *} .*WRONG" "$output"
}

check_presets_are_unvalidated() {
    pmc_avail loads | grep '(unvalidated)'
}

# read_exact_count EVENT N: the count of "workload N", whose three tasks each loop 1000 N times.
read_exact_count() {
    pmc_stat --csv -o "$output" -e "$1" tests/scope/workload "$2" &&
        awk -F, -v event="$1" '$4 == event && /,exact,/ { print $5 }' "$output"
}

# check_stat_count EVENT COUNT_PER_ITERATION
check_stat_count() {
    baseline=$(read_exact_count "$1" 0) && count=$(read_exact_count "$1" 1000) &&
        expect_range $((count - baseline)) "3000000 * $2" "3030000 * $2"
}

# The workload spends 70% of its iterations in the function seventy.
check_profile_share() {
    pmc_profile -e "$1" -c 100003 -o "$output" tests/profile/workload iterations 20000000 && cat "$output" &&
        expect_range "$(awk '/seventy/ { print $1 + 0; exit }' "$output")" 67 73
}


check_topdown_tree() {
    pmc_stat --topdown -o "$output" tests/scope/workload 1000 && cat "$output" &&
        [ "$(grep -c -- '-bound .*%.*<- bottleneck' "$output")" = 1 ]
}

for cpu in $(seq 0 $last_cpu); do
    run_case "pmc_avail --check passes on CPU $cpu" check_cpu "$cpu"
done
run_case "pmc_avail --check rejects a wrong weight" check_wrong_definition 'loads = 2 * branches'
run_case "presets are unvalidated" check_presets_are_unvalidated
run_case "pmc_stat counts instructions" check_stat_count instructions 2
run_case "pmc_stat counts a preset" check_stat_count taken-branches 1
run_case "pmc_stat marks the bottleneck" check_topdown_tree
for event in cycles branches; do
    run_case "pmc_profile samples $event" check_profile_share $event
done
exit_with_summary "x86 tools"
