#include "user/runtime/v8/layout.h"

#include <pthread.h>

#include "resolve/elf/symbols_by_name.h"

#define CONSTANT_PREFIX "v8dbg_"
#define VERSION_PREFIX "_ZN2v88internal7Version6"
#define TAGGED_SIZE 8
/* A script's sourceURL follows its flags, which follow this or the list of lazy functions. */
#define SCRIPT_FUNCTIONS 88
#define REGEXP_ARRAY_SOURCE 24
#define FUNCTION_TYPE_COUNT 16
#define FIRST_VARIABLE_WITH_POSITIONS_FIRST 5

/* No symbol tells these. A version that is not here has not been checked, and is refused. */
static const struct version {
	uint32_t major;
	uint32_t minor;
	uint32_t regexp_kind;
	uint32_t counted_module_scope;
	uint32_t code_deoptimization_data;
	uint32_t code_flags; /* this and the next two where the symbol is missing */
	uint32_t code_size;
	uint32_t code_start;
	uint16_t allocator_buffer;
	uint16_t newest_large_object;
	bool has_flags_in_position_deltas;
	bool has_known_translations;
	struct wasm_layout wasm;
} versions[] = {
	/* Node 18, 20, 22, 24, 25 and 26 */
	{ .major = 10,
	  .minor = 2,
	  .allocator_buffer = 0xc8,
	  .newest_large_object = 0xe0 + sizeof(pthread_mutex_t),
	  .regexp_kind = 3,
	  .code_deoptimization_data = 16,
	  .wasm = { .tables = 24,
		    .index = 48,
		    .flags = 16,
		    .kind_bits = 2,
		    .jump_table_kind = 3 } },
	{ .major = 11,
	  .minor = 3,
	  .allocator_buffer = 0x50,
	  .newest_large_object = 0x68 + sizeof(pthread_mutex_t),
	  .regexp_kind = 3,
	  .code_deoptimization_data = 16,
	  .code_flags = 48,
	  .code_size = 56,
	  .code_start = 40,
	  .wasm = { .tables = 16,
		    .index = 44,
		    .flags = 80,
		    .kind_bits = 2,
		    .jump_table_kind = 3,
		    .inlining_size = 12 } },
	{ .major = 12,
	  .minor = 4,
	  .allocator_buffer = 0xa0,
	  .newest_large_object = 0x68 + sizeof(pthread_mutex_t),
	  .regexp_kind = 3,
	  .counted_module_scope = 3,
	  .code_deoptimization_data = 8,
	  .wasm = { .tables = 16,
		    .index = 44,
		    .flags = 80,
		    .kind_bits = 2,
		    .jump_table_kind = 3,
		    .inlining_size = 13 } },
	{ .major = 13,
	  .minor = 6,
	  .allocator_buffer = 0xa0,
	  .newest_large_object = 0x80,
	  .regexp_kind = 3,
	  .counted_module_scope = 5,
	  .code_deoptimization_data = 8,
	  .has_known_translations = true,
	  .wasm = { .tables = 24,
		    .index = 56,
		    .flags = 96,
		    .kind_bits = 2,
		    .jump_table_kind = 3,
		    .inlining_size = 13 } },
	{ .major = 14,
	  .minor = 1,
	  .allocator_buffer = 0xa0,
	  .newest_large_object = 0x80,
	  .regexp_kind = 3,
	  .counted_module_scope = 5,
	  .code_deoptimization_data = 8,
	  .has_flags_in_position_deltas = true,
	  .wasm = { .tables = 24,
		    .index = 56,
		    .flags = 100,
		    .kind_bits = 3,
		    .jump_table_kind = 4,
		    .inlining_size = 13 } },
	{ .major = 14,
	  .minor = 6,
	  .allocator_buffer = 0xa0,
	  .newest_large_object = 0x70,
	  .regexp_kind = 4,
	  .counted_module_scope = 5,
	  .code_deoptimization_data = 8,
	  .has_flags_in_position_deltas = true,
	  .wasm = { .tables = 24,
		    .index = 56,
		    .flags = 120,
		    .kind_bits = 3,
		    .jump_table_kind = 4,
		    .inlining_size = 13 } },
};

