# SPDX-License-Identifier: GPL-2.0

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))

LIB_OBJS := $(call objects,user/lib/*/*.c)
API_OBJS := $(call objects,user/lib/*.c)
# librtit has its own copy of each object whose messages name an option; see util/wording.h.
WORDED := $(shell grep -l SAY_ user/lib/*/*.c)
WORDED_OBJS := $(WORDED:%.c=$(BUILD)/%.librtit.o)
PROTOS := $(patsubst %.proto,$(BUILD)/%.pb-c,$(wildcard user/export/*.proto))
EXPORT_OBJS := $(call objects,user/export/*.c) $(PROTOS:=.o)
TRIGGER_OBJS := $(filter-out %.bpf.o,$(call objects,user/trigger/*.c))
GDB_OBJS := $(call objects,user/gdb/*.c)
OPTIONS_OBJS := $(call objects,user/options/*.c)
RTIT_OBJS := $(call objects,user/rtit/*.c)
RTITD_OBJS := $(call objects,user/rtitd/*.c)

USER_INCLUDES := -iquote user/include -iquote user/lib -iquote user -iquote kernel \
		 -isystem $(BUILD)/user/trigger -isystem $(BUILD)/user
LIB_LIBS := -lZydis -ldw -lelf -liberty -lzstd -llz4 -llzma -pthread
EXPORT_LIBS := -ljansson -lprotobuf-c -lz
RTITD_LIBS := -lmicrohttpd -linih -lsystemd -lcap
TRIGGER_LIBS := -lbpf
RTIT_LIBS := -lncursesw -ltinfo $(TRIGGER_LIBS) $(EXPORT_LIBS) $(LIB_LIBS)

# Loading two fields as one vector stalls the processor if they were just stored one by one.
$(BUILD)/user/lib/%.o: ALL_CFLAGS += -fno-tree-slp-vectorize

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -fPIC -fvisibility=hidden -c -o $@ $<

$(WORDED_OBJS): $(BUILD)/%.librtit.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -fPIC -fvisibility=hidden -DIN_LIBRTIT -c -o $@ $<

# Debian keeps bpftool in /usr/sbin, and the headers of <asm/> under the name of the architecture.
CLANG ?= clang
BPFTOOL ?= PATH="$$PATH:/usr/sbin" bpftool
SKELETON := $(BUILD)/user/trigger/trigger.skel.h
GENERATED_HEADERS += $(SKELETON)

$(SKELETON): user/trigger/trigger.bpf.c user/trigger/shared.h
	@mkdir -p $(@D)
	$(CLANG) -target bpf -mcpu=v3 -O2 -g -fdebug-compilation-dir=. -Wall -Werror \
		-D__TARGET_ARCH_x86 -idirafter /usr/include/$$($(CC) -print-multiarch) \
		-c -o $(@D)/trigger.dwarf.o $<
	$(BPFTOOL) gen object $(@D)/trigger.bpf.o $(@D)/trigger.dwarf.o
	echo '// NOLINTBEGIN: not our code' >$@
	$(BPFTOOL) gen skeleton $(@D)/trigger.bpf.o >>$@
	echo '// NOLINTEND' >>$@

$(BUILD)/user/trigger/probes.o: $(SKELETON)
$(BUILD)/user/gdb/launch.o: user/gdb/inlined_frames.py

$(BUILD)/user/%.pb-c.c $(BUILD)/user/%.pb-c.h: user/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=user --c_out=$(BUILD)/user $<

$(PROTOS:=.o): %.o: %.c
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -fPIC -fvisibility=hidden -c -o $@ $<

$(PROTOS:.pb-c=.o): %.o: %.pb-c.h
GENERATED_HEADERS += $(PROTOS:=.h)

# The programs and the unit tests use the library's internal functions, which librtit hides.
INTERNAL := $(BUILD)/user/internal.a

$(INTERNAL): $(LIB_OBJS) $(EXPORT_OBJS) $(GDB_OBJS) $(OPTIONS_OBJS) $(TRIGGER_OBJS)
	$(RM) $@
	$(AR) rcs $@ $^

all: $(BUILD)/rtit $(BUILD)/rtitd

$(BUILD)/rtit: $(RTIT_OBJS) $(INTERNAL)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(RTIT_LIBS)

$(BUILD)/rtitd: $(RTITD_OBJS) $(INTERNAL)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(RTITD_LIBS) $(TRIGGER_LIBS) $(EXPORT_LIBS) $(LIB_LIBS)

SONAME := librtit.so.0

all: $(BUILD)/librtit.a $(BUILD)/librtit.so

# Only the objects that the public functions need, so that librtit does not depend on jansson.
$(BUILD)/user/lib.a: $(filter-out $(call objects,$(WORDED)),$(LIB_OBJS)) $(WORDED_OBJS)
	$(RM) $@
	$(AR) rcs $@ $^

PUBLIC_OBJS := $(API_OBJS) $(BUILD)/user/lib.a

$(BUILD)/$(SONAME): $(PUBLIC_OBJS) user/lib/librtit.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,defs \
		-Wl,--version-script,user/lib/librtit.map -o $@ $(PUBLIC_OBJS) $(LIB_LIBS)

$(BUILD)/librtit.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# One object with only the public names global, so that no other can clash with a program's.
$(BUILD)/librtit.a: $(PUBLIC_OBJS)
	$(LD) -r -o $(BUILD)/user/librtit.o $^
	objcopy --localize-hidden $(BUILD)/user/librtit.o
	$(RM) $@
	$(AR) rcs $@ $(BUILD)/user/librtit.o

-include $(patsubst %.o,%.d,$(LIB_OBJS) $(EXPORT_OBJS) $(GDB_OBJS) $(OPTIONS_OBJS) $(TRIGGER_OBJS) \
	$(RTIT_OBJS) $(RTITD_OBJS) $(API_OBJS) $(WORDED_OBJS))
