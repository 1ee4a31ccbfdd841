# shellcheck shell=sh disable=SC2034
# The Debian packages that ./dev installs.
BUILD_PACKAGES="gcc libc6-dev make autoconf automake libtool pkg-config libpfm4-dev libhwloc-dev
    libjansson-dev"
OPTIONAL_FEATURE_PACKAGES="g++ gfortran libdw-dev zlib1g-dev libopenmpi-dev openmpi-bin"
TEST_PACKAGES="check python3 git valgrind man-db bash-completion sparse locales abigail-tools
    clang-22 libclang-rt-22-dev libomp-22-dev"
LINT_PACKAGES="clang-format-22 clang-tidy-22 shellcheck flake8 mypy"
# Installed if the release has them. Tests and benchmarks skip the comparisons that need one.
BASELINE_PACKAGES="libpapi-dev papi-tools papi-examples linux-perf mpich libmpich-dev"
BROWSER_PACKAGES="chromium"
# Each file tests/AREA/packages lists further packages that the tests of that area need.
TEST_PACKAGES="$TEST_PACKAGES $(sed 's/#.*//' tests/*/packages 2>/dev/null || true)"

list_guest_packages() {
    grep -qs '^ID=debian' /etc/os-release || return 0
    echo cpio device-tree-compiler libelf1 qemu-system-arm qemu-system-mips qemu-system-ppc \
        qemu-system-x86 zstd xz-utils debian-archive-keyring
    for triplet in aarch64-linux-gnu arm-linux-gnueabihf mips64el-linux-gnuabi64 \
        powerpc64le-linux-gnu x86_64-linux-gnu; do
        [ "${triplet%%-*}" = "$(uname -m)" ] || echo "gcc-$triplet" | tr _ -
    done
}

# filter_missing PACKAGES: prints those that are neither installed nor provided by an installed one.
filter_missing() {
    # shellcheck disable=SC2016
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
        sed -n 's/^installed //p' | tr ',\n' '  ')
    for package in $1; do
        case " $installed " in *" $package "*) ;; *) printf '%s ' "$package" ;; esac
    done
}

# filter_available PACKAGES: prints those that are in apt's package lists.
filter_available() {
    # shellcheck disable=SC2086
    [ -z "$1" ] || apt-cache show $1 2>/dev/null | sed -n 's/^Package: //p' | sort -u | tr '\n' ' '
}

run_apt_get() {
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    quietly $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        -o Acquire::Retries=3 "$@"
}

# install_packages REQUIRED [OPTIONAL]: installs an OPTIONAL package only if the release has it.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This command needs the equivalents of these Debian packages: $(echo "$*" | xargs)"
        return
    fi
    required=$(filter_missing "$1")
    optional=$(filter_missing "${2:-}")
    # Before the first apt-get update no package is available. apt itself then has no Filename.
    if [ -z "$required" ] && apt-cache show apt 2>/dev/null | grep -q '^Filename:'; then
        optional=$(filter_available "$optional")
    fi
    [ -n "$required$optional" ] || return 0
    echo "Installing $required$optional"
    [ "$(id -u)" = 0 ] || command -v sudo >/dev/null ||
        die "sudo is not installed: install these packages as root"
    run_apt_get update || echo "dev: apt-get update failed; using the existing package lists" >&2
    # shellcheck disable=SC2046,SC2086
    run_apt_get install -y --no-install-recommends $required $(filter_available "$optional") ||
        die "apt-get install failed"
}
