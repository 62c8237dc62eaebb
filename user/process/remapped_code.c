#include "user/process/remapped_code.h"

#include <fcntl.h>

#include "user/process/backing_file.h"
#include "user/process/memory.h"

#define COMPARED_SIZE 256
#define COMPARED_PLACES 4

static bool holds_same_bytes(struct process *process, const struct mapping *mapping,
			     const struct elf_file *elf, uint64_t bias,
			     const struct elf_segment *text)
{
	uint64_t start = MAX(mapping->start, text->address + bias);
	uint64_t end = MIN(mapping->end, text->address + bias + text->size);
	uint8_t in_memory[COMPARED_SIZE];
	uint8_t in_file[COMPARED_SIZE];

	for (uint64_t i = 0; start < end && i < COMPARED_PLACES; i++) {
		uint64_t address = start + (end - start) / COMPARED_PLACES * i;
		size_t size = elf_file_read(elf, address - bias, in_file,
					    MIN(sizeof(in_file), end - address));

		if (!size || !process_read(process, address, in_memory, size) ||
		    memcmp(in_memory, in_file, size) != 0)
			return false;
	}
	return start < end;
}

static bool adopt(struct process *process, struct mapping *mapping, struct mapped_file *file,
		  uint64_t bias)
{
	for (guint i = 0; i < file->elf->segments->len; i++) {
		const struct elf_segment *text =
			&g_array_index(file->elf->segments, struct elf_segment, i);

		if (!text->executable || !holds_same_bytes(process, mapping, file->elf, bias, text))
			continue;
		mapping->file = mapped_file_ref(file);
		mapping->offset = mapping->start - bias - text->address + text->offset;
		return true;
	}
	return false;
}

/* Huge pages have to be aligned, so the text's two ends usually stay as they were. */
static bool adopt_from_neighbour(struct process *process, struct mapping *mapping, uint64_t address)
{
	struct mapping *neighbour = address_space_find(&process->space, address, UINT64_MAX);
	uint64_t in_file;

	return neighbour && neighbour->inode && !mapping_is_anonymous(neighbour) &&
	       process_check_file(process, neighbour) == BACKING_ELF &&
	       mapping_file_address(neighbour, address, &in_file) &&
	       adopt(process, mapping, neighbour->file, address - in_file);
}

static bool adopt_from_program(struct process *process, struct mapping *mapping)
{
	uint64_t entry = process_getauxval(process, AT_ENTRY);

	if (entry + ELF_MAX_SECTION_SIZE < mapping->start ||
	    mapping->end + ELF_MAX_SECTION_SIZE < entry)
		return false;

	g_autofree char *link = g_strdup_printf("/proc/%u/exe", process->pid);
	g_autofree char *path = g_file_read_link(link, NULL);
	int fd = path ? open_pinned_file(process_open_proc(process, "exe", O_PATH)) : -1;
	struct mapped_file *program =
		fd >= 0 ? file_cache_get(process->caches->files, fd, path) : NULL;
	bool is_copy = program && adopt(process, mapping, program, entry - program->elf->entry);

	g_clear_pointer(&program, mapped_file_unref);
	return is_copy;
}

bool recognise_remapped_code(struct process *process, struct mapping *mapping)
{
	return adopt_from_neighbour(process, mapping, mapping->start - 1) ||
	       adopt_from_neighbour(process, mapping, mapping->end) ||
	       adopt_from_program(process, mapping);
}
