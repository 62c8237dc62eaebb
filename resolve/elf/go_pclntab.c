#include "resolve/elf/go_pclntab.h"

#include "resolve/base/byte_reader.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define FLAG_ASSEMBLY 4
#define MODULE_TEXT_OFFSET (22 * sizeof(uint64_t)) /* of runtime.moduledata.text */
#define MAX_CANDIDATES 16

struct table_header {
	uint32_t magic;
	uint8_t padding[2];
	uint8_t instruction_unit;
	uint8_t pointer_size;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t text_start;
	uint64_t names;
	uint64_t unit_files;
	uint64_t file_names;
	uint64_t value_tables;
	uint64_t functions;
};

struct function_record {
	uint32_t start;
	uint32_t name;
	uint32_t arguments_size;
	uint32_t defer_return;
	uint32_t frame_sizes;
	uint32_t files;
	uint32_t lines;
	uint32_t data_count;
	uint32_t unit;
};

struct go_table {
	struct table_header header;
	uint8_t *bytes;
	size_t size;
};

static const GElf_Shdr *find_section(const struct elf_file *file)
{
	const GElf_Shdr *section = elf_file_section(file, ".gopclntab");

	return section ? section : elf_file_section(file, ".data.rel.ro.gopclntab");
}

bool elf_is_go_program(const struct elf_file *file)
{
	return file->is_64_bit && (find_section(file) || elf_file_section(file, ".go.buildinfo"));
}

static bool has_magic(const struct table_header *header)
{
	return header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20;
}

/* A linker may leave a pointer 0 in the file, and have the loader fill it in. 0 if unknown. */
static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
	uint64_t pointer = 0;

	if (elf_file_read(file, address, &pointer, sizeof(pointer)) != sizeof(pointer) || pointer)
		return pointer;

	const GElf_Shdr *section = elf_file_section(file, ".rela.dyn");

	if (!section)
		section = elf_file_section(file, ".rela");

	g_autofree Elf64_Rela *entries = elf_file_read_section(file, section);

	for (size_t i = 0; section && entries && i < section->sh_size / sizeof(*entries); i++) {
		if (entries[i].r_offset == address && !ELF64_R_SYM(entries[i].r_info))
			return (uint64_t)entries[i].r_addend;
	}
	return 0;
}

/*
 * The table counts from runtime.text, and C code may come before that in .text. Go 1.26 has moved
 * the address from the table's header to the module's data.
 */
static uint64_t find_text_start(const struct elf_file *file, uint64_t table_address)
{
	const GElf_Shdr *module = elf_file_section(file, ".go.module");

	if (module && pointer_at(file, module->sh_addr) == table_address)
		return pointer_at(file, module->sh_addr + MODULE_TEXT_OFFSET);
	return pointer_at(file, table_address + offsetof(struct table_header, text_start));
}

/* The system's linker, which cgo uses, merges a position-independent program's table with data. */
static GElf_Shdr find_merged_table(const struct elf_file *file)
{
	const GElf_Shdr *text = elf_file_section(file, ".text");
	const GElf_Shdr *section = elf_file_section(file, ".data.rel.ro");
	g_autofree uint8_t *bytes = elf_file_read_section(file, section);
	unsigned int candidates = 0;
	struct table_header header;

	for (uint64_t i = 0; section && text && bytes && i + sizeof(header) <= section->sh_size;
	     i += sizeof(uint64_t)) {
		memcpy(&header, bytes + i, sizeof(header));
		if (!has_magic(&header) || header.pointer_size != sizeof(uint64_t))
			continue;
		if (find_text_start(file, section->sh_addr + i) - text->sh_addr < text->sh_size)
			return (GElf_Shdr){ .sh_addr = section->sh_addr + i,
					    .sh_offset = section->sh_offset + i,
					    .sh_size = section->sh_size - i };
		if (++candidates == MAX_CANDIDATES)
			break;
	}
	return (GElf_Shdr){ 0 };
}

struct go_table *go_table_load(const struct elf_file *file)
{
	if (!elf_is_go_program(file))
		return NULL;

	const GElf_Shdr *own = find_section(file);
	GElf_Shdr section = own ? *own : find_merged_table(file);
	struct go_table table = { .bytes = elf_file_read_section(file, &section),
				  .size = section.sh_size };

