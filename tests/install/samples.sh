#!/bin/sh
# Compiles every C, C++ and Fortran sample in the documentation, links those that are complete
# programs, and runs those of the README.
. "$PMC_SRCDIR/tests/support/harness.sh"
cd "$temp_directory" || exit
export LD_LIBRARY_PATH="$PMC_BUILDDIR/.libs"

# Each sample becomes a file named after its page and line number.
find "$PMC_SRCDIR" "$PMC_SRCDIR/docs" -maxdepth 1 -name '*.md' -exec awk '
     /^ *```/ && file { close(file); file = ""; next }
     file { print >file }
     /^ *```(c|cpp|c\+\+|fortran)$/ {
         page = FILENAME; sub(/.*\//, "", page)
         file = page "-" FNR (/fortran/ ? ".f90" : /c$/ ? ".c" : ".cpp") }' {} +

# Fails if the compiler for sample $1 is not installed, or the Fortran module is not built.
find_compiler() {
    case $1 in
    *.c) compiler=cc mpi=mpicc ;;
    *.cpp) compiler=c++ mpi=mpicxx ;;
    *.f90) compiler=gfortran mpi=mpifort ;;
    esac
    [ $compiler != gfortran ] || [ -n "$module" ] || return
    if grep -qiE '<mpi\.h>|use mpi' "$1"; then command -v $mpi; else command -v $compiler; fi
}

module=$(find "$PMC_BUILDDIR" -name pmcapi.mod | head -n 1)
for sample in *.md-*; do
    compiler=$(find_compiler "$sample") || { skip_case "$sample: no compiler" && continue; }
    set -- -Wall -Wextra -Werror -pthread -I"$PMC_SRCDIR/include" -I"$PMC_SRCDIR/include/papi" \
        -iquote "$PMC_SRCDIR/lib" -iquote "$PMC_SRCDIR/components" "$sample"
    [ -z "$module" ] || set -- "$@" -I"${module%/*}"
    if grep -q 'omp ' "$sample"; then set -- "$@" -fopenmp; fi
    if grep -qE '^ *(int main\(|program )' "$sample" && [ -e "$LD_LIBRARY_PATH/libpmcapi.so" ]; then
        run_case "$sample" "$compiler" "$@" -o program -Wl,--as-needed "$LD_LIBRARY_PATH"/lib*.so -lm &&
            case $sample in README*) run_case "$sample runs" ./program ;; esac
    else
        run_case "$sample" "$compiler" "$@" -c -o object.o
    fi
done
exit_with_summary samples
