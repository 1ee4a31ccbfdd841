# shellcheck shell=sh
# Shared by the shell tests: result counting, and a temporary directory that is removed on exit.
passed=0 failed=0 skipped=0
temp_directory=$(mktemp -d) || exit
trap 'rm -rf "$temp_directory"' EXIT

# run_case DESCRIPTION COMMAND...: passes if COMMAND succeeds. Prints its output only on failure.
run_case() {
    description=$1
    shift
    if case_output=$("$@" 2>&1 </dev/null); then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'FAIL %s\n%s\n' "$description" "$case_output"
        return 1
    fi
}

# skip_case REASON
skip_case() {
    skipped=$((skipped + 1))
    echo "SKIP $*"
}

is_installed() {
    command -v "$1" >/dev/null
}

# exit_with_summary SCRIPT_NAME
exit_with_summary() {
    echo "$1: $passed passed, $failed failed, $skipped skipped"
    [ $failed = 0 ] || exit 1
    [ $passed != 0 ] || exit 77
    exit 0
}
