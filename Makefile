PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
SOURCES := Cargo.toml Cargo.lock pyproject.toml constraints.txt $(wildcard rust/*.rs rust/*/*.rs)

.PHONY: demo test test-live lint simulate bench check-installs mutate reference

demo: .venv/.built
	$(BIN)/jevcal demo

test: .venv/.built .venv/.group-test
	cargo test --quiet --locked --release
	$(BIN)/python -m compileall -q python
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal -ra

reference: .venv/.built
	$(BIN)/python docs/generate.py

test-live: .venv/.built
	.ci/test-live

lint: .venv/.built .venv/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest jevcal.stats._core
	$(BIN)/lint-imports
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets --all-features -- -D warnings

# QUICK=--quick runs fewer suites per setting.
simulate: .venv/.built
	$(BIN)/python benches/simulate_intervals.py
	$(BIN)/python benches/simulate_calibration.py $(QUICK)
	$(BIN)/python benches/simulate_rules.py $(QUICK)
	$(BIN)/python benches/simulate_budget.py $(QUICK)
	$(BIN)/python benches/simulate_comparison.py $(QUICK)
	$(BIN)/python benches/simulate_ranking.py $(QUICK)
	$(BIN)/python benches/simulate_estimate.py $(QUICK)
	$(BIN)/python benches/simulate_classifier.py $(QUICK)

bench: .venv/.built .venv/.group-test .venv/.group-bench
	$(BIN)/python -m compileall -q python
	missed=0; for part in large_sets commands speed scaling pacing grouping review_page gate_year estimate_beside_ppi; do \
		$(BIN)/python benches/$$part.py || missed=1; \
	done; exit $$missed

# Not part of CI. MUTANTS narrows it, as in MUTANTS="jevcal.gate.*".
mutate: .venv/.built .venv/.group-test .venv/.group-mutate
	.ci/mutate $(MUTANTS)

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
