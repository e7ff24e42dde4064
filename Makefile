PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test test-agents test-help test-pythons test-wheels soak bench lint clean

demo: $(READY)
	@$(BIN)/python examples/demo.py

test: $(READY)
	$(BIN)/pytest -n auto $(ARGS)

# AGENT=name picks one entry of tests/real_agents/packages.toml.
test-agents: $(READY)
	$(BIN)/python -m tests.real_agents.install $(AGENT)
	AGENT='$(AGENT)' $(BIN)/pytest -n 2 tests/real_agents $(ARGS)

# The programs whose help is read, where Debian's are missing or old. Nothing else of them is run.
PROGRAMS := docker-cli=29.5 docker-compose=5.5 gh=2.102 kubernetes-client=1.34 kubernetes-helm=4.2 \
  opentofu=1.11 pixi=0.69 rclone=1.73 uv=0.12

test-help: $(READY) .programs/ready
	PATH="$(CURDIR)/.programs/bin:$$PATH" $(BIN)/pytest $(ARGS) \
	  tests/analysis/programs/test_help.py tests/analysis/programs/test_admin_help.py

.programs/ready: Makefile
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) \
	  --override-channels --channel conda-forge $(PROGRAMS)
	@touch $@

# conda-forge's Pythons lack some of Linux's calls. `lowest` has every dependency at its lower bound.
PYTHONS ?= 3.11 3.14 lowest

test-pythons: $(PYTHONS:%=.pythons/%/ready)
	for name in $(PYTHONS); do .pythons/$$name/bin/pytest -n auto $(ARGS) || exit; done

.pythons/%/ready: pyproject.toml constraints.txt protocol/relay/relay.c
	test -x $(@D)/bin/python || micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) \
	  --override-channels --channel conda-forge python=$(*:lowest=3.11) pip
	$(if $(filter lowest,$*),$(@D)/bin/python tests/portability/lowest.py,cat constraints.txt) > $(@D)/pins.txt
	$(@D)/bin/pip install --quiet --disable-pip-version-check -c $(@D)/pins.txt -e '.[dev]'
	@touch $@

# Cross-compiles the relay for both Macs, and has installers take each wheel. Every dependency must
# have a wheel there too.
test-wheels: $(READY)
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[wheels]'
	$(BIN)/pytest tests/portability/mac_wheels.py $(ARGS)
	for mac in aarch64 x86_64; do MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/python -m uv pip compile --quiet \
	  --only-binary :all: --python-platform $$mac-apple-darwin pyproject.toml >/dev/null || exit; done

soak: $(READY)
	HOOKD_TESTS_SEEDS=25 $(BIN)/pytest -n auto tests/config/test_lock_properties.py \
	  tests/undo/test_relaxed_differential.py
	$(BIN)/python -m tests.faults.neighbour
	$(BIN)/python -m tests.faults.soak $(ARGS)

# The benchmarks measure hookd as installed from a wheel.
bench: $(READY)
	test -d .bench || $(PYTHON) -m venv .bench
	.bench/bin/pip install --quiet --disable-pip-version-check -c constraints.txt .
	.bench/bin/python -m bench $(ARGS)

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
	rm -rf .venv .agents .programs .pythons .bench build dist
