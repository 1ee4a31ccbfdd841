#!/bin/sh
# Tests the tools and regions at perf_event_paranoid=3, as access to the module is granted step by
# step. Runs as root in a guest.
# Its arguments only name the tools, so that tests/guest/run builds them.
set -u
if [ -z "${PMC_GUEST:-}" ] || [ ! -f /modules/pmcapi.ko ]; then
    echo "tools.sh must run in a guest that has /modules/pmcapi.ko; see tests/kmod/guests"
    exit 1
fi
passed=0 failed=0

# expect PATTERN COMMAND: the output, as one line without spaces, must match.
expect() {
    output=$(su -p user -c "PATH=$PATH; $2" 2>&1)
    if printf %s "$output" | tr -d ' \n' | grep -Eq "$(printf %s "$1" | tr -d ' ')"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'FAIL %s: no "%s" in:\n%s\n' "$2" "$1" "$output"
    fi
}

sysctl -qw kernel.perf_event_paranoid=3
for cpu in /sys/devices/system/cpu/cpu*/online; do
    echo 1 >"$cpu"
done
rmmod pmcapi 2>/dev/null
expect 'kmod: absent.*install' pmc_avail

insmod /modules/pmcapi.ko || exit
expect 'kmod: closed to this user.*udev rule' pmc_avail

echo pmcapi:x:700: >>/etc/group
chgrp pmcapi /dev/pmcapi
chmod 660 /dev/pmcapi
expect 'kmod: closed to this user.*group pmcapi' pmc_avail

sed -i 's/^pmcapi:.*/&user/' /etc/group
expect 'kmod: in use.*task-clock.*kmod' pmc_avail
expect '"value": 2[0-4][0-9][0-9],.*"exact".*"kmod"' \
    'pmc_stat --json -e page-faults tests/kmod/worker faults 2000'
expect '"page-faults": 2000[,}]' \
    'PMC_EVENTS=page-faults,cpu-migrations PMC_OUTPUT=/tmp/kmod.json tests/kmod/worker region 2000
     pmc_report --json /tmp/kmod.json'
expect 'cpu_wide=1' 'pmc_stat --scope system true'

echo 1 >/sys/module/pmcapi/parameters/cpu_wide
expect 'socket:0.*socket:1.*cpu-clock' 'pmc_stat --scope system --by socket true'

echo "kmod tools: $passed passed, $failed failed, 0 skipped"
[ "$failed" = 0 ]
