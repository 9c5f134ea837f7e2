"""gitsem inside coding agents: their hooks, and what installs them."""
