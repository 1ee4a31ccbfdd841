#!/bin/sh
# The headers, the exported symbols and the man pages describe the same interface.
. "$PMC_SRCDIR/tests/support/harness.sh"
cd "$PMC_SRCDIR" || exit
export LC_ALL=C

# list_declarations PREFIX_REGEX: prints the pmc_ names that stdin declares after that prefix.
list_declarations() {
    tr '\n' ' ' | grep -oE "$1[^;{(]*[ *]pmc_\w+[(;]" | grep -oE 'pmc_\w+.$'
}

compile_header() {
    printf '#include <%s>\n#include <%s>\nextern int not_empty;\n' "$2" "$2" |
        $1 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wundef -Werror -Iinclude -fsyntax-only -
}

check_exports_are_declared() {
    cat include/pmcapi/*.h | list_declarations PMC_API | tr -d '(;' | sort -u >"$temp_directory/declared"
    [ -s "$temp_directory/declared" ] &&
        list_exports "$PMC_BUILDDIR/.libs/libpmcapi.so" | sed 's/@.*//' | diff "$temp_directory/declared" -
}

# The wrapper of prctl() has no version, because it interposes the C library's function.
list_exports() {
    nm -D --defined-only --with-symbol-versions "$1" | awk '$2 != "A" && $3 != "prctl" { print $3 }' |
        sort -t@ -k1,1
}

check_exports_are_versioned() {
    ! list_exports "$1" | grep -v '@@PMCAPI_'
}

check_man_pages_exist() {
    [ -n "$2" ] || return
    status=0
    for name in $2; do
        grep -q "^$name\.$1 " "$temp_directory/pages" || { echo "no man page documents $name" && status=1; }
    done
    return $status
}

check_man_names_are_unique() {
    ! cut -d' ' -f1 "$temp_directory/pages" | sort | uniq -d | grep .
}

check_man_pages_format() {
    ! groff -man -t -k -ww -z man/*.[1-8] 2>&1 | grep .
}

for compiler in "cc -xc -std=c99 -Wstrict-prototypes" "c++ -xc++ -std=c++11"; do
    is_installed "${compiler%% *}" || { skip_case "no ${compiler%% *}" && continue; }
    for header in include/pmcapi.h include/pmcapi/*.h; do
        grep -q '<mpi.h>' "$header" ||
            run_case "$header with $compiler" compile_header "$compiler" "${header#include/}"
    done
done

if [ -e "$PMC_BUILDDIR/.libs/libpmcapi.so" ]; then
    run_case "exports equal the PMC_API declarations" check_exports_are_declared
    run_case "exports are versioned" check_exports_are_versioned "$PMC_BUILDDIR/.libs/libpmcapi.so"
else
    skip_case "no shared library"
fi

scripts/man-names man/*.[1-8] >"$temp_directory/pages"
functions=$(cat include/pmcapi/*.h | list_declarations '(PMC_API|static inline)' | sed -n 's/($//p')
run_case "every public function has a man page" check_man_pages_exist 3 "$functions"
run_case "every tool has a man page" check_man_pages_exist 1 "$(cd utils && echo pmc_*)"
run_case "no name has two pages" check_man_names_are_unique
if is_installed groff; then run_case "the pages format cleanly" check_man_pages_format; else skip_case "no groff"; fi
exit_with_summary interface
