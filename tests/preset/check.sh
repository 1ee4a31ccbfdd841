#!/bin/sh
# pmc_avail --check, on this machine and in the guests.
set -u
avail=$PMC_BUILDDIR/pmc_avail
temp_directory=$(mktemp -d) || exit 1
trap 'rm -rf "$temp_directory"' EXIT
passed=0 failed=0 skipped=0

# expect DESCRIPTION COMMAND...
expect() {
    description=$1
    shift
    if "$@"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $description"
        cat "$temp_directory/out"
    fi
}

output_matches() {
    grep -Eq "$1" "$temp_directory/out"
}

skip() {
    skipped=$((skipped + 1))
    echo "SKIP $1"
}

"$avail" --check >"$temp_directory/out"
status=$?
expect "page faults are correct" output_matches '^page-faults .* 1,000 +1,0[01][0-9] +ok'
if output_matches WRONG; then expected_status=1; else expected_status=0; fi
expect "the status follows the verdicts" test "$status" = "$expected_status"

if [ "${PMC_GUEST_ICOUNT:-}" = 0 ]; then
    expect "instructions are correct" output_matches '^instructions .* 2,000,000 +2,00[0-9],[0-9]+ +ok'
else
    skip "instructions: not counted by an emulator"
fi
if [ "${PMC_GUEST_ICOUNT:-}" = 0 ] && [ "$(uname -m)" = aarch64 ]; then
    expect "the emulated stalls are flagged" output_matches '^stalled-cycles-backend .* 0 +WRONG'
else
    skip "stalls: not the arm64 guest"
fi

# Presets that count the wrong quantity. They also make every loop run, even with no PMU.
for preset in loads stores l1d-misses dtlb-misses flops flops-sp flops-dp vector-instructions \
    taken-branches bad-speculation-slots; do
    echo "preset $preset = page-faults"
done >"$temp_directory/wrong.pmc"
PMC_DEFINITIONS=$temp_directory/wrong.pmc "$avail" --check >"$temp_directory/out"
expect "wrong events give status 1" test $? = 1
expect "wrong FLOPs are flagged" output_matches '^flops-dp .* double adds +1,000,000 +[0-9]+ +WRONG'
expect "wrong misses are flagged" output_matches '^l1d-misses .* uncached lines +8,192 +[0-9]+ +WRONG'

PMC_DEFINITIONS=$temp_directory/wrong.pmc "$avail" --check --json >"$temp_directory/out"
expect "JSON has the verdicts" output_matches '"verdict": "wrong"'
expect "JSON has the kernel release" grep -qF "\"kernel\": \"$(uname -r)\"" "$temp_directory/out"
expect "JSON has the version" output_matches '"version": "[0-9]+[.][0-9]'
expect "JSON has the machine" output_matches '"machine": '

echo "preset = 1" >"$temp_directory/bad.pmc"
PMC_DEFINITIONS=$temp_directory/bad.pmc "$avail" --check >"$temp_directory/out" 2>&1
expect "an error in the file is reported" output_matches 'bad.pmc:1: '

echo "avail-check: $passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ]
