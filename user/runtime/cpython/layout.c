#include "user/runtime/cpython/layout.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/runtime/interpreter/copies.h"

#define DEBUG_COOKIE "xdebugpy"
#define DEBUG_VERSION 8
#define DEBUG_FREE_THREADED 16
#define DEBUG_OFFSETS_SIZE 1024
#define CANDIDATE_RELEASE 0xc
#define FIRST_WITH_DEBUG_OFFSETS 13
#define FIRST_WITHOUT_KEY 15

static const struct cpython_layout layouts[] = {
#include "user/runtime/cpython/layouts.inc"
};

enum symbol {
	RUNTIME,
	VERSION,
	LOOP,
	JIT_ENTRY,
	THREAD_STATE,
	SINCE_3_9,
	SINCE_3_10,
	TRACES_REFERENCES,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT + 1] = {
	[RUNTIME] = "_PyRuntime",
	[VERSION] = "Py_Version",
	[LOOP] = "_PyEval_EvalFrameDefault",
	[JIT_ENTRY] = "_PyJIT_Entry",
	[THREAD_STATE] = "PyGILState_GetThisThreadState",
	[SINCE_3_9] = "PyFrame_GetCode",
	[SINCE_3_10] = "Py_NewRef",
	[TRACES_REFERENCES] = "_Py_ForgetReference",
};

/* Returns NULL for a version that has no row. */
static const struct cpython_layout *cpython_layout_of(unsigned int minor, bool is_free_threaded)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		if (layouts[i].minor == minor && layouts[i].is_free_threaded == is_free_threaded)
			return &layouts[i];
	}
	return NULL;
}

uint16_t cpython_frame_size(const struct cpython_layout *layout)
{
	return MAX(layout->frame_instruction + WORD_SIZE, layout->frame_owner + 1U);
}

uint16_t cpython_code_size(const struct cpython_layout *layout)
{
	return layout->code_lines + WORD_SIZE;
}

static void note_symbol(const char *name, const GElf_Sym *symbol, void *symbols)
{
	for (size_t i = 0; i < SYMBOL_COUNT; i++) {
		if (!strcmp(name, symbol_names[i]))
			((GElf_Sym *)symbols)[i] = *symbol;
	}
}

/* A program that embeds Python need not export it, and may have no symbols at all. */
static void find_symbols(const struct elf_file *elf, GElf_Sym *symbols)
{
	const GElf_Shdr *section = elf_file_section(elf, ".PyRuntime");

	elf_symbols_visit(elf, SHT_DYNSYM, ANY_SYMBOL, symbol_names, note_symbol, symbols);
	if (!symbols[LOOP].st_value)
		elf_symbols_visit(elf, SHT_SYMTAB, ANY_SYMBOL, symbol_names, note_symbol, symbols);
	if (!symbols[RUNTIME].st_value && section)
		symbols[RUNTIME] =
			(GElf_Sym){ .st_value = section->sh_addr, .st_size = section->sh_size };
}

/* Returns it as PY_VERSION_HEX has it, or 0. Before 3.11, only the functions tell. */
static uint32_t find_version(const struct elf_file *elf, const GElf_Sym *symbols,
			     struct bytes debug_offsets)
{
	uint32_t version = 0;

	if (debug_offsets.size)
		return (uint32_t)word_in(debug_offsets, DEBUG_VERSION);
	if (symbols[VERSION].st_value)
		elf_file_read(elf, symbols[VERSION].st_value, &version, sizeof(version));
	else if (symbols[SINCE_3_9].st_value)
		version = symbols[SINCE_3_10].st_value ? 0x030a00f0 : 0x030900f0;
	return version;
}

static bool agrees(const struct cpython_layout *layout, struct bytes debug_offsets)
{
	for (size_t i = 0; i < CPYTHON_CHECKS && layout->checks[i].position; i++) {
		if (word_in(debug_offsets, layout->checks[i].position) != layout->checks[i].value)
			return false;
	}
	return true;
}

static const char *why_refused(const struct cpython_build *build, const GElf_Sym *symbols,
			       uint32_t version, struct bytes debug_offsets)
{
	const struct cpython_layout *layout = build->layout;

	if (!layout || version >> 24 != 3)
		return "is a version that jitprof does not know";
	if ((version >> 4 & 0xf) < CANDIDATE_RELEASE)
		return "is an alpha or a beta, whose layout jitprof does not know";
	if (!agrees(layout, debug_offsets) ||
	    (layout->minor < FIRST_WITH_DEBUG_OFFSETS && symbols[TRACES_REFERENCES].st_value))
		return "was built with a layout that jitprof does not know";
	if (layout->minor >= FIRST_WITHOUT_KEY && build->thread_state.model == TLS_NONE)
		return "has no symbol that leads to its threads";
	return NULL;
}

struct cpython_build cpython_examine(struct mapped_file *file)
{
	GElf_Sym symbols[SYMBOL_COUNT] = { 0 };
	uint8_t start[DEBUG_OFFSETS_SIZE] = { 0 };
	struct bytes debug_offsets = { .data = start };

	find_symbols(file->elf, symbols);
	elf_file_read(file->elf, symbols[RUNTIME].st_value, start, sizeof(start));
	if (!memcmp(start, DEBUG_COOKIE, strlen(DEBUG_COOKIE)))
		debug_offsets.size = sizeof(start);

	uint32_t version = find_version(file->elf, symbols, debug_offsets);
	unsigned int minor = version >> 16 & 0xff;
	struct cpython_build build = {
		.layout = cpython_layout_of(minor, word_in(debug_offsets, DEBUG_FREE_THREADED)),
		.file = file,
		.runtime = symbols[RUNTIME].st_value,
		.runtime_size = symbols[RUNTIME].st_size,
		.loop = function_parts_find(file, symbols[LOOP].st_value, symbols[LOOP].st_size),
		.jit_entry = { .start = symbols[JIT_ENTRY].st_value,
			       .size = symbols[JIT_ENTRY].st_size },
	};

	if (minor >= FIRST_WITHOUT_KEY && symbols[THREAD_STATE].st_value)
		build.thread_state = tls_access_of_function(file, symbols[THREAD_STATE].st_value);

	const char *refusal = why_refused(&build, symbols, version, debug_offsets);

	if (refusal)
		build.layout = NULL;
	if (!version)
		g_strlcpy(build.refusal,
			  "this Python is older than 3.9, or does not tell its version",
			  sizeof(build.refusal));
	else if (refusal)
		g_snprintf(build.refusal, sizeof(build.refusal), "this Python %u.%u %s",
			   version >> 24, minor, refusal);
	return build;
}

bool cpython_is_loop(const struct cpython_build *build, const struct frame *frame)
{
	return frame_file(frame) == build->file &&
	       function_parts_contain(&build->loop, frame->file_address);
}
