"""The tools that `patchwall mcp` gives an agent."""
