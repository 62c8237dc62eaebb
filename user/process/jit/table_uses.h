/* The list of a process's tables, which the two files behind jit_tables.h share. */
#pragma once

#include "user/process/jit/live_table.h"
#include "user/process/process.h"

struct table_use {
	struct live_table *live;
	bool is_given; /* by the user */
	bool is_inherited;
	struct moment fork; /* of an inherited one */
};

struct jit_tables {
	GArray *uses; /* by precedence */
	struct live_table *own_map;
	GStrv map_paths;
	const char *left_over_path; /* one of them */
	uint64_t left_over_time;
	struct code_table *left_over; /* with all of it skipped, to tell an append from a rewrite */
	char *program_path;
	uint64_t searched_at;
	uint64_t searched_version; /* of the mappings */
	struct moment fork;
};

static inline struct table_use *use_at(const struct process *process, size_t index)
{
	return &g_array_index(process->tables->uses, struct table_use, index);
}

static inline enum table_format format_of(const struct live_table *live)
{
	return code_table_status(live->table)->format;
}
