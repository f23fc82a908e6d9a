PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
SOURCES := Cargo.toml Cargo.lock pyproject.toml constraints.txt $(wildcard rust/*.rs)

.PHONY: demo test lint simulate bench check-installs

demo: .venv/.built
	$(BIN)/jevcal demo

test: .venv/.built .venv/.group-test
	cargo test --quiet --locked --release
	$(BIN)/pytest --numprocesses auto -ra

lint: .venv/.built .venv/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest jevcal._core
	$(BIN)/lint-imports
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets --all-features -- -D warnings

# QUICK=--quick runs fewer suites per setting.
simulate: .venv/.built
	$(BIN)/python benches/simulate_calibration.py $(QUICK)
	$(BIN)/python benches/simulate_comparison.py $(QUICK)

bench: .venv/.built .venv/.group-bench
	$(BIN)/python -m compileall -q python
	$(BIN)/python benches/speed.py
	$(BIN)/python benches/scaling.py
	$(BIN)/python benches/pacing.py
	$(BIN)/python benches/grouping.py

check-installs: .venv/.built .venv/.group-build
	.ci/check-installs $(or $(KINDS),wheel sdist git)

.venv/.made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	touch $@

.venv/.built: .venv/.made $(SOURCES)
	$(PIP) --editable .
	touch $@

.venv/.group-%: .venv/.made pyproject.toml constraints.txt
	$(PIP) --group $*
	touch $@
