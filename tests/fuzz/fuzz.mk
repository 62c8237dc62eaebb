# libFuzzer targets and their seeds. tools/fuzz builds them, with clang and in a BUILD of their own.
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c tests/fuzz/common/*.c))
NOT_FUZZED := $(BUILD)/user/cli/% $(BUILD)/user/capture/% $(BUILD)/user/record/%

# An archive, so that each target takes only what it needs.
$(BUILD)/fuzzed.a: $(filter-out $(NOT_FUZZED),$(OBJECTS)) $(BUILD)/user/capture/kernel_symbols.o \
		$(BUILD)/tests/unit/runtime/jvm_replay.o \
		$(filter $(BUILD)/tests/fuzz/common/%,$(FUZZ_OBJECTS))
	rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/fuzzed.a
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

# Its own processor's folder takes the place of that in the archive.
$(BUILD)/fuzz-aarch64_code: tests/fuzz/aarch64_code.c $(wildcard user/arch/*.c user/arch/aarch64/*.c) $(BUILD)/fuzzed.a
	$(CC) $(SOURCE_FLAGS) -UARCH_$(ARCH) -DARCH_aarch64 $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

$(BUILD)/seeds: $(wildcard tests/fuzz/seeds/*) tests/unit/resolve/jit_names.c tests/unit/resolve/demangle.c \
		$(wildcard tests/replay/fixtures/*.xz)
	rm -rf $@ $@.new
	tests/fuzz/seeds/make $@.new
	mkdir -p $@.new/replay
	number=0; for fixture in tests/replay/fixtures/*.xz; do \
		printf "\\$$(printf %o $$number)%s" "$$fixture" > $@.new/replay/$$number; number=$$((number + 1)); \
	done
	mv $@.new $@

.SECONDARY: $(FUZZ_OBJECTS)
-include $(FUZZ_OBJECTS:.o=.d)
