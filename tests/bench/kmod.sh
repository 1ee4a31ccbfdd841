#!/bin/sh
# Compares the kernel module with perf_event in the arm64 guest. With several CPUs, the result is
# the sum of the instructions of all CPUs.
set -eu

for cpus in 1 4 16; do
    "$PMC_SRCDIR/tests/guest/run" --smp "$cpus" --qemu '-machine gic-version=3' \
        --module components/kmod/module --module tests/bench/kmod_lower_bound \
        --make tests/bench/kmod "$@" arm64 \
        'insmod /modules/pmcapi.ko cpu_wide=1 && insmod /modules/lower_bound.ko && tests/bench/kmod'
done
