#include "resolve/jit/code_table.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "resolve/base/text_lines.h"

#define CHUNK_SIZE (64 * KIB)
#define EDGE_SIZE (2 * KIB)
#define MAX_SIZE_TO_COMPARE_WHOLE (4 * MIB)
#define MAX_CACHED_CODES 16384

struct code_table {
	struct table_file file;
	enum table_format requested_format;
	GHashTable *codes; /* code_entry to jit_code */
	uint64_t modified_at;
	/* Checksums of what was read, by which a rewrite is told from an append. */
	uint64_t edges_checksum;
	uint64_t whole_checksum;
	bool lacks_edges_checksum;
	bool has_whole_checksum;
	bool is_all_skipped;
	bool was_contradicted;
	bool took_unfinished_line;
};

static const struct table_reader *const readers[] = {
	[TABLE_PERF_MAP] = &perf_map_reader,
	[TABLE_JITDUMP] = &jitdump_reader,
	[TABLE_ORC] = &orc_table_reader,
};

static guint hash_entry(const void *key)
{
	const struct code_entry *entry = key;

	return (guint)hash_pair(entry->start, entry->record);
}

static gboolean is_same_entry(const void *left, const void *right)
{
	const struct code_entry *first = left;
	const struct code_entry *second = right;

	return first->start == second->start && first->record == second->record &&
	       first->size == second->size;
}

static void release_contents(struct code_table *table)
{
	if (table->file.reader_state)
		readers[table->file.status.format]->free_state(table->file.reader_state);
	table->file.reader_state = NULL;
	g_clear_pointer(&table->file.index, code_index_free);
	g_hash_table_remove_all(table->codes);
}

static void start_generation(struct code_table *table, uint32_t generation)
{
	release_contents(table);
	table->file.index = code_index_new();
	table->file.status = (struct table_status){
		.format = table->requested_format,
		.generation = generation,
		.version = unique_id(),
	};
	table->whole_checksum = table->edges_checksum = 0;
	table->has_whole_checksum = true;
	table->is_all_skipped = table->was_contradicted = table->took_unfinished_line = false;
}

struct code_table *code_table_new(int fd, enum table_format format)
{
	struct code_table *table = g_new0(struct code_table, 1);

	table->file.fd = fd;
	table->file.clock_offset = own_clock_offsets()->monotonic;
	table->requested_format = format;
	table->codes = g_hash_table_new_full(hash_entry, is_same_entry, g_free,
					     (GDestroyNotify)jit_code_free);
	start_generation(table, 0);
	return table;
}

void code_table_free(struct code_table *table)
{
	if (!table)
		return;
	release_contents(table);
	g_hash_table_unref(table->codes);
	close(table->file.fd);
	g_free(table);
}

void code_table_set_clock_offset(struct code_table *table, uint64_t offset)
{
	table->file.clock_offset = offset;
}

int code_table_fd(const struct code_table *table)
{
	return table->file.fd;
}

const struct table_status *code_table_status(const struct code_table *table)
{
	return &table->file.status;
}

static uint64_t checksum_range(int fd, uint64_t checksum, uint64_t start, uint64_t end)
{
	uint8_t buffer[16 * KIB];

	for (; start < end; start += sizeof(buffer)) {
		size_t size = MIN(sizeof(buffer), end - start);

		if (!read_at(fd, start, buffer, size))
			return UINT64_MAX;
		checksum = crc32_z(checksum, buffer, size);
	}
	return checksum;
}

static uint64_t checksum_edges(const struct code_table *table)
{
	uint64_t end = table->file.status.consumed;
	uint64_t head = MIN(end, EDGE_SIZE);

	return checksum_range(table->file.fd, checksum_range(table->file.fd, 0, 0, head),
			      MAX(head, end - head), end);
}

