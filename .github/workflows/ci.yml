name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # The sanitizers and clang-format use Debian's toolchain.
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install what checking out needs
        run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git zstd
      - uses: actions/checkout@v4
      - name: Let git read the checkout, which belongs to another user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/cairn/ccache
            ~/.cache/cairn/tidy
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: bash .ci/run