struct constants {
	const struct elf_file *file;
	GHashTable *values;
	const char *missing;
};

/* The last part of a field's or a type's name is its C++ type, which changes between versions. */
static void add_constant(const char *name, const GElf_Sym *symbol, void *context)
{
	struct constants *constants = context;
	const char *suffix = g_strrstr(name, "__");
	uint32_t value = 0; /* one that is 0 is in .bss, and so not in the file */

	elf_file_read(constants->file, symbol->st_value, &value, sizeof(value));
	g_hash_table_insert(constants->values,
			    g_strndup(name, suffix ? (size_t)(suffix - name) : strlen(name)),
			    GUINT_TO_POINTER(value));
}

static uint32_t optional(const struct constants *constants, const char *name, uint32_t otherwise)
{
	g_autofree char *key = g_strconcat(CONSTANT_PREFIX, name, NULL);
	void *value;

	return g_hash_table_lookup_extended(constants->values, key, NULL, &value)
		       ? GPOINTER_TO_UINT(value)
		       : otherwise;
}

/* None of these can be 0. */
static uint32_t required(struct constants *constants, const char *name, uint32_t otherwise)
{
	uint32_t value = optional(constants, name, otherwise);

	if (!value)
		constants->missing = name;
	return value;
}

static struct v8_probe probe_layout(struct constants *constants, const struct version *version)
{
	uint32_t first_function = required(constants, "type_JSFunction", 0);

	return (struct v8_probe){
		.map_type = required(constants, "class_Map__instance_type", 0),
		.first_function_type = first_function,
		.last_function_type = optional(constants, "LastJSFunctionType",
					       first_function + FUNCTION_TYPE_COUNT - 1),
		.script_type = required(constants, "type_Script", 0),
		.debug_info_type = optional(constants, "type_DebugInfo", UINT16_MAX),
		.function_shared = required(constants, "class_JSFunction__shared", 0),
		.shared_script = required(
			constants, "class_SharedFunctionInfo__script",
			optional(constants, "class_SharedFunctionInfo__script_or_debug_info", 0)),
		.shared_literal_id = required(constants, "class_SharedFunctionInfo__flags", 0) +
				     sizeof(uint32_t),
		.regexp_type = optional(constants, "type_IrRegExpData", 0)
				       ? 0
				       : optional(constants, "type_JSRegExp", 0),
		.allocator_buffer = version->allocator_buffer,
		.newest_large_object = version->newest_large_object,
	};
}

static struct v8_classes class_layout(const struct constants *constants)
{
	return (struct v8_classes){
		.map_type = optional(constants, "type_Map", 0),
		.map_constructor = optional(constants, "class_Map__constructor_or_back_pointer", 0),
		.map_prototype = optional(constants, "class_Map__prototype", 0),
		.first_object_type = MIN(optional(constants, "type_JSProxy", 0),
					 optional(constants, "type_JSObject", 0)),
		.first_context_type = optional(constants, "FirstContextType", 0),
		.last_context_type = optional(constants, "LastContextType", 0),
		.array_type = optional(constants, "type_JSArray", 0),
		.elements_type = optional(constants, "type_FixedArray", 0),
		.doubles_type = optional(constants, "type_FixedDoubleArray", 0),
		.number_type = optional(constants, "type_HeapNumber", 0),
		.properties_type = optional(constants, "type_PropertyArray", 0),
	};
}

static struct v8_layout whole_layout(struct constants *constants, const struct version *version)
{
	uint32_t stream_header =
		optional(constants, "class_InstructionStream__instruction_start", 0);
	uint32_t wrapped_index =
		optional(constants, "DeoptimizationDataWrappedSharedFunctionInfoIndex", 0);
	uint32_t code_start =
		required(constants, "class_Code__instruction_start", version->code_start);

