"""How a branch takes in the target or another branch. `catch_up` decides what it takes in."""
