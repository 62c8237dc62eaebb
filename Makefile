VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config

# To build across, set ARCH, and SYSROOT to a folder with that processor's headers and libraries.
ifdef SYSROOT
CC := $(CLANG) --target=$(ARCH)-linux-gnu --sysroot=$(SYSROOT)
override LDFLAGS += -fuse-ld=lld
OBJCOPY := $(ARCH)-linux-gnu-objcopy
LD := ld.lld
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(ARCH)-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
endif

ARCHES := $(patsubst user/arch/%/registers.h,%,$(wildcard user/arch/*/registers.h))
CC_ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ARCH ?= $(CC_ARCH)
BPF_ARCH := $(patsubst aarch64,arm64,$(patsubst x86_64,x86,$(ARCH)))
PACKAGES := capstone glib-2.0 json-c libbpf libdw libelf liblzma libprotobuf-c ncursesw zlib
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DJITPROF_VERSION='"$(VERSION)"' -DARCH_$(ARCH) -I. \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 \
	-isystem $(BUILD)/generated $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
BPF_FLAGS := -std=gnu11 -O2 -g -target bpf -D__TARGET_ARCH_$(BPF_ARCH) -Wall -Wextra $(WERROR) -I. \
	-isystem $(SYSROOT)/usr/include/$(CC_ARCH)-linux-gnu
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lZydis

# A folder that is named after a processor is built only for that one. A runtime that has such
# folders, but none for this processor, has only its table_only.c, with any other table*.c.
OTHER_ARCHES := $(filter-out $(ARCH),$(ARCHES))
runtimes_for = $(sort $(foreach arch,$1,$(patsubst user/runtime/%/$(arch),%,$(wildcard user/runtime/*/$(arch)))))
UNPORTED := $(filter-out $(call runtimes_for,$(ARCH)),$(call runtimes_for,$(OTHER_ARCHES)))
SOURCES := $(sort $(shell find resolve user $(foreach other,$(OTHER_ARCHES),-name $(other) -prune -o) \
	-path resolve/bridge/program -prune -o -path user/runtime/hotspot/jvmti -prune -o -name '*.c' -print))
SOURCES := $(filter-out %/table_only.c $(foreach name,$(UNPORTED),user/runtime/$(name)/%),$(SOURCES)) \
	$(wildcard $(UNPORTED:%=user/runtime/%/table*.c))
SCHEMAS := $(BUILD)/generated/profile.pb-c $(BUILD)/generated/otlp.pb-c
GENERATED := $(BUILD)/generated/sampler.skel.h $(SCHEMAS:=.h) $(BUILD)/generated/xterm.h
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(SCHEMAS:=.o)

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: $(BUILD)/jitprof

$(BUILD)/jitprof: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -MD -MP -c -o $@ $<

$(BUILD)/user/cli/help.o: docs/troubleshooting.md
$(BUILD)/user/format/html/html.o: $(shell find user/format/html/page -type f)
$(BUILD)/user/runtime/v8/inspector/scripts.o: $(wildcard user/runtime/v8/inspector/script/*.js)

$(BUILD)/generated/sampler.bpf.o: bpf/sampler.bpf.c $(shell find bpf vmlinux -name '*.h')
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/sampler.skel.h: $(BUILD)/generated/sampler.bpf.o
	$(BPFTOOL) gen skeleton $< name sampler_bpf > $@

$(BUILD)/generated/xterm.h:
	@mkdir -p $(@D)
	entry=$$(infocmp -0 -q -Q2 xterm) && echo "#define XTERM_TERMINFO \"b64:$${entry##*b64:}\"" > $@

vpath %.proto user/format/pprof user/push/otlp

$(BUILD)/generated/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(SCHEMAS:=.o): %.o: %.h
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -c -o $@ $(<:.h=.c)

# install_manual DIRECTORY: the pages keep their folders, so that their links hold.
install_manual = find docs tools/examples -type f ! -name '*.class' -print0 | xargs -0 -I {} install -D -m 644 {} $1/{}

install: all
	install -D -m 755 $(BUILD)/jitprof $(DESTDIR)$(PREFIX)/bin/jitprof
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/jitprof LICENSE NOTICE README.md CHANGELOG.md
	$(call install_manual,$(DESTDIR)$(PREFIX)/share/doc/jitprof)

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/jitprof
	rm -rf $(DESTDIR)$(PREFIX)/share/doc/jitprof

clean:
	rm -rf $(BUILD)

include resolve/bridge/bridge.mk resolve/library/library.mk user/runtime/hotspot/jvmti/jvmti.mk tools/packaging/packaging.mk
-include tests/tests.mk tests/replay/replay.mk $(OBJECTS:.o=.d)
