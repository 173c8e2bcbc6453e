# A thin front for CMake.
#   make            an optimised build/sear
#   make demo       profiles examples/fibonacci and draws flame.svg
#   make install    the program, the library, the manual and completion, under DESTDIR and PREFIX
#   make uninstall  removes them
#   make deb        the same as a Debian package, in build
#   make test       all tests
#   make bench      sear beside perf and samply
#   make fuzz       every parser under libFuzzer, for FUZZ_SECONDS each
#   make races      the tests of the parallel paths under ThreadSanitizer
#   make lint       formatting, static analysis and types
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
MAKEFLAGS += --no-print-directory

.PHONY: all demo installable install uninstall deb test bench fuzz races lint clean

all:
	@tools/need build
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) --parallel $(JOBS) --target sear

demo: all
	@tools/need demo
	@$(MAKE) -C examples/fibonacci OUT=$(abspath $(BUILD))/examples
	$(BUILD)/sear flame --title "Naive Fibonacci" -o flame.svg -- examples/fibonacci/run $(BUILD)/examples

installable: all
	@cmake --build $(BUILD) --parallel $(JOBS) --target libsear

install: installable
	DESTDIR='$(DESTDIR)' cmake --install $(BUILD) --prefix '$(PREFIX)'
	@[ -n '$(DESTDIR)' ] || [ "$$(id -u)" != 0 ] || ldconfig

uninstall: installable
	DESTDIR='$(DESTDIR)' packaging/uninstall $(BUILD) '$(PREFIX)'

deb: installable
	@tools/need deb
	@packaging/deb $(BUILD)

test:
	@tools/need build test
	@cmake -S . -B $(BUILD) -DSEAR_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) --parallel $(JOBS) >$(BUILD)/build.log
	@tools/isolated /usr/bin/python3 tests/run $(BUILD)

bench: all
	@tools/need test bench
	@tools/isolated bench/run --sear $(BUILD)/sear $(BENCH_FLAGS)

fuzz:
	@tools/need build test fuzz
	@cmake -S . -B $(BUILD)/fuzz -DSEAR_FUZZ=ON -DSEAR_SANITIZE=fuzzer-no-link,address,undefined \
		-DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -gline-tables-only" $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)/fuzz --parallel $(JOBS) >$(BUILD)/fuzz/build.log
	@tests/fuzz/run --seconds $(FUZZ_SECONDS) $(BUILD)/fuzz $(FUZZ_TARGETS)

races:
	@tools/need test
	@$(MAKE) BUILD=$(BUILD)/thread CMAKE_FLAGS='-DSEAR_SANITIZE=thread -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -g1"'
	@tools/isolated tools/races $(BUILD)/thread/sear

lint:
	@tools/need build test lint
	@cmake -S . -B $(BUILD) -DSEAR_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@tools/lint $(BUILD)

clean:
	rm -rf $(BUILD) flame.svg
