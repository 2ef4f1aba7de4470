#!/bin/sh
# With a Docker engine, a base image may have to be bootstrapped. Without one, bubblewrap confines patches.
set -eu
if scripts/has-engine.sh; then
    exec scripts/need.sh mmdebstrap:mmdebstrap /usr/share/keyrings/debian-archive-keyring.gpg:debian-archive-keyring
fi
exec scripts/need.sh bwrap:bubblewrap
