"""The merge queue: the target moves only to a tree that passed the gate.

`client` adds a request to the `queue`. The `worker` hands waiting requests to the `pipeline`,
which takes them through four stages: `build`, `checks`, `verify` and `publish`.
"""
