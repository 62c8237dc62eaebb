/* Between code_table and the readers of its formats. */
#pragma once

#include "resolve/jit/code_table.h"

struct table_file {
	int fd;
	uint64_t clock_offset; /* of the writer's time namespace */
	struct table_status status;
	struct code_index *index;
	void *reader_state; /* cleared with each generation */
};

struct table_reader {
	/*
	 * Takes the whole lines or records that start in `bytes`, which are the file from
	 * status.consumed on, and returns how far that moves it. 0 asks for more bytes.
	 */
	uint64_t (*parse)(struct table_file *file, const char *bytes, size_t size);
	/* Reads an entry's name and details back. False if the file no longer says the same. */
	bool (*describe)(struct table_file *file, const struct code_entry *entry,
			 struct jit_code *code);
	void (*free_state)(void *state);
	bool is_text;
};

extern const struct table_reader perf_map_reader;
extern const struct table_reader jitdump_reader;
extern const struct table_reader orc_table_reader;

static inline bool is_usable_range(uint64_t start, uint64_t size)
{
	return size && size <= UINT32_MAX && start + size >= start;
}

/* Adds an entry that stands for `count` of the file's. */
void table_file_add_entry(struct table_file *file, const struct code_entry *entry, size_t count);

/* Adds an entry, or counts it as skipped if its range makes no sense. */
void table_file_add(struct table_file *file, uint64_t start, uint64_t size, uint64_t order,
		    uint64_t record, uint32_t name_hash);

/* Its context is the table_file. Only perf maps have runs. */
run_searcher perf_map_search_run;

bool jitdump_has_magic(const char *bytes, size_t size);
bool perf_map_is_line(const char *line, const char *end);
bool orc_table_is_line(const char *line, const char *end);
