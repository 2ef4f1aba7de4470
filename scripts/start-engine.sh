#!/bin/sh
# Installs and starts Debian's Docker engine, unless an engine answers already. It needs root.
set -eu
! scripts/has-engine.sh || exit 0
if [ -n "${DOCKER_HOST-}" ] || [ "$(id -u)" != 0 ]; then
    echo "No Docker engine answers. Start one, or run this as root with DOCKER_HOST unset." >&2
    exit 1
fi
scripts/need.sh dockerd:docker.io
mkdir -p .cache
setsid dockerd </dev/null >.cache/dockerd.log 2>&1 &
for _ in $(seq 60); do
    ! scripts/has-engine.sh || exit 0
    sleep 1
done
tail -n 20 .cache/dockerd.log >&2
echo "The Docker engine did not start. Its log is in .cache/dockerd.log." >&2
exit 1
