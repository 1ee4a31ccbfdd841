#!/bin/sh
# run-examples.sh DIRECTORY SECONDS: runs the built examples that DIRECTORY/list names. It prints
# "NAME OUTCOME" for each, and the end of a failure's output after "#". It also runs in a guest.
# PROGRAM_PRELOAD, if set, is the LD_PRELOAD of the examples.
cd "$1" || exit 1
export OMP_WAIT_POLICY=passive # spinning barriers take minutes on a busy machine
while read -r name; do
    log=$PWD/$name.log
    (cd "${name%/*}" && PATH=.:$PATH LD_PRELOAD=${PROGRAM_PRELOAD:-} \
        timeout -s KILL "$2" "./${name##*/}" TESTS_QUIET) \
        </dev/null >"$log" 2>&1
    status=$?
    if [ ! -x "$name" ]; then
        echo "$name unbuilt"
    elif [ $status = 137 ]; then
        echo "$name timeout"
    elif [ $status != 0 ] || grep -q FAILED "$log"; then
        echo "$name failed"
        tail -n 12 "$log" | sed 's/^/# /'
    elif grep -q SKIPPED "$log"; then
        echo "$name skipped"
    else
        echo "$name passed"
    fi
done <list 2>/dev/null
