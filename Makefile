PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint bench simulate pins

demo: $(READY)  ## evaluate the bundled example
	$(BIN)/offby demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)  ## time offby beside its peers; ONLY="score fit" picks some
	$(BIN)/python -m benchmarks.speed $(ONLY)

simulate: $(READY)  ## measure coverage, false alarms and detection rates
	$(BIN)/python -m benchmarks.simulations $(ONLY)

pins: $(READY)  ## choose new development versions
	$(BIN)/uv pip compile pyproject.toml --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements-dev.txt

$(READY): pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--requirement requirements-dev.txt --editable .
	touch $@
