"""What the rules know about each kind of file. `choose` says which module reads which."""
