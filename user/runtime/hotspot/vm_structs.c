#include "user/runtime/hotspot/vm_structs.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/runtime/hotspot/block_cache.h"

#define EXPORT_PREFIX "gHotSpotVM"
#define MAX_ROWS 4096
#define MAX_ROW_SIZE 256
#define MAX_NAME_SIZE 96

static const char *const export_names[EXPORT_COUNT] = {
	"Structs",
	"StructEntryArrayStride",
	"StructEntryTypeNameOffset",
	"StructEntryFieldNameOffset",
	"StructEntryTypeStringOffset",
	"StructEntryIsStaticOffset",
	"StructEntryOffsetOffset",
	"StructEntryAddressOffset",
	"Types",
	"TypeEntryArrayStride",
	"TypeEntryTypeNameOffset",
	"TypeEntrySizeOffset",
};

/* libjvm does not export these. */
enum variable {
	REDEFINITION_COUNT,
	GC_EPOCH,
	SWEEPER_TRAVERSALS,
	VARIABLE_COUNT
};

static const char *const variable_names[VARIABLE_COUNT + 1] = {
	[REDEFINITION_COUNT] = "_ZN11JvmtiExport19_redefinition_countE",
	[GC_EPOCH] = "_ZN9CodeCache9_gc_epochE",
	[SWEEPER_TRAVERSALS] = "_ZN14NMethodSweeper11_traversalsE",
};

struct tables {
	struct block_cache *memory;
	uint64_t id;
	uint64_t values[EXPORT_COUNT];
	GHashTable *fields;
};

static void note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	for (enum vm_export export = 0; export < EXPORT_COUNT; export ++) {
		if (!strcmp(name + strlen(EXPORT_PREFIX), export_names[export]))
			((struct vm_exports *)context)->addresses[export] = symbol->st_value;
	}
}

static void note_variable(const char *name, const GElf_Sym *symbol, void *context)
{
	for (size_t i = 0; i < VARIABLE_COUNT; i++) {
		if (g_str_has_prefix(name, variable_names[i]))
			((uint64_t *)context)[i] = symbol->st_value;
	}
}

struct vm_exports vm_exports_of(const struct elf_file *libjvm, struct code_counters *counters)
{
	static const char *const prefixes[] = { EXPORT_PREFIX, NULL };
	uint64_t variables[VARIABLE_COUNT] = { 0 };
	struct vm_exports exports = { 0 };

	elf_symbols_visit(libjvm, SHT_DYNSYM, DATA_SYMBOLS, prefixes, note_export, &exports);
	elf_symbols_visit(libjvm, SHT_SYMTAB, DATA_SYMBOLS, variable_names, note_variable,
			  variables);
	exports.redefinition_counter = variables[REDEFINITION_COUNT];
	/* JDK 19 has the epoch, but also a sweeper that frees code at any time. */
	counters->sweeps = variables[SWEEPER_TRAVERSALS];
	counters->markings = variables[SWEEPER_TRAVERSALS] ? 0 : variables[GC_EPOCH];
	return exports;
}

struct vm_exports vm_exports_moved(const struct vm_exports *in_file, uint64_t bias)
{
	struct vm_exports exports = *in_file;

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		exports.addresses[i] += exports.addresses[i] ? bias : 0;
	exports.redefinition_counter += exports.redefinition_counter ? bias : 0;
	return exports;
}

int64_t vm_extract(const uint8_t *object, size_t size, struct vm_field field)
{
	size_t width = CLAMP(field.width, 1, sizeof(uint64_t));
	size_t spare_bits = 64 - 8 * width;
	uint64_t value = 0;

	if (!field.exists || !field.width || field.offset > size || size - field.offset < width)
		return 0;
	for (size_t i = 0; i < width; i++)
		value |= (uint64_t)object[field.offset + i] << (8 * i);
	return (int64_t)(value << spare_bits) >> spare_bits;
}

int64_t vm_read(struct process *process, uint64_t base, struct vm_field field)
{
	uint8_t bytes[sizeof(int64_t)];

	if (!field.exists || !process_read(process, base + field.offset, bytes, field.width))
		return 0;
	field.offset = 0;
	return vm_extract(bytes, field.width, field);
}

uint64_t vm_read_word(struct process *process, uint64_t address)
{
	return (uint64_t)vm_read(process, address,
				 (struct vm_field){ .exists = true, .width = sizeof(uint64_t) });
}

void vm_read_string(struct process *process, uint64_t address, char *buffer, size_t size)
{
	buffer[process_read_some(process, address, buffer, size - 1)] = '\0';
}

