#include "resolve/dotnet/pe_image.h"

#include <zlib.h>

#define DOS_MAGIC 0x5a4d
#define PE_MAGIC 0x4550
#define PE32_PLUS_MAGIC 0x20b
#define CODEVIEW_MAGIC 0x53445352
#define EMBEDDED_PDB_MAGIC 0x4244504d

#define PE_HEADER_POINTER 0x3c
#define PE_SECTION_COUNT 6
#define PE_OPTIONAL_SIZE 20
#define PE_OPTIONAL_HEADER 24
#define PE32_DIRECTORIES 96
#define PE32_PLUS_DIRECTORIES 112
#define DEBUG_DIRECTORY 6
#define CLI_DIRECTORY 14
#define CLI_METADATA 8

#define DEBUG_CODEVIEW 2
#define DEBUG_EMBEDDED_PDB 17
#define GUID_SIZE 16
#define CODEVIEW_PATH 24
#define EMBEDDED_HEADER_SIZE 8

#define MAX_SECTIONS 96
#define MAX_DEBUG_ENTRIES 32
#define MAX_DEFLATE_RATIO 1032

struct section {
	char name[8];
	uint32_t virtual_size;
	uint32_t address;
	uint32_t size;
	uint32_t offset;
	uint32_t unused[4];
};

struct directory {
	uint32_t address;
	uint32_t size;
};

struct debug_entry {
	uint32_t flags;
	uint32_t stamp;
	uint32_t version;
	uint32_t type;
	uint32_t size;
	uint32_t address;
	uint32_t offset;
};

struct headers {
	struct byte_source source;
	bool is_mapped;
	uint64_t directories;
	size_t section_count;
	struct section sections[MAX_SECTIONS];
};

static bool read_headers(struct headers *headers)
{
	const struct byte_source *source = &headers->source;
	uint64_t start = byte_source_number(source, PE_HEADER_POINTER, 4);
	uint64_t optional = start + PE_OPTIONAL_HEADER;
	bool is_wide = byte_source_number(source, optional, 2) == PE32_PLUS_MAGIC;

	if (byte_source_number(source, 0, 2) != DOS_MAGIC ||
	    byte_source_number(source, start, 4) != PE_MAGIC)
		return false;
	headers->directories = optional + (is_wide ? PE32_PLUS_DIRECTORIES : PE32_DIRECTORIES);
	headers->section_count = byte_source_number(source, start + PE_SECTION_COUNT, 2);
	return headers->section_count <= MAX_SECTIONS &&
	       source->read(source->context,
			    optional + byte_source_number(source, start + PE_OPTIONAL_SIZE, 2),
			    headers->sections, headers->section_count * sizeof(struct section));
}

/* The result is empty unless one section holds all of it. */
static struct extent locate(const struct headers *headers, uint64_t address, uint64_t size)
{
	for (size_t i = 0; i < headers->section_count; i++) {
		const struct section *section = &headers->sections[i];
		uint64_t within = address - section->address;

		if (within < section->size && size <= section->size - within)
			return (struct extent){
				.offset = headers->is_mapped ? address : section->offset + within,
				.size = size,
			};
	}
	return (struct extent){ 0 };
}

static struct extent directory_at(const struct headers *headers, uint64_t offset)
{
	return locate(headers, byte_source_number(&headers->source, offset, 4),
		      byte_source_number(&headers->source, offset + 4, 4));
}

static struct extent directory_of(const struct headers *headers, size_t index)
{
	return directory_at(headers, headers->directories + index * sizeof(struct directory));
}

static bool open_metadata(struct pe_image *image, const struct headers *headers)
{
	struct extent cli = directory_of(headers, CLI_DIRECTORY);

	return cli.size && metadata_open(&image->metadata, headers->source,
					 directory_at(headers, cli.offset + CLI_METADATA));
}

static void note_debug_entry(struct pe_image *image, const struct headers *headers,
			     const struct debug_entry *entry)
{
	const struct byte_source *source = &headers->source;
	struct extent data = locate(headers, entry->address, entry->size);
	uint32_t magic = data.size ? byte_source_number(source, data.offset, 4) : 0;

	if (entry->type == DEBUG_EMBEDDED_PDB && magic == EMBEDDED_PDB_MAGIC)
		image->embedded_pdb = data;
	/* A ReadyToRun image also lists the symbols of its native code, under another version. */
	if (entry->type != DEBUG_CODEVIEW || magic != CODEVIEW_MAGIC || !entry->version ||
	    data.size <= CODEVIEW_PATH ||
	    !source->read(source->context, data.offset + sizeof(magic), image->pdb_id, GUID_SIZE))
		return;
	memcpy(image->pdb_id + GUID_SIZE, &entry->stamp, sizeof(entry->stamp));
	image->pdb_path = (struct extent){ .offset = data.offset + CODEVIEW_PATH,
					   .size = data.size - CODEVIEW_PATH };
}

bool pe_image_open(struct pe_image *image, struct byte_source source)
{
	struct headers headers = { .source = source };
	struct debug_entry entry;

	*image = (struct pe_image){ 0 };
	if (!read_headers(&headers))
		return false;
	headers.is_mapped = false;
	if (!open_metadata(image, &headers)) {
		headers.is_mapped = true;
		if (!open_metadata(image, &headers))
			return false;
	}

	struct extent debug = directory_of(&headers, DEBUG_DIRECTORY);

	for (size_t i = 0; i < MIN(debug.size / sizeof(entry), MAX_DEBUG_ENTRIES); i++) {
		if (source.read(source.context, debug.offset + i * sizeof(entry), &entry,
				sizeof(entry)))
			note_debug_entry(image, &headers, &entry);
	}
	return true;
}

char *pe_image_pdb_path(const struct pe_image *image)
{
	return byte_source_string(&image->metadata.source, image->pdb_path);
}

GBytes *pe_image_embedded_pdb(const struct pe_image *image)
{
	const struct byte_source *source = &image->metadata.source;
	g_autoptr(GBytes) packed = byte_source_copy(source, image->embedded_pdb, MAX_PDB_SIZE);
	uint32_t size = byte_source_number(source, image->embedded_pdb.offset + 4, 4);

	if (!packed || g_bytes_get_size(packed) <= EMBEDDED_HEADER_SIZE || !size ||
	    size > MIN(MAX_PDB_SIZE, g_bytes_get_size(packed) * MAX_DEFLATE_RATIO))
		return NULL;

	g_autofree uint8_t *bytes = g_malloc(size);
	z_stream stream = {
		.next_in = (uint8_t *)g_bytes_get_data(packed, NULL) + EMBEDDED_HEADER_SIZE,
		.avail_in = (uInt)(g_bytes_get_size(packed) - EMBEDDED_HEADER_SIZE),
		.next_out = bytes,
		.avail_out = size,
	};
	bool is_whole = inflateInit2(&stream, -MAX_WBITS) == Z_OK &&
			inflate(&stream, Z_FINISH) == Z_STREAM_END && !stream.avail_out;

	inflateEnd(&stream);
	return is_whole ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}
