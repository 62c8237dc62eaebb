/* The input has a WebAssembly module's binary, and the tables of one function that was optimised.
 */
#include "tests/fuzz/common/target.h"
#include "user/runtime/v8/wasm_module.h"

#define CODE_SIZE 32

enum address {
	MODULE = 0x100000,
	LIST = 0x101000,
	CODE = 0x102000,
	INSTRUCTIONS = 0x103000,
	BINARY = 0x200000,
	TABLES = 0x400000,
};

static const struct v8_layout layout = {
	.wasm = { .tables = 16,
		  .index = 44,
		  .flags = 48,
		  .kind_bits = 2,
		  .jump_table_kind = 3,
		  .inlining_size = 13 },
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct byte_reader input = { .bytes = bytes, .size = size };
	struct byte_reader positions = take_part(&input);
	struct byte_reader inlinings = take_part(&input);
	struct v8_heap heap = { .process = mock_target_new(), .layout = &layout };
	struct wasm_module_object object = { .address = MODULE,
					     .binary = BINARY,
					     .binary_size = byte_reader_left(&input) };
	const uint64_t vector[] = { LIST, LIST + WORD_SIZE, LIST + WORD_SIZE };
	const uint64_t code[] = { MODULE, INSTRUCTIONS, TABLES, CODE_SIZE,
				  positions.size | inlinings.size << 32 };

	target_write(heap.process, MODULE, vector, sizeof(vector));
	target_write(heap.process, LIST, &(uint64_t){ CODE }, WORD_SIZE);
	target_write(heap.process, CODE, code, sizeof(code));
	target_write(heap.process, TABLES, positions.bytes, positions.size);
	target_write(heap.process, TABLES + positions.size, inlinings.bytes, inlinings.size);
	target_write(heap.process, BINARY, bytes + size - object.binary_size, object.binary_size);
	target_write(heap.process, INSTRUCTIONS, "", 1);

	struct wasm_module *module = wasm_module_new(&heap, &object);

	for (uint64_t i = 0; i < CODE_SIZE; i++) {
		const struct inline_chain *site =
			wasm_module_site(module, &(struct cursor){ .was_interrupted = i % 2 },
					 INSTRUCTIONS + i, true);

		require(site);
		for (size_t j = 0; j < site->depth; j++)
			require(g_utf8_validate(site->functions[j].name, -1, NULL));
	}
	wasm_module_free(module);
	process_unref(heap.process);
	return 0;
}
