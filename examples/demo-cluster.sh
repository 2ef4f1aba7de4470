#!/bin/sh
# Runs demo.sh through a throwaway cluster on loopback: Redis, an orchestrator and two Celery workers.
set -eu
scratch=$(mktemp -d)
started=
stop() {
    for pid in $started; do
        kill "$pid" 2>/dev/null && wait "$pid" || true
    done
    rm -rf "$scratch"
}
trap stop EXIT
trap 'exit 130' INT TERM HUP

secret() { python3 -c 'import secrets; print(secrets.token_hex(24))'; }
free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
start() {
    name=$1
    : >"$scratch/$name.log"
    shift
    PATCHWALL_HOME="$scratch/$name" "$@" >"$scratch/$name.log" 2>&1 &
    started="$! $started"
}
await() {
    until grep -q "$2" "$scratch/$1.log"; do
        if ! kill -0 "${started%% *}" 2>/dev/null; then
            cat "$scratch/$1.log" >&2
            exit 1
        fi
        sleep 0.1
    done
}

redis_port=$(free_port) api_port=$(free_port) password=$(secret)
PATCHWALL_API_KEY=$(secret) PATCHWALL_WORKER_KEY=$(secret)
export PATCHWALL_API_KEY PATCHWALL_WORKER_KEY
export PATCHWALL_BROKER_URL="redis://:$password@127.0.0.1:$redis_port/0"
export PATCHWALL_SERVER_URL="http://127.0.0.1:$api_port"
# As for a local run: the same built environments, and the host's network for installing them.
export PATCHWALL_CACHE="${PATCHWALL_CACHE:-${PATCHWALL_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/patchwall}/cache}"
export PATCHWALL_SETUP_NETWORK="${PATCHWALL_SETUP_NETWORK:-host}"
export PATCHWALL_HOME="$scratch/user"
unset PATCHWALL_DATABASE_URL PATCHWALL_TLS_CERT PATCHWALL_TLS_KEY PATCHWALL_LOG_LEVEL

printf 'bind 127.0.0.1\nport %s\nrequirepass %s\nsave ""\n' "$redis_port" "$password" >"$scratch/redis.conf"
start redis redis-server "$scratch/redis.conf"
await redis "Ready to accept"
start orchestrator patchwall serve --port "$api_port"
await orchestrator '"serving"'
for worker in worker-1 worker-2; do
    start "$worker" patchwall worker --concurrency 1 --name "$worker"
    await "$worker" '"worker_ready"'
done

patchwall workers
echo
"$(dirname "$0")/demo.sh" "$@"
