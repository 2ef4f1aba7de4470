"""The HTTP API of `patchwall serve`."""
