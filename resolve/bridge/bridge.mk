# The bridge must start with any glibc. So it is linked against stand-ins for libc and libdl, in
# which no symbol has a version. CFLAGS could bring in newer functions, or a sanitizer's runtime.
BRIDGE := $(BUILD)/resolve/bridge/program
BRIDGE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -O2 -fPIC -U_FORTIFY_SOURCE -fstack-protector-strong
STAND_IN = $(CC) -w -fno-builtin -shared -nostdlib -xc - -o

$(BRIDGE)/jitprof-bridge: $(wildcard resolve/bridge/program/*) resolve/bridge/protocol.h
	@mkdir -p $(@D)
	$(CC) $(BRIDGE_FLAGS) $(WARNINGS) -r -nostdlib -o $@.o $(filter %.c,$^)
	{ nm -u $@.o; echo U __libc_start_main; echo U abort; } | sed -n 's/^ *U \(_*[a-z].*\)/void \1(void) {}/p' | \
		sort -u | $(STAND_IN) $(@D)/libc.so.6 -Wl,-soname,libc.so.6
	echo | $(STAND_IN) $(@D)/libdl.so.2 -Wl,-soname,libdl.so.2
	$(CC) -s -pie -nodefaultlibs -Wl,-z,relro,-z,now,--no-as-needed -o $@ $@.o $(@D)/libc.so.6 $(@D)/libdl.so.2

$(BUILD)/resolve/bridge/bridge.o: $(BRIDGE)/jitprof-bridge
$(BUILD)/resolve/bridge/bridge.o: private SOURCE_FLAGS += -Wa,-I$(BRIDGE)
