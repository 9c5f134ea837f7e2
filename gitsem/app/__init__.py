"""What the shell, the hooks and the MCP server share."""
