#!/bin/sh
# fortran-include.sh macros|parameters DIRECTORY COMPILER...: prints the constants of DIRECTORY/papi.h for
# Fortran. The C compiler computes the values and leaves them in its assembly output, so nothing
# has to run when cross-compiling.
set -eu
style=$1 directory=$2
shift 2

list_constants() {
    sed -n 's/^#define \(PAPIF\{0,1\}_[A-Z0-9_]*\) .*/\1/p' "$directory"/papi*.h
    echo '#include "papi.h"' | "$@" -I"$directory" -E -P -xc - | tr -cs 'A-Za-z0-9_' '\n' |
        grep '^PAPI_[A-Z0-9_]*$'
}

assembly=$({
    echo '#include "papi.h"'
    echo 'void constants(void) {'
    list_constants "$@" | awk '{ printf "__asm__ volatile(\"\\n.ascii \\\"@@ %s %%0\\\"\" :: \"i\"((int)(%s)));\n", $1, $1 }'
    echo '}'
} | "$@" -I"$directory" -w -fno-lto -S -xc -o - -)

# The same lines are valid in fixed and in free form. INT_MIN has no literal.
printf '%s\n' "$assembly" | sed -n 's/.*"@@ \([A-Z0-9_]*\) [$#]\{0,1\}\(-\{0,1\}[0-9]*\)".*/\1 \2/p' |
    awk -v style="$style" '
        { value = $2 == "-2147483648" ? "(-2147483647-1)" : $2 }
        style == "macros" { print "#define", $1, value; next }
        { printf "      INTEGER %s\n      PARAMETER (%s=%s)\n", $1, $1, value }
        END { exit NR == 0 }'
