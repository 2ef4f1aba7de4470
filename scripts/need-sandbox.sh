#!/bin/sh
# Without a Docker engine, bubblewrap confines patches. With one that reaches no registry, the base image is
# bootstrapped; --bootstrap asks for those tools in any case.
set -eu
scripts/has-engine.sh || exec scripts/need.sh bwrap:bubblewrap

needs_bootstrap() {
    .venv/bin/python - <<'END'
from patchwall_core.settings import Settings
from patchwall_worker.sandbox.pool import SandboxPool

with SandboxPool(Settings.load().home) as pool:
    raise SystemExit(not pool.containers().images.needs_bootstrap())
END
}

[ "${1-}" = --bootstrap ] || needs_bootstrap || exit 0
set -- mmdebstrap:mmdebstrap /usr/share/keyrings/debian-archive-keyring.gpg:debian-archive-keyring
[ "$(id -u)" = 0 ] || set -- "$@" newuidmap:uidmap
exec scripts/need.sh "$@"
