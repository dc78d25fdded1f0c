# Every target makes its own environment in .venv. PYTHON picks the interpreter (3.15 or newer).
PYTHON ?= python3
WERROR ?= OFF
WITH_CUDA ?= AUTO

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
BUILD := build/dev
INSTALLED := $(BUILD)/installed-$(WERROR)-$(WITH_CUDA)
UNITY := $(BUILD)/CMakeFiles/_core.dir/Unity
CPP := $(shell find cpp bench examples tests -name '*.cpp' -o -name '*.hpp' -o -name '*.cu')
TIDY := xargs -n 1 -P $$(getconf _NPROCESSORS_ONLN) $(BIN)/clang-tidy --quiet
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-sanitizers lint format docs bench dist install clean

demo: install
	$(BIN)/l1density estimate examples/faithful.csv --column eruptions --plot build/faithful.png
	@echo "Data: Old Faithful eruptions in minutes; Härdle (1991), by way of R. See examples/README.md."

test: install .venv/group-test
	$(BIN)/pytest --numprocesses auto --dist loadfile -m "not sanitizers"

test-sanitizers: install .venv/group-test
	$(BIN)/pytest -m sanitizers tests/integration/test_cpp.py

lint: install .venv/group-test .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CPP)
# The bindings are linted as they are built, in one unit. Under this name the analyser enters them.
	cp $(UNITY)/unity_0_cxx.cxx $(UNITY)/UnifiedSource.cxx
	printf '%s\n' $(UNITY)/UnifiedSource.cxx $(filter cpp/src/%.cpp,$(CPP)) | $(TIDY) -p $(BUILD)
	printf '%s\n' $(filter-out cpp/%,$(filter %.cpp,$(CPP))) | \
	  $(TIDY) $(addprefix --extra-arg=,-std=c++20 -Icpp/include -Icpp/src) -p $(BUILD)

format: .venv/group-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

docs: install .venv/group-test
	$(BIN)/python docs/generate_reference.py

bench: install .venv/group-bench
	$(BIN)/python -m bench.speed.all_operations
	$(BIN)/python -m bench.speed.scale
	$(BIN)/python -m bench.speed.kernels
	$(BIN)/python -m bench.speed.selection
	$(BIN)/python -m bench.speed.fitting
	$(BIN)/python -m bench.speed.sketches
	$(BIN)/python -m bench.speed.estimation
	$(BIN)/python -m bench.speed.comparison
	$(BIN)/python -m bench.accuracy.l1_error
	$(BIN)/python -m bench.accuracy.robustness
	$(BIN)/python -m bench.accuracy.rounded_selection
	$(BIN)/python -m bench.accuracy.gallery

# Builds an sdist and a wheel in dist/, then tests each, and the last commit, in a new environment.
dist: .venv/group-dist
	rm -rf dist
	$(BIN)/python -m build
	if [ $$(uname) = Linux ]; then \
	  $(BIN)/auditwheel repair --wheel-dir dist dist/*.whl && rm dist/*-linux_*.whl; fi
	set -e; for source in $(CURDIR)/dist/* git+file://$(CURDIR); do \
	  venv_directory=$$(mktemp -d); $(PYTHON) -m venv $$venv_directory; \
	  $$venv_directory/bin/pip install --quiet $$source; \
	  (cd $$venv_directory && bin/python $(CURDIR)/tests/integration/installed.py); \
	  rm -rf $$venv_directory; done

install: $(INSTALLED)

clean:
	rm -rf build .venv

.venv/created:
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=26.2'
	touch $@

.venv/group-%: pyproject.toml .venv/created
	$(PIP) --group $*
	touch $@

$(INSTALLED): .venv/group-build CMakeLists.txt cpp/cuda.cmake $(filter cpp/%,$(CPP))
	$(PIP) --no-build-isolation --editable '.[cli]' -Cbuild-dir=$(BUILD) -Cinstall.strip=false \
	  -Ccmake.define.L1DENSITY_WERROR=$(WERROR) -Ccmake.define.L1DENSITY_CUDA=$(WITH_CUDA) \
	  -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
	touch $@
