"""The merge queue: the target moves only to a tree that passed the gate."""
