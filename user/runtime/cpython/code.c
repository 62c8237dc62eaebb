#include "user/runtime/cpython/code.h"

#include "user/runtime/cpython/line_table.h"
#include "user/runtime/cpython/reads.h"

#define MAX_HEADER_SIZE 256
#define MAX_LINE_TABLE_SIZE (4 * MIB)
#define MAX_CHARACTER_SIZE 4
#define SHARED_REFERENCE_SHIFT 2

struct text {
	struct bytes characters;
	size_t character_size;
	uint8_t room[MAX_HEADER_SIZE + CPYTHON_MAX_TEXT_LENGTH * MAX_CHARACTER_SIZE];
};

struct code {
	uint64_t address;
	struct bytes header;
	struct text name;
	struct text file;
	bool was_read_late;
	/* These are known only where the plan has copied them. */
	uint64_t lines_size;
	struct bytes first_lines;
};

static struct bytes read_late(struct process *process, uint64_t address, void *room, size_t size)
{
	return (struct bytes){ .data = room,
			       .size = process_read_some(process, address, room, size) };
}

/* Returns how many bytes the string has up to its last character, or 0 if it is no string. */
static size_t locate_characters(const struct cpython_layout *layout, struct bytes object,
				struct text *text)
{
	uint64_t state = number_in(object, layout->text_state, sizeof(uint32_t));
	uint64_t length = MIN(word_in(object, layout->object_size), CPYTHON_MAX_TEXT_LENGTH);
	size_t start = state & layout->ascii_bit ? layout->ascii_data : layout->wide_data;
	size_t width = state / layout->kind_bit % 8;

	if (!(state & layout->compact_bit) || (width != 1 && width != 2 && width != 4))
		return 0;
	text->character_size = width;
	text->characters =
		(struct bytes){ .data = (const char *)object.data + start, .size = length * width };
	return start + text->characters.size;
}

/* BPF cannot copy a string whose page is not in memory. */
static bool read_text(const struct cpython_reader *reader, struct code *code, uint16_t member,
		      struct text *text)
{
	const struct cpython_layout *layout = reader->layout;
	uint64_t address = word_in(code->header, member);
	struct bytes object =
		reader->copies ? copied_at(reader->copies, address) : (struct bytes){ 0 };
	size_t size = locate_characters(layout, object, text);

	if (size && size <= object.size)
		return true;
	code->was_read_late = true;
	object = read_late(reader->process, address, text->room, layout->ascii_data);
	size = locate_characters(layout, object, text);
	return size && process_read(reader->process, address, text->room, size);
}

static bool read_names(const struct cpython_reader *reader, struct code *code)
{
	return code->header.size >= cpython_code_size(reader->layout) &&
	       read_text(reader, code, reader->layout->code_name, &code->name) &&
	       read_text(reader, code, reader->layout->code_file, &code->file);
}

static uint64_t hash_header(const struct cpython_layout *layout, struct bytes header)
{
	uint64_t version = layout->code_version
				   ? number_in(header, layout->code_version, sizeof(uint32_t))
				   : 0;
	uint64_t line = number_in(header, layout->code_first_line, sizeof(uint32_t));

	return hash_pair(hash_pair(hash_pair(word_in(header, layout->code_name),
					     word_in(header, layout->code_file)),
				   hash_pair(word_in(header, layout->code_lines),
					     word_in(header, layout->object_type))),
			 version << 32 | line);
}

static uint64_t hash_text(const struct text *text)
{
	return hash_bytes(text->characters.data, text->characters.size);
}

static uint64_t identity_of(const struct cpython_layout *layout, const struct code *code)
{
	return hash_pair(hash_pair(code->address, hash_header(layout, code->header)),
			 hash_pair(hash_text(&code->name), hash_text(&code->file)));
}

/* A freed object has no references, or has an allocator's pointer where their count was. */
static bool is_referenced(const struct cpython_layout *layout, struct bytes header)
{
	uint64_t count = word_in(header, 0);

	if (layout->is_free_threaded)
		return number_in(header, layout->local_references, sizeof(uint32_t)) ||
		       word_in(header, layout->shared_references) >> SHARED_REFERENCE_SHIFT;
	return count && (count <= UINT32_MAX || count >> USER_ADDRESS_BITS);
}

