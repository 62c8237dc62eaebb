#include "user/runtime/php/build.h"

#define VERSION_PREFIX "X-Powered-By: PHP/"
#define MAX_VERSION_LENGTH 24
#define CHUNK_SIZE (64 * KIB)
#define MAX_SEARCHED_SIZE (64 * MIB)

enum symbol {
	GLOBALS,
	THREAD_GLOBALS,
	LOOP,
	FIBER_ROOT,
	FIBER_JUMP,
	FIBER_SWITCH,
	GENERATOR_SWITCH,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT + 1] = {
	[GLOBALS] = "executor_globals",
	[THREAD_GLOBALS] = "executor_globals_id",
	[LOOP] = PHP_LOOP_NAME,
	[FIBER_ROOT] = "make_fcontext",
	[FIBER_JUMP] = "jump_fcontext",
	[FIBER_SWITCH] = "zend_fiber_switch_context",
	[GENERATOR_SWITCH] = "zend_generator_resume",
};

/* Only this header tells the version in all builds. It is near the end of the constants. */
static char *find_version(const struct elf_file *elf)
{
	const GElf_Shdr *constants = elf_file_section(elf, ".rodata");
	size_t overlap = strlen(VERSION_PREFIX) + MAX_VERSION_LENGTH;
	g_autofree char *chunk = g_malloc(CHUNK_SIZE + overlap + 1);
	uint64_t left = constants ? MIN(constants->sh_size, MAX_SEARCHED_SIZE) : 0;

	while (left) {
		left -= MIN(left, CHUNK_SIZE);

		size_t size =
			elf_file_read(elf, constants->sh_addr + left, chunk, CHUNK_SIZE + overlap);
		const char *found = memmem(chunk, size, VERSION_PREFIX, strlen(VERSION_PREFIX));

		chunk[size] = '\0';
		if (found)
			return g_strndup(found + strlen(VERSION_PREFIX), MAX_VERSION_LENGTH);
	}
	return NULL;
}

static const char *why_refused(const char *version, const struct function_part *symbols)
{
	if (!php_layout_of(version))
		return "is a version that jitprof does not know";
	if (symbols[THREAD_GLOBALS].start)
		return "is a thread-safe build, which jitprof cannot read";
	if (!symbols[GLOBALS].start || !symbols[LOOP].start)
		return "has no symbol that leads to its frames";
	return NULL;
}

struct php_build php_examine(struct mapped_file *file)
{
	struct function_part symbols[SYMBOL_COUNT] = { 0 };

	function_parts_of_symbols(file->elf, SHT_DYNSYM, symbol_names, symbols);

	g_autofree char *version = find_version(file->elf);
	const char *refusal = version ? why_refused(version, symbols) : NULL;
	struct php_build build = {
		.layout = version && !refusal ? php_layout_of(version) : NULL,
		.globals = symbols[GLOBALS].start,
		.loop = function_parts_find(file, symbols[LOOP].start, symbols[LOOP].size),
		.fiber_root = { .count = 1, .parts = { symbols[FIBER_ROOT] } },
		.switches = { .count = 3,
			      .parts = { symbols[FIBER_JUMP], symbols[FIBER_SWITCH],
					 symbols[GENERATOR_SWITCH] } },
	};

	if (!version)
		g_strlcpy(build.refusal, "this PHP does not tell its version",
			  sizeof(build.refusal));
	else if (refusal)
		g_snprintf(build.refusal, sizeof(build.refusal), "this PHP %s %s", version,
			   refusal);
	return build;
}
