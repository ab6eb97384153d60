name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  main-jobs:
    name: Main jobs on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Without extras
        run: |
          pip install --constraint constraints.txt .
          mkdir "$RUNNER_TEMP/bare" && cd "$RUNNER_TEMP/bare"
          python "$GITHUB_WORKSPACE/.ci/jobs.py"
      - name: With extras
        run: |
          pip install --constraint constraints.txt ".[dask,export,figures,inspect,minari,pandas,pettingzoo,serve,trl,video,xlsx]"
          mkdir "$RUNNER_TEMP/extras" && cd "$RUNNER_TEMP/extras"
          python "$GITHUB_WORKSPACE/.ci/jobs.py" --extras

  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test test-slow
