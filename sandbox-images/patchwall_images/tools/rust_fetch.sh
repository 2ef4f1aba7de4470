# Usage: rust_fetch.sh [DEBIAN_PACKAGES...]
set -e
mkdir -p /env/cargo
if ! CARGO_HOME=$HOME/.cargo \
    cargo vendor --respect-source-config --versioned-dirs /env/vendor > /env/cargo/config.toml 2> /tmp/vendor.log
then
    cat /tmp/vendor.log
    grep -Eq "(ouldn't|ould not) (resolve|connect)|Failed to connect|Timeout was reached" /tmp/vendor.log
    python3 "$(dirname "$0")/debian_libraries.py" "$@"
    mkdir -p /env/debian/usr/share/cargo/registry
    printf '%s\n' '[source.crates-io]' 'replace-with = "debian"' \
        '[source.debian]' 'directory = "/env/debian/usr/share/cargo/registry"' > /env/cargo/config.toml
fi
