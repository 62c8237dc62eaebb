VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong

ARCHES := $(notdir $(patsubst %/,%,$(wildcard user/arch/*/)))
ARCH ?= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
PACKAGES := glib-2.0 json-c libbpf libdw libelf liblzma libprotobuf-c ncursesw zlib
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DJITPROF_VERSION='"$(VERSION)"' -I. \
	-isystem $(BUILD)/generated $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
BPF_FLAGS := -std=gnu11 -O2 -g -target bpf -D__TARGET_ARCH_x86 -Wall -Wextra $(WERROR) -I. \
	-idirafter /usr/include/x86_64-linux-gnu
LIBRARIES := $(shell pkg-config --libs $(PACKAGES)) -liberty -lZydis

# A folder that is named after a processor is built only for that one.
SOURCES := $(sort $(shell find resolve user $(foreach other,$(filter-out $(ARCH),$(ARCHES)),-name $(other) -prune -o) \
	-path resolve/bridge/program -prune -o -name '*.c' -print))
GENERATED := $(BUILD)/generated/sampler.skel.h $(BUILD)/generated/profile.pb-c.h $(BUILD)/generated/xterm.h
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/generated/profile.pb-c.o

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: $(BUILD)/jitprof

$(BUILD)/jitprof: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -MD -MP -c -o $@ $<

$(BUILD)/user/format/html/html.o: $(shell find user/format/html/page -type f)

$(BUILD)/generated/sampler.bpf.o: bpf/sampler.bpf.c $(shell find bpf vmlinux -name '*.h')
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/sampler.skel.h: $(BUILD)/generated/sampler.bpf.o
	$(BPFTOOL) gen skeleton $< name sampler_bpf > $@

$(BUILD)/generated/xterm.h:
	@mkdir -p $(@D)
	entry=$$(infocmp -0 -q -Q2 xterm) && echo "#define XTERM_TERMINFO \"b64:$${entry##*b64:}\"" > $@

$(BUILD)/generated/profile.pb-c.h: user/format/pprof/profile.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/generated/profile.pb-c.o: $(BUILD)/generated/profile.pb-c.h
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -c -o $@ $(<:.h=.c)

install: all
	install -D -m 755 $(BUILD)/jitprof $(DESTDIR)$(PREFIX)/bin/jitprof
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/jitprof LICENSE NOTICE README.md
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/jitprof/docs docs/*

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/jitprof
	rm -rf $(DESTDIR)$(PREFIX)/share/doc/jitprof

clean:
	rm -rf $(BUILD)

include resolve/bridge/bridge.mk resolve/library/library.mk tools/packaging/packaging.mk
-include tests/tests.mk tests/replay/replay.mk $(OBJECTS:.o=.d)
