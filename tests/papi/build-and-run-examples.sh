#!/bin/sh
# Builds PAPI's own test programs against one library, runs them, and prints their outcomes.
#   build-and-run-examples.sh host|arm64 papi|pmcapi DIRECTORY [NAME...]
# NAME is a program such as ctests/zero; the default is all programs.
# The file `toolchain` selects the compilers and the libraries.
set -eu
machine=$1 library=$2
mkdir -p "$3"
directory=$(cd "$3" && pwd)
shift 3
top=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/papi/toolchain
. "$top/tests/papi/toolchain"
select_toolchain "$machine" "$library"

make_examples() {
    MAKEFLAGS='' make -rsk -C "$directory" -f "$top/tests/papi/examples.mk" CC="$cc" FC="$fc" \
        OPENMP_CC="$openmp_cc" PAPI_CFLAGS="$cflags" PAPI_LIBS="$libs" "$@"
}
if [ $# = 0 ]; then make_examples list; else printf '%s\n' "$@"; fi >"$directory/list"
# shellcheck disable=SC2046 # the names are split into words
make_examples $(cat "$directory/list") >&2 || true

if [ "$machine" = host ]; then
    exec "$top/tests/papi/run-examples.sh" "$directory" 60
fi
# Many programs run for a fixed time. With 8 ns for each instruction, they need fewer instructions.
exec "$top/tests/guest/run" --no-build --icount 3 --timeout 14400 --file "$directory:/tmp/examples" \
    "$machine" "$top/tests/papi/run-examples.sh /tmp/examples 120"
