#!/bin/sh
# Checks Bash's completions for command lines with the cursor at the end.
. "$PMC_SRCDIR/tests/support/harness.sh"
is_installed bash || { skip_case "no bash" && exit_with_summary completion; }
for tool in $(cd "$PMC_SRCDIR/utils" && echo pmc_*); do
    find "$PMC_BUILDDIR" -name .libs -prune -o -name build -prune -o -type f -name "$tool" \
        -exec ln -s {} "$temp_directory" \;
done
PATH=$temp_directory:$PATH

list_completions() {
    bash -c '. "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _pmcapi "${1%% *}"; printf "%s\n" "${COMPREPLY[@]}"' \
        "$PMC_SRCDIR/utils/completion/pmcapi" "$1"
}

expect_completion() {
    list_completions "$1" | grep -xF -- "$2"
}

expect_no_completion() {
    ! list_completions "$1" | grep .
}

while IFS='|' read -r line expected; do
    run_case "\"$line\" completes to $expected" expect_completion "$line" "$expected"
done <<'END'
pmc_stat -e task-c|task-clock
pmc_stat -r 3 -e task-clock,page-f|task-clock,page-faults
pmc_stat --events=task-c|task-clock
pmc_stat -e page-faults:u,task-c|u,task-clock
pmc_stat -e {task-c|{task-clock
pmc_stat -g cpu-util|cpu-utilisation
pmc_stat --by so|socket
pmc_stat --scope sy|system
pmc_stat --int|--interval
pmc_stat -e task-clock -o out slee|sleep
pmc_avail context-s|context-switches
pmc_avail --fit task-clock,context-s|task-clock,context-switches
pmc_report --by r|rank
pmc_report --ht|--html
pmc_report --sort imb|imbalance
pmc_stat -M cpu-util|cpu-utilisation
pmc_stat -a -e task-c|task-clock
pmc_run --trace --mpi mp|mpich
pmc_run -o out.json slee|sleep
END
run_case "the measured command's options are not completed" expect_no_completion "pmc_stat grep -e task-c"
run_case "an unknown event has no completion" expect_no_completion "pmc_stat -e no-such-ev"
exit_with_summary completion