static uint8_t width_of(const char *c_type)
{
	static const struct {
		const char *name;
		uint8_t width;
	} types[] = { { "int", 4 },	 { "jint", 4 },	    { "u4", 4 },   { "uint32_t", 4 },
		      { "uint", 4 },	 { "int32_t", 4 },  { "u2", 2 },   { "int16_t", 2 },
		      { "uint16_t", 2 }, { "short", 2 },    { "bool", 1 }, { "char", 1 },
		      { "u1", 1 },	 { "CompLevel", 1 } };
	const char *last_word = strrchr(c_type, ' ');

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		if (!strcmp(last_word ? last_word + 1 : c_type, types[i].name))
			return types[i].width;
	}
	return sizeof(uint64_t);
}

static uint64_t column(const struct tables *tables, const uint8_t *row, size_t stride,
		       enum vm_export which)
{
	return (uint64_t)vm_extract(
		row, stride,
		(struct vm_field){ .exists = true,
				   .width = which == EXPORT_FIELD_IS_STATIC ? 4 : 8,
				   .offset = tables->values[which] });
}

static void read_name(const struct tables *tables, uint64_t address, char name[MAX_NAME_SIZE])
{
	name[block_cache_read(tables->memory, tables->id, address, name, MAX_NAME_SIZE - 1)] = '\0';
}

/* Such a function returns false at the row that ends its table. */
typedef bool row_function(struct tables *tables, const uint8_t *row, size_t stride);

static bool add_field(struct tables *tables, const uint8_t *row, size_t stride)
{
	bool is_static = column(tables, row, stride, EXPORT_FIELD_IS_STATIC);
	char type[MAX_NAME_SIZE];
	char name[MAX_NAME_SIZE];
	char c_type[MAX_NAME_SIZE];

	read_name(tables, column(tables, row, stride, EXPORT_FIELD_TYPE_NAME), type);
	read_name(tables, column(tables, row, stride, EXPORT_FIELD_NAME), name);
	read_name(tables, column(tables, row, stride, EXPORT_FIELD_C_TYPE), c_type);

	struct vm_field field = { .exists = true,
				  .is_handle = !strcmp(c_type, "OopHandle"),
				  .width = width_of(c_type),
				  .offset = column(tables, row, stride,
						   is_static ? EXPORT_FIELD_ADDRESS
							     : EXPORT_FIELD_OFFSET) };

	g_hash_table_insert(tables->fields, g_strconcat(type, "::", name, NULL),
			    g_memdup2(&field, sizeof(field)));
	return *type;
}

static bool add_type(struct tables *tables, const uint8_t *row, size_t stride)
{
	struct vm_field size = { .exists = true,
				 .offset = column(tables, row, stride, EXPORT_TYPE_SIZE) };
	char name[MAX_NAME_SIZE];

	read_name(tables, column(tables, row, stride, EXPORT_TYPE_NAME), name);
	g_hash_table_insert(tables->fields, g_strdup(name), g_memdup2(&size, sizeof(size)));
	return *name;
}

static void read_table(struct tables *tables, uint64_t address, uint64_t stride, row_function *add)
{
	uint8_t row[MAX_ROW_SIZE];

	for (size_t i = 0; i < MAX_ROWS && stride <= sizeof(row); i++) {
		if (block_cache_read(tables->memory, tables->id, address + i * stride, row,
				     stride) < stride ||
		    !add(tables, row, stride))
			break;
	}
}

GHashTable *vm_structs_read(struct process *process, const struct vm_exports *exports)
{
	g_autofree struct block_cache *memory = block_cache_new(process);
	struct tables tables = { .memory = memory, .id = unique_id() };

	for (enum vm_export export = 0; export < EXPORT_COUNT; export ++)
		tables.values[export] = vm_read_word(process, exports->addresses[export]);
	if (!vm_read_word(process, tables.values[EXPORT_FIELDS]) ||
	    !vm_read_word(process, tables.values[EXPORT_TYPES]) ||
	    !tables.values[EXPORT_FIELD_STRIDE] || !tables.values[EXPORT_TYPE_STRIDE])
		return NULL;
	tables.fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	read_table(&tables, tables.values[EXPORT_FIELDS], tables.values[EXPORT_FIELD_STRIDE],
		   add_field);
	read_table(&tables, tables.values[EXPORT_TYPES], tables.values[EXPORT_TYPE_STRIDE],
		   add_type);
	return tables.fields;
}
