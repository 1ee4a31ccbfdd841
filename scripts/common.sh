# shellcheck shell=sh disable=SC2164
# Functions shared by ./dev and its scripts, which run under set -e in the root of the source tree.
SOURCE=$(pwd -P)
JOBS=${JOBS:-$(nproc)}

die() {
    echo "dev: $*" >&2
    exit 1
}

# quietly COMMAND...: prints the output of COMMAND only if it fails.
quietly() {
    quiet_output=$("$@" 2>&1) && return
    printf '%s\n' "$quiet_output" >&2
    return 1
}

# make would also regenerate configure, but concurrent builds would then race to do so.
update_configure() {
    [ -f configure ] && [ -f Makefile.in ] &&
        [ -z "$(find configure.ac Makefile.am m4 make -type f -newer Makefile.in)" ] ||
        quietly autoreconf -i
}

# configure_in DIRECTORY OPTION...: runs configure in an empty DIRECTORY if the options or compilers
# have changed, and reruns it in place if the installed packages have changed.
configure_in() (
    directory=$1
    shift
    options="$SOURCE ${CC:-} ${CXX:-} $*"
    packages=$(cksum /var/lib/dpkg/status 2>&1 || true)
    update_configure
    [ "$(cat "$directory/configured" 2>/dev/null)" = "$options" ] || rm -rf "$directory"
    [ "$(cat "$directory/packages" 2>/dev/null)" != "$packages" ] || return 0
    mkdir -p "$directory" && cd "$directory"
    quietly "$(realpath --relative-to=. "$SOURCE")/configure" "$@"
    printf '%s\n' "$options" >configured
    printf '%s\n' "$packages" >packages
)

# get_make_variable DIRECTORY EXPRESSION [NAME=VALUE]: expands EXPRESSION in the Makefile there.
get_make_variable() {
    quietly env MAKEFLAGS= make -C "$1" Makefile
    MAKEFLAGS='' make -s --no-print-directory -C "$1" --eval="print-expression: ; @echo $2" \
        ${3:+"$3"} print-expression
}

# make_in DIRECTORY TARGET...: uses the job server of a parent make, if there is one.
make_in() (
    cd "$1"
    shift
    case ${MAKEFLAGS:-} in *-j*) ;; *) export MAKEFLAGS="-j$JOBS" ;; esac
    # shellcheck disable=SC2016,SC2046
    quietly make config.h $(get_make_variable . '$(BUILT_SOURCES)')
    quietly make "$@"
)

# Some sanitizer runtimes cannot start with the high ASLR entropy of recent kernels. Some containers
# forbid disabling ASLR, so COMMAND runs in either case.
run_without_aslr() {
    if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
}
