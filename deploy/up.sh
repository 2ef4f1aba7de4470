#!/bin/sh
# Builds and starts the Compose stack. The first run writes .env, orchestrator.env and worker.env
# from this shell's settings; edit them and run it again to change the stack.
set -eu
cd "$(dirname "$0")"
root=$(dirname "$PWD")
PATH="$root/.venv/bin:$root/.tools/bin:$PATH"

fail() { echo "$1" >&2; exit 1; }
secret() { python -c 'import secrets; print(secrets.token_hex(24))'; }
setting() { sed -n "s/^$1=//p" .env; }
inherited() { env | grep -E "^($1)=." || true; }

docker info >/dev/null 2>&1 || fail "The stack needs a Docker engine. Start one, or try: make demo-cluster"
if docker compose version >/dev/null 2>&1; then compose="docker compose"
elif command -v docker-compose >/dev/null; then compose=docker-compose
else fail "Compose is missing. Run: sudo apt-get install docker-compose"
fi

if [ ! -f .env ]; then
    socket=${DOCKER_HOST:-unix:///var/run/docker.sock}
    socket=${socket#unix://}
    [ -S "$socket" ] || fail "Workers need the engine's socket, and $socket is none. Set DOCKER_HOST to unix://PATH."
    (umask 077; cat > .env) <<END
COMPOSE_PROJECT_NAME=${COMPOSE_PROJECT_NAME:-patchwall}
LISTEN=${LISTEN:-127.0.0.1:8750}
WORKERS=${WORKERS:-2}
SLOTS=${SLOTS:-$((($(nproc) + 1) / 2))}
DOCKER_SOCKET=$socket
DOCKER_GROUP=$(stat -L -c %g "$socket")
CA_BUNDLE=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
PATCHWALL_API_KEY=$(secret)
PATCHWALL_WORKER_KEY=$(secret)
REDIS_PASSWORD=$(secret)
POSTGRES_PASSWORD=$(secret)
END
fi
proxies='https?_proxy|HTTPS?_PROXY'
[ -f orchestrator.env ] || (umask 077; inherited "$proxies" > orchestrator.env)
[ -f worker.env ] || (umask 077; inherited "$proxies|PIP_INDEX_URL|PATCHWALL_(MODEL.*|SETUP_NETWORK)" > worker.env)

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
cp Dockerfile start-postgres.sh "$context"
cp "$(setting CA_BUNDLE)" "$context/ca.pem"
uv export --quiet --project "$root" --frozen --no-dev --extra postgres --no-emit-project --no-header > "$context/requirements.txt"
uv build --quiet --system-certs --wheel --out-dir "$context" "$root"
base=$(patchwall images build base)
build() {
    echo "Building $2" >&2
    docker build --quiet --network host --build-arg "BASE=$base" --build-arg PIP_INDEX_URL \
        --build-arg http_proxy --build-arg https_proxy --target "$1" --tag "$2" "$context" >/dev/null
}
build services patchwall-stack-services
build patchwall patchwall-stack

# Compose would prefer this shell's variables to .env, and this shell may hold a submitter's key.
unset PATCHWALL_API_KEY PATCHWALL_WORKER_KEY
$compose up --detach

url="http://$(setting LISTEN)"
echo "Waiting for the orchestrator" >&2
PATCHWALL_SERVER_URL=$url PATCHWALL_API_KEY=$(setting PATCHWALL_API_KEY) PATCHWALL_LOG_LEVEL=error patchwall repos list >/dev/null ||
    fail "See why with: cd deploy && $compose logs"
cat <<END

The cluster is up. To use it:
  export PATCHWALL_SERVER_URL=$url
  export PATCHWALL_API_KEY=\$(sed -n 's/^PATCHWALL_API_KEY=//p' $PWD/.env)
  patchwall workers
To stop it: cd deploy && $compose down
END
