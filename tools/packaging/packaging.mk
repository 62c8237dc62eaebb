# The man page, the completion and the systemd unit.
MAN_PAGE := $(PREFIX)/share/man/man1/jitprof.1
COMPLETION := $(PREFIX)/share/bash-completion/completions/jitprof
UNIT := $(PREFIX)/lib/systemd/system/jitprof.service
FILL_UNIT = sed 's|@PREFIX@|$(PREFIX)|' tools/packaging/jitprof.service.in

EXTRAS := $(BUILD)/jitprof.1 $(BUILD)/completion.bash

all: $(EXTRAS)

# This has to run here, so a build for another processor makes one for this one too.
FILL_TEMPLATE := $(BUILD)$(if $(SYSROOT),/host)/fill-template

# The options in these come from the table in user/cli/option_kinds.c.
$(EXTRAS): $(BUILD)/%: tools/packaging/%.in $(FILL_TEMPLATE)
	$(FILL_TEMPLATE) < $< > $@

$(BUILD)/host/fill-template: $(BUILD)/jitprof
	$(MAKE) SYSROOT= ARCH=$(shell uname -m) BUILD=$(@D) CFLAGS=-O0 $@

$(BUILD)/fill-template: $(BUILD)/tools/packaging/fill_template.o $(filter-out $(BUILD)/user/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

-include $(BUILD)/tools/packaging/fill_template.d

install: install-extras
uninstall: uninstall-extras
.PHONY: install-extras uninstall-extras

install-extras: $(EXTRAS)
	install -D -m 644 $(BUILD)/jitprof.1 $(DESTDIR)$(MAN_PAGE)
	$(FILL_UNIT) | install -D -m 644 /dev/stdin $(DESTDIR)$(UNIT)
	install -D -m 644 $(BUILD)/completion.bash $(DESTDIR)$(COMPLETION)

uninstall-extras:
	rm -f $(addprefix $(DESTDIR),$(MAN_PAGE) $(COMPLETION) $(UNIT))

include tools/packaging/dist.mk
