#include "user/runtime/erlang/build.h"

#include "user/runtime/erlang/processor.h"

/* This much of a function has all that is looked for in it. */
#define SEARCHED_SIZE 320

enum symbol {
	ATOMS,
	CODE_INDEX,
	DEBUGGER_LIST,
	FRAME_LAYOUT,
	PURGER,
	DIRTY_LOOP,
	DIRTY_NIF,
	DIRTY_BIF,
	GET_SCHEDULER,
	FIND_FUNCTION,
	FIND_RETURN,
	DUMP_STACK,
	PRINT_PC,
	CALL_NIF,
	THREAD_TYPE,
	ATOM_TO_LIST,
	FIRST_OPTIONAL_SYMBOL,
	RELEASE = FIRST_OPTIONAL_SYMBOL,
	VERSION,
	JIT,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT + 1] = {
	[ATOMS] = "erts_atom_table",
	[CODE_INDEX] = "the_active_code_index",
	[DEBUGGER_LIST] = "__jit_debug_descriptor",
	[FRAME_LAYOUT] = "erts_frame_layout",
	[PURGER] = "erts_code_purger",
	[DIRTY_LOOP] = "erts_dirty_process_main",
	[DIRTY_NIF] = "erts_call_dirty_nif",
	[DIRTY_BIF] = "erts_call_dirty_bif",
	[GET_SCHEDULER] = "erts_get_scheduler_data",
	[FIND_FUNCTION] = "erts_lookup_function_info",
	[FIND_RETURN] = "erts_printable_return_address",
	[DUMP_STACK] = "erts_stack_dump",
	[PRINT_PC] = "erts_program_counter_info",
	[CALL_NIF] =
		"_Z17beam_jit_call_nifP7processPKvPmPFmP18enif_environment_tiS3_EP14erl_module_nif",
	[THREAD_TYPE] = "enif_thread_type",
	[ATOM_TO_LIST] = "atom_to_list_1",
	[RELEASE] = "etp_otp_release",
	[VERSION] = "otp_version",
	[JIT] = "beamasm_codegen",
};

static unsigned int release_of(const struct elf_file *elf, const struct function_part *symbols)
{
	uint64_t address = symbols[RELEASE].start ? symbols[RELEASE].start : symbols[VERSION].start;
	char text[4] = "";

	if (address)
		elf_file_read(elf, address, text, sizeof(text) - 1);
	return (unsigned int)g_ascii_strtoull(text, NULL, 10);
}

static GArray *operands_of(const struct elf_file *elf, struct function_part function,
			   enum operand_kind kind)
{
	uint8_t code[SEARCHED_SIZE];
	size_t size = elf_file_read(elf, function.start, code, MIN(function.size, sizeof(code)));
	GArray *operands = erlang_operands_in((struct bytes){ .data = code, .size = size },
					      function.start, kind);
	const GElf_Shdr *table = elf_file_section(elf, ".got");

	/* A slot of the global offset table stands for the variable that it points at. */
	for (guint i = 0; kind == OPERAND_VARIABLE && table && i < operands->len; i++) {
		uint64_t *address = &g_array_index(operands, uint64_t, i);

		if (*address - table->sh_addr < table->sh_size)
			elf_file_read(elf, *address, address, sizeof(*address));
	}
	return operands;
}

static uint64_t first_operand(const struct elf_file *elf, struct function_part function,
			      enum operand_kind kind, uint64_t other_than)
{
	g_autoptr(GArray) operands = operands_of(elf, function, kind);

	for (guint i = 0; i < operands->len; i++) {
		if (g_array_index(operands, uint64_t, i) != other_than)
			return g_array_index(operands, uint64_t, i);
	}
	return 0;
}

static bool has_operand(const struct elf_file *elf, struct function_part function,
			enum operand_kind kind, uint64_t wanted)
{
	g_autoptr(GArray) operands = operands_of(elf, function, kind);

	for (guint i = 0; i < operands->len; i++) {
		if (g_array_index(operands, uint64_t, i) == wanted)
			return true;
	}
	return false;
}

