#include "user/runtime/interpreter/function_parts.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/unwind/cfi.h"

#define MAX_FUNCTION_SIZE MIB

struct symbol_search {
	const char *const *names;
	struct function_part *parts;
};

static void note_symbol(const char *name, const GElf_Sym *symbol, void *context)
{
	const struct symbol_search *search = context;

	for (size_t i = 0; search->names[i]; i++) {
		if (!strcmp(name, search->names[i]))
			search->parts[i] = (struct function_part){ .start = symbol->st_value,
								   .size = symbol->st_size };
	}
}

void function_parts_of_symbols(const struct elf_file *elf, uint32_t table_type,
			       const char *const *names, struct function_part *parts)
{
	struct symbol_search search = { .names = names, .parts = parts };

	elf_symbols_visit(elf, table_type, ANY_SYMBOL, names, note_symbol, &search);
}

bool function_parts_contain(const struct function_parts *parts, uint64_t file_address)
{
	for (size_t i = 0; i < parts->count; i++) {
		if (file_address - parts->parts[i].start < parts->parts[i].size)
			return true;
	}
	return false;
}

/* A jump to code that has no frame yet is a tail call. */
static void note_jump(struct function_parts *parts, struct mapped_file *file, uint64_t target)
{
	const struct rule *rule = cfi_rule_in_file(file, target);

	if (!rule || rule->cfa.expression || rule_has_same_cfa(rule, &arch_frameless_rule))
		return;

	struct native_symbol bounds = native_names_bounds(file->names, target);

	if (bounds.size)
		parts->parts[parts->count++] =
			(struct function_part){ .start = bounds.start, .size = bounds.size };
}

struct function_parts function_parts_find(struct mapped_file *file, uint64_t start, uint64_t size)
{
	struct function_parts parts = { .count = 1, .parts = { { .start = start, .size = size } } };
	g_autofree uint8_t *code = g_malloc(MIN(size, MAX_FUNCTION_SIZE));

	size = elf_file_read(file->elf, start, code, MIN(size, MAX_FUNCTION_SIZE));
	for (size_t at = 0; at < size && parts.count < MAX_FUNCTION_PARTS;) {
		uint64_t target;

		at += arch_jump_at(code + at, size - at, start + at, &target);
		if (target && !function_parts_contain(&parts, target))
			note_jump(&parts, file, target);
	}
	return parts;
}
