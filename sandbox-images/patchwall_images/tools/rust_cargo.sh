# Usage: rust_cargo.sh plain|coverage [ARGUMENTS OF cargo...]
set -e
export CARGO_TARGET_DIR=/build/target LLVM_PROFILE_FILE=${LLVM_PROFILE_FILE:-/tmp/build-%m.profraw}

wrap() {
    [ -x "/build/$1" ] || { printf '#!/bin/sh\n%s\n' "$2" > "/build/$1" && chmod +x "/build/$1"; }
}

# Set for Cargo, RUSTC_BOOTSTRAP would make build scripts run again, and change what they choose.
if [ "$1" = coverage ]; then
    wrap rustc-coverage 'exec "$@" -Cinstrument-coverage'
    wrap rustdoc-coverage \
        'RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Cinstrument-coverage -Zunstable-options --persist-doctests /tmp/doctests'
    export RUSTC_WORKSPACE_WRAPPER=/build/rustc-coverage
else
    wrap rustdoc-plain 'RUSTC_BOOTSTRAP=1 exec rustdoc "$@"'
fi
export RUSTDOC="/build/rustdoc-$1"
shift
[ -d "$CARGO_HOME" ] || unset CARGO_HOME
# Debian's crates have other versions and checksums than a lock file names.
if [ -d /env/debian ] && [ ! -e /tmp/unlocked ]; then
    rm -f Cargo.lock
    touch /tmp/unlocked
fi
exec cargo "$@"
