/* .NET's assemblies, portable PDBs, tables of IL offsets and unwind codes. Each input is tried as
 * all. */
#include "resolve/dotnet/member_names.h"
#include "resolve/dotnet/pe_image.h"
#include "resolve/dotnet/portable_pdb.h"
#include "tests/fuzz/common/fuzz.h"
#include "user/runtime/dotnet/il_offsets.h"
#include "user/runtime/dotnet/processor.h"

#define MAX_ROWS 64

static void read_pdb(GBytes *bytes)
{
	struct byte_source source = byte_source_of(bytes);
	struct metadata metadata;
	uint8_t id[PDB_ID_SIZE];

	if (!metadata_open(&metadata, source, (struct extent){ .size = g_bytes_get_size(bytes) }) ||
	    !source.read(source.context, metadata.pdb.offset, id, sizeof(id)))
		return;

	struct portable_pdb *pdb = portable_pdb_open(bytes, id);

	for (uint32_t row = 0; pdb && row < MAX_ROWS; row++) {
		struct method_source found = portable_pdb_find(pdb, row);

		require(!found.file == !found.points);
		for (guint i = 1; found.points && i < found.points->len; i++)
			require(g_array_index(found.points, struct sequence_point, i - 1).offset <
				g_array_index(found.points, struct sequence_point, i).offset);
		method_source_clear(&found);
	}
	portable_pdb_free(pdb);
}

static void read_assembly(GBytes *bytes)
{
	struct pe_image image;

	if (!pe_image_open(&image, byte_source_of(bytes)))
		return;
	for (uint32_t row = 0; row < MAX_ROWS; row++) {
		g_autofree char *type = metadata_type_name(&image.metadata, row);

		g_free(metadata_method_name(&image.metadata, row));
		if (type)
			g_free(state_machine_source_name(type, (char *[]){ "A", "B", NULL },
							 "MoveNext"));
	}
	g_free(pe_image_pdb_path(&image));

	g_autoptr(GBytes) pdb = pe_image_embedded_pdb(&image);

	if (pdb)
		read_pdb(pdb);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(GBytes) input = g_bytes_new_static(bytes, size);
	struct bytes whole = { .data = bytes, .size = size };

	read_assembly(input);
	read_pdb(input);
	for (int is_packed = 0; is_packed <= 1; is_packed++) {
		g_autoptr(GArray) bounds = il_bounds_decode(bytes, size, is_packed);

		require(bounds->len <= 2 * size);
	}
	rule_free(dotnet_rule_in_body(whole, size % UINT8_MAX));
	rule_free(dotnet_rule_in_epilogue(whole, 0x1000, 0x800, 0x2000));
	return 0;
}