/* The tables have no exported symbol. The code that searches them uses only the index besides. */
static uint64_t find_ranges(const struct elf_file *elf, const struct function_part *symbols)
{
	struct function_part search = symbols[FIND_FUNCTION];
	uint64_t index = symbols[CODE_INDEX].start;

	if (!has_operand(elf, search, OPERAND_VARIABLE, index))
		search = (struct function_part){ .start = first_operand(elf, search, OPERAND_CALLEE,
									0),
						 .size = SEARCHED_SIZE };
	return has_operand(elf, search, OPERAND_VARIABLE, index)
		       ? first_operand(elf, search, OPERAND_VARIABLE, index)
		       : 0;
}

/* A patch release or an option of the build may move a field, so the code has to agree. */
static bool code_agrees(const struct elf_file *elf, const struct function_part *symbols,
			const struct erlang_layout *layout)
{
	const struct {
		enum symbol function;
		uint64_t offset;
	} uses[] = {
		{ FIND_FUNCTION, layout->header_functions },
		{ FIND_FUNCTION, HEADER_LINES },
		{ FIND_RETURN, layout->process_heap_end },
		{ DUMP_STACK, PROCESS_STACK_TOP },
		{ PRINT_PC, layout->process_pc },
		{ CALL_NIF, layout->process_mfa },
		{ THREAD_TYPE, SCHEDULER_TYPE },
		{ ATOM_TO_LIST, ATOM_LENGTH },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
		if (!has_operand(elf, symbols[uses[i].function], OPERAND_OFFSET, uses[i].offset))
			return false;
	}
	return true;
}

/* With another C library, the JIT keeps Erlang's stack in another way. */
static bool uses_glibc(const struct elf_file *elf)
{
	g_autofree char *loader = elf_file_read_section(elf, elf_file_section(elf, ".interp"));

	return loader && strstr(loader, "/ld-linux");
}

static const char *why_refused(const struct erlang_build *build,
			       const struct function_part *symbols)
{
	if (!build->layout)
		return "is a version that jitprof does not know";
	if (!symbols[JIT].start)
		return "has no JIT, and jitprof cannot read its interpreter";
	if (!uses_glibc(build->file->elf))
		return "is not built for glibc, so jitprof cannot read it";
	for (size_t i = 0; i < FIRST_OPTIONAL_SYMBOL; i++) {
		if (!symbols[i].start &&
		    (i != FRAME_LAYOUT || erlang_processor.runs_on_erlang_stack))
			return "lacks a symbol that leads to its frames";
	}
	if (!build->variables[ERLANG_RANGES] || !build->variables[ERLANG_SCHEDULER_KEY] ||
	    !code_agrees(build->file->elf, symbols, build->layout))
		return "is not laid out as jitprof expects";
	return NULL;
}

struct erlang_build erlang_examine(struct mapped_file *file)
{
	struct function_part symbols[SYMBOL_COUNT] = { 0 };

	function_parts_of_symbols(file->elf, SHT_DYNSYM, symbol_names, symbols);
	/* From OTP 29 on, only the interfaces for NIFs and drivers are exported. */
	if (!symbols[ATOMS].start)
		function_parts_of_symbols(file->elf, SHT_SYMTAB, symbol_names, symbols);

	unsigned int release = release_of(file->elf, symbols);
	struct erlang_build build = {
		.layout = erlang_layout_of(release),
		.file = file,
		.variables = {
			[ERLANG_ATOMS] = symbols[ATOMS].start,
			[ERLANG_CODE_INDEX] = symbols[CODE_INDEX].start,
			[ERLANG_DEBUGGER_LIST] = symbols[DEBUGGER_LIST].start,
			[ERLANG_FRAME_LAYOUT] = symbols[FRAME_LAYOUT].start,
			[ERLANG_PURGER] = symbols[PURGER].start,
			[ERLANG_RANGES] = find_ranges(file->elf, symbols),
			[ERLANG_SCHEDULER_KEY] = first_operand(file->elf, symbols[GET_SCHEDULER], OPERAND_VARIABLE, 0),
		},
		.dirty_loop = { .count = 1, .parts = { symbols[DIRTY_LOOP] } },
		.dirty_calls = { .count = 2, .parts = { symbols[DIRTY_NIF], symbols[DIRTY_BIF] } },
	};
	const char *refusal = why_refused(&build, symbols);

	if (!release)
		g_strlcpy(build.refusal,
			  "this Erlang is stripped of the symbols that jitprof needs",
			  sizeof(build.refusal));
	else if (refusal)
		g_snprintf(build.refusal, sizeof(build.refusal), "this Erlang/OTP %u %s", release,
			   refusal);
	if (refusal)
		build.layout = NULL;
	return build;
}
