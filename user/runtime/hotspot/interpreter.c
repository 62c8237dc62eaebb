#include "user/runtime/hotspot/interpreter.h"

#include "user/runtime/hotspot/processor.h"

#define MAX_INTERPRETER_SIZE (4 * MIB)
#define MIN_CODELET_SIZE 16
/* This comes after every entry and exit, so it shows that the JVM has got that far. */
#define LAST_BYTECODE "_shouldnotreachhere"

GArray *interpreter_read(struct process *process, const struct hotspot_layout *layout)
{
	uint64_t queue = (uint64_t)vm_read(process, 0, layout->interpreter);
	uint64_t buffer = (uint64_t)vm_read(process, queue, layout->queue_buffer);
	size_t size = MIN((size_t)vm_read(process, queue, layout->queue_end), MAX_INTERPRETER_SIZE);
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	g_autoptr(GArray) transitions = g_array_new(FALSE, FALSE, sizeof(struct transition));
	bool has_bytecodes = false;
	char description[64];

	if (!size || !process_read(process, buffer, bytes, size))
		return NULL;
	for (size_t offset = 0; offset < size;) {
		struct codelet codelet = { .address = buffer + offset,
					   .code = bytes + offset,
					   .size = (size_t)vm_extract(bytes + offset, size - offset,
								      layout->codelet_size),
					   .transitions = transitions };

		if (codelet.size < MIN_CODELET_SIZE || codelet.size > size - offset)
			return NULL;
		vm_read_string(process,
			       (uint64_t)vm_extract(codelet.code, codelet.size,
						    layout->codelet_description),
			       description, sizeof(description));
		transitions_find(&codelet, description);
		has_bytecodes |= !strcmp(description, LAST_BYTECODE);
		offset += codelet.size;
	}
	if (!has_bytecodes)
		return NULL;
	g_array_sort(transitions, compare_leading_u64);
	return g_steal_pointer(&transitions);
}
