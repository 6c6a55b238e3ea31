# SPDX-License-Identifier: GPL-2.0
#
# The linters, on all code. Stamps spare the files that have not changed, nor have their headers.

LINT := $(BUILD)/lint
LINT_FILES := $(shell find .ci kernel user selftests -type f)
LINT_C := $(filter %.c %.h,$(LINT_FILES))
# clang-tidy cannot have kbuild's flags, so lint-kernel checks the module with W=1 and sparse.
LINT_TIDY := $(filter-out kernel/% %.bpf.c,$(filter %.c,$(LINT_C)))
LINT_SHELL := $(sort $(filter %.sh,$(LINT_FILES)) $(shell grep -lE '^.!/bin/(ba)?sh' $(LINT_FILES)))

# It leaves a cache in its working directory.
CHECKPATCH := cd $(LINT) && perl $(abspath $(LINUX))/scripts/checkpatch.pl --no-tree --strict --quiet --terse --no-summary \
	--show-types --file
# Outside the module: rules about the kernel's own interfaces, and layout that clang-format decides.
CHECKPATCH_USER := --ignore $(shell grep -o '^[A-Z_]*' selftests/checkpatch.ignore | paste -sd,)

# checkpatch is slow to start, so it gets all the changed files of a folder at once.
define style_rule
$(LINT)/$(1)style: $(foreach file,$(LINT_C),$(if $(filter $1,$(dir $(file))),$(file))) \
		.clang-format selftests/checkpatch.ignore | $(LINUX)/.stamp
	@mkdir -p $$(@D)
	clang-format --dry-run --Werror $$(changed)
	$(CHECKPATCH) $(if $(filter kernel/%,$1),,$(CHECKPATCH_USER)) $$(abspath $$(changed))
	@touch $$@
endef
changed = $(filter %.c %.h,$(if $(filter-out %.c %.h,$?),$^,$?))
LINT_FOLDERS := $(sort $(dir $(LINT_C)))
$(foreach folder,$(LINT_FOLDERS),$(eval $(call style_rule,$(folder))))

# The static analyser's deep mode takes ten times as long as all other checks, so only
# make test-long uses it.
ANALYSER_MODE ?= shallow
TIDY_STAMPS := $(LINT_TIDY:%=$(LINT)/%.$(ANALYSER_MODE))
TIDY_FLAGS = -std=gnu11 -D_GNU_SOURCE $(TEST_INCLUDES) -Ikernel -Iuser/include

$(TIDY_STAMPS): $(LINT)/%.$(ANALYSER_MODE): % .clang-tidy | $(LINUX)/.stamp $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	clang-tidy --quiet $< -- $(TIDY_FLAGS) -Xclang -analyzer-config -Xclang mode=$(ANALYSER_MODE) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

-include $(TIDY_STAMPS:=.d)

$(LINT)/shell: $(LINT_SHELL)
	@mkdir -p $(@D)
	shellcheck --external-sources $^
	@touch $@

# gdb's module exists only inside gdb.
$(LINT)/python: $(filter user/%.py,$(LINT_FILES))
	@mkdir -p $(@D)
	mypy --strict --ignore-missing-imports --no-error-summary --cache-dir=/dev/null $^
	@touch $@

.PHONY: lint lint-style lint-tidy lint-shell lint-layout
lint: $(LINT)/python lint-layout lint-shell lint-style lint-tidy lint-kernel
lint-style: $(LINT_FOLDERS:%=$(LINT)/%style)
lint-tidy: $(TIDY_STAMPS)
lint-shell: $(LINT)/shell
lint-layout:
	selftests/check-layout
