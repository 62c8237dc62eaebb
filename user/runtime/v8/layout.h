/* Where V8 keeps what, from the v8dbg_ constants that Node exports for debuggers. */
#pragma once

#include "bpf/abi/v8.h"
#include "resolve/elf/elf_file.h"

/* These tell what an object is. Any of them may be 0. */
struct v8_classes {
	uint32_t map_type;
	uint32_t map_constructor;
	uint32_t map_prototype;
	uint32_t first_object_type;
	uint32_t first_context_type;
	uint32_t last_context_type;
	uint32_t array_type;
	uint32_t elements_type;
	uint32_t doubles_type;
	uint32_t number_type;
	uint32_t properties_type;
};

/* Offsets and numbers in a WasmCode. */
struct wasm_layout {
	uint32_t tables;
	uint32_t index;
	uint32_t flags;
	uint32_t kind_bits;
	uint32_t jump_table_kind;
	uint32_t inlining_size; /* of an entry; 0 if there is no such table */
};

struct v8_layout {
	struct v8_probe probe; /* the part that BPF needs too */
	struct v8_classes classes;
	struct wasm_layout wasm;
	uint32_t shared_type;
	uint32_t scope_info_type;
	uint32_t code_type;
	uint32_t shared_name;
	uint32_t script_source_url;
	uint32_t regexp_data_type;
	uint32_t regexp_source; /* in that data */
	uint32_t bytecode_type;
	uint32_t byte_array_type;     /* of its positions */
	uint32_t regexp_frame_marker; /* 0 if there is none */
	uint32_t wasm_to_js_marker;
	uint32_t counted_module_scope; /* a module's ScopeInfo type, if it has a slot more */
	bool has_positions_first;      /* in a ScopeInfo */

	uint32_t code_header_size; /* before the instructions */
	bool code_is_inline;	   /* the header is the Code object, and not a pointer to it */
	uint32_t code_flags;
	uint32_t code_size;
	uint32_t code_start;
	uint32_t code_deoptimization_data;
	uint32_t regexp_kind;
	uint32_t sparkplug_kind;

	uint32_t literals_index; /* in deoptimisation data */
	uint32_t shared_index;
	uint32_t inlinings_index;
	bool shared_is_wrapped;
	bool has_flags_in_position_deltas;
	bool has_known_translations;
};

/* Returns NULL on success, or else why this V8 cannot be read, which the caller frees. */
char *v8_layout_read(const struct elf_file *file, struct v8_layout *layout);

bool is_function_type(const struct v8_layout *layout, uint64_t type);
