/* A thread's structure ends at the thread pointer, and its size depends on the library's version.
 */
#include "user/runtime/interpreter/pthread_keys.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/arch/aarch64/operands.h"
#include "user/process/mappings.h"

#define GLIBC_VALUES_FROM_START 784
#define MUSL_VALUES_FROM_END 88
#define SEARCHED_INSTRUCTIONS 4

static const char *const self_name[] = { "pthread_self", NULL };

static void note_self(const char *name, const GElf_Sym *symbol, void *address)
{
	if (!strcmp(name, *self_name))
		*(uint64_t *)address = symbol->st_value;
}

/* Returns what pthread_self takes from the thread pointer, or 0. */
static int32_t thread_size(const struct elf_file *elf)
{
	uint32_t code[SEARCHED_INSTRUCTIONS] = { 0 };
	uint64_t address = 0;

	elf_symbols_visit(elf, SHT_DYNSYM, CODE_SYMBOLS, self_name, note_self, &address);
	if (address)
		elf_file_read(elf, address, code, sizeof(code));
	for (size_t i = 1; i < G_N_ELEMENTS(code); i++) {
		if (reads_thread_pointer(code[i - 1]) && (code[i] & 0xffc0001f) == 0xd1000000)
			return (int32_t)bits_of(code[i], 10, 12); /* sub x0, xN, #n */
	}
	return 0;
}

static bool find_in(struct process *process, struct mapping *mapping, struct pthread_keys *keys)
{
	bool is_glibc = strstr(mapping->path, "/libc.so.6") || strstr(mapping->path, "/libc-2.");
	bool is_musl =
		strstr(mapping->path, "/ld-musl") || g_str_has_suffix(mapping->path, "/libc.so");

	if ((!is_glibc && !is_musl) || process_check_backing(process, mapping) != BACKING_ELF)
		return false;

	int32_t size = thread_size(mapping->file->elf);

	*keys = (struct pthread_keys){
		.self = -size,
		.values = is_glibc ? GLIBC_VALUES_FROM_START - size : -MUSL_VALUES_FROM_END,
		.stride = is_glibc ? 16 : 8,
		.value = is_glibc ? 8 : 0,
		.count = 32,
	};
	return size;
}

bool pthread_keys_find(struct process *process, struct pthread_keys *keys)
{
	FOR_EACH_MAPPING (mapping, &process->space) {
		if (find_in(process, mapping, keys))
			return true;
	}
	return false;
}
