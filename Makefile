PYTHON ?= python3
PIP = .venv/bin/python -m pip install --constraint constraints.txt

.PHONY: run test lint lock

# Options go in ARGS, as in: make run ARGS="--port 8001"
run: .venv/runs
	@exec .venv/bin/wormcast serve $(ARGS)

test: .venv/tests
	.venv/bin/pytest $(ARGS)

lint: .venv/tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# Records what is installed, after a deliberate upgrade. "+cpu" goes, so that any build fits.
lock:
	(head -n 1 constraints.txt; .venv/bin/python -m pip freeze --exclude-editable | sed 's/+cpu//') > constraints.new
	mv constraints.new constraints.txt

.venv/bin/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Wormcast needs Python 3.11. Try: make run PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/runs: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) --editable .
	touch $@

.venv/tests: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) --editable '.[dev]'
	touch $@ .venv/runs
