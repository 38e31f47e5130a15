# Needs only Python 3.11 or newer. Everything else is installed into .tools and .venv.

PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; assert sys.version_info >= (3, 11); print(sys.executable)' 2>/dev/null && break; done)
ARGS ?=

BIN := .venv/bin
UV := .tools/bin/uv
UV_REQUIREMENT := uv>=0.13.15,<0.14
# uv fails without a cache, and service accounts often have no home to keep one in.
UV_CACHE = $(shell [ -w "$$HOME" ] || [ -n "$$UV_CACHE_DIR" ] || echo --cache-dir .tools/cache)
SYNC = UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --locked --inexact --python "$(PYTHON)" --no-python-downloads \
	--system-certs $(UV_CACHE)
NEED_PYTHON = @[ -n "$(PYTHON)" ] || { echo "Python 3.11 or newer is needed: install it, or pass PYTHON=/its/path." >&2; exit 1; }

# Without cached bytecode every process that the tests start takes twice as long to begin.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help install run test fuzz chaos check format openapi promise bench sbom audit pin

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

install: .venv/.development ## Set up .venv, with the command at .venv/bin/attestary

run: .venv/.runtime ## Serve with an embedded PostgreSQL and a demo company (ARGS="--port 8001")
	exec $(BIN)/attestary dev $(ARGS)

test: install ## Run the tests (ARGS="-k delegation")
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

fuzz: install ## Send generated requests to every route, many more than `make test` does
	ATTESTARY_TEST_FUZZ_EXAMPLES=50 ATTESTARY_TEST_FUZZ_SEED=$$$$ $(MAKE) test ARGS="tests/api/test_fuzzing.py $(ARGS)"

chaos: install ## Kill every part in turn under load, for about five minutes, and check that nothing was lost
	ATTESTARY_TEST_CHAOS_ROUNDS=4 ATTESTARY_TEST_CHAOS_FAULT_SECONDS=5 ATTESTARY_TEST_CHAOS_CLIENTS=8 \
		$(BIN)/pytest tests/chaos --quiet -rP --show-capture=stdout

check: install ## Check style, types, module boundaries and generated files
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest tests/drift -q

format: install ## Format the code and apply safe lint fixes
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

openapi: .venv/.runtime ## Write openapi/ and the generated pages of docs/
	$(BIN)/attestary openapi --write openapi --docs docs

promise: install openapi ## At a release: record its API and events, which no later change may break
	$(BIN)/python -m tests.support.compatibility

# With bytecode, as the image has it. A process that compiles a large library keeps the memory that this took.
bench: install ## Measure decisions a second beside other engines, in about 8 minutes (ARGS="--help" lists the others)
	@$(SYNC) --compile-bytecode --quiet
	@$(BIN)/python -m compileall -q app
	$(BIN)/python -m benchmarks.run $(ARGS)

sbom: | $(UV) ## List the image's Python packages in dist/sbom.cdx.json (CycloneDX)
	@mkdir -p dist
	$(UV) export --frozen --no-dev --format cyclonedx1.5 --preview-features sbom-export --quiet $(UV_CACHE) \
		--output-file dist/sbom.cdx.json

audit: | $(UV) ## Look the image's Python packages up in the OSV database of vulnerabilities
	$(UV) audit --frozen --no-dev --system-certs $(UV_CACHE) $(ARGS)

pin: ## Add to each image's tag the digest that its registry gives now (needs docker)
	sh deploy/pin-images.sh

# Serving does not wait for the test and lint tools.
.venv/.runtime: pyproject.toml uv.lock | $(UV)
	$(NEED_PYTHON)
	$(SYNC) --no-dev
	@touch $@

.venv/.development: .venv/.runtime
	$(SYNC)
	@touch $@

# pip brings its own list of authorities, so it is given the system's unless it has been set up with one.
$(UV):
	$(NEED_PYTHON)
	@echo "Installing uv into .tools"
	@if "$(PYTHON)" -m venv --clear .tools >/dev/null 2>&1; then python=.tools/bin/python; \
	elif "$(PYTHON)" -m pip --version >/dev/null 2>&1; then python="$(PYTHON)"; target="--target .tools"; rm -rf .tools; \
	else echo "$(PYTHON) has neither venv nor pip. On Debian and Ubuntu: apt-get install python3-venv" >&2; exit 1; fi; \
	if [ -z "$$REQUESTS_CA_BUNDLE$$CURL_CA_BUNDLE" ] && ! "$$python" -m pip config list | grep -q '\.cert='; then \
		authorities=$$("$$python" -c 'import ssl; print(ssl.get_default_verify_paths().cafile or "")'); fi; \
	"$$python" -m pip install --quiet --disable-pip-version-check --no-cache-dir --only-binary :all: \
		$${authorities:+--cert "$$authorities"} $$target '$(UV_REQUIREMENT)'
