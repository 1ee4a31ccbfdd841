#!/bin/sh
# Checks every event and metric in Linux's tables, and times look-ups on a fake Sapphire Rapids.
# PMU_EVENTS is a Linux source tree or its tarball; the default is Debian's linux-source package.
set -eu
for default in /usr/src/linux-source-*.tar.xz; do :; done
source=${PMU_EVENTS:-$default}
if [ ! -e "$source" ]; then
    echo "skipped: install linux-source-6.12, or set PMU_EVENTS to a Linux source tree"
    exit 0
fi
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
if [ ! -d "$source" ]; then
    tar -xf "$source" -C "$directory" --strip-components=1 --wildcards '*/tools/perf/pmu-events/arch'
    source=$directory
fi
make -s -C "$PMC_BUILDDIR" pmc_avail tests/vendor/resolve tests/bench/vendor
"$PMC_SRCDIR/tests/vendor/models.py" "$source"

export PMC_EVENT_DIR="$directory" PMC_SYSROOT="$directory" PMC_CPU=intel-6-8f
"$PMC_BUILDDIR/pmc_avail" --import "$source" >/dev/null
pmu=$directory/sys/bus/event_source/devices/cpu
mkdir -p "$pmu/format"
echo 4 >"$pmu/type"
echo config:0-7 >"$pmu/format/event"
echo config:8-15 >"$pmu/format/umask"

# print_median LABEL event|group NAME
print_median() {
    median=$(for _ in $(seq 41); do "$PMC_BUILDDIR/tests/bench/vendor" "$2" "$3"; done |
        sort -n | sed -n 21p)
    printf '%-52s %10s\n' "$1" "$median"
}

printf '\n%-52s %10s\n' "first look-up of a process" microseconds
print_median "a raw code" event r20d1
print_median "an imported event (target: 300 more)" event MEM_LOAD_RETIRED.L3_MISS
(export PMC_EVENT_DIR=/nonexistent LIBPFM_FORCE_PMU=spr &&
    print_median "the same event from libpfm4" event MEM_LOAD_RETIRED.L3_MISS)
print_median "a built-in group" group topdown
print_median "the imported group topdown-l1" group topdown-l1
print_median "the imported group topdown-l3" group topdown-l3
