"""Stage 2: all that can be said of a candidate without running it. `checklist` has the list."""
