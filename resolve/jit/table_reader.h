/*
 * What a code_table shares with the reader of its format. The table hands the reader each new part
 * of the file, and the reader adds entries. Names stay in the file until `describe` asks for one.
 * When the file is rewritten, the table frees the reader's state and starts again at offset 0.
 */
#pragma once

#include "resolve/jit/code_index.h"
#include "resolve/jit/jit_code.h"

#define CODE_TABLE_MAX_NAME (4 * KIB)
#define CODE_TABLE_NEWEST UINT64_MAX

enum table_format {
	TABLE_BY_CONTENT,
	TABLE_PERF_MAP,
	TABLE_JITDUMP,
	TABLE_ORC,
};

struct table_status {
	enum table_format format;
	uint64_t size;	   /* of the file, at the last refresh */
	uint64_t consumed; /* up to the end of the last whole line or record */
	bool behind;	   /* the last refresh ran out of budget, or got no answer */
	uint64_t entries;
	uint64_t skipped; /* lines or records that could not be used */
	/* Entries are ordered by CLOCK_MONOTONIC time, and not by their place in the file. */
	bool timed;
	uint64_t newest_order;
	uint32_t generation; /* counts the times that the file was rewritten */
	uint64_t version;    /* a unique_id: new when an answer changes or jit_codes are freed */
	const char *problem; /* why the rest of the file is not read, or NULL */
};

struct table_file {
	int fd;
	uint64_t clock_offset; /* of the writer's time namespace */
	struct table_status status;
	struct code_index *index;
	void *reader_state; /* NULL until the reader sets it */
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

/* Adds an entry, or counts it as skipped if its range makes no sense. */
void table_file_add(struct table_file *file, uint64_t start, uint64_t size, uint64_t order,
		    uint64_t record, uint32_t name_hash);

bool jitdump_has_magic(const char *bytes, size_t size);
bool perf_map_is_line(const char *line, const char *end);
bool orc_table_is_line(const char *line, const char *end);
