# Checks each pull request for landed work that it drops and pinned tests that it breaks.
# Save this as .github/workflows/gitsem.yml, and set the repository variable GITSEM_SOURCE to
# what pip should install: a wheel's URL, or git+URL@COMMIT.
name: gitsem

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install gitsem
        env:
          SOURCE: ${{ vars.GITSEM_SOURCE }}
        run: pip install "${SOURCE:?set the repository variable GITSEM_SOURCE}"
      # Install here whatever gate.setup, gate.run and gate.test need.
      - name: Check
        env:
          BASE: ${{ github.base_ref }}
        run: git land --check --base "origin/$BASE" --annotate
