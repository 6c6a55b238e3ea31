# SPDX-License-Identifier: GPL-2.0

# Programs to trace. Without optimisation, their calls are the ones in their source.
WORKLOADS := $(patsubst selftests/%.c,$(BUILD)/%,$(wildcard selftests/workloads/*.c))

$(BUILD)/workloads/%: selftests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -O0 -pthread -o $@ $<

# Two libraries that are alike in size and unlike in code.
PLUGINS := $(BUILD)/workloads/alpha.so $(BUILD)/workloads/beta.so

$(PLUGINS): $(BUILD)/workloads/%.so: selftests/workloads/plugin/plugin.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -O0 -g -shared -fPIC -DPLUGIN_$* -o $@ $<

# Optimised, so that its landing pads are in a cold part of their own.
$(BUILD)/workloads/throw: selftests/workloads/throw.cc
	@mkdir -p $(@D)
	$(CXX) $(WARNINGS) -O2 -g -o $@ $<

# Only make test-long has Go.
$(BUILD)/workloads/grow: selftests/workloads/grow.go
	GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

.PHONY: workloads
workloads: $(BUILD)/workloads/throw
workloads: $(WORKLOADS) $(PLUGINS)

LINUX := $(BUILD)/linux

$(LINUX)/.stamp:
	selftests/fetch-linux $(LINUX)

# Tests that need no PT processor: each selftests/unit/NAME_test.c is a program, and the other
# files there are what they share.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/unit/*_test.c))
UNIT_OBJS := $(call objects,selftests/unit/*.c)
UNIT_SUPPORT := $(BUILD)/selftests/unit/support.a
TEST_INCLUDES := $(USER_INCLUDES) -isystem $(LINUX)/tools/testing/selftests

$(BUILD)/selftests/unit/%.o: selftests/unit/%.c | $(LINUX)/.stamp
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -O1 $(TEST_INCLUDES) -c -o $@ $<

$(UNIT_SUPPORT): $(filter-out %_test.o,$(UNIT_OBJS))
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(INTERNAL) $(BUILD)/librtit.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(EXPORT_LIBS) $(LIB_LIBS) -lipt

-include $(UNIT_OBJS:.o=.d)

include selftests/answers/build.mk
include selftests/cases/build.mk
include selftests/fuzz/build.mk
include selftests/lint.mk

.PHONY: demo-programs unit-programs test-programs
unit-programs: $(BUILD)/rtit $(BUILD)/rtitd workloads $(UNIT_TESTS)
demo-programs: $(BUILD)/rtit vm $(BUILD)/kernels/6.12/rtit.ko
test-programs: all demo-programs driver-tests workloads fuzzers $(UNIT_TESTS)

include selftests/bench/build.mk
unit-programs: $(BENCH_TOOLS)
include selftests/player/build.mk

# As a user would build it, against the shared library.
define link_with_librtit
@mkdir -p $(@D)
$(CC) $(ALL_CFLAGS) -Iuser/include -o $@ $< -L$(BUILD) -Wl,-rpath,'$$ORIGIN/..' -lrtit $(CLIENT_LIBS)
endef

EXAMPLES := $(patsubst user/%.c,$(BUILD)/%,$(wildcard user/examples/*.c))
LIBRARY_CLIENTS := $(patsubst selftests/%.c,$(BUILD)/%,$(wildcard selftests/library/*.c))

$(EXAMPLES): $(BUILD)/%: user/%.c user/include/rtit.h $(BUILD)/librtit.so
	$(link_with_librtit)

$(LIBRARY_CLIENTS): CLIENT_LIBS := -lipt
$(LIBRARY_CLIENTS): $(BUILD)/%: selftests/%.c user/include/rtit.h $(BUILD)/librtit.so
	$(link_with_librtit)

test-programs: $(EXAMPLES) $(LIBRARY_CLIENTS) $(BENCH_TOOLS)
