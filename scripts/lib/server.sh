# shellcheck shell=bash
# What the throwaway servers share. Each keeps its files in $instance/NAME, and defines NAME_start, NAME_stop
# and NAME_kill.

# Sets $instance and waits until no other script is working on it.
open_instance() {
    instance=$(realpath -m "$1")
    (umask 022 && mkdir -p "$instance")
    [[ -O $instance ]] || die "$instance belongs to another user"
    ((EUID != 0)) || chmod go+x "$instance"
    cd "$instance" || exit
    exec 9<"$instance"
    flock --timeout 300 9 || die "$instance is still in use by another command"
}

# The servers refuse to run as root. They must not inherit the instance's lock, or a client's PG* settings.
as_server_user() {
    local switch=()
    ((EUID != 0)) || switch=(setpriv --reuid=postgres --regid=postgres --init-groups)
    env --ignore-environment PATH="$PATH" LC_ALL=C "${switch[@]}" "$@" 9<&- </dev/null
}

# make_server_folder NAME
make_server_folder() {
    as_server_user test -x "$instance" || die "the user postgres cannot reach $instance: open its parent folders"
    install -d -m 700 "$instance/$1"
    ((EUID != 0)) || chown postgres: "$instance/$1"
}

# wait_until SECONDS COMMAND...
wait_until() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

# Prints a port that no socket has. It is below the kernel's ephemeral range, so that no outgoing connection
# takes it while a killed server is down.
free_port() {
    local port
    while port=$((15000 + SRANDOM % 15000)); grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp{,6}; do :; done
    echo "$port"
}

# server_port NAME: prints the port that the server keeps until it is stopped.
server_port() {
    [[ -s $instance/$1/port ]] || free_port >"$instance/$1/port"
    cat "$instance/$1/port"
}

# server_url NAME
server_url() {
    echo "postgres://millrace@127.0.0.1:$(server_port "$1")/millrace"
}

# live_pid PID_FILE: prints the file's process id, and fails unless that process is this instance's server.
# A file left by a crash may name a zombie, or a number that has since gone to another program.
live_pid() {
    local pid
    pid=$(head -n 1 "$1" 2>/dev/null) && grep -qsaF "$instance/" "/proc/$pid/cmdline" && echo "$pid"
}

# have_exited PID...: a zombie counts, since a container's first process may never reap it.
have_exited() {
    local pid
    for pid in "$@"; do
        ! grep -qs '^State:\s*[^Z[:space:]]' "/proc/$pid/status" || return 1
    done
}

# end_processes SIGNAL PID...
end_processes() {
    kill -s "$@" 2>/dev/null || true
    wait_until 60 have_exited "${@:2}" || die "processes still running after SIG$1: ${*:2}"
}

# failed_to_start NAME
failed_to_start() {
    tail -n 20 "$instance/$1/log" >&2
    die "$1 did not start; its log is $instance/$1/log"
}
