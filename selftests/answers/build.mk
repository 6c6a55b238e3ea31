# SPDX-License-Identifier: GPL-2.0

# Programs for the stacks and formats suites. Their flags are fixed: the answers depend on them.
ANSWERS := $(BUILD)/answers
ANSWER_FLAGS := -D_GNU_SOURCE $(WARNINGS) -g -pthread

$(ANSWERS)/scenes: selftests/answers/scenes.c
	@mkdir -p $(@D)
	$(CC) $(ANSWER_FLAGS) -O2 -fno-inline -Wl,-z,lazy -o $@ $<
	objcopy --redefine-sym "odd=</text><b>&amp;'x';,\"y\"" $@

$(ANSWERS)/throws: selftests/answers/throws.cc
	@mkdir -p $(@D)
	$(CXX) $(ANSWER_FLAGS) -O2 -Wl,-z,now -Wl,--emit-relocs -o $@ $<

$(ANSWERS)/covered: selftests/answers/covered.c
	@mkdir -p $(@D)
	$(CC) $(ANSWER_FLAGS) -O0 -o $@ $(abspath $<)

# A second build of a real program: rtit itself, with one more line, from another directory.
PATCHED := $(ANSWERS)/patched

$(PATCHED)/dump.c: user/export/dump.c
	@mkdir -p $(@D)
	sed '/^\tselect_stream(dump, span);/a \\tfor (volatile size_t i = 0; i < packet->size; i++) {}' $< >$@

$(PATCHED)/rtit-next: $(PATCHED)/dump.c $(RTIT_OBJS) $(INTERNAL)
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -fPIC -fvisibility=hidden -c -o $(@D)/dump.o $<
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(@D)/dump.o $(RTIT_OBJS) $(INTERNAL) $(RTIT_LIBS)

test-programs: $(PATCHED)/rtit-next $(ANSWERS)/scenes $(ANSWERS)/throws $(ANSWERS)/covered
