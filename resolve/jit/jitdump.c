/*
 * Jitdump files. An entry's record is the first of the line and unwind records that lead up to its
 * load record, so that all of them can be read back when a sample first needs them.
 */
#include "resolve/base/byte_reader.h"
#include "resolve/jit/table_reader.h"

#define JITDUMP_MAGIC 0x4A695444
#define FILE_HEADER_SIZE 40
#define FLAG_CPU_CLOCK 1
#define RECORD_HEADER_SIZE 16
#define LOAD_FIELDS_SIZE 40
#define MAX_RECORD_SIZE (64 * MIB)
#define MAX_RECORDS_PER_LOAD 8
#define MAX_LOAD_HEAD_SIZE (RECORD_HEADER_SIZE + LOAD_FIELDS_SIZE + CODE_TABLE_MAX_NAME)
#define ELF_HEADER_SIZE 64
#define V8_HEADER_PADDING 0xdeadbeef

enum record_type {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES,
	RECORD_CLOSE,
	RECORD_UNWIND,
};

struct record {
	uint32_t type;
	uint32_t size;
	uint64_t time;
	struct byte_reader body;
};

struct load {
	uint64_t address;
	uint64_t size;
	uint64_t index;
	const char *name;
	size_t name_length;
};

/* The records that lead up to a load. */
struct group {
	uint64_t start; /* 0 if no record is waiting for a load */
	unsigned int size;
};

struct indexed_load {
	uint64_t index; /* the key */
	uint64_t record;
	uint32_t name_hash;
	bool is_repeated;
};

struct jitdump {
	struct group group;
	uint64_t first_record;
	GHashTable *loads; /* of indexed_load; NULL until the first move, as few writers make any */
	/* What the line records have shown of their writer; see line_shift. */
	bool has_unshifted_lines;
	bool has_shifted_lines;
};

bool jitdump_has_magic(const char *bytes, size_t size)
{
	struct byte_reader reader = { .bytes = (const uint8_t *)bytes, .size = size };
	uint32_t magic = byte_reader_u32(&reader);

	return magic == JITDUMP_MAGIC || magic == GUINT32_SWAP_LE_BE(JITDUMP_MAGIC);
}

/* The body is cut where the bytes end. */
static struct record record_at(const void *bytes, size_t size)
{
	struct record record = { .body = { .bytes = bytes, .size = size } };

	record.type = byte_reader_u32(&record.body);
	record.size = byte_reader_u32(&record.body);
	record.time = byte_reader_u64(&record.body);
	record.body.size = CLAMP(record.size, record.body.position, size);
	return record;
}

