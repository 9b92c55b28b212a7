# shellcheck shell=bash disable=SC2154  # $root is set in common.sh.
# The Debian 12 packages that the scripts need, and how to install those that are missing.

# shellcheck disable=SC2034  # Read by the scripts that source this file.
{
    build_packages=(
        g++ cmake ninja-build pkgconf ccache mold
        libasio-dev libcli11-dev libfmt-dev liblz4-dev libpq-dev libspdlog-dev libsqlite3-dev liburiparser-dev
        libxxhash-dev nlohmann-json3-dev
    )
    test_packages=(
        libbenchmark-dev libgmock-dev libgtest-dev libprotobuf-dev librapidcheck-dev protobuf-compiler sqlite3
    )
    server_packages=(postgresql-15 pgbouncer procps)
    packaging_packages=(dpkg-dev file git)
    format_packages=(clang-format-19 git)
    lint_packages=(clang-tidy-19 clang-tools-19 jq shellcheck)
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# install_packages PACKAGE...
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "No apt-get here; assuming that the equivalents of these are installed: $*"
        return
    fi

    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"

    say "Installing ${missing[*]}"
    as_root apt-get update -qq >&2 || say "Could not refresh every package list; trying with those at hand"
    as_root bash "$root/scripts/lib/apt-install" "${missing[@]}" >&2
}
