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
    name: Linux, ${{ matrix.official && format('official Blender {0}', matrix.official) || 'every tested Blender' }}
    strategy:
      fail-fast: false
      matrix:
        # Empty is scripts/test as it runs anywhere. The other is the executable of Blender's long-term release.
        official: ["", "5.2"]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: golang:1.26-bookworm
      # The tests mount file systems, and need an init to reap the processes that they kill.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # integration/upgrade builds the first release.
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: ${{ !matrix.official }}
        run: scripts/test
      - if: matrix.official
        run: scripts/test blender ${{ matrix.official }}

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
