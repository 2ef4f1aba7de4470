"""What the JVM toolchain runs in the sandbox."""
