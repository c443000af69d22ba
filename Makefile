PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# The folder of real speech, for `model` and the tests that need it.
DATA ?= $(MASKSPEECH_DATA)

.PHONY: demo test model

demo: .venv/core.stamp
ifdef FILE
	@$(BIN)/maskspeech detect -- "$$FILE"
else
	@$(BIN)/python demo/demo.py
endif

test: .venv/all.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	MASKSPEECH_DATA="$(DATA)" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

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