/* If the object is still there, so is all that was read through it before this call. */
static bool is_still_there(const struct cpython_reader *reader, const struct code *code)
{
	const struct cpython_layout *layout = reader->layout;
	uint8_t room[MAX_HEADER_SIZE];
	struct cpython_reader live = { .layout = layout, .process = reader->process };
	struct code now;

	now.address = code->address;
	now.header = read_late(reader->process, code->address, room, cpython_code_size(layout));
	if (!is_referenced(layout, now.header) ||
	    hash_header(layout, now.header) != hash_header(layout, code->header))
		return false;
	/* With no version, only the names tell it from a later object at the same addresses. */
	return layout->code_version ||
	       (read_names(&live, &now) && identity_of(layout, &now) == identity_of(layout, code));
}

/* Each exec() of a string can give other code the same names, at the same addresses. */
static void find_first_lines(const struct cpython_reader *reader, struct code *code)
{
	const struct cpython_layout *layout = reader->layout;
	uint64_t object = word_in(code->header, layout->code_lines);
	struct bytes copy = copied_at(reader->copies, object + layout->object_size);
	size_t start = layout->bytes_data - layout->object_size;

	code->lines_size = 0;
	code->first_lines = (struct bytes){ 0 };
	if (copy.size != CPYTHON_LINES_COPY_SIZE)
		return;
	code->lines_size = word_in(copy, 0);
	code->first_lines = (struct bytes){ .data = (const char *)copy.data + start,
					    .size = MIN(code->lines_size, copy.size - start) };
}

static bool is_sampled_table(const struct code *code, const void *table, uint64_t size)
{
	return !code->first_lines.data ||
	       (size == code->lines_size &&
		!memcmp(table, code->first_lines.data, code->first_lines.size));
}

static GArray *read_lines(const struct cpython_reader *reader, const struct code *code,
			  uint32_t first_line)
{
	const struct cpython_layout *layout = reader->layout;
	uint64_t object = word_in(code->header, layout->code_lines);
	uint64_t size;

	if (!process_read(reader->process, object + layout->object_size, &size, sizeof(size)) ||
	    size > MAX_LINE_TABLE_SIZE)
		return NULL;

	g_autofree void *table = g_malloc(size + 1);

	if (!process_read(reader->process, object + layout->bytes_data, table, size + 1) ||
	    !is_sampled_table(code, table, size))
		return NULL;
	process_charge_reads(reader->process, size / 64);
	return cpython_decode_lines(layout->minor, (struct bytes){ .data = table, .size = size },
				    first_line);
}

static void append_text(GString *string, const struct text *text)
{
	for (size_t at = 0; at < text->characters.size; at += text->character_size) {
		gunichar character =
			(gunichar)number_in(text->characters, at, text->character_size);

		g_string_append_unichar(
			string, character && g_unichar_validate(character) ? character : 0xfffd);
	}
}

static struct interpreted_function *add_function(const struct cpython_reader *reader,
						 const struct code *code, uint64_t identity)
{
	uint32_t first_line = (uint32_t)number_in(code->header, reader->layout->code_first_line,
						  sizeof(uint32_t));
	g_autoptr(GArray) lines = read_lines(reader, code, first_line);
	g_autoptr(GString) name = g_string_new(NULL);
	bool is_there = is_still_there(reader, code);

	if (code->was_read_late && !is_there)
		return NULL;
	append_text(name, &code->name);
	g_string_append_c(name, ' ');

	size_t file_start = name->len;

	append_text(name, &code->file);
	return function_table_add(
		reader->functions, identity,
		&(struct function_facts){
			.name = name->str,
			.file = name->str + file_start,
			.start_line = first_line,
			.lines = lines ? (const struct line_start *)lines->data : NULL,
			.line_count = lines && is_there ? lines->len : 0,
		});
}

struct interpreted_function *cpython_function_at(const struct cpython_reader *reader,
						 uint64_t address)
{
	struct code code;

	code.address = address;
	code.header = copied_at(reader->copies, address);
	code.was_read_late = false;
	if (!read_names(reader, &code))
		return NULL;
	find_first_lines(reader, &code);

	uint64_t lines = hash_bytes(code.first_lines.data, code.first_lines.size);
	uint64_t identity =
		hash_pair(identity_of(reader->layout, &code), hash_pair(code.lines_size, lines));
	struct interpreted_function *known = function_table_find(reader->functions, identity);

	return known ? known : add_function(reader, &code, identity);
}
