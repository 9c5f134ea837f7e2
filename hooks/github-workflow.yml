# Checks each pull request for landed work that it drops and pinned tests that it breaks.
# Save this as .github/workflows/gitsem.yml, and fill in GITSEM_SOURCE below.
name: gitsem

on:
  pull_request:
  merge_group: # without it, a required check holds up a merge queue for good

env:
  # What pip should install: a wheel's URL, or git+URL@COMMIT. It stands here because
  # repository variables are empty in a pull request from a fork.
  GITSEM_SOURCE: ""

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install gitsem
        run: pip install "${GITSEM_SOURCE:?fill it in at the top of this workflow}"
      # Install here whatever gate.setup, gate.run and gate.test need.
      - name: Check
        env:
          BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
        run: git land --check --base "$BASE" --annotate