static bool parse_load(struct byte_reader *body, struct load *load)
{
	byte_reader_take(body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, vma */
	load->address = byte_reader_u64(body);
	load->size = byte_reader_u64(body);
	load->index = byte_reader_u64(body);

	size_t left = byte_reader_left(body);

	load->name = byte_reader_take(body, 0);
	load->name_length = left ? strnlen(load->name, MIN(left, CODE_TABLE_MAX_NAME)) : 0;
	return load->name_length;
}

/* The specification only recommends CLOCK_MONOTONIC, so the first record has to look like it. */
static uint64_t order_of(struct table_file *file, const struct record *record, uint64_t end)
{
	struct table_status *status = &file->status;
	uint64_t time = record->time ? record->time - file->clock_offset : 0;

	if (!status->entries && (!time || time > clock_now(CLOCK_MONOTONIC)))
		status->timed = false;
	return status->timed ? MAX(time, status->newest_order) : end;
}

/* Gives the offset of the first record in this one's group. */
static uint64_t join_group(struct group *group, const struct record *record, uint64_t offset)
{
	uint64_t start = group->start ? group->start : offset;

	if (record->type == RECORD_LOAD)
		*group = (struct group){ 0 };
	else if (++group->size >= MAX_RECORDS_PER_LOAD || !group->start)
		*group = (struct group){ .start = offset, .size = 1 };
	return start;
}

static guint hash_index(const void *index)
{
	return (guint)hash_pair(0, *(const uint64_t *)index);
}

static void index_load(struct jitdump *dump, const struct load *load, uint64_t record)
{
	struct indexed_load indexed = {
		.index = load->index,
		.record = record,
		.name_hash = code_name_hash(load->name, load->name_length),
		.is_repeated = g_hash_table_contains(dump->loads, &load->index),
	};

	if (is_usable_range(load->address, load->size) &&
	    g_hash_table_size(dump->loads) < CODE_INDEX_MAX_ENTRIES)
		g_hash_table_add(dump->loads, g_memdup2(&indexed, sizeof(indexed)));
}

static void index_earlier_loads(struct table_file *file, uint64_t end)
{
	struct jitdump *dump = file->reader_state;
	struct group group = { 0 };
	uint8_t bytes[MAX_LOAD_HEAD_SIZE];
	struct load load;

	dump->loads = g_hash_table_new_full(hash_index, g_int64_equal, g_free, NULL);
	for (uint64_t offset = dump->first_record; offset < end;) {
		size_t size = MIN(sizeof(bytes), end - offset);

		if (size < RECORD_HEADER_SIZE || !read_at(file->fd, offset, bytes, size))
			return;

		struct record record = record_at(bytes, size);
		uint64_t start = join_group(&group, &record, offset);

		if (record.type == RECORD_LOAD && parse_load(&record.body, &load))
			index_load(dump, &load, start);
		offset += MAX(record.size, RECORD_HEADER_SIZE);
	}
}

static void add_load(struct table_file *file, struct record *record, uint64_t offset,
		     uint64_t group_start)
{
	struct jitdump *dump = file->reader_state;
	struct load load;

	if (!parse_load(&record->body, &load)) {
		file->status.skipped++;
		return;
	}
	table_file_add(file, load.address, load.size, order_of(file, record, offset + record->size),
		       group_start, code_name_hash(load.name, load.name_length));
	if (dump->loads)
		index_load(dump, &load, group_start);
}

/* The old address may hold other code by now, so it counts only if the index is not unique. */
static bool find_moved(struct table_file *file, uint64_t index, uint64_t from,
		       struct indexed_load *moved)
{
	const struct jitdump *dump = file->reader_state;
	const struct indexed_load *load = g_hash_table_lookup(dump->loads, &index);
	const struct code_entry *entry;

	if (!load)
		return false;
	*moved = *load;
	if (!load->is_repeated)
		return true;
	code_index_find(file->index, from, CODE_TABLE_NEWEST, CODE_TABLE_NEWEST, &entry);
	if (!entry || entry->start != from)
		return false;
	moved->record = entry->record;
	moved->name_hash = entry->name_hash;
	return true;
}

static void add_move(struct table_file *file, struct record *record, uint64_t offset)
{
	const struct jitdump *dump = file->reader_state;

	byte_reader_take(&record->body, 2 * sizeof(uint32_t) + sizeof(uint64_t));

	uint64_t from = byte_reader_u64(&record->body);
	uint64_t to = byte_reader_u64(&record->body);
	uint64_t size = byte_reader_u64(&record->body);
	uint64_t index = byte_reader_u64(&record->body);
	struct indexed_load moved;

	if (!dump->loads)
		index_earlier_loads(file, offset);
	if (record->body.failed || !find_moved(file, index, from, &moved))
		file->status.skipped++;
	else
		table_file_add(file, to, size, order_of(file, record, offset + record->size),
			       moved.record, moved.name_hash);
}

static void note_first_line(struct jitdump *dump, struct byte_reader body)
{
	uint64_t address = byte_reader_u64(&body);
	uint64_t count = byte_reader_u64(&body);
	uint64_t offset = byte_reader_u64(&body) - address;

	if (body.failed || !count)
		return;
	dump->has_unshifted_lines |= offset < ELF_HEADER_SIZE;
	dump->has_shifted_lines |= offset == ELF_HEADER_SIZE;
}

static void add_record(struct table_file *file, struct record *record, uint64_t offset)
{
	struct jitdump *dump = file->reader_state;
	uint64_t group_start = join_group(&dump->group, record, offset);

	if (record->type == RECORD_LOAD)
		add_load(file, record, offset, group_start);
	else if (record->type == RECORD_MOVE)
		add_move(file, record, offset);
	else if (record->type == RECORD_LINES)
		note_first_line(dump, record->body);
	else if (record->type > RECORD_UNWIND)
		file->status.skipped++;
}

static uint64_t parse_header(struct table_file *file, const char *bytes, size_t size)
{
	struct byte_reader header = { .bytes = (const uint8_t *)bytes, .size = size };
	uint32_t magic = byte_reader_u32(&header);

	byte_reader_u32(&header); /* version */

	uint32_t header_size = byte_reader_u32(&header);

	byte_reader_u32(&header); /* machine */

	uint32_t padding = byte_reader_u32(&header);

	byte_reader_seek(&header, FILE_HEADER_SIZE - sizeof(uint64_t));
	file->status.timed = !(byte_reader_u64(&header) & FLAG_CPU_CLOCK);
	if (header.failed || (magic == JITDUMP_MAGIC && header_size > file->status.size))
		return 0;
	if (magic != JITDUMP_MAGIC) {
		file->status.problem = "it is not a little-endian jitdump";
		return 0;
	}

	struct jitdump dump = { .first_record = MAX(header_size, FILE_HEADER_SIZE),
				.has_shifted_lines = padding == V8_HEADER_PADDING };

	file->reader_state = g_memdup2(&dump, sizeof(dump));
	return dump.first_record;
}

static uint64_t parse_records(struct table_file *file, const char *bytes, size_t size)
{
	uint64_t used = 0;

	if (!file->reader_state)
		return parse_header(file, bytes, size);
	while (used + RECORD_HEADER_SIZE <= size) {
		struct record record = record_at(bytes + used, size - used);
		uint64_t offset = file->status.consumed + used;

		if (record.size < RECORD_HEADER_SIZE) {
			/* Zeroes are room that the writer has set aside and may still fill. */
			if (record.size || record.type)
				file->status.problem = "a record is shorter than its own header";
			break;
		}
		if (offset + record.size > file->status.size ||
		    MIN(MAX_LOAD_HEAD_SIZE, record.size) > size - used)
			break;
		add_record(file, &record, offset);
		used += record.size;
	}
	return used;
}

static void read_lines(struct byte_reader body, uint64_t address, struct jit_code *code)
{
	if (byte_reader_u64(&body) != address)
		return;

	uint64_t count = byte_reader_u64(&body);
	const char *file = "";

	code->lines = g_array_new(FALSE, FALSE, sizeof(struct jit_line));
	code->files = g_string_chunk_new(256);
	for (uint64_t i = 0; i < count; i++) {
		struct jit_line line = { .offset = byte_reader_u64(&body) - address };

		line.line = byte_reader_u32(&body);
		byte_reader_u32(&body); /* discriminator */

		const char *name = byte_reader_string(&body);

		if (body.failed)
			break;
		if (strcmp(name, "\xff") != 0) /* which stands for the same file again */
			file = g_string_chunk_insert_const(code->files, name);
		line.file = file;
		g_array_append_val(code->lines, line);
	}
	g_array_sort(code->lines, compare_leading_u64);
}

/*
 * Against the specification, LLVM and V8 add the size of an ELF header to each line's address.
 * They are known by V8's header, by a first line at that very offset, or by a line past the code's
 * end. One line in the first bytes of any function shows that the writer adds nothing.
 */
static uint64_t line_shift(const struct jitdump *dump, const struct jit_code *code)
{
	uint64_t first = g_array_index(code->lines, struct jit_line, 0).offset;
	uint64_t last = g_array_index(code->lines, struct jit_line, code->lines->len - 1).offset;

	if (dump->has_unshifted_lines || first < ELF_HEADER_SIZE)
		return 0;
	return dump->has_shifted_lines || last > code->size ? ELF_HEADER_SIZE : 0;
}

static void correct_lines(const struct jitdump *dump, struct jit_code *code)
{
	if (!code->lines || !code->lines->len)
		return;

	uint64_t shift = line_shift(dump, code);

	for (guint i = 0; i < code->lines->len; i++)
		g_array_index(code->lines, struct jit_line, i).offset -= shift;
}

static void read_unwind(struct byte_reader body, struct jit_code *code)
{
	uint64_t size = byte_reader_u64(&body);
	uint64_t header_size = byte_reader_u64(&body);

	byte_reader_u64(&body); /* mapped size */

	/* Every known writer puts .eh_frame first and its header last. */
	const void *bytes = byte_reader_take(&body, size);

	if (bytes && header_size < size)
		code->eh_frame = g_bytes_new(bytes, size - header_size);
}

static bool read_load(const struct jitdump *dump, struct byte_reader body,
		      const struct code_entry *entry, struct byte_reader lines,
		      struct jit_code *code)
{
	struct load load;

	if (!parse_load(&body, &load) ||
	    code_name_hash(load.name, load.name_length) != entry->name_hash)
		return false;
	code->name = g_strndup(load.name, load.name_length);
	byte_reader_string(&body);

	const void *bytes = byte_reader_take(&body, code->size);

	if (bytes)
		code->bytes = g_bytes_new(bytes, code->size);
	if (lines.bytes)
		read_lines(lines, load.address, code);
	correct_lines(dump, code);
	return true;
}

static bool describe(struct table_file *file, const struct code_entry *entry, struct jit_code *code)
{
	g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
	struct byte_reader lines = { 0 };
	uint64_t offset = entry->record;

	for (int i = 0; i <= MAX_RECORDS_PER_LOAD; i++) {
		uint8_t header[RECORD_HEADER_SIZE];

		if (!read_at(file->fd, offset, header, sizeof(header)))
			return false;

		size_t size = CLAMP(record_at(header, sizeof(header)).size, sizeof(header),
				    MAX_RECORD_SIZE);
		void *bytes = g_malloc(size);

		g_ptr_array_add(buffers, bytes);
		if (!read_at(file->fd, offset, bytes, size))
			return false;

		struct record record = record_at(bytes, size);

		if (record.type == RECORD_LOAD)
			return read_load(file->reader_state, record.body, entry, lines, code);
		if (record.type == RECORD_LINES)
			lines = record.body;
		else if (record.type == RECORD_UNWIND && !code->eh_frame)
			read_unwind(record.body, code);
		offset += record.size;
	}
	return false;
}

static void free_state(void *state)
{
	struct jitdump *dump = state;

	g_clear_pointer(&dump->loads, g_hash_table_unref);
	g_free(dump);
}

const struct table_reader jitdump_reader = {
	.parse = parse_records,
	.describe = describe,
	.free_state = free_state,
};
