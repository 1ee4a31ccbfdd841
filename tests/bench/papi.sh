#!/bin/sh
# One PAPI program in C and one in Fortran, each built against both libraries: on this machine, then
# in the arm64 guest. The argument `host` or `guest` runs only that.
set -eu
top=$PMC_SRCDIR
# shellcheck source=tests/papi/toolchain
. "$top/tests/papi/toolchain"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2086 # lists of flags
build_for() {
    bench=$top/tests/bench out=$work/$1 lower_bound="-llower_bound -Wl,-rpath,\$ORIGIN"
    mkdir "$out"
    for library in pmcapi papi; do
        select_toolchain "$1" $library
        c="$cc -std=gnu23 -O2 -D_GNU_SOURCE -pthread"
        if [ $library = pmcapi ]; then
            $c -fPIC -shared -I"$top/include" "$bench/papi_lower_bound.c" -o "$out/liblower_bound.so"
            $c "$bench/papi_start_lower_bound.c" -ldl -o "$out/lower_bound"
        fi
        $c $cflags "$bench/papi_start.c" $libs -o "$out/$library-start"
        $c $cflags "$bench/papi.c" $libs -L"$out" $lower_bound -o "$out/$library"
        [ -z "$fc" ] || $fc -O2 -ffree-line-length-none $cflags "$bench/papi.F90" $libs \
            -L"$out" $lower_bound -o "$out/$library-fortran"
    done
}

# print_run_command ROUNDS FORTRAN_EVENTS: prints a command that alternates between the programs of the
# two libraries in the current directory.
print_run_command() {
    echo "for round in $1; do for library in pmcapi papi; do
        { ./\$library-start; ./\$library; [ ! -x papi-fortran ] ||
            PAPI_EVENTS=$(echo "$2" | tr ' ' ,) ./\$library-fortran $2 2>/dev/null; } |
        sed \"s/^/\$library;/\"; done; done"
}

# Keeps the minimum cost of each call. A lower bound that is over half of PAPI's cost rules out the target.
compare_costs() {
    awk -F';' -v unit="$1" '
        NF < 4 { print; next }
        !($2 in target) { order[count++] = $2; target[$2] = $4 }
        !(($1, $2) in cost) || $3 + 0 < cost[$1, $2] { cost[$1, $2] = $3 + 0 }
        $5 > 0 && (!($2 in lower_bound) || $5 + 0 < lower_bound[$2]) { lower_bound[$2] = $5 + 0 }
        END {
            printf "%-46s %11s %11s %8s %8s  %s\n", unit, "pmcapi", "PAPI", "bound", "ratio", "target"
            for (i = 0; i < count; i++) {
                call = order[i]; pmcapi_cost = cost["pmcapi", call]; papi_cost = cost["papi", call]
                ratio_target = target[call]
                if (!pmcapi_cost || !papi_cost) { printf "%-46s did not run on both\n", call; failed = 1; continue }
                met = ratio_target < 0 ? pmcapi_cost < 0.5 - ratio_target : papi_cost / pmcapi_cost >= ratio_target
                result = met ? "met" : ratio_target > 0 && lower_bound[call] * ratio_target > papi_cost ? "ruled out by the lower bound" : "MISSED"
                printf "%-46s %11.1f %11.1f %8s %7.1fx  %s %s\n", call, pmcapi_cost, papi_cost,
                    lower_bound[call] ? sprintf("%.1f", lower_bound[call]) : "-", papi_cost / pmcapi_cost,
                    ratio_target < 0 ? "<= " (-ratio_target) : ratio_target "x", result
            }
            exit failed || !count
        }'
}

status=0
if [ "${1:-}" != guest ]; then
    build_for host
    (cd "$work/host" && sh -c "$(print_run_command '1 2 3' perf::TASK-CLOCK)") | compare_costs ns || status=1
    echo
fi
if [ "${1:-}" != host ]; then
    build_for arm64
    "$top/tests/guest/run" --no-build --file "$work/arm64:/tmp/bench" arm64 \
        "cd /tmp/bench; $(print_run_command 1 'PAPI_TOT_INS PAPI_TOT_CYC')" | compare_costs instructions || status=1
fi
exit $status
