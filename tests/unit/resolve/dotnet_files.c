/* Assemblies and PDBs, which tools/make-fixtures compiles from tests/workloads. */
#include "resolve/dotnet/member_names.h"
#include "resolve/dotnet/pe_image.h"
#include "resolve/dotnet/portable_pdb.h"
#include "tests/unit/unit.h"

static GBytes *load(const char *name)
{
	g_autofree char *path = g_strconcat("tests/fixtures/", name, NULL);
	char *bytes;
	size_t size;

	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	return g_bytes_new_take(bytes, size);
}

static uint32_t row_of(const struct pe_image *image, enum metadata_table table, const char *wanted)
{
	for (uint32_t row = 1; row <= image->metadata.tables[table].rows; row++) {
		g_autofree char *name = table == TABLE_TYPE_DEF
						? metadata_type_name(&image->metadata, row)
						: metadata_method_name(&image->metadata, row);

		if (!g_strcmp0(name, wanted))
			return row;
	}
	return 0;
}

static void expect_source(const struct pe_image *image, GBytes *bytes, const char *method,
			  const char *file, uint32_t line)
{
	struct portable_pdb *pdb = portable_pdb_open(bytes, image->pdb_id);

	ck_assert(pdb);

	struct method_source source =
		portable_pdb_find(pdb, row_of(image, TABLE_METHOD_DEF, method));

	ck_assert_str_eq(source.file, file);
	ck_assert_uint_eq(source.first_line, line);
	method_source_clear(&source);
	portable_pdb_free(pdb);
}

TEST(an_assembly_names_its_nested_types_and_finds_its_lines)
{
	g_autoptr(GBytes) bytes = load("shapes.dll");
	g_autoptr(GBytes) pdb = load("shapes.pdb");
	struct pe_image image;

	ck_assert(pe_image_open(&image, byte_source_of(bytes)));
	ck_assert(row_of(&image, TABLE_TYPE_DEF, "Shop.Box`1+Lid"));
	ck_assert(!metadata_method_name(&image.metadata, 0));
	ck_assert(!metadata_method_name(&image.metadata,
					image.metadata.tables[TABLE_METHOD_DEF].rows + 1));

	g_autofree char *path = pe_image_pdb_path(&image);

	ck_assert(g_str_has_suffix(path, "shapes.pdb"));
	expect_source(&image, pdb, "wl_spin", "/mnt/app/Shapes.cs", 35);
}

TEST(an_embedded_pdb_is_read_and_another_builds_is_refused)
{
	g_autoptr(GBytes) bytes = load("chain.dll");
	g_autoptr(GBytes) other = load("shapes.pdb");
	struct pe_image image;

	ck_assert(pe_image_open(&image, byte_source_of(bytes)));

	g_autoptr(GBytes) pdb = pe_image_embedded_pdb(&image);

	expect_source(&image, pdb, "wl_leaf", "/mnt/app/Chain.cs", 20);
	ck_assert(!portable_pdb_open(other, image.pdb_id));
}

static const char *source_name(const char *type, const char *method)
{
	g_autofree char *name = state_machine_source_name(
		type, strchr(type, '`') ? (char *[]){ "X", "Y", NULL } : NULL, method);

	return name ? kept(name) : "";
}

TEST(a_state_machine_has_the_name_of_the_method_that_was_written)
{
	ck_assert_str_eq(source_name("A.B+<Run>d__3", "MoveNext"), "A.B::Run");
	ck_assert_str_eq(source_name("A.B`1+<Run>d__3`1", "MoveNext"), "A.B`1[X]::Run");
	ck_assert_str_eq(source_name("B+<>c+<<Main>b__0_0>d", "MoveNext"), "B+<>c::<Main>b__0_0");
	ck_assert_str_eq(source_name("B+<System-IA-Get>d__1", "MoveNext"), "B::System.IA.Get");
	ck_assert_str_eq(source_name("A.B+<Run>d__3", "Dispose"), "");
	ck_assert_str_eq(source_name("A.B+<>c", "MoveNext"), "");
	ck_assert_str_eq(source_name("A.B+Enumerator", "MoveNext"), "");
}
