#include "resolve/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define MAX_NESTING 128
#define MAX_RANGES (1 << 24)

struct die_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Off die;
};

struct dwarf_handle {
	Elf *elf; /* of its own, since the file's belongs to another thread */
	Dwarf *dwarf;
};

struct dwarf_lines {
	struct dwarf_handle main;
	struct dwarf_handle shared;
	GArray *units; /* of die_range; .debug_aranges is missing from clang's and rustc's */
	GHashTable *functions; /* an array of die_range for each unit that has been needed */
};

bool elf_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info");
}

/* libdw reads and unpacks every debug section at once. */
static bool is_within_limit(const struct elf_file *file)
{
	uint64_t total = 0;

	for (guint i = 0; i < file->sections->len; i++) {
		const struct elf_section *section =
			&g_array_index(file->sections, struct elf_section, i);
		Elf64_Chdr packed = { .ch_size = section->header.sh_size };

		if (g_str_has_prefix(section->name, ".zdebug") ||
		    g_str_has_prefix(section->name, ".gnu.debuglto"))
			return false;
		if (!g_str_has_prefix(section->name, ".debug"))
			continue;
		if (section->header.sh_flags & SHF_COMPRESSED)
			read_at(file->fd, section->header.sh_offset, &packed, sizeof(packed));
		total += MIN(MAX(packed.ch_size, section->header.sh_size), DWARF_MAX_SIZE);
	}
	return file->is_64_bit && total < DWARF_MAX_SIZE;
}

static struct dwarf_handle open_handle(const struct elf_file *file)
{
	Elf *elf = file && is_within_limit(file) ? elf_begin(file->fd, ELF_C_READ, NULL) : NULL;

	return (struct dwarf_handle){ elf, elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL };
}

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
	struct die_range range = { .die = dwarf_dieoffset(die) };
	Dwarf_Addr base;

	for (ptrdiff_t next = 0;
	     ranges->len < MAX_RANGES &&
	     (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;) {
		/* What the linker has thrown away is left at address 0. */
		if (range.start && range.start < range.end)
			g_array_append_val(ranges, range);
	}
}

static void index_units(struct dwarf_lines *lines)
{
	Dwarf_Die unit;

	/* Asking for a split unit's DIE would have libdw open a path that the file names. */
	for (Dwarf_CU *next = NULL;
	     !dwarf_get_units(lines->main.dwarf, next, &next, NULL, NULL, &unit, NULL);)
		add_ranges(lines->units, &unit);
	g_array_sort(lines->units, compare_leading_u64);
}

struct dwarf_lines *dwarf_lines_open(const struct elf_file *file, const struct elf_file *shared)
{
	struct dwarf_lines *lines = g_new(struct dwarf_lines, 1);

	*lines = (struct dwarf_lines){
		.main = open_handle(file),
		.shared = open_handle(shared),
		.units = g_array_new(FALSE, FALSE, sizeof(struct die_range)),
		.functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	};
	/* Left to itself, libdw would look for the shared file outside the target's root. */
	if (!lines->main.dwarf || (shared && elf_file_section(shared, ".gnu_debugaltlink")) ||
	    (!lines->shared.dwarf && elf_file_section(file, ".gnu_debugaltlink"))) {
		dwarf_lines_free(lines);
		return NULL;
	}
	if (lines->shared.dwarf)
		dwarf_setalt(lines->main.dwarf, lines->shared.dwarf);
	index_units(lines);
	return lines;
}

void dwarf_lines_free(struct dwarf_lines *lines)
{
	if (!lines)
		return;
	dwarf_end(lines->main.dwarf);
	elf_end(lines->main.elf);
	dwarf_end(lines->shared.dwarf);
	elf_end(lines->shared.elf);
	g_array_unref(lines->units);
	g_hash_table_unref(lines->functions);
	g_free(lines);
}

static bool find_die(const struct dwarf_lines *lines, const GArray *ranges, uint64_t address,
		     Dwarf_Die *die)
{
	size_t count =
		count_at_or_below(ranges->data, ranges->len, sizeof(struct die_range), address);
	const struct die_range *range =
		count ? &g_array_index(ranges, struct die_range, count - 1) : NULL;

	return range && address < range->end && dwarf_offdie(lines->main.dwarf, range->die, die);
}

static GArray *index_functions(Dwarf_Die *unit)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct die_range));
	Dwarf_Die path[MAX_NESTING];
	int depth = dwarf_child(unit, &path[0]) ? -1 : 0;
	Dwarf_Off last = 0;

	/* Offsets only ever rise in a sound tree, which bounds the walk of any other. */
	while (depth >= 0 && dwarf_dieoffset(&path[depth]) > last) {
		Dwarf_Die *die = &path[depth];

		last = dwarf_dieoffset(die);
		if (dwarf_tag(die) == DW_TAG_subprogram)
			add_ranges(ranges, die);
		if (depth + 1 < MAX_NESTING && !dwarf_child(die, &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
	g_array_sort(ranges, compare_leading_u64);
	return ranges;
}

static const GArray *functions_of(struct dwarf_lines *lines, Dwarf_Die *unit)
{
	void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
	GArray *ranges = g_hash_table_lookup(lines->functions, key);

	if (!ranges)
		g_hash_table_insert(lines->functions, key, ranges = index_functions(unit));
	return ranges;
}

/* Goes into the block or inlined call within `scope` that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) == 1) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static uint32_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
	return (uint32_t)number;
}

static struct source_frame describe_function(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *mangled =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	/* In C, a linkage name is an internal alias. */
	return (struct source_frame){
		.symbol = mangled && (g_str_has_prefix(mangled, "_Z") ||
				      g_str_has_prefix(mangled, "_R"))
				  ? mangled
				  : dwarf_diename(die),
		.start_line = number_of(die, DW_AT_decl_line),
	};
}

void dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, GArray *frames)
{
	struct source_frame path[MAX_NESTING] = { 0 };
	Dwarf_Files *files = NULL;
	Dwarf_Die unit;
	Dwarf_Die scope;
	size_t depth = 0;
	int line = 0;

	if (!find_die(lines, lines->units, address, &unit))
		return;
	dwarf_getsrcfiles(&unit, &files, NULL);

	bool is_in_function = find_die(lines, functions_of(lines, &unit), address, &scope);

	if (is_in_function)
		path[0] = describe_function(&scope);
	while (is_in_function && depth + 1 < MAX_NESTING && enter_scope(&scope, address)) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		path[depth].file =
			dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL);
		path[depth].line = number_of(&scope, DW_AT_call_line);
		path[++depth] = describe_function(&scope);
	}

	Dwarf_Line *row = dwarf_getsrc_die(&unit, address);

	dwarf_lineno(row, &line);
	path[depth].file = dwarf_linesrc(row, NULL, NULL);
	path[depth].line = (uint32_t)MAX(line, 0);
	do
		g_array_append_val(frames, path[depth]);
	while (depth--);
}
