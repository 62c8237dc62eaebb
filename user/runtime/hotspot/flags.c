#include "user/runtime/hotspot/flags.h"

#define MAX_FLAGS 4096
#define MAX_FLAG_NAME_SIZE 64

uint64_t flag_find(const struct jvm *jvm, const char *name)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t row = (uint64_t)vm_read(jvm->process, 0, layout->flags);
	int64_t count = vm_read(jvm->process, 0, layout->flag_count);
	size_t size = MIN(strlen(name) + 1, MAX_FLAG_NAME_SIZE);
	uint64_t owner = unique_id();

	for (int64_t i = 0; i < MIN(count, MAX_FLAGS); i++, row += layout->flag_size.offset) {
		char text[MAX_FLAG_NAME_SIZE];
		uint64_t address = 0;

		block_cache_read(jvm->tables, owner, row + layout->flag_name.offset, &address,
				 sizeof(address));
		if (block_cache_read(jvm->tables, owner, address, text, size) == size &&
		    !memcmp(text, name, size))
			return row;
	}
	return 0;
}

bool flag_is_on(const struct jvm *jvm, const char *name, bool if_absent)
{
	uint64_t row = flag_find(jvm, name);
	uint8_t value = if_absent;

	if (row)
		process_read(jvm->process,
			     (uint64_t)vm_read(jvm->process, row, jvm->layout.flag_address), &value,
			     sizeof(value));
	return value;
}
