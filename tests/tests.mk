# Test programs. tools/test builds and runs them.
WORKLOAD_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -O2 -pthread $(WARNINGS)
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c)) $(BUILD)/workloads/native_fp
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(shell find tests/unit -name '*.c')))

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
