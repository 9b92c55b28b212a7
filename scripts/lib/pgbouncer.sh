# shellcheck shell=bash disable=SC2154  # $instance is set in server.sh.
# A throwaway PgBouncer in transaction mode, in front of every database of the instance's PostgreSQL.

pgbouncer_pid() {
    live_pid "$instance/pgbouncer/pid"
}

pgbouncer_configure() {
    local folder=$instance/pgbouncer
    make_server_folder pgbouncer
    printf '"%s" ""\n' millrace postgres >"$folder/users"
    cat >"$folder/pgbouncer.ini" <<CONF
[databases]
* = host=127.0.0.1 port=$(server_port postgres)

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $(server_port pgbouncer)
unix_socket_dir =
auth_type = trust
auth_file = $folder/users
admin_users = postgres
pool_mode = transaction
max_client_conn = 500
default_pool_size = 20
server_login_retry = 1
logfile = $folder/log
pidfile = $folder/pid
CONF
    chmod a+r "$folder/users" "$folder/pgbouncer.ini"
}

pgbouncer_is_ready() {
    pgbouncer_pid >/dev/null &&
        as_server_user "$postgres_bin/pg_isready" --quiet --dbname="$(server_url pgbouncer)"
}

pgbouncer_start() {
    local PATH=$PATH:/usr/sbin
    command -v pgbouncer >/dev/null || install_packages pgbouncer
    postgres_start >/dev/null
    if ! pgbouncer_pid >/dev/null; then
        pgbouncer_configure
        rm -f "$instance/pgbouncer/pid"
        as_server_user pgbouncer --daemon --quiet "$instance/pgbouncer/pgbouncer.ini" >&2 || failed_to_start pgbouncer
    fi
    wait_until 30 pgbouncer_is_ready || failed_to_start pgbouncer
    server_url pgbouncer
}

pgbouncer_stop() {
    pgbouncer_kill
    rm -rf "$instance/pgbouncer"
}

pgbouncer_kill() {
    local pid
    pid=$(pgbouncer_pid) || return 0
    end_processes KILL "$pid"
}
