#include "user/process/mappings.h"

#include <fcntl.h>

#include "user/process/backing_file.h"
#include "user/process/proc_files.h"
#include "user/process/remapped_code.h"

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_maps_line(char *line, struct mapping *mapping)
{
	*mapping = (struct mapping){ .start = g_ascii_strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	mapping->end = g_ascii_strtoull(line + 1, &line, 16);
	if (strnlen(line, 5) < 5 || line[3] != 'x')
		return false;
	mapping->shared = line[4] == 's';
	mapping->offset = g_ascii_strtoull(line + 5, &line, 16);
	line = strchrnul(line + (*line != '\0'), ' ');
	mapping->inode = g_ascii_strtoull(line, &line, 10);
	line += strspn(line, " ");
	mapping->path = *line ? line : "//anon";
	return true;
}

/* /proc shows a chrooted process's paths from outside; the side band shows them from inside. */
static char *read_root_prefix(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/root", pid);
	g_autofree char *root = g_file_read_link(link, NULL);

	return g_strconcat(root && strcmp(root, "/") != 0 ? root : "", "/", NULL);
}

static bool scan_proc(struct process *process)
{
	g_autoptr(GString) text = proc_read(process_open_proc(process, "maps", O_RDONLY));
	g_autofree char *prefix = read_root_prefix(process->pid);
	char *rest = text ? text->str : NULL;
	struct mapping template;

	for (char *line; (line = strsep(&rest, "\n"));) {
		if (!parse_maps_line(line, &template))
			continue;
		if (g_str_has_prefix(template.path, prefix))
			template.path += strlen(prefix) - 1;

		struct mapping *mapping = mapping_new(&template);

		address_space_fill(&process->space, mapping);
		mapping_unref(mapping);
	}
	return text && text->len;
}

/* NOLINTNEXTLINE(misc-no-recursion): only through ancestors that have never been scanned */
void process_scan_mappings(struct process *process)
{
	struct process *parent = process->parent;
	uint64_t failures = passing_failures();
	bool was_read = scan_proc(process);

	process->needs_scan = passing_failures() != failures;
	process->mappings_version++;
	if (was_read || !parent)
		return;
	if (parent->needs_scan && process_identify(parent) &&
	    parent->facts.start_stack == process->facts.start_stack)
		process_scan_mappings(parent);
	address_space_inherit(&process->space, &parent->space, process->born_at);
}

static bool has_remote_file(const struct mapping *mapping)
{
	return mapping->file && mapping->may_hang;
}

void process_recheck_mappings(struct process *process)
{
	FOR_EACH_MAPPING (mapping, &process->space) {
		if (has_remote_file(mapping))
			mapped_file_reload(mapping->file);
		if (mapping->backing == BACKING_ELF)
			continue;
		mapping->backing = BACKING_UNCHECKED;
		mapping->was_searched = false;
	}
	process->mappings_version++;
	process->space.version = unique_id();
}

enum backing process_check_backing(struct process *process, struct mapping *mapping)
{
	if (mapping->backing == BACKING_UNCHECKED &&
	    process_check_file(process, mapping) == BACKING_JIT &&
	    recognise_remapped_code(process, mapping))
		mapping->backing = BACKING_ELF;
	if (!process->remote_file && has_remote_file(mapping))
		process->remote_file = mapped_file_ref(mapping->file);
	return mapping->backing;
}

void process_prepare_debug_info(struct process *process, struct mapped_file *file,
				bool asks_debuginfod, enum dwarf_use dwarf)
{
	if (file->debug_info)
		return;

	struct debug_search search = { .path = file->path,
				       .root_fd = target_root_dup(process->root),
				       .open_in_root = open_in_root,
				       .asks_debuginfod = asks_debuginfod,
				       .dwarf = dwarf };

	file->debug_info = debug_info_new(file->elf, &search);
}
