"""Stage 4: moving the target with its notes, and what follows from that."""
