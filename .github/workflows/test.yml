name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions: {}

concurrency:
  group: test-${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Tests on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, script: .ci/run }
          # The linters' verdicts do not depend on the architecture.
          - { runner: ubuntu-24.04-arm, script: scripts/test }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
          generate-run-shell: false
      - env:
          SCRIPT: ${{ matrix.script }}
        run: '"$SCRIPT"'

  windows:
    name: Tests on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2025, windows-11-arm]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      # On ARM64 the tests run their wheels in the job's own Python.
      - if: runner.arch == 'X64'
        uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
          generate-run-shell: false
      - name: The image has the tools that read the tests' wheels
        run: type llvm-readobj readelf unzip
      - run: python -m pip install --editable '.[dev]'
      # faulthandler would print a crash report for each page fault that Unicorn handles itself.
      - run: python -m pytest --numprocesses auto --dist loadfile -p no:faulthandler

  macos:
    name: Repaired wheels on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install --editable '.[dev]'
      - name: Import repaired fixtures, and run codesign --verify on them
        run: python -m tests.platforms.macos.on_a_mac

  action:
    name: The Action on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, run: true }
          - { runner: windows-2025, run: false }
          - { runner: macos-15, run: false }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - name: Download the tutorial's wheel, which needs CUDA to import
        run: >-
          python -m pip download --no-deps --only-binary :all: --dest dist
          --platform manylinux_2_28_x86_64 astra-toolbox==2.5.0
      - id: wheelkit
        uses: ./
        with:
          run: ${{ matrix.run }}
          args: --gpu-extra cuda
      - name: The outputs name files
        env:
          WHEEL: ${{ steps.wheelkit.outputs.wheels }}
          REPORT: ${{ steps.wheelkit.outputs.report }}
          SARIF: ${{ steps.wheelkit.outputs.sarif }}
        run: ls -l "$WHEEL" "$REPORT" "$SARIF"
      - name: Build an example
        if: runner.os == 'Linux'
        uses: ./
        with:
          command: build
          source: fixtures/examples/meson-openmp
          run: true
