# Test programs. tools/test builds and runs them.
WORKLOAD_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -O2 -pthread $(WARNINGS) $(filter -fuse-ld=%,$(LDFLAGS))
WORKLOAD_FLAGS += $(if $(filter aarch64,$(CC_ARCH)),-mbranch-protection=standard)
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c)) $(BUILD)/workloads/native_fp
# A test with a processor's name in its path is for that one alone. The others assume x86-64.
UNIT_SOURCES := $(sort $(shell find tests/unit $(foreach other,$(OTHER_ARCHES),! -path '*$(other)*') -name '*.c'))
ifneq ($(ARCH),x86_64)
UNIT_SOURCES := $(wildcard tests/unit/*.c) $(sort $(shell find tests/unit -path '*$(ARCH)*' -name '*.c'))
endif
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/%.o)

.PHONY: workloads unit-tests print-flags print-bpf-flags

workloads: $(WORKLOADS)

$(BUILD)/workloads/%: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -fomit-frame-pointer -o $@ $<

$(BUILD)/workloads/native_fp: tests/workloads/native.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -fno-omit-frame-pointer -o $@ $<

unit-tests: $(BUILD)/unit-tests

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(filter-out $(BUILD)/user/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(shell pkg-config --libs check)

# Makes the files in tests/fixtures.
$(BUILD)/record-jvm: $(BUILD)/tests/tools/record_jvm.o $(BUILD)/tests/unit/runtime/jvm_replay.o \
		$(filter-out $(BUILD)/user/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=pread -o $@ $^ $(LIBRARIES)

# For the linters.
print-flags:
	@echo $(SOURCE_FLAGS)

print-bpf-flags:
	@echo $(BPF_FLAGS)

include tests/fuzz/fuzz.mk
-include $(UNIT_OBJECTS:.o=.d)
