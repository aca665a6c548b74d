name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  UV_TORCH_BACKEND: cpu # the runners have no GPU, and a CUDA build takes several GB

jobs:
  locked:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.14"]
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - run: uv pip install --constraint requirements-dev.txt -e ".[dev,examples,onnx]"
      # Without its dependencies, which the examples extra lists, since its opencv-python would overwrite ours.
      - run: uv pip install --no-deps "ultralytics>=8.4,<8.5"
      - if: runner.os == 'Linux'
        run: pre-commit run --all-files --show-diff-on-failure
      - run: pytest

  newest:
    name: Python 3.15, without the extras
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.15"
          activate-environment: true
      - run: uv pip install -e ".[dev]"
      - run: pytest

  lowest:
    name: Lowest declared versions
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.14"
          activate-environment: true
      - run: uv pip install --resolution lowest-direct --requirement pyproject.toml --extra onnx
      # The test tools have no floors, so they are installed apart.
      - run: uv pip install -e . hypothesis psutil pycocotools pytest
      - run: pytest
