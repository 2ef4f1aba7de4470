"""What the Go, Rust and Node toolchains share."""
