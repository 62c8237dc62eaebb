#include "resolve/debug/native_names.h"

#include <inttypes.h>

#include "resolve/debug/demangle.h"
#include "resolve/elf/plt_names.h"
#include "resolve/elf/symbols_by_name.h"

#define VDSO_SONAME "linux-vdso.so.1"
#define VDSO_PREFIX "__vdso_"
#define JUMP_OPCODE 0xe9
#define JUMP_SIZE 5
#define MAX_ROOT_START 16
#define MAX_VDSO_WRAPPER_SIZE 16

static const uint32_t table_types[] = { SHT_SYMTAB, SHT_DYNSYM };

/* The code may follow an endbr64 or a bti. */
static const struct {
	const char *name;
	const char *code;
	uint64_t max_size;
} glibc_roots[] = {
	/* mov rsp, rbx; mov rdi, [rsp] */
	{ "__start_context", "\x48\x89\xdc\x48\x8b\x3c\x24", 64 },
	/* mov x0, x19, and then only a cbnz and a b */
	{ "__startcontext", "\xe0\x03\x13\xaa", 16 },
	/* mov x0, x12; blr x10 */
	{ "thread_start", "\xe0\x03\x0c\xaa\x40\x01\x3f\xd6", 32 },
};

struct native_names {
	const struct elf_file *file;
	struct plt_names *stubs;
	struct elf_symbols *tables[G_N_ELEMENTS(table_types)];
	bool table_is_loaded[G_N_ELEMENTS(table_types)];
	struct go_table *go_table;
	bool go_table_is_loaded;
	struct eh_frame *eh_frame;
};

struct native_names *native_names_new(const struct elf_file *file)
{
	struct native_names *names = g_new0(struct native_names, 1);

	names->file = file;
	names->stubs = plt_names_new(file);
	return names;
}

void native_names_free(struct native_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(table_types); i++)
		elf_symbols_free(names->tables[i]);
	plt_names_free(names->stubs);
	go_table_free(names->go_table);
	native_names_drop_eh_frame(names);
	g_free(names);
}

const struct go_table *native_names_go_table(struct native_names *names)
{
	if (!names->go_table_is_loaded)
		names->go_table = go_table_load(names->file);
	names->go_table_is_loaded = true;
	return names->go_table;
}

bool native_names_find_go(struct native_names *names, uint64_t address, struct go_function *found)
{
	return native_names_go_table(names) && go_table_find(names->go_table, address, found);
}

struct eh_frame *native_names_eh_frame(struct native_names *names)
{
	if (!names->eh_frame)
		names->eh_frame = eh_frame_of_file(names->file);
	return names->eh_frame;
}

void native_names_drop_eh_frame(struct native_names *names)
{
	g_clear_pointer(&names->eh_frame, eh_frame_free);
}

struct native_symbol native_names_bounds(struct native_names *names, uint64_t address)
{
	struct fde fde;

	if (!eh_frame_find(native_names_eh_frame(names), address, &fde))
		return (struct native_symbol){ 0 };
	return (struct native_symbol){ .start = fde.start, .size = fde.size };
}

static bool find_in_tables(struct native_names *names, uint64_t address,
			   struct native_symbol *found)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table_types); i++) {
		if (!names->table_is_loaded[i])
			names->tables[i] = elf_symbols_load(names->file, table_types[i]);
		names->table_is_loaded[i] = true;
		if (names->tables[i] && elf_symbols_find(names->tables[i], address, found))
			return true;
	}
	return false;
}

static bool find_stub(struct native_names *names, uint64_t address, struct native_symbol *found)
{
	struct native_symbol ifunc = { 0 };
	uint64_t resolver;

	if (!plt_names_find(names->stubs, address, found, &resolver))
		return false;
	if (resolver && find_in_tables(names, resolver, &ifunc))
		found->name = g_strconcat(ifunc.name, PLT_SUFFIX, NULL);
	g_free(ifunc.name);
	return true;
}

struct wrapper_search {
	const struct elf_file *file;
	struct native_symbol *function;
};

