# Each target does its own set-up, in .venv. ARGS goes to the program that a target runs.

VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# `make CONSTRAINTS=` installs the newest releases instead of the pinned ones.
CONSTRAINTS ?= .ci/constraints.txt
# One more than two cores, since many tests wait for a server.
WORKERS ?= 3
# The tests of replicas run against Lease deadlines, and must not be starved.
SLOW_WORKERS ?= 2
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
PACKAGE := --editable '.[dev]' $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))
PYTEST := $(BIN)/python -m pytest
APART := --ignore=tests/corpus --ignore=tests/deploy/slow --ignore=tests/deploy/image
IMAGE ?= localhost/hearth
LAB := $(BIN)/python tests/lab/openstack-lab
# The clouds that lab-up and lab-down act on.
PROFILES ?= default strict
SOURCES := . tests/lab/openstack-lab tests/lab/heat-suite

.PHONY: help install demo test test-slow lint format docs simulate bench soak test-openstack test-strict test-corpus \
	image test-image test-heat test-packaging test-deploy manifests lab-up lab-down constraints
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile

install: $(INSTALLED) ## Install Hearth and its development tools in .venv

demo: $(INSTALLED) ## Create and delete a Stack on a local control plane and a simulated cloud
	@$(BIN)/hearth demo $(ARGS)

test: $(INSTALLED) ## Run the tests that need no OpenStack
	$(PYTEST) -n $(WORKERS) --dist loadfile -m 'not lab and not slow' $(APART) --ignore=tests/packaging $(ARGS)

test-slow: $(INSTALLED) ## Run the tests marked slow, such as those of restarts and several replicas
	$(PYTEST) -n $(SLOW_WORKERS) --dist loadfile -m 'slow and not lab' $(APART) --ignore=tests/packaging $(ARGS)

lint: $(INSTALLED) ## Check style, types and import layers
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code and apply safe fixes
	$(BIN)/ruff check --fix-only $(SOURCES)
	$(BIN)/ruff format $(SOURCES)

docs: $(INSTALLED) ## Write the parts of docs/ that come from the code
	$(BIN)/python docs/draw_lifecycle.py
	$(BIN)/python docs/write_reference.py
	$(BIN)/python -m tests.resources.api_reference > docs/reference/type-api.md.new && mv docs/reference/type-api.md.new docs/reference/type-api.md
	$(BIN)/python -m hearth.resources.reference > docs/reference/types.md.new && mv docs/reference/types.md.new docs/reference/types.md

simulate: $(INSTALLED) ## Run the engine under simulated faults
	$(BIN)/python -m tests.simulation $(ARGS)

bench: $(INSTALLED) ## Measure Hearth beside Heat and a script, and under load
	$(LAB) run $(BIN)/python -m tests.bench $(ARGS)

soak: $(INSTALLED) ## Create, update and delete on the lab for 20 minutes, while parts of it are killed
	$(LAB) run $(BIN)/python -m tests.soak $(ARGS)

test-openstack: $(INSTALLED) ## Run the tests that need real OpenStack, on the lab in tests/lab
	$(LAB) run $(PYTEST) -n $(WORKERS) --dist loadfile -m 'lab and not strict' --ignore=tests/corpus $(ARGS)

test-strict: $(INSTALLED) ## Run the tests that need the lab's strict profile
	LAB_PROFILE=strict $(LAB) run $(PYTEST) -n $(WORKERS) --dist loadfile -m strict $(APART) $(ARGS)

test-corpus: $(INSTALLED) ## Run the templates in the folder that HEARTH_CORPUS names
	@test -d "$$HEARTH_CORPUS" || { echo "Set HEARTH_CORPUS to the folder that holds the corpus." >&2; exit 1; }
	$(LAB) run $(PYTEST) -n $(WORKERS) tests/corpus $(ARGS)

test-heat: $(INSTALLED) ## Run Heat's own tests against `hearth api`
	$(LAB) run $(BIN)/python -m tests.heat_suite $(ARGS)

test-packaging: $(INSTALLED) ## Install the wheel, and the last commit by its git URL, and use them
	$(PYTEST) -m 'not lab' tests/packaging $(ARGS)

test-deploy: $(INSTALLED) ## Install, upgrade and uninstall the chart, and check the release workflow
	$(PYTEST) -m 'not lab' tests/deploy/slow $(ARGS)

image: ## Build the image IMAGE with buildah, on the image BASE or else on a Debian made by mmdebstrap
	deploy/build-image $(IMAGE)

test-image: $(INSTALLED) image ## Build the image, and run the operator from it
	HEARTH_IMAGE=$(IMAGE) $(PYTEST) tests/deploy/image $(ARGS)

manifests: $(INSTALLED) ## Write deploy/ and the chart's copy of crds/ anew
	$(BIN)/python deploy/generate.py

lab-up: $(INSTALLED) ## Install and start the OpenStack lab, and leave it running; PROFILES=default starts one cloud
	for profile in $(PROFILES); do export LAB_PROFILE=$$profile; $(LAB) install && $(LAB) up || exit; done

lab-down: $(INSTALLED) ## Stop the OpenStack lab
	for profile in $(PROFILES); do LAB_PROFILE=$$profile $(LAB) down || exit; done

constraints: $(INSTALLED) ## Pin new dependencies; ARGS=--upgrade moves every pin to the newest release
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file .ci/constraints.txt pyproject.toml $(ARGS)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Hearth needs Python 3.11 or later. Name it: make PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

# uv is many times faster, but only pip knows of a mirror that is set in pip's configuration.
$(INSTALLED): pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	@echo "Installing into $(VENV)"
	@test -x $(BIN)/uv || $(BIN)/pip install --quiet uv $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python $(PACKAGE) \
		|| $(BIN)/pip install --quiet $(PACKAGE)
	@touch $@
