/*
 * Perf maps: lines of "START SIZE name". A line's order is the offset of its end.
 *
 * A map may have millions of lines when it is opened, of which a profile needs a few. Where those
 * go upward through memory, as they mostly do, a run of them gets one entry in the index, and is
 * read again when an address falls into it.
 */
#include "resolve/base/text_lines.h"
#include "resolve/jit/table_reader.h"

#define MAX_COLUMNS_WIDTH 256
#define MIN_RUN_LINES 8
#define MAX_RUN_LINES 64
#define MAX_PADDING 256
#define MAX_RUN_SPAN (16 * MIB)
/* One search may have to read all the runs. */
#define MAX_BYTES_IN_RUNS GIB

struct map_line {
	uint64_t start;
	uint64_t size;
	const char *name;
	size_t name_length;
	struct text_line whole; /* with its line end */
};

struct run {
	uint64_t offset;
	uint32_t size;
	uint32_t count;
	uint64_t hash;
	struct code_entry *entries; /* NULL until they are needed */
};

struct map_state {
	GArray *runs;
	uint64_t first_size; /* later lines are often replaced, and a run is never pruned */
	uint64_t lines_in_runs;
	bool was_contradicted;
};

/* Some bytes of the file. */
struct map_part {
	struct text_lines lines;
	const char *bytes;
	uint64_t offset;
	uint64_t skipped;
};

static inline bool parse_line(struct text_line line, struct map_line *parsed)
{
	const char *start = line.start;

	if (!text_line_take_hex(&line, &parsed->start) || !text_line_take_hex(&line, &parsed->size))
		return false;
	parsed->name = line.start;
	parsed->name_length = text_line_cut_length(line, CODE_TABLE_MAX_NAME);
	return parsed->name_length && line.start - start < MAX_COLUMNS_WIDTH;
}

bool perf_map_is_line(const char *line, const char *end)
{
	struct map_line parsed;

	return parse_line((struct text_line){ line, end }, &parsed);
}

static inline bool next_line(struct map_part *part, struct map_line *parsed)
{
	struct text_line line;

	while (text_lines_next(&part->lines, &line)) {
		if (parse_line(line, parsed) && is_usable_range(parsed->start, parsed->size)) {
			parsed->whole = (struct text_line){ line.start, part->lines.position };
			return true;
		}
		part->skipped += line.start != line.end;
	}
	return false;
}

static struct code_entry entry_of(const struct map_part *part, const struct map_line *line)
{
	return (struct code_entry){
		.start = line->start,
		.size = (uint32_t)line->size,
		.order = part->offset + (uint64_t)(line->whole.end - part->bytes),
		.record = part->offset + (uint64_t)(line->whole.start - part->bytes),
		.name_hash = code_name_hash(line->name, line->name_length),
	};
}

static void add_run(struct table_file *file, const struct map_part *part,
		    const struct map_line *lines, uint32_t count)
{
	struct map_state *state = file->reader_state;
	const struct map_line *last = &lines[count - 1];
	struct code_entry entry = entry_of(part, lines);
	struct run run = { entry.record, (uint32_t)(last->whole.end - lines->whole.start), count, 0,
			   NULL };

	entry.is_run = true;
	entry.size = (uint32_t)(last->start + last->size - lines->start);
	entry.record = state->runs->len;
	run.hash = hash_bytes(lines->whole.start, run.size);
	g_array_append_val(state->runs, run);
	state->lines_in_runs += count;
	table_file_add_entry(file, &entry, count);
}

static void add_lines(struct table_file *file, const struct map_part *part,
		      const struct map_line *lines, uint32_t count)
{
	const struct map_state *state = file->reader_state;

	if (count >= MIN_RUN_LINES && part->offset < MIN(state->first_size, MAX_BYTES_IN_RUNS) &&
	    state->lines_in_runs + count <= CODE_INDEX_MAX_ENTRIES) {
		add_run(file, part, lines, count);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		struct code_entry entry = entry_of(part, &lines[i]);

		table_file_add_entry(file, &entry, 1);
	}
}

