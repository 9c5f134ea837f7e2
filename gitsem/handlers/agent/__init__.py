"""The hooks that coding agents call, apart from the write guard."""
