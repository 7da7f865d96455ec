PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
INTEROP := .venv-interop
FLOORS := .venv-floors
GPU := .venv-gpu
WEB := examples/web/node_modules/onnxruntime-web/package.json

# Many tests start qnetc anew, and each would compile all its source again.
unexport PYTHONDONTWRITEBYTECODE
export ORT_DISABLE_TELEMETRY ?= 1
export XLA_PYTHON_CLIENT_PREALLOCATE ?= false
export OPENVINO_TELEMETRY_OPTOUT ?= 1

.PHONY: demo test test-floors test-interop debian-packages test-gpu check-gpu lint soak bench reproduce

demo: $(READY)
	mkdir -p build
	$(BIN)/qnetc build examples/poly.yaml -o build/poly.onnx
	$(BIN)/qnetc verify build/poly.onnx

test: lint
	$(BIN)/pytest -q -n auto --ignore=tests/interop

test-floors: $(FLOORS)/.installed
	$(FLOORS)/bin/pytest -q tests/test_floors.py

test-interop: $(INTEROP)/.installed $(WEB) debian-packages
	$(INTEROP)/bin/pytest -q -rs -n auto tests/interop tests/gpu/test_frameworks.py

debian-packages:
	missing=$$(command -v "$${CHROMIUM:-chromium}" >/dev/null || echo chromium; \
		command -v qemu-aarch64 >/dev/null || echo qemu-user; command -v qemu-system-arm >/dev/null || echo qemu-system-arm; \
		test -d /usr/include/simde || echo libsimde-dev; \
		command -v g++ >/dev/null || echo g++; command -v clang >/dev/null || echo clang; \
		test -d /usr/lib/arm-none-eabi/newlib || echo libnewlib-arm-none-eabi; \
		command -v arm-none-eabi-gcc >/dev/null || echo gcc-arm-none-eabi; \
		test -f /usr/aarch64-linux-gnu/lib/libc.a || echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross); \
	root=$$(test $$(id -u) = 0 || echo sudo); \
	test -z "$$missing" || { $$root apt-get update -qq && $$root apt-get install -y -qq $$missing; }

test-gpu: $(GPU)/.installed
	QNETC_REQUIRE_GPU=1 $(GPU)/bin/pytest -q tests/gpu

# The sanitizer comes with the CUDA toolkit.
check-gpu: test-gpu
	QNETC_REQUIRE_GPU=1 compute-sanitizer --error-exitcode 1 --report-api-errors no \
		$(GPU)/bin/pytest -q tests/gpu -m "not exhaustive" -k "not double"
	$(GPU)/bin/python -m benchmarks cuda

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(READY)
	$(BIN)/python tests/soak/campaign.py
	$(BIN)/python tests/soak/mutate.py
	QNETC_FUZZ_EXAMPLES=5000 $(BIN)/pytest -q -n auto tests/readers/test_fuzz.py tests/artifact/test_record_fuzz.py

bench: $(INTEROP)/.installed debian-packages
	$(INTEROP)/bin/python -m benchmarks $(ONLY)

reproduce: $(READY)
	$(BIN)/python -m benchmarks.reproduce

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

$(INTEROP)/.installed: pyproject.toml
	test -x $(INTEROP)/bin/python || $(PYTHON) -m venv $(INTEROP)
	$(INTEROP)/bin/python -m pip install -q torch==2.13.0
	$(INTEROP)/bin/python -m pip install -q -e ".[interop]"
	touch $@

# The two packages of onnxruntime own the same folder, so the CPU's must go first.
$(GPU)/.installed: pyproject.toml
	test -x $(GPU)/bin/python || $(PYTHON) -m venv $(GPU)
	$(GPU)/bin/python -m pip install -q -e ".[dev,torch]" cupy-cuda13x "jax[cuda13]"
	$(GPU)/bin/python -m pip uninstall -q -y onnxruntime onnxruntime-gpu
	$(GPU)/bin/python -m pip install -q "onnxruntime-gpu[cuda,cudnn]"
	touch $@

# Each dependency is held to the oldest release that pyproject.toml allows.
$(FLOORS)/.installed: pyproject.toml
	test -x $(FLOORS)/bin/python || $(PYTHON) -m venv $(FLOORS)
	sed -nE '/^dependencies/,/^]/s/^ *"([^">]+)>=([^",]+).*/\1==\2/p' pyproject.toml > $(FLOORS)/floors.txt
	$(FLOORS)/bin/python -m pip install -q -r $(FLOORS)/floors.txt -e . pytest
	touch $@

$(WEB): examples/web/package.json
	cd examples/web && npm install --no-audit --no-fund --ignore-scripts
	touch $@
