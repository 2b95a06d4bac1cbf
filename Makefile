# Each target sets up what it needs in .venv. The README gives the commands for machines without make.
PYTHON ?= python3
BIN := .venv/bin

# Without bytecode, each of the many processes that tests and benchmarks start would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
# Through the environment, so that no shell reads them.
export DEMO_URL := $(value URL)
export DEMO_QUESTION := $(value Q)
unexport URL Q

.PHONY: demo test test-windows test-lowest lint platforms docs bench faults

demo: .venv/demo.stamp
	@$(BIN)/python scripts/demo.py

test: .venv/dev.stamp .venv-scrapyd/installed.stamp
	@$(BIN)/python scripts/ensure_browser.py
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

test-windows: .venv/dev.stamp
	scripts/test-windows

test-lowest: .venv/dev.stamp
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable '.[encryption,telemetry,watch]'
	$(BIN)/uv pip install --quiet --python .venv-lowest hypothesis 'mkdocs<2' pytest pytest-xdist
	.venv-lowest/bin/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

platforms: .venv/dev.stamp
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/python scripts/check_wheels.py

docs: .venv/dev.stamp
	$(BIN)/python tests/test_project.py

bench: .venv/bench.stamp .venv-crawl4ai/installed.stamp .venv-pymupdf4llm/installed.stamp
	$(BIN)/python benchmarks/run.py $(ONLY)

faults: .venv/bench.stamp
	$(BIN)/python benchmarks/faults.py
	$(BIN)/python tests/simulation.py 0 1000

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("docspider needs Python 3.11 or later. Run: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@

# Scrapyd pins an old setuptools, so it gets an environment of its own. Without it, one test is skipped.
.venv-scrapyd/installed.stamp: pyproject.toml
	-$(PYTHON) -m venv .venv-scrapyd && .venv-scrapyd/bin/python -m pip install --quiet scrapyd --editable . && touch $@

.venv-crawl4ai/installed.stamp:
	$(PYTHON) -m venv .venv-crawl4ai
	.venv-crawl4ai/bin/python -m pip install --quiet crawl4ai==0.9.5
	@touch $@

.venv-pymupdf4llm/installed.stamp:
	$(PYTHON) -m venv .venv-pymupdf4llm
	.venv-pymupdf4llm/bin/python -m pip install --quiet pymupdf4llm==2.2
	@touch $@