static bool was_rewritten(const struct code_table *table, const struct stat *now)
{
	const struct table_status *status = &table->file.status;
	uint64_t size = (uint64_t)now->st_size;

	if (table->was_contradicted || size < status->size)
		return true;
	if (size == status->size && timespec_ns(now->st_mtim) == table->modified_at)
		return false;
	if (table->took_unfinished_line)
		return true;
	if (!table->lacks_edges_checksum && checksum_edges(table) != table->edges_checksum)
		return true;
	/* Skipped lines that are written anew count, even if they are the very same. */
	if (size == status->size && table->is_all_skipped)
		return true;
	/* The time alone also changes just before an append lands. */
	return size == status->size && table->has_whole_checksum &&
	       checksum_range(table->file.fd, 0, 0, status->consumed) != table->whole_checksum;
}

/* An ORC symbol line never has a size, though its name may look like one now and then. */
static enum table_format detect_format(const char *bytes, size_t size)
{
	struct text_lines lines = text_lines_of(bytes, size);
	struct text_line line;
	size_t map_lines = 0;
	size_t orc_lines = 0;

	if (jitdump_has_magic(bytes, size))
		return TABLE_JITDUMP;
	while (text_lines_next(&lines, &line)) {
		if (perf_map_is_line(line.start, line.end))
			map_lines++;
		else if (orc_table_is_line(line.start, line.end))
			orc_lines += *line.start == '"' && !map_lines ? 4 : 1;
	}
	if (!map_lines && !orc_lines)
		return size >= CHUNK_SIZE ? TABLE_PERF_MAP : TABLE_BY_CONTENT;
	return orc_lines > map_lines ? TABLE_ORC : TABLE_PERF_MAP;
}

static uint64_t parse(struct code_table *table, const char *bytes, size_t size)
{
	struct table_status *status = &table->file.status;

	if (!status->consumed && text_is_utf16(bytes, size)) {
		status->problem = UTF16_PROBLEM;
		return 0;
	}
	if (status->format == TABLE_BY_CONTENT)
		status->format = detect_format(bytes, size);
	if (status->format == TABLE_BY_CONTENT)
		return 0;
	return readers[status->format]->parse(&table->file, bytes, size);
}

static bool is_text(const struct code_table *table)
{
	return table->file.status.format == TABLE_BY_CONTENT ||
	       readers[table->file.status.format]->is_text;
}

static void read_on(struct code_table *table, uint64_t budget)
{
	struct table_status *status = &table->file.status;
	uint64_t start = status->consumed;
	size_t capacity = CHUNK_SIZE;
	g_autofree char *buffer = g_malloc(capacity);

	status->behind = false;
	while (!status->problem && status->consumed < status->size) {
		size_t size = MIN(capacity, status->size - status->consumed);

		status->behind = status->consumed - start >= budget;
		if (status->behind || !read_at(table->file.fd, status->consumed, buffer, size))
			return;

		uint64_t used = parse(table, buffer, size);

		status->consumed += used;
		table->has_whole_checksum &=
			used <= size && status->size <= MAX_SIZE_TO_COMPARE_WHOLE;
		if (table->has_whole_checksum)
			table->whole_checksum =
				crc32_z(table->whole_checksum, (const uint8_t *)buffer, used);
		if (used)
			continue;
		if (size < capacity || !is_text(table))
			return;
		if (capacity >= CODE_TABLE_MAX_LINE) {
			status->problem = "it has a line of over 16 MiB";
			return;
		}
		capacity *= 4;
		buffer = g_realloc(buffer, capacity);
	}
}

static void note_file_state(struct code_table *table, const struct stat *now)
{
	table->file.status.version = unique_id();
	table->file.status.size = (uint64_t)now->st_size;
	table->modified_at = timespec_ns(now->st_mtim);
}

void code_table_skip_contents(struct code_table *table, uint64_t length)
{
	struct stat now;

	if (!file_status(table->file.fd, &now))
		return;
	note_file_state(table, &now);
	table->file.status.consumed = MIN(table->file.status.size, length);
	table->file.status.behind = length < table->file.status.size;
	table->edges_checksum = checksum_edges(table);
	table->has_whole_checksum = table->file.status.consumed <= MAX_SIZE_TO_COMPARE_WHOLE;
	if (table->has_whole_checksum)
		table->whole_checksum =
			checksum_range(table->file.fd, 0, 0, table->file.status.consumed);
	table->is_all_skipped = !table->file.status.behind;
}

