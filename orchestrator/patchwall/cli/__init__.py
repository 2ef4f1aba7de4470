"""The `patchwall` command."""
