# SPDX-License-Identifier: GPL-2.0
#
# The kselftests that need a processor with Intel PT, and rtit.ko loaded.
#
#   make run_tests                  run them here
#   make report                     the same, and write rtit-report.txt
#   make install INSTALL_PATH=DIR   lay them out to run elsewhere, with DIR/run_kselftest.sh
#
# The harness and the runner come from Debian's kernel source, or from LINUX, any 6.12 or later tree.

BUILD := ../build
OUTPUT := $(BUILD)/selftests/driver
STAGE := $(BUILD)/kselftest
LINUX ?= $(BUILD)/linux
KSELFTEST := $(LINUX)/tools/testing/selftests
INSTALL_PATH ?= $(STAGE)

CFLAGS ?= -O2 -g
TEST_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -MMD -MP -pthread -I../kernel \
	      -isystem $(KSELFTEST) $(CPPFLAGS) $(CFLAGS)

TESTS := $(patsubst driver/%.c,%,$(wildcard driver/*_test.c))
PROGRAMS := $(addprefix $(OUTPUT)/,$(TESTS) overhead)
# The report also tries the command line, if it has been built.
PRODUCT := $(wildcard $(BUILD)/rtit)
SUPPORT := $(patsubst driver/%.c,$(OUTPUT)/%.o,$(wildcard driver/lib/*.c))

.DELETE_ON_ERROR:
.PHONY: all install run_tests report clean
all: $(STAGE)/kselftest-list.txt

$(BUILD)/linux/tools/testing/selftests/kselftest_harness.h:
	$(MAKE) -C .. build/linux/.stamp

# The tests count the calls that this file's source makes.
$(OUTPUT)/lib/walk.o: OPTIMISE := -O0

$(OUTPUT)/%.o: driver/%.c | $(KSELFTEST)/kselftest_harness.h
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(OPTIMISE) -c -o $@ $<

$(PROGRAMS): %: %.o $(SUPPORT)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ -lipt

# install_into DIR. The kernel's runner does not quote its own path, which may have a space in it.
define install_into
	driver/bundle $1 $(PROGRAMS) $(PRODUCT)
	install -D -t $1/kselftest $(addprefix $(KSELFTEST)/kselftest/,*.sh prefix.pl)
	install $(KSELFTEST)/run_kselftest.sh driver/report $1
	sed -i -e 's/^BASE_DIR=.*/BASE_DIR=$$(dirname "$$(realpath "$$0")")/' \
		-e 's/^cd $$BASE_DIR$$/cd "$$BASE_DIR"/' $1/run_kselftest.sh
	echo timeout=1800 >$1/rtit/settings
	printf 'rtit:%s\n' $(TESTS) >$1/kselftest-list.txt
endef

$(STAGE)/kselftest-list.txt: $(PROGRAMS) $(PRODUCT) driver/bundle driver/report
	$(call install_into,$(STAGE))

# The shell does not expand a tilde after INSTALL_PATH=, or inside quotes.
install: $(PROGRAMS)
	$(call install_into,"$(if $(filter ~/%,$(firstword $(INSTALL_PATH))),$(INSTALL_PATH:~/%=$(HOME)/%),$(INSTALL_PATH))")

# The kernel's runner succeeds whatever the tests do.
run_tests: all
	@$(STAGE)/run_kselftest.sh | awk '{ print; fflush() } /^not ok/ { bad = 1 } END { exit bad }'

report: all
	@$(STAGE)/report

clean:
	$(RM) -r $(OUTPUT) $(STAGE)

-include $(PROGRAMS:=.d) $(SUPPORT:.o=.d)
