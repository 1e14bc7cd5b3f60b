PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint check-install test-nemo

demo: .venv/installed
	$(BIN)/fdb demo

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Builds the wheel from the sdist, installs it afresh outside the checkout, and runs the demo there.
check-install: .venv/installed
	scripts/check_install.sh

# NeMo brings many dependencies, so it gets an environment of its own.
test-nemo: .venv-nemo/installed
	.venv-nemo/bin/pytest -m nemo

.venv/installed: EXTRAS := dev
.venv-nemo/installed: EXTRAS := dev,nemo
%/installed: setup.cfg constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
