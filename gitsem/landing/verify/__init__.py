"""Stage 3: running the gate and the pinned tests, and finding out whose fault a failure is."""
