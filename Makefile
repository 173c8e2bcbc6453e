# A thin front for CMake.
#   make        an optimised build/sear
#   make demo   profiles examples/fibonacci and draws flame.svg
#   make test   all tests
#   make bench  sear beside perf and samply
#   make lint   formatting, static analysis and types
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
MAKEFLAGS += --no-print-directory

.PHONY: all demo test bench lint clean

all:
	@tools/need build
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) --parallel $(JOBS) --target sear

demo: all
	@tools/need demo
	@$(MAKE) -C examples/fibonacci OUT=$(abspath $(BUILD))/examples
	$(BUILD)/sear flame --title "Naive Fibonacci" -o flame.svg -- examples/fibonacci/run $(BUILD)/examples

test:
	@tools/need build test
	@cmake -S . -B $(BUILD) -DSEAR_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) --parallel $(JOBS) >$(BUILD)/build.log
	@tools/isolated /usr/bin/python3 tests/run $(BUILD)

bench: all
	@tools/need bench
	@tools/isolated bench/run --sear $(BUILD)/sear $(BENCH_FLAGS)

lint:
	@tools/need build test lint
	@cmake -S . -B $(BUILD) -DSEAR_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@tools/lint $(BUILD)

clean:
	rm -rf $(BUILD) flame.svg
