# Copies the crates that the project needs into /env, where Cargo finds them without a network.
set -e
mkdir -p /env/cargo
CARGO_HOME=$HOME/.cargo cargo vendor --no-delete --respect-source-config --versioned-dirs /env/vendor > /env/cargo/config.toml