/* With wider gaps, a search would visit many runs where it would have met no line. */
static bool goes_on_from(const struct map_line *line, const struct map_line *before,
			 const struct map_line *first)
{
	uint64_t end = before->start + before->size;

	return line->start >= end && line->start - end <= before->size + MAX_PADDING &&
	       line->start + line->size - first->start <= MAX_RUN_SPAN;
}

static void clear_run(void *run)
{
	g_free(((struct run *)run)->entries);
}

static struct map_state *state_new(uint64_t first_size)
{
	struct map_state *state = g_new(struct map_state, 1);

	*state = (struct map_state){ .runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
				     .first_size = first_size };
	g_array_set_clear_func(state->runs, clear_run);
	return state;
}

static void free_state(void *state)
{
	g_array_unref(((struct map_state *)state)->runs);
	g_free(state);
}

__attribute__((flatten)) static uint64_t parse_lines(struct table_file *file, const char *bytes,
						     size_t size)
{
	struct map_part part = { text_lines_of(bytes, size), bytes, file->status.consumed, 0 };
	struct map_line lines[MAX_RUN_LINES + 1];
	uint32_t count = 0;

	if (!file->reader_state)
		file->reader_state = state_new(file->status.size);
	for (; next_line(&part, &lines[count]); count++) {
		if (!count || (count < MAX_RUN_LINES &&
			       goes_on_from(&lines[count], &lines[count - 1], lines)))
			continue;
		add_lines(file, &part, lines, count);
		lines[0] = lines[count];
		count = 0;
	}
	add_lines(file, &part, lines, count);
	file->status.skipped += part.skipped;
	return (uint64_t)(part.lines.position - bytes);
}

/* NULL if the file no longer says the same. */
static struct code_entry *read_run(int fd, const struct run *run)
{
	g_autofree char *bytes = g_malloc(run->size);
	g_autofree struct code_entry *entries = g_new(struct code_entry, run->count);
	struct map_part part = { text_lines_of(bytes, run->size), bytes, run->offset, 0 };
	struct map_line line;

	if (!read_at(fd, run->offset, bytes, run->size) ||
	    hash_bytes(bytes, run->size) != run->hash)
		return NULL;
	for (uint32_t i = 0; i < run->count; i++) {
		if (!next_line(&part, &line))
			return NULL;
		entries[i] = entry_of(&part, &line);
	}
	return g_steal_pointer(&entries);
}

const struct code_entry *perf_map_search_run(void *context, const struct code_entry *entry,
					     uint64_t address)
{
	const struct table_file *file = context;
	struct map_state *state = file->reader_state;
	struct run *run = &g_array_index(state->runs, struct run, entry->record);

	if (!run->entries && !state->was_contradicted)
		run->entries = read_run(file->fd, run);
	if (!run->entries) {
		state->was_contradicted = true;
		return entry;
	}

	const struct code_entry *below =
		last_at_or_below(run->entries, run->count, sizeof(*entry), address);

	return below && address - below->start < below->size ? below : NULL;
}

static bool describe(struct table_file *file, const struct code_entry *entry, struct jit_code *code)
{
	char buffer[MAX_COLUMNS_WIDTH + 2 * CODE_TABLE_MAX_NAME];
	struct map_line parsed;

	if (entry->is_run ||
	    !parse_line(text_line_read(file->fd, entry->record, buffer, sizeof(buffer)), &parsed) ||
	    parsed.start != entry->start ||
	    code_name_hash(parsed.name, parsed.name_length) != entry->name_hash)
		return false;
	code->name = g_strndup(parsed.name, parsed.name_length);
	return true;
}

const struct table_reader perf_map_reader = {
	.parse = parse_lines,
	.describe = describe,
	.free_state = free_state,
	.is_text = true,
};
