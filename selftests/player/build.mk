# SPDX-License-Identifier: GPL-2.0

PLAYER_OBJS := $(call objects,selftests/player/*.c)
PLAYER_WRAPS := capture__open capture__describe capture__start backlog__free poll

$(PLAYER_OBJS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -c -o $@ $<

$(BUILD)/rtit-play: $(PLAYER_OBJS) $(RTIT_OBJS) $(INTERNAL)
	$(CC) $(CFLAGS) $(LDFLAGS) $(PLAYER_WRAPS:%=-Wl,--wrap=%) -o $@ $^ $(RTIT_LIBS)

bench-programs test-programs: $(BUILD)/rtit-play $(BUILD)/bench/extract

-include $(PLAYER_OBJS:.o=.d)
