# The agent that -e heap loads into a JVM. It is linked against no C library, and has flags of its own.
JVMTI_SOURCES := $(wildcard user/runtime/hotspot/jvmti/*.c)
JVMTI_LIBRARY := $(BUILD)/generated/jvmti-agent.so
JVMTI_FLAGS := -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -I. -O2 -fPIC -fvisibility=hidden -fno-stack-protector \
	$(if $(filter aarch64,$(CC_ARCH)),-mno-outline-atomics)

$(JVMTI_LIBRARY): $(JVMTI_SOURCES) $(wildcard user/runtime/hotspot/jvmti/*.h)
	@mkdir -p $(@D)
	$(CC) $(JVMTI_FLAGS) $(WARNINGS) $(filter -fuse-ld=%,$(LDFLAGS)) -shared -nostdlib -Wl,-z,nodelete,-z,noexecstack,-z,now,--hash-style=both -o $@ $(JVMTI_SOURCES)

$(BUILD)/user/runtime/hotspot/tracker/library.o: $(JVMTI_LIBRARY)
$(BUILD)/user/runtime/hotspot/tracker/library.o: private SOURCE_FLAGS += -Wa,-I$(BUILD)/generated
