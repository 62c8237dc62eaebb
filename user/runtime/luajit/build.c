#include "user/runtime/luajit/build.h"

#include "user/runtime/luajit/processor.h"
#include "user/unwind/cfi.h"

#define VERSION "LuaJIT 2.1."
#define CHUNK_SIZE (8 * KIB)
#define OVERLAP 64
#define MAX_SEARCHED_SIZE (512 * MIB)
#define MAX_VM_SIZE (256 * KIB)

typedef const uint8_t *finder(const uint8_t *bytes, size_t size);

/* Returns an address in the file, or 0. */
static uint64_t search_section(const struct elf_file *elf, const char *name, finder *find)
{
	const GElf_Shdr *section = elf_file_section(elf, name);
	g_autofree uint8_t *chunk = g_malloc(CHUNK_SIZE + OVERLAP);

	for (uint64_t at = 0; section && at < MIN(section->sh_size, MAX_SEARCHED_SIZE);
	     at += CHUNK_SIZE) {
		const uint8_t *found = find(chunk, elf_file_read(elf, section->sh_addr + at, chunk,
								 CHUNK_SIZE + OVERLAP));

		if (found)
			return section->sh_addr + at + (uint64_t)(found - chunk);
	}
	return 0;
}

static const uint8_t *find_version(const uint8_t *bytes, size_t size)
{
	return memmem(bytes, size, VERSION, strlen(VERSION));
}

static bool has_usual_frame(struct mapped_file *file, uint64_t address)
{
	const struct rule *rule = cfi_rule_in_file(file, address);

	return rule && rule->cfa.base == CPU_SP && rule->cfa.offset == lua_cframe.size;
}

static bool read_interpreter(struct mapped_file *file, struct lua_build *build)
{
	build->trace_entry = search_section(file->elf, ".text", lua_find_trace_entry);
	if (!build->trace_entry || !has_usual_frame(file, build->trace_entry))
		return false;

	/* One entry of the unwind table covers all of it. */
	struct native_symbol bounds = native_names_bounds(file->names, build->trace_entry);

	build->vm_start = bounds.start;
	build->vm_size = MIN(bounds.size, MAX_VM_SIZE);

	g_autofree uint8_t *code = g_malloc(build->vm_size);

	return lua_learn_offsets(
		code, elf_file_read(file->elf, build->vm_start, code, build->vm_size), build);
}

struct lua_build lua_examine(struct mapped_file *file)
{
	struct lua_build build = { 0 };

	if (!file->elf || !search_section(file->elf, ".rodata", find_version))
		build.refusal = "this LuaJIT is not version 2.1, the only one that jitprof knows";
	else if (!read_interpreter(file, &build))
		build.refusal =
			"this build of LuaJIT has an interpreter that jitprof does not know";
	return build;
}
