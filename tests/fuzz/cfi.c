/* The input is an .eh_frame section, and also the stack that its rules are applied to. */
#include "tests/fuzz/common/fuzz.h"
#include "user/unwind/by_rule.h"
#include "user/unwind/cfi_program.h"

#define SECTION_ADDRESS 0x1000
#define CODE_SIZE 64

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct eh_frame *eh_frame = eh_frame_of_bytes(bytes, size, SECTION_ADDRESS);
	struct snapshot snapshot = { .stack[0] = { .bytes = bytes, .size = size } };

	for (uint64_t address = 0; address < CODE_SIZE; address += 3) {
		struct cursor cursor = cursor_start(NULL, &snapshot);
		struct rule *rule = cfi_program_run(eh_frame, address);

		if (rule_apply(rule, &cursor) == STEP_FAILED)
			require(!cursor_pc(&cursor) && !cursor_sp(&cursor));
		rule_free(rule);
	}
	eh_frame_free(eh_frame);
	return 0;
}
