name: Full replay

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  full:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      # The last has math_testcases.txt.
      - run: >-
          apt-get update -qq && apt-get install -y -qq --no-install-recommends
          ca-certificates git libpython3.11-testsuite
      - uses: actions/checkout@v4
      - run: tools/dev build
      - run: .venv/bin/pvjit replay --tier full --shard "$SHARD" --fail-on-fallback
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: replay-${{ matrix.shard }}
          path: .cache/replay.json
          include-hidden-files: true
