# shellcheck shell=bash disable=SC2154  # $instance is set in server.sh.
# A throwaway PostgreSQL server.

postgres_bin=${MILLRACE_POSTGRES_BIN:-/usr/lib/postgresql/15/bin}

postgres_pid() {
    live_pid "$instance/postgres/data/postmaster.pid"
}

# The cluster gets its final name last, so an interrupted run leaves nothing that looks complete.
postgres_create() {
    local draft=$instance/postgres/draft log=$instance/postgres/log
    make_server_folder postgres
    rm -rf "$draft"
    as_server_user touch "$log"
    as_server_user "$postgres_bin/initdb" --pgdata="$draft" --username=postgres --auth=trust --encoding=UTF8 \
        --locale=C --no-sync >>"$log" 2>&1 || failed_to_start postgres
    cat >>"$draft/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 300
shared_buffers = 512MB
max_wal_size = 4GB
fsync = on
synchronous_commit = on
full_page_writes = on
# Kept in the data folder, so that a killed server leaves no segments in /dev/shm.
dynamic_shared_memory_type = mmap
CONF
    mv "$draft" "$instance/postgres/data"
}

postgres_create_role() {
    as_server_user "$postgres_bin/psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 \
        --host=127.0.0.1 --port="$(server_port postgres)" --username=postgres \
        --command='DROP DATABASE IF EXISTS millrace' --command='DROP ROLE IF EXISTS millrace' \
        --command='CREATE ROLE millrace LOGIN CREATEDB IN ROLE pg_signal_backend' --command='CREATE DATABASE millrace OWNER millrace' \
        >>"$instance/postgres/log" 2>&1 || failed_to_start postgres
    touch "$instance/postgres/ready"
}

postgres_start() {
    local data=$instance/postgres/data
    [[ -x $postgres_bin/postgres ]] || install_packages postgresql-15 procps
    [[ -d $data ]] || postgres_create
    if ! postgres_pid >/dev/null; then
        # PostgreSQL would take a zombie named in this file for a live server.
        rm -f "$data/postmaster.pid"
        as_server_user "$postgres_bin/pg_ctl" start --silent --wait --timeout=120 --pgdata="$data" \
            --log="$instance/postgres/log" --options="-p $(server_port postgres)" >&2 || failed_to_start postgres
    fi
    [[ -e $instance/postgres/ready ]] || postgres_create_role
    server_url postgres
}

postgres_stop() {
    local pid
    pgbouncer_stop
    # Only a server that exits by itself frees its System V segment, and a killed one needs starting to do so.
    if [[ -e $instance/postgres/data/postmaster.pid ]] && ! postgres_pid >/dev/null; then
        (postgres_start) >/dev/null || true
    fi
    if pid=$(postgres_pid); then
        end_processes QUIT "$pid"
    fi
    rm -rf "$instance/postgres"
}

postgres_kill() {
    local pid children
    pid=$(postgres_pid) || return 0
    # Each back end is in a session of its own, so there is no group to signal. A stopped postmaster forks no more.
    kill -s STOP "$pid"
    mapfile -t children < <(pgrep --parent "$pid")
    end_processes KILL "${children[@]}" "$pid"
}
