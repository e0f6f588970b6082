# Builds an sdist and wheels, checks them together, and uploads them when a release is published.
# The upload needs a trusted publisher on PyPI, for this file and the environment "pypi".
name: Wheels

on:
  release:
    types: [published]
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow_ref }}

env:
  # What pip installs wheelkit from.
  WHEELKIT: @source

defaults:
  run:
    shell: bash

jobs:
  build:
    name: Build on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        # A Linux wheel may need a glibc as new as its runner's.
        runner: @runners
    env:
      PROJECT: @folder
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: |
            @pythons
      - name: Keep Git's link.exe from hiding the linker
        if: runner.os == 'Windows'
        run: rm /usr/bin/link.exe
      # @needs
      - name: Install wheelkit
        run: python -m pip install "${WHEELKIT:?Set the repository variable WHEELKIT.}"
      - name: Build, repair, check and import the wheels
        run: >-
          wheelkit build "$PROJECT" --wheel-dir "$RUNNER_TEMP/release" --run
          @build_pythons
      - name: Build the sdist
        if: strategy.job-index == 0
        run: python -m build "$PROJECT" --sdist --outdir "$RUNNER_TEMP/release"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: files-${{ matrix.runner }}
          path: ${{ runner.temp }}/release/
          if-no-files-found: error

  check:
    name: Check the release
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    env:
      CONFIG: @config
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - name: Install wheelkit
        run: python -m pip install "${WHEELKIT:?Set the repository variable WHEELKIT.}"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: ${{ runner.temp }}/release
          merge-multiple: true
      - name: Judge the files together
        run: >-
          wheelkit check --release "$RUNNER_TEMP/release" --config "$CONFIG" --format markdown
          | tee -a "$GITHUB_STEP_SUMMARY"

  publish:
    name: Upload to PyPI
    if: github.event_name == 'release'
    needs: check
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # Trusted publishing. No code of this repository runs in this job.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: release/
          merge-multiple: true
      - name: Upload, with the companions of a split wheel first
        run: find release -type f -print0 | LC_ALL=C sort -rz | xargs -0 pipx run twine upload --non-interactive
