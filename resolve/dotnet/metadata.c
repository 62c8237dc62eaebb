#include "resolve/dotnet/metadata.h"

#define METADATA_MAGIC 0x424a5342
#define ROOT_VERSION_SIZE 12
#define MAX_STREAMS 16
#define MAX_STREAM_NAME 32
#define MAX_BLOB_SIZE MIB
#define MAX_ROWS 0xffffff

#define WIDE_STRINGS 1
#define WIDE_GUIDS 2
#define WIDE_BLOBS 4
#define HAS_EXTRA_WORD 0x40

struct tables_header {
	uint32_t reserved;
	uint8_t version[2];
	uint8_t heap_sizes;
	uint8_t unused;
	uint64_t present;
	uint64_t sorted;
};

/* A column that points to a row in one of some tables, which its low bits choose among. */
struct reference {
	char letter;
	unsigned int tag_bits;
	uint64_t tables;
};

#define T(number) (UINT64_C(1) << (number))

static const struct reference references[] = {
	{ 'T', 0, T(0x02) },			 /* TypeDef */
	{ 'F', 0, T(0x04) },			 /* Field */
	{ 'M', 0, T(0x06) },			 /* MethodDef */
	{ 'P', 0, T(0x08) },			 /* Param */
	{ 'E', 0, T(0x14) },			 /* Event */
	{ 'Y', 0, T(0x17) },			 /* Property */
	{ 'U', 0, T(0x1a) },			 /* ModuleRef */
	{ 'A', 0, T(0x23) },			 /* AssemblyRef */
	{ 'G', 0, T(0x2a) },			 /* GenericParam */
	{ 'D', 0, T(0x30) },			 /* Document */
	{ 't', 2, T(0x02) | T(0x01) | T(0x1b) }, /* TypeDefOrRef */
	{ 'c', 2, T(0x04) | T(0x08) | T(0x17) }, /* HasConstant */
	{ 'h', 1, T(0x04) | T(0x08) },		 /* HasFieldMarshal */
	{ 'd', 2, T(0x02) | T(0x06) | T(0x20) }, /* HasDeclSecurity */
	{ 'e', 1, T(0x14) | T(0x17) },		 /* HasSemantics */
	{ 'm', 1, T(0x06) | T(0x0a) },		 /* MethodDefOrRef */
	{ 'f', 1, T(0x04) | T(0x06) },		 /* MemberForwarded */
	{ 'i', 2, T(0x26) | T(0x23) | T(0x27) }, /* Implementation */
	{ 'k', 3, T(0x06) | T(0x0a) },		 /* CustomAttributeType */
	{ 'o', 1, T(0x02) | T(0x06) },		 /* TypeOrMethodDef */
	/* ResolutionScope, MemberRefParent and HasCustomAttribute */
	{ 'r', 2, T(0x00) | T(0x1a) | T(0x23) | T(0x01) },
	{ 'p', 3, T(0x02) | T(0x01) | T(0x1a) | T(0x06) | T(0x1b) },
	{ 'a', 5,
	  T(0x00) | T(0x01) | T(0x02) | T(0x04) | T(0x06) | T(0x08) | T(0x09) | T(0x0a) | T(0x0e) |
		  T(0x11) | T(0x14) | T(0x17) | T(0x1a) | T(0x1b) | T(0x20) | T(0x23) | T(0x26) |
		  T(0x27) | T(0x28) | T(0x2a) | T(0x2b) | T(0x2c) },
};

/*
 * The columns of each table, from II.22. A digit is a size, s, g and b are indices into the heaps
 * of strings, GUIDs and blobs, and any other letter is a reference.
 */
static const char *const schemas[METADATA_TABLES] = {
	[0x00] = "2sggg",     [0x01] = "rss",  [0x02] = "4sstFM", [0x03] = "F",
	[0x04] = "2sb",	      [0x05] = "M",    [0x06] = "422sbP", [0x07] = "P",
	[0x08] = "22s",	      [0x09] = "Tt",   [0x0a] = "psb",	  [0x0b] = "2cb",
	[0x0c] = "akb",	      [0x0d] = "hb",   [0x0e] = "2db",	  [0x0f] = "24T",
	[0x10] = "4F",	      [0x11] = "b",    [0x12] = "TE",	  [0x13] = "E",
	[0x14] = "2st",	      [0x15] = "TY",   [0x16] = "Y",	  [0x17] = "2sb",
	[0x18] = "2Me",	      [0x19] = "Tmm",  [0x1a] = "s",	  [0x1b] = "b",
	[0x1c] = "2fsU",      [0x1d] = "4F",   [0x1e] = "44",	  [0x1f] = "4",
	[0x20] = "422224bss", [0x21] = "4",    [0x22] = "444",	  [0x23] = "22224bssb",
	[0x24] = "4A",	      [0x25] = "444A", [0x26] = "4sb",	  [0x27] = "44ssi",
	[0x28] = "44si",      [0x29] = "TT",   [0x2a] = "22os",	  [0x2b] = "mb",
	[0x2c] = "Gt",	      [0x30] = "bgbg", [0x31] = "Db",
};

static bool is_wide_reference(const struct metadata *metadata, char letter)
{
	const struct reference *reference = references;

	while (reference->letter != letter)
		reference++;
	for (uint64_t left = reference->tables; left; left &= left - 1) {
		if (metadata->tables[__builtin_ctzll(left)].rows >> (16 - reference->tag_bits))
			return true;
	}
	return false;
}

