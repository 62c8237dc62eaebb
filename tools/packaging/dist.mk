# One static program, and the tarball and the packages that hold it. Each is built on Debian.
DIST ?= $(BUILD)
STATIC := $(BUILD)/static
RELEASE := jitprof-$(VERSION)-$(ARCH)
DEBIAN_ARCH := $(subst x86_64,amd64,$(subst aarch64,arm64,$(ARCH)))
PACKAGING := SYSROOT='$(SYSROOT)' tools/packaging
# Only libdwfl, which jitprof does not use, needs bzip2.
STATIC_LIBRARIES = $(filter-out -lbz2,$(shell $(PKG_CONFIG) --static --libs $(PACKAGES)))

.PHONY: static dist dist-source deb rpm

static: $(STATIC)/NOTICE

# Debian has no static Zydis, so it is built from the upstream source of the version that is installed.
$(STATIC)/zydis:
	rm -rf $@.download
	$(PACKAGING)/list-sources $(SYSROOT)/usr/include/Zydis/Zydis.h | $(PACKAGING)/get-sources $@.download --tar-only
	tar -xf $@.download/*.orig.tar.?z -C $@.download --no-same-owner
	mv -T $@.download/*/ $@

$(STATIC)/libZydis.a: | $(STATIC)/zydis
	$(CC) $(CFLAGS) -g0 -w -DNDEBUG -I$(STATIC)/zydis/include -I$(STATIC)/zydis/src -r -nostdlib -o $(@:.a=.o) $(STATIC)/zydis/src/*.c
	$(AR) rcs $@ $(@:.a=.o)

# glibc warns of the functions that load modules, which no_modules.c prevents.
$(STATIC)/jitprof: $(OBJECTS) $(addprefix $(BUILD)/tools/packaging/,no_modules.o search_trees.o) $(STATIC)/libZydis.a
	$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -o $@ $(filter %.o,$^) -L$(STATIC) \
		-Wl,--strip-debug,--gc-sections,-z,relro,-z,now,--wrap=__libc_dlopen_mode,-Map=$@.map \
		-Wl,--start-group $(LIBRARIES) $(STATIC_LIBRARIES) -Wl,--end-group \
		>$@.log 2>&1 || { cat $@.log >&2; false; }

# The archives that the linker took something from, and the headers that stand for the rest.
$(STATIC)/linked: $(STATIC)/jitprof
	$(PACKAGING)/list-sources $$(grep -o '[^ (]*\.a(' $<.map | grep -v libZydis | tr -d '(' | sort -u) \
		$(addprefix $(SYSROOT)/usr/include/,Zydis/Zydis.h Zycore/Types.h xxhash.h) > $@

$(STATIC)/NOTICE: $(STATIC)/linked NOTICE tools/packaging/make-notice
	tools/packaging/make-notice $< > $@

dist: static $(EXTRAS)
	rm -rf $(DIST)/$(RELEASE)
	install -D -m 755 -t $(DIST)/$(RELEASE) $(STATIC)/jitprof
	install -m 644 -t $(DIST)/$(RELEASE) LICENSE $(STATIC)/NOTICE README.md CHANGELOG.md $(EXTRAS)
	$(call install_manual,$(DIST)/$(RELEASE))
	$(FILL_UNIT) > $(DIST)/$(RELEASE)/jitprof.service
	tar -C $(DIST) --owner=0 --group=0 --mode=go=u-w --sort=name -czf $(DIST)/$(RELEASE).tar.gz $(RELEASE)
	rm -r $(DIST)/$(RELEASE)

# What the LGPL asks to be offered beside the program.
dist-source: static
	rm -rf $(DIST)/$(RELEASE)-source
	mkdir -p $(DIST)/$(RELEASE)-source/jitprof
	cp -r Makefile LICENSE NOTICE *.md bpf docs resolve tests tools user vmlinux $(DIST)/$(RELEASE)-source/jitprof
	awk 'NR == FNR { if (/^    [^ ]+ .*LGPL/) wanted[$$1]; next } $$1 in wanted' NOTICE $(STATIC)/linked | \
		$(PACKAGING)/get-sources $(DIST)/$(RELEASE)-source/libraries
	tar -C $(DIST) --owner=0 --group=0 --sort=name -cf $(DIST)/$(RELEASE)-source.tar $(RELEASE)-source
	rm -r $(DIST)/$(RELEASE)-source

# stage DIRECTORY TARGET: what the target installs, but with the static program.
define stage
	rm -rf $1
	+$(MAKE) $2 PREFIX=/usr LIBDIR=/usr/lib/$(ARCH)-linux-gnu DESTDIR=$1/root
	install -D -m 755 -t $1/root/usr/bin $(STATIC)/jitprof
	install -D -m 644 -t $1/root/usr/share/doc/jitprof LICENSE $(STATIC)/NOTICE
	install -D -m 600 tools/packaging/default $1/root/etc/default/jitprof
	gzip -9n $1/root/usr/share/man/man1/jitprof.1
endef

deb: all static
	$(call stage,$(DIST)/deb,install)
	$(foreach file,libjitresolve.a $(SHARED_LIBRARY),$(OBJCOPY) --strip-debug $(DIST)/deb/root/usr/lib/*/$(file) &&) true
	tools/packaging/make-deb $(DIST)/deb $(VERSION) $(DEBIAN_ARCH) $(STATIC)/linked $(DIST)/jitprof_$(VERSION)_$(DEBIAN_ARCH).deb

rpm: all static
	$(call stage,$(DIST)/rpm,install)
	tools/packaging/make-rpm $(DIST)/rpm $(VERSION) $(ARCH) $(STATIC)/linked $(DIST)
