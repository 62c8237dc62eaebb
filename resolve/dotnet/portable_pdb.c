#include "resolve/dotnet/portable_pdb.h"

#define METHOD_DOCUMENT 0
#define METHOD_POINTS 1
#define DOCUMENT_NAME 0
#define MAX_PATH_SIZE (4 * KIB)

struct portable_pdb {
	GBytes *bytes;
	struct metadata metadata;
};

struct portable_pdb *portable_pdb_open(GBytes *bytes, const uint8_t id[PDB_ID_SIZE])
{
	struct byte_source source = byte_source_of(bytes);
	struct portable_pdb pdb;
	uint8_t own_id[PDB_ID_SIZE];

	if (!metadata_open(&pdb.metadata, source,
			   (struct extent){ .size = g_bytes_get_size(bytes) }) ||
	    pdb.metadata.pdb.size < PDB_ID_SIZE ||
	    !source.read(source.context, pdb.metadata.pdb.offset, own_id, PDB_ID_SIZE) ||
	    memcmp(id, own_id, PDB_ID_SIZE) != 0)
		return NULL;
	pdb.bytes = g_bytes_ref(bytes);
	return g_memdup2(&pdb, sizeof(pdb));
}

void portable_pdb_free(struct portable_pdb *pdb)
{
	if (pdb)
		g_bytes_unref(pdb->bytes);
	g_free(pdb);
}

static struct byte_reader reader_of(GBytes *blob)
{
	return (struct byte_reader){ .bytes = g_bytes_get_data(blob, NULL),
				     .size = g_bytes_get_size(blob) };
}

/* A name is a separator, and then the blobs that it goes between. */
static char *document_name(const struct metadata *metadata, uint32_t row)
{
	uint32_t index;
	g_autoptr(GBytes) blob = metadata_cell(metadata, TABLE_DOCUMENT, row, DOCUMENT_NAME, &index)
					 ? metadata_blob(metadata, index)
					 : NULL;

	if (!blob || g_bytes_get_size(blob) > MAX_PATH_SIZE)
		return NULL;

	struct byte_reader reader = reader_of(blob);
	char separator[] = { (char)byte_reader_u8(&reader), '\0' };
	g_autoptr(GString) path = g_string_new(NULL);

	while (byte_reader_left(&reader) && !reader.failed && path->len <= MAX_PATH_SIZE) {
		if (reader.position > 1)
			g_string_append(path, separator);

		g_autoptr(GBytes) part = metadata_blob(metadata, blob_unsigned(&reader));

		if (part)
			g_string_append_len(path, g_bytes_get_data(part, NULL),
					    (gssize)g_bytes_get_size(part));
	}
	return reader.failed || path->len > MAX_PATH_SIZE ? NULL : g_strdup(path->str);
}

/* Reads a point's lines and columns, and moves *line to it. It returns false for a hidden one. */
static bool read_span(struct byte_reader *reader, bool is_first, int64_t *line)
{
	uint32_t height = blob_unsigned(reader);
	int64_t width = height ? blob_signed(reader) : (int64_t)blob_unsigned(reader);

	if (!height && !width)
		return false;
	*line += is_first ? (int64_t)blob_unsigned(reader) : blob_signed(reader);
	blob_unsigned(reader); /* the column */
	return true;
}

/* Returns the document of the first line, which the method is said to be in, or 0. */
static uint32_t read_points(struct byte_reader *reader, uint32_t document,
			    struct method_source *source)
{
	struct sequence_point point = { 0 };
	uint32_t own_document = 0;
	int64_t line = 0;

	blob_unsigned(reader); /* the signature of the locals */
	if (!document)
		document = blob_unsigned(reader);
	while (byte_reader_left(reader) && !reader->failed) {
		uint32_t step = blob_unsigned(reader);

		if (!step && source->points->len) {
			document = blob_unsigned(reader);
			continue;
		}

		bool is_shown = read_span(reader, !own_document, &line);

		if (is_shown && (line <= 0 || line > INT32_MAX))
			return 0;
		if (is_shown && !own_document)
			own_document = document;
		point.offset += step;
		point.line = is_shown && document == own_document ? (uint32_t)line : 0;
		if (point.line && (!source->first_line || point.line < source->first_line))
			source->first_line = point.line;
		g_array_append_val(source->points, point);
	}
	return reader->failed ? 0 : own_document;
}

struct method_source portable_pdb_find(const struct portable_pdb *pdb, uint32_t row)
{
	const struct metadata *metadata = &pdb->metadata;
	struct method_source source = { 0 };
	uint32_t document;
	uint32_t index;

	if (!metadata_cell(metadata, TABLE_METHOD_DEBUG, row, METHOD_DOCUMENT, &document) ||
	    !metadata_cell(metadata, TABLE_METHOD_DEBUG, row, METHOD_POINTS, &index))
		return source;

	g_autoptr(GBytes) blob = metadata_blob(metadata, index);

	if (!blob)
		return source;

	struct byte_reader reader = reader_of(blob);

	source.points = g_array_new(FALSE, FALSE, sizeof(struct sequence_point));
	source.file = document_name(metadata, read_points(&reader, document, &source));
	if (!source.file)
		method_source_clear(&source);
	return source;
}

void method_source_clear(struct method_source *source)
{
	g_free(source->file);
	g_clear_pointer(&source->points, g_array_unref);
	*source = (struct method_source){ 0 };
}
