# SPDX-License-Identifier: GPL-2.0
#
#   make            the programs, the library, and the module for each installed kernel's headers
#   make demo       install what is missing, build, and trace a program on the emulated processor
#   make unit       the tests that need no guest, without the linters
#   make test       the set-up of make demo, then the linters and the tests
#   make test-long  the tests again with every kernel and processor, soaks and fuzzing
#   make bench      decoding speed, beside libipt and perf
#   make install    everything, under PREFIX (/usr/local) and DESTDIR
#   make uninstall  the reverse
#   make deb        Debian packages, in build/deb
#
# Everything is built under build/. Each part keeps its own rules in a build.mk.

BUILD := build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
ALL_CFLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -MMD -MP $(CPPFLAGS) $(CFLAGS)

.DELETE_ON_ERROR:
.PHONY: all clean demo unit test test-long bench
all:

include user/build.mk kernel/build.mk selftests/vm/build.mk selftests/build.mk user/packaging/build.mk

# These install the compiler first, so the building is left to a second make.
build = $(MAKE) -s $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc))

demo:
	@selftests/setup demo
	@$(build) demo-programs
	@selftests/demo

# These suites boot no guest.
UNIT_SUITES := $(patsubst %,selftests/suites/%.sh,unit cli traces)

unit:
	@selftests/setup test
	@$(build) unit-programs
	@selftests/run-suites $(UNIT_SUITES)

test:
	@echo "Installing what is missing"
	@selftests/setup test
	@echo "Building, and fetching the guests' kernels"
	@$(build) test-programs
	@echo "Running the linters"
	@$(build) lint
	@echo "Running the suites"
	@selftests/run-suites selftests/suites/*.sh

# The fuzzers take the longest, so they start first.
LONG_SUITES := selftests/suites/fuzz.sh $(filter-out %/fuzz.sh, \
	$(sort $(wildcard selftests/suites/long/*.sh)) $(sort $(wildcard selftests/suites/*.sh)))

test-long:
	@selftests/setup long
	@$(build) test-programs lint ANALYSER_MODE=deep
	@RTIT_LONG=1 selftests/run-suites $(LONG_SUITES)

bench:
	@selftests/setup bench
	@$(build) bench-programs
	@selftests/bench/run

clean:
	rm -rf $(BUILD)
