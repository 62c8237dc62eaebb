# The replay tests, and the tool that records their fixtures. docs/internals/testing.md describes them.
REPLAY := $(BUILD)/tests/replay
REPLAY_COMMON := $(addprefix $(REPLAY)/,calls.o fixture.o host.o pipeline.o records.o)
REPLAY_CAPTURE := $(filter $(BUILD)/user/capture/%,$(OBJECTS))
REPLAY_PRODUCT := $(REPLAY_COMMON) $(REPLAY)/capture_stand_in.o $(REPLAY)/product.a $(REPLAY)/capture.a

.PHONY: check replay-tests

check: unit-tests replay-tests
	$(BUILD)/unit-tests
	$(BUILD)/replay-tests

replay-tests: $(BUILD)/replay-tests

$(REPLAY)/renames: tests/replay/calls.h
	@mkdir -p $(@D)
	sed -n 's/^typeof(\(.*\)) .*/\1 replay_\1/p' $< > $@

# The first pass undoes _FORTIFY_SOURCE. The second also renames a definition, which has to yield.
$(REPLAY)/product.a: $(filter-out $(REPLAY_CAPTURE) %/main.o,$(OBJECTS)) $(REPLAY)/renames
	rm -f $@
	$(AR) qc $@ $(filter %.o,$^)
	$(OBJCOPY) --redefine-sym __open_2=open --redefine-sym __read_chk=read --redefine-sym __pread_chk=pread $@
	$(OBJCOPY) --redefine-syms $(REPLAY)/renames --weaken-symbol replay_file_proxy_statfs $@

$(REPLAY)/capture.a: $(filter-out %/capture.o,$(REPLAY_CAPTURE))
	@mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^

REPLAY_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ -Wl,--start-group $^ -Wl,--end-group $(LIBRARIES)

$(BUILD)/replay-tests: $(REPLAY)/tests.o $(REPLAY_PRODUCT)
	$(REPLAY_LINK) $(shell pkg-config --libs check)

$(BUILD)/fuzz-replay: $(BUILD)/tests/fuzz/replay.o $(BUILD)/tests/fuzz/common/fuzz.o $(REPLAY_PRODUCT)
	$(REPLAY_LINK) -fsanitize=fuzzer

$(BUILD)/record-fixture: $(addprefix $(REPLAY)/,record.o live_source.o elf_pruning.o) $(REPLAY_COMMON) \
		$(REPLAY_CAPTURE) $(REPLAY)/product.a
	$(REPLAY_LINK)

-include $(wildcard $(REPLAY)/*.d)
