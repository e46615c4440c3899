"""Code tools for agents: language servers, AST search, anchored edits, terminals, and other MCP servers."""
