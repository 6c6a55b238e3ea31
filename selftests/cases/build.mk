# SPDX-License-Identifier: GPL-2.0

# Programs that a decoder easily gets wrong. Their flags are fixed: the answers depend on them.
CASES := $(BUILD)/cases
CASE_FLAGS := -D_GNU_SOURCE $(WARNINGS) -O2

# case PROGRAM, SOURCE, COMPILER AND FLAGS
define case
$(CASES)/$1: selftests/cases/$2 selftests/cases/case.h
	@mkdir -p $$(@D)
	$3 $(CASE_FLAGS) -o $$@ $$<
endef
short_case = $(eval $(call case,$1,$2,$3))$(eval test-programs: $(CASES)/$1)

GCC_THUNKS := gcc -fcf-protection=none -mindirect-branch
$(call short_case,retpoline-gcc,retpoline.c,$(GCC_THUNKS)=thunk)
$(call short_case,retpoline-return,retpoline.c,$(GCC_THUNKS)=thunk -mfunction-return=thunk)
$(call short_case,retpoline-inline,retpoline.c,$(GCC_THUNKS)=thunk-inline -mfunction-return=thunk-inline)
$(call short_case,retpoline-clang,retpoline.c,clang -mretpoline)
$(call short_case,retpoline-lvi,retpoline.c,clang -mlvi-cfi)
$(call short_case,jumps-gcc,jumps.c,gcc)
$(call short_case,jumps-clang,jumps.c,clang)
$(call short_case,long-nops,long_nops.c,gcc)
$(call short_case,parts,parts.c,gcc)
$(call short_case,reload,reload.c,gcc)
$(call short_case,migrate,migrate.c,gcc)
$(call short_case,patch,patch.c,gcc)
$(call short_case,plugins,plugins.c,gcc)
$(call short_case,hang,hang.c,gcc -g -pthread)
$(call short_case,hang-fp,hang.c,gcc -g -pthread -fno-omit-frame-pointer)
$(call short_case,handlers,handlers.c,gcc -g -pthread)
$(call short_case,handlers-32,handlers.c,gcc -g -pthread -m32)
$(call short_case,eventful,eventful.cc,g++ -g)
$(call short_case,use-after-free,use_after_free.cc,g++ -g -pthread)
$(foreach name,a b c,$(call short_case,lib$(name).so,library.c,gcc -shared -fPIC -DNAME=f$(name)))

# Only make test-long has these compilers.
$(eval $(call case,jumps-musl,jumps.c,musl-gcc -static))

# ocamlopt leaves files beside its source.
$(CASES)/exceptions $(CASES)/exceptions-g: selftests/cases/exceptions.ml
	mkdir -p $@.tmp
	cp $< $@.tmp
	ocamlopt $(if $(filter %-g,$@),-g) -o $@ $@.tmp/$(<F)

$(CASES)/goroutines: selftests/cases/goroutines.go
	GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

$(CASES)/opcodes: selftests/cases/opcodes.c $(INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(USER_INCLUDES) -o $@ $< $(INTERNAL) $(LIB_LIBS)
