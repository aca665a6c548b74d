# The hooks run the active environment's tools, so they match .ci/run and download nothing.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
        require_serial: true
      - id: import-linter
        name: import-linter
        entry: lint-imports
        language: system
        types_or: [python, pyi, toml]
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        types_or: [python, pyi, toml]
        pass_filenames: false
