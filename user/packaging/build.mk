# SPDX-License-Identifier: GPL-2.0
#
# See Documentation/installing.rst. PREFIX, DESTDIR, LIBDIR and SYSCONFDIR reach the scripts through
# the environment.

RELEASE := $(shell sed -n 's/.*RTIT_RELEASE "\(.*\)"/\1/p' user/lib/util/version.h)
INSTALL_PART := RELEASE=$(RELEASE) SONAME=$(SONAME) BUILD=$(BUILD) user/packaging/install

$(BUILD)/man/man1/rtit.1: $(BUILD)/rtit $(BUILD)/rtitd user/packaging/manuals
	user/packaging/manuals $(BUILD)

.PHONY: installables user-installables kselftests
installables: user-installables kselftests
user-installables: $(addprefix $(BUILD)/,rtit rtitd librtit.so librtit.a man/man1/rtit.1)
test-programs: user-installables

kselftests: $(if $(filter command,$(origin LINUX)),,$(BUILD)/linux/.stamp)
	$(MAKE) -C selftests

.PHONY: install install-user install-module install-tests uninstall deb
install: install-user install-module install-tests

install-user: user-installables
	@$(INSTALL_PART) user $(LIB_LIBS)

install-module:
	@$(INSTALL_PART) module $(MODULE_SOURCES:kernel/%=%)

install-tests: kselftests
	@$(INSTALL_PART) tests

uninstall:
	@$(INSTALL_PART) undo

deb:
	@selftests/setup deb
	@$(build) installables
	@user/packaging/make-deb $(RELEASE) $(BUILD)/deb