static uint8_t column_size(const struct metadata *metadata, uint8_t heap_sizes, char letter)
{
	switch (letter) {
	case '2':
		return 2;
	case '4':
		return 4;
	case 's':
		return heap_sizes & WIDE_STRINGS ? 4 : 2;
	case 'g':
		return heap_sizes & WIDE_GUIDS ? 4 : 2;
	case 'b':
		return heap_sizes & WIDE_BLOBS ? 4 : 2;
	default:
		return is_wide_reference(metadata, letter) ? 4 : 2;
	}
}

static bool place_tables(struct metadata *metadata, uint8_t heap_sizes, uint64_t offset,
			 uint64_t end)
{
	for (size_t i = 0; i <= TABLE_METHOD_DEBUG; i++) {
		struct table_shape *table = &metadata->tables[i];
		const char *letters = schemas[i] ? schemas[i] : "";

		if (table->rows > MAX_ROWS || (table->rows && !*letters))
			return false;
		for (size_t j = 0; j < MAX_COLUMNS; j++)
			table->starts[j + 1] =
				table->starts[j] +
				(*letters ? column_size(metadata, heap_sizes, *letters++) : 0);
		table->offset = offset;
		offset += (uint64_t)table->rows * table->starts[MAX_COLUMNS];
	}
	return offset <= end;
}

static bool read_tables(struct metadata *metadata, struct extent stream)
{
	const struct byte_source *source = &metadata->source;
	struct tables_header header;
	uint64_t offset = stream.offset + sizeof(header);

	if (!stream.size || !source->read(source->context, stream.offset, &header, sizeof(header)))
		return false;
	for (uint64_t left = header.present; left; left &= left - 1, offset += sizeof(uint32_t)) {
		if (!source->read(source->context, offset,
				  &metadata->tables[__builtin_ctzll(left)].rows, sizeof(uint32_t)))
			return false;
	}
	if (header.heap_sizes & HAS_EXTRA_WORD)
		offset += sizeof(uint32_t);
	return place_tables(metadata, header.heap_sizes, offset, stream.offset + stream.size);
}

bool metadata_open(struct metadata *metadata, struct byte_source source, struct extent extent)
{
	uint64_t at = extent.offset + ROOT_VERSION_SIZE;
	struct extent tables = { 0 };

	*metadata = (struct metadata){ .source = source };
	if (!extent.size || byte_source_number(&source, extent.offset, 4) != METADATA_MAGIC)
		return false;
	/* The version's size and text are followed by two bytes of flags and two of a count. */
	at += 4 + (uint64_t)byte_source_number(&source, at, 4) + 4;
	for (uint32_t left = MIN(byte_source_number(&source, at - 2, 2), MAX_STREAMS); left;
	     left--) {
		struct extent stream = { .offset =
						 extent.offset + byte_source_number(&source, at, 4),
					 .size = byte_source_number(&source, at + 4, 4) };
		g_autofree char *name = byte_source_string(
			&source, (struct extent){ .offset = at + 8, .size = MAX_STREAM_NAME });

		if (!name || stream.offset + stream.size > extent.offset + extent.size)
			return false;
		if (!strcmp(name, "#~") || !strcmp(name, "#-"))
			tables = stream;
		else if (!strcmp(name, "#Strings"))
			metadata->strings = stream;
		else if (!strcmp(name, "#Blob"))
			metadata->blobs = stream;
		else if (!strcmp(name, "#Pdb"))
			metadata->pdb = stream;
		at += 8 + (strlen(name) / 4 + 1) * 4;
	}
	return read_tables(metadata, tables);
}

bool metadata_cell(const struct metadata *metadata, enum metadata_table table, uint32_t row,
		   size_t column, uint32_t *value)
{
	const struct table_shape *shape = &metadata->tables[table];

	*value = 0;
	return row && row <= shape->rows &&
	       metadata->source.read(metadata->source.context,
				     shape->offset +
					     (uint64_t)(row - 1) * shape->starts[MAX_COLUMNS] +
					     shape->starts[column],
				     value, shape->starts[column + 1] - shape->starts[column]);
}

char *metadata_string(const struct metadata *metadata, enum metadata_table table, uint32_t row,
		      size_t column)
{
	uint32_t index;

	if (!metadata_cell(metadata, table, row, column, &index) || index >= metadata->strings.size)
		return NULL;
	return byte_source_string(&metadata->source,
				  (struct extent){ .offset = metadata->strings.offset + index,
						   .size = metadata->strings.size - index });
}

GBytes *metadata_blob(const struct metadata *metadata, uint32_t index)
{
	const struct extent *heap = &metadata->blobs;
	uint8_t head[4];

	if (index >= heap->size)
		return NULL;

	struct byte_reader reader = { .bytes = head,
				      .size = MIN(sizeof(head), heap->size - index) };

	if (!metadata->source.read(metadata->source.context, heap->offset + index, head,
				   reader.size))
		return NULL;

	uint64_t size = blob_unsigned(&reader);
	uint64_t start = index + reader.position;

	if (reader.failed || start + size > heap->size)
		return NULL;
	return byte_source_copy(&metadata->source,
				(struct extent){ .offset = heap->offset + start, .size = size },
				MAX_BLOB_SIZE);
}

uint32_t blob_unsigned(struct byte_reader *reader)
{
	uint32_t value = byte_reader_u8(reader);
	int more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;

	if (more)
		value &= more == 1 ? 0x3f : 0x1f;
	while (more--)
		value = value << 8 | byte_reader_u8(reader);
	return value;
}

/* The sign is rotated into the lowest of 7, 14 or 29 bits. */
int32_t blob_signed(struct byte_reader *reader)
{
	size_t start = reader->position;
	uint32_t value = blob_unsigned(reader);
	size_t size = reader->position - start;
	int bits = size == 1 ? 6 : size == 2 ? 13 : 28;

	return (int32_t)(value >> 1) - (value & 1 ? 1 << bits : 0);
}
