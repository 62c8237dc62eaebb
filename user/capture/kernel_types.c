#include "user/capture/kernel_types.h"

#include <bpf/btf.h>

struct extraction {
	const char *names;
	const char *types;
	uint32_t *offsets; /* of the types, by the kernel's id less 1 */
	GHashTable *new_ids;
	GPtrArray *chosen; /* by the new id, less 1 */
	GString *new_types;
	GString *new_names;
};

/* With what follows it, or 0 for an unknown kind. */
static size_t size_of_record(const struct btf_type *type)
{
	static const struct {
		uint8_t once;
		uint8_t each;
	} tails[BTF_KIND_ENUM64 + 1] = {
		[BTF_KIND_INT] = { sizeof(uint32_t), 0 },
		[BTF_KIND_ARRAY] = { sizeof(struct btf_array), 0 },
		[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_UNION] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param) },
		[BTF_KIND_VAR] = { sizeof(struct btf_var), 0 },
		[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo) },
		[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag), 0 },
		[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64) },
	};
	uint16_t kind = btf_kind(type);

	return kind < G_N_ELEMENTS(tails) ? sizeof(*type) + tails[kind].once +
						    (size_t)tails[kind].each * btf_vlen(type)
					  : 0;
}

static uint32_t choose(struct extraction *extraction, uint32_t id)
{
	void *type = id ? (void *)(extraction->types + extraction->offsets[id - 1]) : NULL;

	if (type && !g_hash_table_contains(extraction->new_ids, type)) {
		g_ptr_array_add(extraction->chosen, type);
		g_hash_table_insert(extraction->new_ids, type,
				    GUINT_TO_POINTER(extraction->chosen->len));
	}
	return GPOINTER_TO_UINT(g_hash_table_lookup(extraction->new_ids, type));
}

static uint32_t copy_name(struct extraction *extraction, uint32_t offset)
{
	const char *name = extraction->names + offset;
	uint32_t new_offset = *name ? (uint32_t)extraction->new_names->len : 0;

	g_string_append_len(extraction->new_names, name, (gssize)strlen(name) + 1);
	return new_offset;
}

/* It also chooses the types that this one holds. */
static void copy_type(struct extraction *extraction, const struct btf_type *original)
{
	g_autofree struct btf_type *type = g_memdup2(original, size_of_record(original));

	type->name_off = copy_name(extraction, type->name_off);
	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = choose(extraction, type->type);
	} else if (btf_is_any_enum(type)) {
		type->info -= btf_vlen(type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = choose(extraction, btf_array(type)->type);
		btf_array(type)->index_type = choose(extraction, btf_array(type)->index_type);
	}
	for (size_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		struct btf_member *member = &btf_members(type)[i];

		member->name_off = copy_name(extraction, member->name_off);
		member->type = choose(extraction, member->type);
	}
	g_string_append_len(extraction->new_types, (const char *)type,
			    (gssize)size_of_record(type));
}

static GHashTable *names_of_structs(const struct btf *btf)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_struct(type) && type->name_off)
			g_hash_table_add(names, (char *)btf__name_by_offset(btf, type->name_off));
	}
	return names;
}

static bool list_types(struct extraction *extraction, uint32_t end, const struct btf *used)
{
	g_autoptr(GHashTable) wanted = names_of_structs(used);
	uint32_t count = 0;

	for (size_t offset = 0, size; offset < end; offset += size) {
		const struct btf_type *type = (const struct btf_type *)(extraction->types + offset);

		if (!(size = size_of_record(type)))
			return false;
		extraction->offsets[count++] = (uint32_t)offset;
		if (btf_is_struct(type) &&
		    g_hash_table_contains(wanted, extraction->names + type->name_off))
			choose(extraction, count);
	}
	return true;
}

static int extract(const struct btf_header *kernel, const struct btf *used)
{
	const char *sections = (const char *)kernel + kernel->hdr_len;
	g_autofree uint32_t *offsets = g_new(uint32_t, kernel->type_len / sizeof(struct btf_type));
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autoptr(GHashTable) new_ids = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) file = g_string_new(NULL);
	g_autoptr(GString) names = g_string_new_len("", 1);
	struct extraction extraction = { sections + kernel->str_off,
					 sections + kernel->type_off,
					 offsets,
					 new_ids,
					 chosen,
					 file,
					 names };
	struct btf_header header = { BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(header) };

	if (!list_types(&extraction, kernel->type_len, used))
		return -1;
	for (guint i = 0; i < chosen->len; i++)
		copy_type(&extraction, chosen->pdata[i]);
	header.type_len = header.str_off = (uint32_t)file->len;
	header.str_len = (uint32_t)names->len;
	g_string_prepend_len(file, (const char *)&header, sizeof(header));
	g_string_append_len(file, names->str, (gssize)names->len);
	return memory_file(file->str, file->len);
}

int kernel_types_extract(const struct btf *used)
{
	/* Mapping it saves a quarter of the time to start, but takes Linux 6.16. */
	g_autoptr(GMappedFile) mapped = g_mapped_file_new(BTF_PATH, FALSE, NULL);
	g_autofree char *copy = NULL;

	if (!mapped && !g_file_get_contents(BTF_PATH, &copy, NULL, NULL))
		return -1;
	return extract(
		(const struct btf_header *)(mapped ? g_mapped_file_get_contents(mapped) : copy),
		used);
}
