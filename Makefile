PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test test-agents lint clean

demo: $(READY)
	@$(BIN)/python examples/demo.py

test: $(READY)
	$(BIN)/pytest -n auto $(ARGS)

test-agents: $(READY) .agents/ready
	AGENTS_DIR=$(CURDIR)/.agents $(BIN)/pytest -n 2 tests/real_agents $(ARGS)

.agents/ready: tests/real_agents/package.json
	mkdir -p .agents
	cp $< .agents/
	npm install --prefix .agents --no-audit --no-fund --no-package-lock --loglevel=error
	@touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt protocol/relay/relay.c
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

clean:
	rm -rf .venv .agents .peer build dist
