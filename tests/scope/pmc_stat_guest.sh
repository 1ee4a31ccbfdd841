#!/bin/sh
# Tests pmc_stat as an unprivileged user in the one-CPU arm64 guest, where instruction counts are exact.
set -u
passed=0
failed=0

# expect DESCRIPTION MIN MAX ACTUAL
expect() {
    if awk -v n="$4" "BEGIN { exit !(n != \"\" && n >= $2 && n <= $3) }"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $1: '$4' is not in $2..$3"
    fi
}

# get_field NAME COLUMN: prints that column of the first record called NAME in the last report.
get_field() {
    awk -F, -v name="$1" -v column="$2" '$4 == name { print $column; exit }' /tmp/report
}

run_stat() {
    pmc_stat --csv -o /tmp/report "$@" 2>&1 | cat
}

# "workload N" runs 6,000 N instructions in its loops, and about 30 N outside them.
run_stat tests/scope/workload 0
baseline=$(get_field instructions 5)
run_stat tests/scope/workload 1000
expect "default instructions" 6000000 6060000 "$(($(get_field instructions 5) - baseline))"
expect "default ipc" 0.99 1.01 "$(get_field ipc 5)"
expect "context switches without privilege" 1 1000 "$(get_field context-switches 5)"

run_stat -r 5 -e instructions tests/scope/workload 100
expect "standard deviation of exact runs" 0 500 "$(get_field instructions 9)"

twelve_events=instructions
for _ in 1 2 3 4 5 6 7 8 9 10 11; do twelve_events=$twelve_events,instructions; done
run_stat -e "$twelve_events" sh -c 'i=0; while [ $i -lt 8000 ]; do i=$((i + 1)); done'
estimate=$(get_field instructions 5)
expect "coverage of 12 events on 6 counters" 0.35 0.65 "$(get_field instructions 8)"
expect "values marked as estimated" 12 12 "$(grep -c ,estimated, /tmp/report)"
run_stat -e instructions sh -c 'i=0; while [ $i -lt 8000 ]; do i=$((i + 1)); done'
expect "estimate of a steady loop" "0.97 * $estimate" "1.03 * $estimate" "$(get_field instructions 5)"

echo "pmc_stat in a guest: $passed passed, $failed failed, 0 skipped"
[ "$failed" = 0 ]
