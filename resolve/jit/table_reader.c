#include "resolve/jit/table_reader.h"

void table_file_add(struct table_file *file, uint64_t start, uint64_t size, uint64_t order,
		    uint64_t record, uint32_t name_hash)
{
	struct code_entry entry = {
		.start = start,
		.size = (uint32_t)size,
		.order = order,
		.record = record,
		.name_hash = name_hash,
	};

	if (!is_usable_range(start, size)) {
		file->status.skipped++;
	} else if (code_index_add(file->index, &entry)) {
		file->status.entries++;
		file->status.newest_order = order;
	} else {
		file->status.problem = "it has over 16 million live entries";
	}
}