	if (table.bytes && table.size >= sizeof(table.header))
		memcpy(&table.header, table.bytes, sizeof(table.header));
	if (has_magic(&table.header) && !table.header.text_start)
		table.header.text_start = find_text_start(file, section.sh_addr);
	/* A guess at the start would give every function another's name. */
	if (!has_magic(&table.header) || !table.header.text_start) {
		g_free(table.bytes);
		return NULL;
	}
	return g_memdup2(&table, sizeof(table));
}

void go_table_free(struct go_table *table)
{
	if (!table)
		return;
	g_free(table->bytes);
	g_free(table);
}

static struct byte_reader reader_at(const struct go_table *table, uint64_t offset)
{
	struct byte_reader reader = { .bytes = table->bytes, .size = table->size };

	byte_reader_seek(&reader, offset);
	return reader;
}

static uint32_t word_at(const struct go_table *table, uint64_t offset)
{
	struct byte_reader reader = reader_at(table, offset);

	return byte_reader_u32(&reader);
}

static const char *string_at(const struct go_table *table, uint64_t offset)
{
	struct byte_reader reader = reader_at(table, offset);

	return byte_reader_string(&reader);
}

/* Pairs of a change in the value and the length of code for which it holds. -1 if there is none. */
static int32_t value_at(const struct go_table *table, uint32_t values, uint64_t offset)
{
	struct byte_reader reader = reader_at(table, table->header.value_tables + values);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; values && byte_reader_left(&reader);) {
		uint64_t change = byte_reader_leb128(&reader);

		if (!change && end)
			break;
		value += (uint32_t)zigzag_decode(change);
		end += byte_reader_leb128(&reader) * table->header.instruction_unit;
		if (offset < end)
			return (int32_t)value;
	}
	return -1;
}

/* The index holds a start and a record's offset for each function, and then the last one's end. */
static uint64_t index_word(const struct go_table *table, uint64_t function, unsigned int word)
{
	return word_at(table, table->header.functions + (2 * function + word) * sizeof(uint32_t));
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *found)
{
	const struct table_header *header = &table->header;
	uint64_t offset = address - header->text_start;
	uint64_t low = 0;
	struct function_record record;

	for (uint64_t high = MIN(header->function_count, table->size); low + 1 < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (index_word(table, middle, 0) <= offset)
			low = middle;
		else
			high = middle;
	}

	uint64_t start = index_word(table, low, 0);
	uint64_t end = index_word(table, low + 1, 0);
	struct byte_reader reader = reader_at(table, header->functions + index_word(table, low, 1));
	const void *bytes = byte_reader_take(&reader, sizeof(record));

	if (!bytes || offset < start || offset >= end)
		return false;
	memcpy(&record, bytes, sizeof(record));
	/* The start line, since Go 1.20, and the function's kind. */
	byte_reader_take(&reader, (header->magic == MAGIC_1_20 ? sizeof(uint32_t) : 0) + 1);

	uint8_t flags = byte_reader_u8(&reader);
	uint64_t file = record.unit + (uint64_t)value_at(table, record.files, offset - start);
	int32_t line = value_at(table, record.lines, offset - start);

	*found = (struct go_function){
		.start = header->text_start + start,
		.size = end - start,
		.name = string_at(table, header->names + record.name),
		.file = string_at(table, header->file_names +
						 word_at(table, header->unit_files +
									file * sizeof(uint32_t))),
		.line = (uint32_t)MAX(line, 0),
		.frame_size = value_at(table, record.frame_sizes, offset - start),
		.is_assembly = flags & FLAG_ASSEMBLY,
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stacks = flags & FLAG_WRITES_SP,
	};
	return *found->name;
}

bool go_table_find_assembly(const struct go_table *table, const char *name,
			    struct go_function *found)
{
	const struct table_header *header = &table->header;
	uint64_t count = MIN(header->function_count, table->size / (2 * sizeof(uint32_t)));
	unsigned int candidates = 0;

	for (uint64_t i = 0; i < count && candidates < MAX_CANDIDATES; i++) {
		uint64_t record = header->functions + index_word(table, i, 1);
		uint32_t offset = word_at(table, record + offsetof(struct function_record, name));
		struct byte_reader reader = reader_at(table, header->names + offset);
		const char *text = byte_reader_take(&reader, strlen(name) + 1);

		if (!text || memcmp(text, name, strlen(name) + 1) != 0)
			continue;
		if (go_table_find(table, header->text_start + index_word(table, i, 0), found) &&
		    found->is_assembly)
			return true;
		candidates++;
	}
	return false;
}
