# SPDX-License-Identifier: GPL-2.0

BENCH_TOOLS := $(patsubst selftests/%.c,$(BUILD)/%,$(wildcard selftests/bench/*.c))

$(BUILD)/bench/libipt: BENCH_LIBS := -lipt
$(BUILD)/bench/extract: BENCH_LIBS := $(BUILD)/librtit.a $(LIB_LIBS)
$(BUILD)/bench/small_traces: BENCH_LIBS := $(BUILD)/librtit.a $(LIB_LIBS) -lipt
$(BUILD)/bench/extract $(BUILD)/bench/small_traces: $(BUILD)/librtit.a

$(BENCH_TOOLS): $(BUILD)/%: selftests/%.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -o $@ $< $(BENCH_LIBS)

.PHONY: bench-programs
bench-programs: demo-programs $(BENCH_TOOLS) $(addprefix $(CASES)/,reload liba.so libb.so)
