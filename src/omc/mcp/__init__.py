"""The tools that `omc mcp` serves."""
