# shellcheck shell=bash
# Sourced first by every script: strict mode, the checkout's root and messages.

set -euo pipefail
shopt -s inherit_errexit

# shellcheck disable=SC2034  # Read by the scripts that source this file.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Progress goes to standard error, which leaves standard output to a script's result.
say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# Prints the comment at the top of the running script, and fails.
usage() {
    sed -n '2,/^$/s/^# \{0,1\}//p' "$0" >&2
    exit 2
}