	return (struct v8_layout){
		.probe = probe_layout(constants, version),
		.classes = class_layout(constants),
		.shared_type = required(constants, "type_SharedFunctionInfo", 0),
		.scope_info_type = required(constants, "type_ScopeInfo", 0),
		.code_type = required(constants, "type_Code", 0),
		.shared_name =
			required(constants, "class_SharedFunctionInfo__name_or_scope_info", 0),
		.script_source_url =
			optional(constants, "class_Script__compiled_lazy_function_positions",
				 SCRIPT_FUNCTIONS) +
			2 * TAGGED_SIZE,
		.wasm = version->wasm,
		.regexp_data_type = optional(constants, "type_IrRegExpData",
					     optional(constants, "type_FixedArray", 0)),
		.regexp_source =
			optional(constants, "class_RegExpData__source", REGEXP_ARRAY_SOURCE),
		.bytecode_type = optional(constants, "type_BytecodeArray", 0),
		.byte_array_type = optional(constants, "type_TrustedByteArray", 0),
		.regexp_frame_marker = optional(constants, "frametype_IrregexpFrame", 0) << 1,
		.wasm_to_js_marker = optional(constants, "frametype_WasmToJsFrame", 0) << 1,
		.has_positions_first = required(constants, "scopeinfo_idx_first_vars", 0) ==
				       FIRST_VARIABLE_WITH_POSITIONS_FIRST,
		.counted_module_scope = version->counted_module_scope,
		.code_header_size = stream_header ? stream_header : code_start,
		.code_is_inline = !stream_header,
		.code_flags = required(constants, "class_Code__flags", version->code_flags),
		.code_size =
			required(constants, "class_Code__instruction_size", version->code_size),
		.code_start = code_start,
		.code_deoptimization_data = version->code_deoptimization_data,
		.regexp_kind = version->regexp_kind,
		.sparkplug_kind = required(constants, "CodeKindBaseline", 0),
		.literals_index = optional(constants, "DeoptimizationDataLiteralArrayIndex", 2),
		.shared_index = optional(constants, "DeoptimizationDataSharedFunctionInfoIndex",
					 wrapped_index ? wrapped_index : 6),
		.inlinings_index =
			optional(constants, "DeoptimizationDataInliningPositionsIndex", 7),
		.shared_is_wrapped = wrapped_index,
		.has_flags_in_position_deltas = version->has_flags_in_position_deltas,
		.has_known_translations = version->has_known_translations,
	};
}

char *v8_layout_read(const struct elf_file *file, struct v8_layout *layout)
{
	static const char *const prefixes[] = { CONSTANT_PREFIX, VERSION_PREFIX, NULL };
	g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct constants constants = { .file = file, .values = values };

	elf_symbols_visit(file, SHT_DYNSYM, DATA_SYMBOLS, prefixes, add_constant, &constants);

	uint32_t major = GPOINTER_TO_UINT(g_hash_table_lookup(values, VERSION_PREFIX "major_E"));
	uint32_t minor = GPOINTER_TO_UINT(g_hash_table_lookup(values, VERSION_PREFIX "minor_E"));

	if (optional(&constants, "TaggedSize", 0) != TAGGED_SIZE)
		return g_strdup("this V8 compresses its pointers, which jitprof cannot follow");
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
		if (versions[i].major != major || versions[i].minor != minor)
			continue;
		*layout = whole_layout(&constants, &versions[i]);
		return constants.missing ? g_strconcat("this V8 does not export " CONSTANT_PREFIX,
						       constants.missing, NULL)
					 : NULL;
	}
	return g_strdup_printf("the layout of V8 %u.%u is not known", major, minor);
}

bool is_function_type(const struct v8_layout *layout, uint64_t type)
{
	return type >= layout->probe.first_function_type &&
	       type <= layout->probe.last_function_type;
}
