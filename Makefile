PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint audit bench

report: .venv/installed
	$(BIN)/python -m verify all

test: .venv/installed
	$(BIN)/python -m pytest -n auto --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

audit: .venv/extras
	$(BIN)/python -m audit

bench: .venv/extras
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

.venv/extras: .venv/installed
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[bench,dask,mnist,torch]"
	touch $@
