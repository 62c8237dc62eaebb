#include "resolve/debug/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#define MAX_NESTING 128
#define MAX_RANGES (1 << 23)
#define MAX_COMPRESSION_RATIO 32
/* Any number of entries can share one list of ranges, so a file's size does not bound the work. */
#define MAX_TIME_PER_CALL (10 * SECOND)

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
	size_t range_count;    /* in all of those */
	uint64_t deadline;
	bool is_abandoned;
};

bool elf_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info");
}

/* libdw reads and unpacks every debug section at once. This looks at the headers that it will. */
static bool is_within_limit(Elf *elf)
{
	uint64_t total = 0;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Chdr packed = { 0 };
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (!name || g_str_has_prefix(name, ".zdebug") || g_str_has_prefix(name, ".zgnu") ||
		    g_str_has_prefix(name, ".gnu.debuglto"))
			return false;
		if (!g_str_has_prefix(name, ".debug") && !g_str_has_prefix(name, ".gnu_debugalt"))
			continue;
		if (header.sh_size >= DWARF_MAX_SIZE - total ||
		    ((header.sh_flags & SHF_COMPRESSED) && !gelf_getchdr(section, &packed)) ||
		    packed.ch_size > MIN(header.sh_size * MAX_COMPRESSION_RATIO + 16 * MIB,
					 DWARF_MAX_SIZE - total))
			return false;
		total += MAX(packed.ch_size, header.sh_size);
	}
	return true;
}

static struct dwarf_handle open_handle(const struct elf_file *file)
{
	Elf *elf = file && file->is_64_bit && file->sections->len
			   ? elf_file_open_debug_sections(file, DWARF_MAX_SIZE)
			   : NULL;

	if (!elf || !is_within_limit(elf))
		return (struct dwarf_handle){ .elf = elf };
	return (struct dwarf_handle){ .elf = elf,
				      .dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL) };
}

/* libdw is asked, since a file can have several sections of one name. */
static bool links_to_shared_file(Dwarf *dwarf)
{
	const char *path;
	const void *build_id;

	return dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &build_id) != 0;
}

static void start_clock(struct dwarf_lines *lines)
{
	lines->deadline = clock_now(CLOCK_MONOTONIC_COARSE) + MAX_TIME_PER_CALL;
}

static bool has_time(struct dwarf_lines *lines)
{
	lines->is_abandoned |= clock_now(CLOCK_MONOTONIC_COARSE) > lines->deadline;
	return !lines->is_abandoned;
}

static void add_ranges(struct dwarf_lines *lines, GArray *ranges, Dwarf_Die *die)
{
	struct die_range range = { .die = dwarf_dieoffset(die) };
	Dwarf_Addr base;

	for (ptrdiff_t next = 0;
	     lines->range_count < MAX_RANGES &&
	     (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;) {
		/* What the linker has thrown away is left at address 0. */
		if (!range.start || range.start >= range.end)
			continue;
		g_array_append_val(ranges, range);
		lines->range_count++;
	}
}

static void index_units(struct dwarf_lines *lines)
{
	Dwarf_Die unit;

	/* Asking for a split unit's DIE would have libdw open a path that the file names. */
	for (Dwarf_CU *next = NULL;
	     has_time(lines) &&
	     !dwarf_get_units(lines->main.dwarf, next, &next, NULL, NULL, &unit, NULL);)
		add_ranges(lines, lines->units, &unit);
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
	if (!lines->main.dwarf ||
	    links_to_shared_file(lines->shared.dwarf ? lines->shared.dwarf : lines->main.dwarf)) {
		dwarf_lines_free(lines);
		return NULL;
	}
	if (lines->shared.dwarf)
		dwarf_setalt(lines->main.dwarf, lines->shared.dwarf);
	start_clock(lines);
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

static bool find_die(const struct dwarf_lines *lines, GArray *ranges, uint64_t address,
		     Dwarf_Die *die)
{
	const struct die_range *range = last_in_array_at_or_below(ranges, address);

	return range && address < range->end && dwarf_offdie(lines->main.dwarf, range->die, die);
}

static GArray *index_functions(struct dwarf_lines *lines, Dwarf_Die *unit)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct die_range));
	Dwarf_Die path[MAX_NESTING];
	int depth = dwarf_child(unit, &path[0]) ? -1 : 0;
	Dwarf_Off last = 0;

	/* Offsets only ever rise in a sound tree, which bounds the walk of any other. */
	while (depth >= 0 && dwarf_dieoffset(&path[depth]) > last && has_time(lines)) {
		Dwarf_Die *die = &path[depth];

		last = dwarf_dieoffset(die);
		if (dwarf_tag(die) == DW_TAG_subprogram)
			add_ranges(lines, ranges, die);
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

static GArray *functions_of(struct dwarf_lines *lines, Dwarf_Die *unit)
{
	void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
	GArray *ranges = g_hash_table_lookup(lines->functions, key);

	if (!ranges)
		g_hash_table_insert(lines->functions, key, ranges = index_functions(lines, unit));
	return ranges;
}

/* Goes into the block or inlined call within `scope` that holds the address. */
static bool enter_scope(struct dwarf_lines *lines, Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end && has_time(lines);
	     end = dwarf_siblingof(&child, &child)) {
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

	start_clock(lines);
	if (lines->is_abandoned || !find_die(lines, lines->units, address, &unit))
		return;
	dwarf_getsrcfiles(&unit, &files, NULL);

	bool is_in_function = find_die(lines, functions_of(lines, &unit), address, &scope);

	if (is_in_function)
		path[0] = describe_function(&scope);
	while (is_in_function && depth + 1 < MAX_NESTING && enter_scope(lines, &scope, address)) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;

		struct source_frame callee = describe_function(&scope);
		uint32_t call_line = number_of(&scope, DW_AT_call_line);

		/* GCC splits a function and inlines the part again, as a call from its heading. */
		if (call_line == path[depth].start_line && callee.start_line == call_line &&
		    !g_strcmp0(callee.symbol, path[depth].symbol))
			continue;
		path[depth].file =
			dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL);
		path[depth].line = call_line;
		path[++depth] = callee;
	}
	if (lines->is_abandoned)
		return;

	Dwarf_Line *row = dwarf_getsrc_die(&unit, address);

	dwarf_lineno(row, &line);
	path[depth].file = dwarf_linesrc(row, NULL, NULL);
	path[depth].line = (uint32_t)MAX(line, 0);
	do
		g_array_append_val(frames, path[depth]);
	while (depth--);
}
