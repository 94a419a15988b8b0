name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    name: Linux, Blender ${{ matrix.lts || '3.4 and 4.3' }}
    strategy:
      fail-fast: false
      matrix:
        # Empty is Debian's own Blender. The other is Blender's current long-term release.
        lts: ["", "5.2"]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: golang:1.26-bookworm
      # The tests mount file systems, and need an init to reap the processes that they kill.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: ${{ !matrix.lts }}
        run: scripts/test
      - if: matrix.lts
        run: scripts/test blender ${{ matrix.lts }}

  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: scripts/test portable
        shell: bash
