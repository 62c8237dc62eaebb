# libjitresolve: the table readers and the rewriter, with only the jitresolve_ symbols exported.
LIBRARY_ABI := 0
LIBRARY_PARTS := base jit
LIBRARY_OBJECTS := $(foreach part,$(LIBRARY_PARTS) library,$(filter $(BUILD)/resolve/$(part)/%,$(OBJECTS)))
SHARED_LIBRARY := libjitresolve.so.$(LIBRARY_ABI)
LIBDIR ?= $(PREFIX)/lib

all: $(BUILD)/libjitresolve.a $(BUILD)/$(SHARED_LIBRARY)

$(BUILD)/$(SHARED_LIBRARY): $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--no-undefined -o $@ $^ $(shell $(PKG_CONFIG) --libs glib-2.0 zlib)

# Hidden symbols would still clash in a static link, so they are made local to one object.
$(BUILD)/libjitresolve.a: $(LIBRARY_OBJECTS)
	$(LD) -r -o $(@:.a=.o) $^
	$(OBJCOPY) --localize-hidden $(@:.a=.o)
	$(AR) rcs $@ $(@:.a=.o)

install: install-library
uninstall: uninstall-library
.PHONY: install-library uninstall-library

install-library: all
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include resolve/library/jitresolve.h
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(BUILD)/libjitresolve.a $(BUILD)/$(SHARED_LIBRARY)
	ln -sf $(SHARED_LIBRARY) $(DESTDIR)$(LIBDIR)/libjitresolve.so
	install -d $(DESTDIR)$(LIBDIR)/pkgconfig
	sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|; s|@VERSION@|$(VERSION)|' \
		resolve/library/jitresolve.pc.in > $(DESTDIR)$(LIBDIR)/pkgconfig/jitresolve.pc

uninstall-library:
	rm -f $(DESTDIR)$(PREFIX)/include/jitresolve.h $(DESTDIR)$(LIBDIR)/libjitresolve.* \
		$(DESTDIR)$(LIBDIR)/pkgconfig/jitresolve.pc
