#!/bin/sh
# The roofs of pmc_avail --roofline beside likwid-bench, and two kernels placed under them.
set -eu
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
export XDG_DATA_HOME="$directory" PATH="$PMC_BUILDDIR:$PATH"

pmc_avail --roofline --json >"$directory/roofs.json"
if command -v likwid-bench >/dev/null; then
    python3 "$PMC_SRCDIR/tests/bench/roofline.py" "$directory/roofs.json"
else
    echo "likwid-bench is not installed"
fi

echo
${CC:-cc} -O3 -march=native -ffp-contract=fast -I"$PMC_SRCDIR/include" -o "$directory/kernels" \
    "$PMC_SRCDIR/examples/roofline.c" -L"$PMC_BUILDDIR/.libs" -Wl,-rpath,"$PMC_BUILDDIR/.libs" -lpmcapi
PMC_EVENTS=app::flops,app::bytes PMC_OUTPUT="$directory/report.json" "$directory/kernels"
pmc_report --roofline "$directory/report.json"
