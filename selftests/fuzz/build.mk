# SPDX-License-Identifier: GPL-2.0
#
# Each NAME.c here is a libFuzzer target, linked with a sanitised copy of the library. Beside it
# may be NAME-seeds.sh, which fills the directory that it is given, and a dictionary NAME.dict.

FUZZ_CC ?= clang
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZERS := $(patsubst selftests/%.c,$(BUILD)/%,$(wildcard selftests/fuzz/*.c))
FUZZ_LIB_OBJS := $(LIB_OBJS:$(BUILD)/%=$(BUILD)/fuzz/objects/%)
FUZZ_OBJS := $(FUZZERS:$(BUILD)/%=$(BUILD)/fuzz/objects/selftests/%.o)

$(BUILD)/fuzz/objects/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(ALL_CFLAGS) $(USER_INCLUDES) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -c -o $@ $<

$(BUILD)/fuzz/objects/lib.a: $(FUZZ_LIB_OBJS)
	$(RM) $@
	$(AR) rcs $@ $^

$(FUZZERS): $(BUILD)/%: $(BUILD)/fuzz/objects/selftests/%.o $(BUILD)/fuzz/objects/lib.a
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		-ljansson $(LIB_LIBS)

# The flow's target plays traces as the unit tests do, and prints them.
FUZZ_FLOW_OBJS := $(patsubst %.c,$(BUILD)/fuzz/objects/%.o, \
	$(wildcard selftests/unit/replay.c $(addprefix user/export/,script*.c dump.c text_buffer.c)))
FUZZ_OBJS += $(FUZZ_FLOW_OBJS)

FUZZ_GDB_OBJS := $(addprefix $(BUILD)/fuzz/objects/user/gdb/,objects.o server.o target.o)
FUZZ_OBJS += $(FUZZ_GDB_OBJS)

$(BUILD)/fuzz/gdb: $(FUZZ_GDB_OBJS)

FUZZ_DIFF_OBJS := $(addprefix $(BUILD)/fuzz/objects/user/export/,diff_json.o diff_text.o svg.o table.o text.o)
FUZZ_OBJS += $(FUZZ_DIFF_OBJS)

$(BUILD)/fuzz/diff: $(FUZZ_DIFF_OBJS)

$(BUILD)/fuzz/flow: $(FUZZ_FLOW_OBJS) | $(BUILD)/fuzz/flow-seeds

$(BUILD)/fuzz/flow-seeds: selftests/fuzz/seeds/flow.c $(UNIT_SUPPORT) $(INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -o $@ $(filter %.c %.a,$^)

.PHONY: fuzzers
fuzzers: $(FUZZERS)

-include $(FUZZ_LIB_OBJS:.o=.d) $(FUZZ_OBJS:.o=.d)
