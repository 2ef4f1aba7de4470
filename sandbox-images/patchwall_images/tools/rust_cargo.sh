# Usage: rust_cargo.sh plain|coverage [ARGUMENTS OF cargo...]
set -e
export CARGO_TARGET_DIR=/build/target LLVM_PROFILE_FILE=${LLVM_PROFILE_FILE:-/tmp/build-%m.profraw}

wrap() {
    [ -x "/build/$1" ] || { printf '#!/bin/sh\n%s\n' "$2" > "/build/$1" && chmod +x "/build/$1"; }
}

# Set for Cargo, RUSTC_BOOTSTRAP would make build scripts run again, and change what they choose.
if [ "$1" = coverage ] && ls "$(rustc --print target-libdir)" | grep -q profiler_builtins; then
    wrap rustc-coverage 'exec "$@" -Cinstrument-coverage'
    wrap rustdoc-coverage \
        'RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Cinstrument-coverage -Zunstable-options --persist-doctests /tmp/doctests'
    export RUSTC_WORKSPACE_WRAPPER=/build/rustc-coverage
else
    wrap "rustdoc-$1" 'RUSTC_BOOTSTRAP=1 exec rustdoc "$@"'
fi
export RUSTDOC="/build/rustdoc-$1"
shift
[ -d "$CARGO_HOME" ] || unset CARGO_HOME
# Cargo starts the test programs of every package that it selects. Only those of one package are wanted.
if [ -n "$PATCHWALL_PACKAGE" ]; then
    wrap runner '[ "$CARGO_MANIFEST_DIR" != "$PATCHWALL_PACKAGE" ] || RUSTC_BOOTSTRAP=1 "$@"; exit $?'
    export "CARGO_TARGET_$(rustc -vV | sed -n 's/^host: //p' | tr 'a-z.-' 'A-Z__')_RUNNER=/build/runner"
fi
exec cargo "$@"
