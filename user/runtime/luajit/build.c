#include "user/runtime/luajit/build.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/arch/disassembly/disassembly.h"
#include "user/runtime/luajit/processor.h"
#include "user/unwind/cfi.h"

#define VERSION "LuaJIT 2.1."
#define CHUNK_SIZE (8 * KIB)
#define MAX_SEARCHED_SIZE (256 * MIB)
#define MAX_CALLER_SIZE 1024
#define MAX_VM_SIZE (256 * KIB)

static bool has_known_version(const struct elf_file *elf)
{
	const GElf_Shdr *constants = elf_file_section(elf, ".rodata");
	char chunk[CHUNK_SIZE + sizeof(VERSION)];

	for (uint64_t at = 0; constants && at < MIN(constants->sh_size, MAX_SEARCHED_SIZE);
	     at += CHUNK_SIZE) {
		size_t size = elf_file_read(elf, constants->sh_addr + at, chunk, sizeof(chunk));

		if (memmem(chunk, size, VERSION, strlen(VERSION)))
			return true;
	}
	return false;
}

static void note_symbol(const char *name G_GNUC_UNUSED, const GElf_Sym *symbol, void *found)
{
	*(GElf_Sym *)found = *symbol;
}

static bool has_cframe(struct mapped_file *file, uint64_t address)
{
	const struct rule *rule = cfi_rule_in_file(file, address);

	return rule && rule->cfa.base == CPU_SP && rule->cfa.offset == lua_cframe.size;
}

/* The interpreter has no symbol, but lua_pcall calls it, and one unwind rule covers all of it. */
static struct native_symbol find_interpreter(struct mapped_file *file)
{
	static const char *const names[] = { "lua_pcall", NULL };
	uint8_t code[MAX_CALLER_SIZE];
	GElf_Sym caller = { 0 };

	elf_symbols_visit(file->elf, SHT_DYNSYM, ANY_SYMBOL, names, note_symbol, &caller);

	size_t size =
		elf_file_read(file->elf, caller.st_value, code, MIN(caller.st_size, sizeof(code)));

	for (size_t at = 0; at < size;) {
		struct listed_instruction next =
			disassemble(ARCH_PROCESSOR, code + at, size - at, caller.st_value + at);

		if (next.target && next.target - caller.st_value >= size &&
		    has_cframe(file, next.target))
			return native_names_bounds(file->names, next.target);
		at += next.length;
	}
	return (struct native_symbol){ 0 };
}

static bool read_interpreter(struct mapped_file *file, struct lua_build *build)
{
	struct native_symbol bounds = find_interpreter(file);

	if (!bounds.size || bounds.size > MAX_VM_SIZE || !has_cframe(file, bounds.start))
		return false;
	build->vm_start = bounds.start;
	build->vm_size = bounds.size;

	g_autofree uint8_t *code = g_malloc(bounds.size);

	return lua_learn_offsets(code, elf_file_read(file->elf, bounds.start, code, bounds.size),
				 build);
}

struct lua_build lua_examine(struct mapped_file *file)
{
	struct lua_build build = { 0 };

	if (!file->elf || !has_known_version(file->elf))
		build.refusal = "this LuaJIT is not version 2.1, the only one that jitprof knows";
	else if (!read_interpreter(file, &build))
		build.refusal =
			"this build of LuaJIT has an interpreter that jitprof does not know";
	return build;
}
