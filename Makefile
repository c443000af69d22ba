PYTHON ?= python3
BIN := .venv/bin
# Compiling every module of PyTorch and the like would take longer than installing them.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# The folder of real speech, for `model` and the tests that need it.
DATA ?= $(MASKSPEECH_DATA)
PYTEST := MASKSPEECH_DATA="$(DATA)" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest

.PHONY: demo test lint doctests model

demo: .venv/core.stamp
ifdef FILE
	@$(BIN)/maskspeech detect -- "$$FILE"
else
	@$(BIN)/python demo/demo.py
endif

# The doctests run beside the linters, and leave the Numba kernels compiled for both of pytest's processes.
test: .venv/all.stamp
	@$(MAKE) --no-print-directory --jobs 2 lint doctests
	$(PYTEST) tests --numprocesses 2 --dist loadfile

lint: .venv/all.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

doctests: .venv/all.stamp
	$(PYTEST) src --quiet

model: .venv/all.stamp
	$(if $(DATA),,$(error give the folder of speech: make model DATA=FOLDER))
	$(BIN)/maskspeech train "$(DATA)/english-many" "$(DATA)/english-long" "$(DATA)/english-phones" \
		--system recipes/bundled.toml --device cpu -o src/maskspeech/model/bundled.model

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.stamp: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing maskspeech into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/all.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[all,opensmile,dev]"
	@touch $@ .venv/core.stamp
