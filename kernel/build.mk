# SPDX-License-Identifier: GPL-2.0
#
# kbuild writes beside its sources, so each kernel gets a folder of links to them.

MODULE_SOURCES := kernel/Kbuild kernel/probe.sh $(wildcard kernel/*.[ch] kernel/uapi/*.h)

# kbuild HEADERS, DIR, ARGUMENTS. A kernel that needs a compiler of its own brings a "make" that
# runs it. The flags meant for userspace are kept from kbuild.
define kbuild
	@mkdir -p $2/uapi && find $2 -xtype l -delete
	@for file in $(MODULE_SOURCES:kernel/%=%); do ln -sf $(CURDIR)/kernel/$$file $2/$$file; done
	env -u MAKEFLAGS -u CFLAGS -u CC $(or $(wildcard $(dir $1)make),make) -s \
		-C $(abspath $1) M=$(abspath $2) MO=$(abspath $2) CONFIG_DEBUG_INFO_BTF_MODULES= $3 modules
endef

# For the guests' kernels.
$(BUILD)/kernels/%/rtit.ko: $(MODULE_SOURCES) $(BUILD)/kernels/%/vmlinuz
	$(call kbuild,$(@D)/headers,$(@D)/obj)
	cp $(@D)/obj/rtit.ko $@

# That kernel takes a quarter of an hour, so a checkout that only touches its config must not count.
$(BUILD)/kernels/debug.config: selftests/driver/kernels/debug.config
	@mkdir -p $(@D) && { cmp -s $< $@ || cp $< $@; }

$(BUILD)/kernels/debug/vmlinuz: $(BUILD)/kernels/debug.config | $(BUILD)/linux/.stamp
	selftests/driver/kernels/build-debug $(BUILD)/linux/source.tar.xz $(@D)

$(BUILD)/kernels/newest/vmlinuz:
	selftests/driver/kernels/fetch-newest $(@D)

# For the kernels whose headers are installed.
$(BUILD)/modules/%/rtit.ko: $(MODULE_SOURCES) /lib/modules/%/build/Makefile
	$(call kbuild,/lib/modules/$*/build,$(@D)/obj)
	cp $(@D)/obj/rtit.ko $@

.PHONY: modules guest-modules driver-tests lint-kernel
all: modules
modules: $(patsubst /lib/modules/%/build/Makefile,$(BUILD)/modules/%/rtit.ko, \
		$(wildcard /lib/modules/*/build/Makefile))
guest-modules: $(BUILD)/kernels/6.1/rtit.ko $(BUILD)/kernels/6.12/rtit.ko

# All that selftests/suites/driver*.sh need.
driver-tests: guest-modules vm workloads $(BUILD)/rtit $(BUILD)/linux/.stamp
	$(MAKE) -C selftests

$(BUILD)/kernels/%/lint.stamp: $(MODULE_SOURCES) $(BUILD)/kernels/%/vmlinuz
	$(call kbuild,$(@D)/headers,$(@D)/lint,W=1 C=2 KCFLAGS=-Werror >$@.log 2>&1) || echo failed >>$@.log
	@! grep . $@.log
	@touch $@

lint-kernel: $(BUILD)/kernels/6.1/lint.stamp $(BUILD)/kernels/6.12/lint.stamp
