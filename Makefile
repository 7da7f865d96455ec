PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

export ORT_DISABLE_TELEMETRY ?= 1
export OPENVINO_TELEMETRY_OPTOUT ?= 1

.PHONY: demo test lint soak bench reproduce

demo: $(READY)
	mkdir -p build
	$(BIN)/qnetc build examples/poly.yaml -o build/poly.onnx
	$(BIN)/qnetc verify build/poly.onnx

test: lint
	$(BIN)/pytest -q -n auto --ignore=tests/interop

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(READY)
	$(BIN)/python tests/soak/campaign.py
	$(BIN)/python tests/soak/mutate.py
	QNETC_FUZZ_EXAMPLES=5000 $(BIN)/pytest -q -n auto tests/spec/test_fuzz.py tests/test_stored_fuzz.py

bench: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)

reproduce: $(READY)
	$(BIN)/python -m benchmarks.reproduce

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@
