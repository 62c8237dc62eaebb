/* Where the versions of .NET differ. What they all share is written beside the code that reads it.
 */
#pragma once

#include "user/process/memory.h"

#define MAX_LOADS 4

struct clr_layout {
	unsigned int major;

	/* A path is a list of offsets that 0 ends. Each is added to a pointer, which is loaded. */
	uint32_t module_image[MAX_LOADS];
	uint32_t module_path[MAX_LOADS];
	uint32_t module_allocator;
	uint32_t module_ready_to_run;
	uint32_t allocator_references;
	uint32_t entry_point_map;
	uint32_t dynamic_method_name;
	uint32_t patchpoint_size;
	uint32_t patchpoint_local_count;

	bool has_module_in_type; /* Otherwise a generic type has it in an optional slot. */
	bool has_code_data;	 /* A method then leads to the versions of its code. */
	bool has_packed_bounds;
};

/* What the runtime's file tells, by addresses in it. */
struct clr_build {
	unsigned int major; /* 0 if it does not tell */
	unsigned int minor;
	uint64_t dac_table;
	uint64_t descriptor; /* or 0 */
};

struct clr_build clr_examine(const struct elf_file *file);

/* Returns NULL for a version that jitprof does not know. */
const struct clr_layout *clr_layout_of(const struct clr_build *build);

/* From 9 on, the runtime describes some of its offsets, which a patch release may have moved. */
void clr_layout_take_descriptor(struct clr_layout *layout, struct process *process,
				uint64_t address);
