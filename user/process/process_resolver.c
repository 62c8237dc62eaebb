#include "user/process/process_resolver.h"

#include "resolve/library/rewriter.h"
#include "user/process/attach.h"
#include "user/process/jit/jit_tables.h"
#include "user/process/mappings.h"

struct live_names {
	struct process_caches *caches;
	struct process *process;
	uint64_t scanned_at;
	char *native_name;
};

struct live_names *live_names_open(uint32_t pid, const char *const *map_variables)
{
	struct live_names *names = g_new0(struct live_names, 1);

	names->caches = process_caches_new(map_variables);
	names->process = process_new(pid, names->caches);
	if (process_identify(names->process))
		live_names_refresh(names);
	if (!address_space_count(&names->process->space))
		g_clear_pointer(&names, live_names_free);
	return names;
}

void live_names_free(struct live_names *names)
{
	if (!names)
		return;
	process_unref(names->process);
	process_caches_free(names->caches);
	g_free(names->native_name);
	g_free(names);
}

void live_names_refresh(struct live_names *names)
{
	if (clock_now(CLOCK_MONOTONIC) - names->scanned_at >= SECOND) {
		names->scanned_at = clock_now(CLOCK_MONOTONIC);
		names->process->needs_scan = true;
	}
	process_attach(names->process);
	jit_tables_search(names->process, REFRESH_ROUTINE);
	jit_tables_refresh(names->process, REFRESH_LAST);
}

static bool resolve_native(struct live_names *names, uint64_t address,
			   struct jitresolve_symbol *symbol)
{
	struct mapping *mapping = address_space_find(&names->process->space, address, UINT64_MAX);
	struct native_symbol found;
	struct native_symbol better;
	uint64_t in_file;

	if (!mapping || process_check_backing(names->process, mapping) != BACKING_ELF ||
	    !mapping_file_address(mapping, address, &in_file))
		return false;
	native_names_find(mapping->file->names, in_file, &found);
	process_prepare_debug_info(names->process, mapping->file, false, DWARF_OF_NONE);
	if (!found.name && debug_info_find_symbol(mapping->file->debug_info, in_file, &better))
		found = better;
	g_free(names->native_name);
	names->native_name =
		native_display_name(&found, mapped_file_short_name(mapping->file), in_file);
	g_free(found.name);

	uint64_t offset = found.start ? in_file - found.start : 0;

	*symbol = (struct jitresolve_symbol){ .name = names->native_name,
					      .start = address - offset,
					      .size = found.size,
					      .offset = offset };
	return true;
}

bool live_names_resolve(struct live_names *names, uint64_t address,
			struct jitresolve_symbol *symbol, bool *is_reused)
{
	struct process *process = names->process;
	struct mapping *mapping = address_space_find(&process->space, address, UINT64_MAX);
	bool has_old_entry = false;

	*is_reused = false;
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		struct code_table *table = jit_tables_at(process, i)->table;
		struct jit_code *code;

		code_table_find(table, address, CODE_TABLE_NEWEST, CODE_TABLE_NEWEST, &code);
		if (!code)
			continue;
		if (mapping)
			process_check_backing(process, mapping);
		if (jit_tables_is_current(process, i, mapping, code)) {
			*is_reused = code_table_has_several_names(table, address);
			return symbol_in_table(table, address, symbol);
		}
		has_old_entry = true;
		code_table_trim_cache(table);
	}
	*is_reused = has_old_entry;
	return resolve_native(names, address, symbol);
}

const GPtrArray *live_names_warnings(struct live_names *names)
{
	jit_tables_warn(names->process);
	return names->process->warnings;
}
