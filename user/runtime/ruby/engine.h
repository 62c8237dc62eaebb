/* What the file that holds Ruby tells of it, even when it is stripped. Addresses are the file's. */
#pragma once

#include "user/runtime/interpreter/function_parts.h"
#include "user/runtime/interpreter/tls.h"
#include "user/runtime/ruby/layout.h"

#define MAX_SYMBOL_TABLE_PLACES 32

struct ruby_engine {
	char refusal[128]; /* empty if its frames can be read */
	const struct ruby_layout *layout;
	struct tls_access context;

	/* Each call of rb_vm_exec runs a group of frames, in vm_exec_core or in compiled code. */
	struct function_parts loop;
	struct function_parts core;

	/* One of these variables points to the names of the IDs. */
	uint64_t symbol_tables[MAX_SYMBOL_TABLE_PLACES];
	size_t symbol_table_count;

	/* Each of these variables is 0 where the build lacks it. */
	uint64_t object_class;
	uint64_t vm;
	uint64_t yjit_is_on;
	uint64_t zjit_entry;
};

void ruby_engine_read(struct mapped_file *file, struct ruby_engine *engine);
