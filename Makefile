PYTHON ?= python3
BIN := .venv/bin
OPTIONS := $(strip $(if $(FAULT),--fault "$(FAULT)") $(if $(JOB),--job "$(JOB)") \
	$(if $(DATA),--data "$(DATA)") $(if $(TARGET),--target "$(TARGET)") \
	$(if $(SPLIT),--split "$(SPLIT)") $(if $(COLUMN),--column "$(COLUMN)"))

export DAGSTER_HOME ?= $(CURDIR)/.dagster
export DAGSTER_DISABLE_TELEMETRY := 1
export GX_ANALYTICS_ENABLED := false
# Without cached bytecode, each of the many processes that tests start compiles Dagster anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run ui test lint bench

run: .venv/.ui $(DAGSTER_HOME)
	@$(BIN)/python -m advval_dagster.example $(OPTIONS)

ui: .venv/.ui $(DAGSTER_HOME)
	PATH="$(CURDIR)/$(BIN):$$PATH" dg dev -w workspace.yaml $(if $(PORT),--port $(PORT))

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The peers need versions that the gate does not allow, so each has an environment of its own.
PEERS := $(CURDIR)/.venv/peers
bench: .venv/.bench $(PEERS)/deepchecks $(PEERS)/evidently $(PEERS)/nannyml $(PEERS)/popmon
	DEEPCHECKS=$(PEERS)/deepchecks/bin/python EVIDENTLY=$(PEERS)/evidently/bin/python \
	NANNYML=$(PEERS)/nannyml/bin/python POPMON=$(PEERS)/popmon/bin/python \
	.ci/databases $(BIN)/python benchmarks/run.py $(ONLY)

$(PEERS)/%: benchmarks/peers/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python 3.11 $@
	$(BIN)/uv pip install --quiet --python $@ --requirements $<

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# One resolve keeps Dagster's packages in step. Compiled bytecode halves every start, but the tests
# import too little of Spark, dbt and Airflow to repay it.
.venv/.ui .venv/.bench: COMPILE := --compile-bytecode
.venv/.%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet $(COMPILE) --python $(BIN)/python --editable ".[$*]"
	@touch $@

$(DAGSTER_HOME):
	@mkdir -p "$@"
	@printf 'telemetry:\n  enabled: false\n' > "$@/dagster.yaml"