void code_table_refresh(struct code_table *table, uint64_t budget)
{
	struct table_status *status = &table->file.status;
	struct stat now;
	uint64_t failures = passing_failures();
	bool has_status = file_status(table->file.fd, &now);
	bool is_new = has_status && was_rewritten(table, &now);

	/* A file that does not answer may have any number of new lines. */
	if (!has_status || passing_failures() != failures) {
		status->behind = true;
		status->version = unique_id();
		return;
	}
	if (is_new)
		start_generation(table, status->generation + 1);
	else if (!status->behind && (uint64_t)now.st_size == status->size &&
		 timespec_ns(now.st_mtim) == table->modified_at)
		return;
	note_file_state(table, &now);
	table->is_all_skipped = false;
	if (status->size > CODE_TABLE_MAX_BYTES)
		status->problem = "it is over 64 GiB long";
	read_on(table, budget);
	table->edges_checksum = checksum_edges(table);
	table->lacks_edges_checksum = passing_failures() != failures;
	status->behind |= table->lacks_edges_checksum;
}

void code_table_take_unfinished_line(struct code_table *table)
{
	struct table_status *status = &table->file.status;

	if (status->problem || status->behind || status->consumed >= status->size ||
	    table->took_unfinished_line || !is_text(table))
		return;

	size_t size = MIN(status->size - status->consumed, CODE_TABLE_MAX_LINE);
	g_autofree char *line = g_malloc(size + 1);

	if (!read_at(table->file.fd, status->consumed, line, size))
		return;
	line[size] = '\n';
	parse(table, line, size + 1);
	table->took_unfinished_line = true;
	status->version = unique_id();
}

static struct jit_code *describe(struct code_table *table, const struct code_entry *entry)
{
	struct jit_code *code = g_hash_table_lookup(table->codes, entry);

	if (code)
		return code;
	code = g_new(struct jit_code, 1);
	*code = (struct jit_code){
		.id = unique_id(), .start = entry->start, .size = entry->size, .order = entry->order
	};

	uint64_t failures = passing_failures();

	if (!readers[table->file.status.format]->describe(&table->file, entry, code)) {
		jit_code_free(code);
		table->was_contradicted |= passing_failures() == failures;
		return NULL;
	}
	g_hash_table_insert(table->codes, g_memdup2(entry, sizeof(*entry)), code);
	return code;
}

enum code_match code_table_find(struct code_table *table, uint64_t address, uint64_t earliest,
				uint64_t latest, struct jit_code **code)
{
	const struct code_entry *entry;
	enum code_match match =
		code_index_find(table->file.index, address, earliest, latest, &entry);

	*code = NULL;
	if (match == CODE_MATCH_NONE || match == CODE_MATCH_AMBIGUOUS)
		return match;
	*code = describe(table, entry);
	return *code ? match : CODE_MATCH_AMBIGUOUS;
}

void code_table_trim_cache(struct code_table *table)
{
	if (g_hash_table_size(table->codes) <= MAX_CACHED_CODES)
		return;
	g_hash_table_remove_all(table->codes);
	table->file.status.version = unique_id();
}

void code_table_forget(struct code_table *table, uint64_t horizon)
{
	size_t count = code_index_count(table->file.index);

	code_index_forget(table->file.index, horizon);
	if (code_index_count(table->file.index) != count)
		table->file.status.version = unique_id();
	code_table_trim_cache(table);
}

bool code_table_has_several_names(struct code_table *table, uint64_t address)
{
	const struct code_entry *entry;

	return table->file.status.format != TABLE_ORC &&
	       code_index_find(table->file.index, address, 0, CODE_TABLE_NEWEST, &entry) ==
		       CODE_MATCH_AMBIGUOUS;
}
