"""Stage 1: building the commit that the target would move to."""
