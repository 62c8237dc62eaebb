#include "user/runtime/ruby/engine.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/runtime/ruby/processor.h"

/* vm_exec_core has the code of all instructions, which takes about 20 KiB. */
#define MIN_CORE_SIZE (8 * KIB)
#define MAX_CALLEES 64
#define IDS_IN_SYMBOL_TABLE 16

enum export {
	VERSION,
	OBJECT_CLASS,
	VM,
	YJIT_IS_ON,
	ZJIT_ENTRY,
	FIRST_FUNCTION,
	PROFILE_FRAMES = FIRST_FUNCTION,
	ISEQ_EVAL,
	VM_EXEC,
	ID_TO_STRING,
	EXPORT_COUNT,
};

static const char *const export_names[EXPORT_COUNT + 1] = {
	[VERSION] = "ruby_version",	[OBJECT_CLASS] = "rb_cObject",
	[VM] = "ruby_current_vm_ptr",	[YJIT_IS_ON] = "rb_yjit_enabled_p",
	[ZJIT_ENTRY] = "rb_zjit_entry", [PROFILE_FRAMES] = "rb_profile_frames",
	[ISEQ_EVAL] = "rb_iseq_eval",	[VM_EXEC] = "rb_vm_exec",
	[ID_TO_STRING] = "rb_id2str",
};

static void note_export(const char *name, const GElf_Sym *symbol, void *addresses)
{
	bool is_function = GELF_ST_TYPE(symbol->st_info) == STT_FUNC;

	for (size_t i = 0; i < EXPORT_COUNT; i++) {
		if (is_function == (i >= FIRST_FUNCTION) && !strcmp(name, export_names[i]))
			((uint64_t *)addresses)[i] = symbol->st_value;
	}
}

static GArray *callees_of(struct mapped_file *file, uint64_t function)
{
	GArray *callees = ruby_references_of(file, function, REFERENCE_CODE);

	return g_array_set_size(callees, MIN(callees->len, MAX_CALLEES));
}

static struct function_parts parts_of(struct mapped_file *file, uint64_t function)
{
	return function_parts_find(file, function, native_names_bounds(file->names, function).size);
}

/* From 3.3 on, rb_vm_exec is hidden. Of what rb_iseq_eval calls, it has the largest callee. */
static void find_loop(struct mapped_file *file, const uint64_t *exports, struct ruby_engine *engine)
{
	g_autoptr(GArray) loops = callees_of(file, exports[VM_EXEC] ? 0 : exports[ISEQ_EVAL]);
	struct native_symbol core = { .size = MIN_CORE_SIZE };
	uint64_t loop = 0;

	if (exports[VM_EXEC])
		g_array_append_val(loops, exports[VM_EXEC]);
	for (guint i = 0; i < loops->len; i++) {
		g_autoptr(GArray) cores = callees_of(file, g_array_index(loops, uint64_t, i));

		for (guint j = 0; j < cores->len; j++) {
			uint64_t start = g_array_index(cores, uint64_t, j);
			struct native_symbol bounds = native_names_bounds(file->names, start);

			if (bounds.start == start && bounds.size > core.size) {
				core = bounds;
				loop = g_array_index(loops, uint64_t, i);
			}
		}
	}
	if (!loop)
		return;
	engine->loop = parts_of(file, loop);
	engine->core = parts_of(file, core.start);
}

static void add_symbol_table(struct ruby_engine *engine, uint64_t address)
{
	if (engine->symbol_table_count < MAX_SYMBOL_TABLE_PLACES)
		engine->symbol_tables[engine->symbol_table_count++] = address;
}

/* The table is hidden, but rb_id2str or a callee refers to the field or to the whole struct. */
static void find_symbol_tables(struct mapped_file *file, uint64_t id_to_string,
			       struct ruby_engine *engine)
{
	g_autoptr(GArray) functions =
		g_array_prepend_val(callees_of(file, id_to_string), id_to_string);

	for (guint i = 0; i < functions->len; i++) {
		g_autoptr(GArray) data = ruby_references_of(
			file, g_array_index(functions, uint64_t, i), REFERENCE_DATA);

		for (guint j = 0; j < data->len; j++) {
			add_symbol_table(engine, g_array_index(data, uint64_t, j));
			add_symbol_table(engine,
					 g_array_index(data, uint64_t, j) + IDS_IN_SYMBOL_TABLE);
		}
	}
}

void ruby_engine_read(struct mapped_file *file, struct ruby_engine *engine)
{
	uint64_t exports[EXPORT_COUNT] = { 0 };
	char version[16] = { 0 };

	elf_symbols_visit(file->elf, SHT_DYNSYM, ANY_SYMBOL, export_names, note_export, exports);
	elf_file_read(file->elf, exports[VERSION], version, sizeof(version) - 1);
	version[strspn(version, "0123456789.")] = '\0';
	*engine = (struct ruby_engine){
		.layout = file->elf->is_64_bit ? ruby_layout_find(version) : NULL,
		.object_class = exports[OBJECT_CLASS],
		.vm = exports[VM],
		.yjit_is_on = exports[YJIT_IS_ON],
		.zjit_entry = exports[ZJIT_ENTRY],
	};
	if (file->elf->is_64_bit)
		find_loop(file, exports, engine);
	if (!engine->layout) {
		g_snprintf(engine->refusal, sizeof(engine->refusal),
			   "jitprof reads 64-bit Ruby " RUBY_VERSIONS ", and this is %s",
			   *version ? version : "another");
		return;
	}
	if (exports[PROFILE_FRAMES])
		engine->context = tls_access_of_function(file, exports[PROFILE_FRAMES]);
	find_symbol_tables(file, exports[ID_TO_STRING], engine);
	if (!engine->context.model || !engine->loop.count)
		g_snprintf(engine->refusal, sizeof(engine->refusal),
			   "jitprof cannot find the %s in this build of Ruby %s",
			   engine->loop.count ? "threads' frames" : "interpreter", version);
}
