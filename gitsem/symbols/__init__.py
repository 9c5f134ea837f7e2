"""What source files define and use, read with tree-sitter."""