static void take_name_if_wrapper(const char *name, const GElf_Sym *symbol, void *context)
{
	struct wrapper_search *search = context;
	uint64_t end = symbol->st_value + symbol->st_size;
	uint8_t jump[JUMP_SIZE];
	int32_t distance;

	if (search->function->name || symbol->st_size < JUMP_SIZE ||
	    symbol->st_size > MAX_VDSO_WRAPPER_SIZE ||
	    elf_file_read(search->file, end - JUMP_SIZE, jump, JUMP_SIZE) != JUMP_SIZE)
		return;
	memcpy(&distance, jump + 1, sizeof(distance));
	if (jump[0] == JUMP_OPCODE && end + (uint64_t)distance == search->function->start)
		search->function->name = g_strdup(name);
}

/* The vDSO's exported functions are often just a jump to one that has no symbol. */
static void name_from_vdso_wrapper(const struct elf_file *file, struct native_symbol *function)
{
	static const char *const prefixes[] = { VDSO_PREFIX, NULL };
	struct wrapper_search search = { .file = file, .function = function };

	if (function->start && !g_strcmp0(file->soname, VDSO_SONAME))
		elf_symbols_visit(file, SHT_DYNSYM, CODE_SYMBOLS, prefixes, take_name_if_wrapper,
				  &search);
}

/* The vDSO may have a function under its own name and under libc's. */
static void tell_from_libc_wrapper(const struct elf_file *file, struct native_symbol *function)
{
	if (g_strcmp0(file->soname, VDSO_SONAME) != 0 || g_str_has_prefix(function->name, "__"))
		return;

	g_autofree char *alias = function->name;

	function->name = g_strconcat(VDSO_PREFIX, alias, NULL);
}

/*
 * glibc does not export the roots of fibers and threads. The first byte of a fiber's is its return
 * address, so the byte before that goes by its name too.
 */
static void name_glibc_root(struct native_names *names, uint64_t address,
			    struct native_symbol *function)
{
	if (g_strcmp0(names->file->soname, "libc.so.6") != 0)
		return;

	uint64_t start = function->start ?: native_names_bounds(names, address + 1).start;
	char code[MAX_ROOT_START];
	size_t size = start ? elf_file_read(names->file, start, code, sizeof(code)) : 0;

	for (size_t i = 0; i < G_N_ELEMENTS(glibc_roots); i++) {
		if (memmem(code, size, glibc_roots[i].code, strlen(glibc_roots[i].code)) &&
		    native_names_bounds(names, start).size <= glibc_roots[i].max_size)
			*function = (struct native_symbol){ .start = start,
							    .name = g_strdup(glibc_roots[i].name) };
	}
}

void native_names_find(struct native_names *names, uint64_t address, struct native_symbol *found)
{
	struct go_function go;

	if (native_names_find_go(names, address, &go)) {
		*found = (struct native_symbol){ .start = go.start,
						 .size = go.size,
						 .name = g_strdup(go.name) };
		return;
	}
	if (find_stub(names, address, found))
		return;
	if (find_in_tables(names, address, found)) {
		tell_from_libc_wrapper(names->file, found);
		return;
	}

	/* Assembly may leave a symbol's size out, but its unwind information has it. */
	uint64_t start = native_names_bounds(names, address).start;

	if (start && find_in_tables(names, start, found)) {
		if (found->start == start && !found->size)
			return;
		g_free(found->name);
	}
	*found = (struct native_symbol){ .start = start };
	name_from_vdso_wrapper(names->file, found);
	name_glibc_root(names, address, found);
}

char *native_display_name(const struct native_symbol *symbol, const char *module, uint64_t address)
{
	if (!symbol->name)
		return g_strdup_printf("%s+0x%" PRIx64, module,
				       symbol->start ? symbol->start : address);
	if (!g_str_has_suffix(symbol->name, PLT_SUFFIX))
		return demangle_symbol(symbol->name);

	g_autofree char *callee =
		g_strndup(symbol->name, strlen(symbol->name) - strlen(PLT_SUFFIX));
	g_autofree char *demangled = demangle_symbol(callee);

	return g_strconcat(demangled, PLT_SUFFIX, NULL);
}
