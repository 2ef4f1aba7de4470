#!/bin/sh
# With a Docker engine, a base image may have to be bootstrapped. Without one, bubblewrap confines patches.
set -eu
if .venv/bin/python -c 'import docker; docker.from_env(timeout=5).ping()' 2>/dev/null; then
    exec scripts/need.sh mmdebstrap:mmdebstrap
fi
exec scripts/need.sh bwrap:bubblewrap
