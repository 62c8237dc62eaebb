/* The files are those of the runtimes that the developer installed, so they are trusted. */
#include "tests/replay/elf_pruning.h"

#include <elf.h>
#include <fcntl.h>

#include "user/arch/arch.h"

#define BLOCK_SIZE 256
#define SMALL_FILE_SIZE (64 * KIB)
#define SMALL_READ_SIZE KIB

/* The symbols that the product looks for by name. */
static const char *const wanted_names[] = {
	"v8dbg_*",
	"gHotSpotVM*",
	"g_dacTable",
	"DotNetRuntimeContractDescriptor",
	"_PyRuntime",
	"Py_Version",
	"Py_NewRef",
	"PyFrame_GetCode",
	"PyGILState_GetThisThreadState",
	"_PyEval_EvalFrameDefault",
	"luaJIT_setmode",
	"lua_pcall",
	"executor_globals",
	"execute_ex",
	"jump_fcontext",
	"make_fcontext",
	"zend_fiber_switch_context",
	"zend_generator_resume",
	"enif_make_atom",
	"enif_thread_type",
	"erts_atom_table",
	"the_active_code_index",
	"__jit_debug_descriptor",
	"erts_frame_layout",
	"erts_code_purger",
	"erts_dirty_process_main",
	"erts_call_dirty_*",
	"erts_get_scheduler_data",
	"erts_lookup_function_info",
	"erts_printable_return_address",
	"erts_stack_dump",
	"erts_program_counter_info",
	"_Z17beam_jit_call_nif*",
	"atom_to_list_1",
	"etp_otp_release",
	"otp_version",
	"beamasm_codegen",
	"ruby_version",
	"ruby_current_vm_ptr",
	"rb_cObject",
	"rb_yjit_enabled_p",
	"rb_zjit_entry",
	"rb_profile_frames",
	"rb_iseq_eval",
	"rb_vm_exec",
	"rb_id2str",
	"_ZN2v88internal7Version6*",
	"_ZN2v88internal4wasm18GetWasmCodeManagerEv",
	"_ZN11AllocTracer*",
	"_ZN2v88internal*16EnsureAllocationE*",
	"_ZN2v88internal*13RefillLabMainE*",
	"_ZN2v88internal*17AllocateLargePageE*",
	"_ZN2v88internal4Heap14CollectGarbageE*",
};

/* The product searches all of a file's constants for a string that starts so. */
#define WANTED_TEXT "X-Powered-By: PHP/"

static const char *const whole_sections[] = { ".note*", ".dynamic", ".shstrtab", ".gnu_debug*" };

struct pruning {
	const uint8_t *file;
	size_t size;
	const Elf64_Ehdr *header;
	const Elf64_Shdr *sections;
	const GArray *reads;
	GArray *addresses; /* sorted */
	uint8_t *image;	   /* the file as the fixture will have it */
	bool *is_kept;	   /* by block */
};

/* The start of .eh_frame_hdr, as linkers write it. */
struct search_table {
	uint32_t encodings;
	int32_t frames;
	uint32_t count;
	struct {
		int32_t start;
		int32_t fde;
	} entries[];
};

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (*patterns[i] == *name && g_pattern_match_simple(patterns[i], name))
			return true;
	}
	return false;
}

static const char *section_name(const struct pruning *pruning, const Elf64_Shdr *section)
{
	return (const char *)pruning->file +
	       pruning->sections[pruning->header->e_shstrndx].sh_offset + section->sh_name;
}

static const Elf64_Shdr *find_section(const struct pruning *pruning, const char *name)
{
	for (size_t i = 0; i < pruning->header->e_shnum; i++) {
		if (!strcmp(section_name(pruning, &pruning->sections[i]), name))
			return &pruning->sections[i];
	}
	return NULL;
}

static void keep(struct pruning *pruning, uint64_t offset, uint64_t size)
{
	for (uint64_t block = offset / BLOCK_SIZE;
	     block * BLOCK_SIZE < MIN(offset + size, pruning->size); block++)
		pruning->is_kept[block] = true;
}

static void clear_table(struct pruning *pruning, const Elf64_Shdr *section)
{
	keep(pruning, section->sh_offset, section->sh_size);
	memset(pruning->image + section->sh_offset, 0, section->sh_size);
}

static void restore(struct pruning *pruning, uint64_t offset, uint64_t size)
{
	memcpy(pruning->image + offset, pruning->file + offset, size);
}

static void add_address(struct pruning *pruning, uint64_t offset)
{
	const Elf64_Phdr *segments = (const void *)(pruning->file + pruning->header->e_phoff);

	for (size_t i = 0; i < pruning->header->e_phnum; i++) {
		uint64_t distance = offset - segments[i].p_offset;
		uint64_t address = segments[i].p_vaddr + distance;

		/* A file's base address would keep all the symbols that have no value. */
		if (segments[i].p_type == PT_LOAD && address && distance < segments[i].p_filesz)
			g_array_append_val(pruning->addresses, address);
	}
}

/* Every word counts, so what is kept does not depend on how the stacks were unwound. */
static void collect_addresses(struct pruning *pruning, const struct item *batch,
			      const struct code_mapping *mapping)
{
	const uint64_t *words = (const void *)batch->bytes;

	for (size_t i = 0; i < batch->size / sizeof(*words); i++) {
		uint64_t word = arch_code_address(words[i]);

		if (word < mapping->start || word >= mapping->end)
			continue;
		add_address(pruning, word - mapping->start + mapping->offset);
		/* A return address can lie just past its function. */
		add_address(pruning, word - mapping->start + mapping->offset - 1);
	}
}

static bool is_needed(const struct pruning *pruning, uint64_t start, uint64_t size)
{
	const uint64_t *last = last_in_array_at_or_below(pruning->addresses, start + size - 1);

	return last && *last >= start;
}

/* Restores a CIE or an FDE, and gives its second word, which in an FDE leads back to the CIE. */
static uint32_t restore_entry(struct pruning *pruning, uint64_t offset)
{
	uint32_t words[2];

	memcpy(words, pruning->file + offset, sizeof(words));
	restore(pruning, offset, sizeof(words[0]) + words[0]);
	return words[1];
}

static void prune_unwind_tables(struct pruning *pruning)
{
	const Elf64_Shdr *index = find_section(pruning, ".eh_frame_hdr");
	const Elf64_Shdr *frames = find_section(pruning, ".eh_frame");

	if (!index || !frames)
		return;

	const struct search_table *all = (const void *)(pruning->file + index->sh_offset);
	struct search_table *kept = (void *)(pruning->image + index->sh_offset);
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	clear_table(pruning, index);
	clear_table(pruning, frames);
	restore(pruning, index->sh_offset, offsetof(struct search_table, count));
	for (uint32_t i = 0; i < all->count; i++) {
		uint64_t start = index->sh_addr + (uint64_t)all->entries[i].start;
		uint64_t fde = index->sh_addr + (uint64_t)all->entries[i].fde - frames->sh_addr +
			       frames->sh_offset;
		bool is_last = i + 1 == all->count;

		if (!is_last &&
		    !is_needed(pruning, start,
			       (uint64_t)(all->entries[i + 1].start - all->entries[i].start)))
			continue;
		kept->entries[kept->count++] = all->entries[i];
		restore_entry(pruning, fde + sizeof(uint32_t) - restore_entry(pruning, fde));
		g_array_append_val(starts, start);
	}
	/* A symbol with no size is found by the start of its FDE. */
	g_array_append_vals(pruning->addresses, starts->data, starts->len);
	g_array_sort(pruning->addresses, compare_leading_u64);
}

/* Single entries and names, such as those of the functions that a PLT calls. */
static void restore_small_reads(struct pruning *pruning, const Elf64_Shdr *section)
{
	for (guint i = 0; i < pruning->reads->len; i++) {
		struct extent read = g_array_index(pruning->reads, struct extent, i);

		if (read.size > SMALL_READ_SIZE ||
		    read.offset - section->sh_offset >= section->sh_size)
			continue;
		if (section->sh_type == SHT_STRTAB)
			read.size = strlen((const char *)pruning->file + read.offset);
		restore(pruning, read.offset, read.size);
	}
}

static void prune_symbols(struct pruning *pruning, const char *table_name)
{
	const Elf64_Shdr *table = find_section(pruning, table_name);

	if (!table)
		return;

	const Elf64_Shdr *names = &pruning->sections[table->sh_link];
	const Elf64_Sym *symbols = (const void *)(pruning->file + table->sh_offset);

	clear_table(pruning, table);
	clear_table(pruning, names);
	restore_small_reads(pruning, table);
	restore_small_reads(pruning, names);
	for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
		uint64_t name_offset = names->sh_offset + symbols[i].st_name;
		const char *name = (const char *)pruning->file + name_offset;
		bool was_read = pruning->image[name_offset];

		if (!was_read &&
		    !is_needed(pruning, symbols[i].st_value, MAX(symbols[i].st_size, 1)) &&
		    !matches_any(wanted_names, G_N_ELEMENTS(wanted_names), name))
			continue;
		restore(pruning, table->sh_offset + i * sizeof(*symbols), sizeof(*symbols));
		restore(pruning, name_offset, strlen(name));
	}
}

/* Empties the chains that have no symbol left. The Bloom filter then lets every name pass. */
static void prune_hash_table(struct pruning *pruning)
{
	const Elf64_Shdr *table = find_section(pruning, ".gnu.hash");

	if (!table)
		return;

	const Elf64_Sym *symbols =
		(const void *)(pruning->image + pruning->sections[table->sh_link].sh_offset);
	uint32_t *header = (void *)(pruning->image + table->sh_offset);
	uint32_t bucket_count = header[0];
	uint32_t first_symbol = header[1];
	uint32_t *filter = header + 4;
	uint32_t *buckets = filter + 2 * header[2];
	uint32_t *hashes = buckets + bucket_count;

	keep(pruning, table->sh_offset, table->sh_size);
	memset(filter, UINT8_MAX, (size_t)(buckets - filter) * sizeof(*filter));
	for (uint32_t *bucket = buckets; bucket < hashes; bucket++) {
		bool has_symbol = false;
		bool is_last = !*bucket;

		for (uint32_t i = *bucket; !is_last; i++) {
			is_last = hashes[i - first_symbol] & 1;
			has_symbol |= symbols[i].st_name != 0;
			if (!symbols[i].st_name)
				hashes[i - first_symbol] = is_last && has_symbol;
		}
		if (!has_symbol)
			*bucket = 0;
	}
}

/* Nearly all of them only add the load address, and those name nothing. */
static void prune_relocations(struct pruning *pruning)
{
	const Elf64_Shdr *table = find_section(pruning, ".rela.dyn");

	for (size_t at = 0; table && at < table->sh_size; at += sizeof(Elf64_Rela)) {
		Elf64_Rela *relocation = (void *)(pruning->image + table->sh_offset + at);
		uint64_t type = ELF64_R_TYPE(relocation->r_info);

		if (type == R_X86_64_RELATIVE || type == R_X86_64_64 ||
		    type == R_AARCH64_RELATIVE || type == R_AARCH64_ABS64)
			*relocation = (Elf64_Rela){ 0 };
	}
}

static void prune_searched_constants(struct pruning *pruning)
{
	const Elf64_Shdr *constants = find_section(pruning, ".rodata");
	const char *text = constants ? memmem(pruning->file + constants->sh_offset,
					      constants->sh_size, WANTED_TEXT, strlen(WANTED_TEXT))
				     : NULL;

	if (!text)
		return;
	memset(pruning->image + constants->sh_offset, 0, constants->sh_size);
	restore_small_reads(pruning, constants);
	restore(pruning, (uint64_t)((const uint8_t *)text - pruning->file), strlen(text));
}

static void keep_headers_and_reads(struct pruning *pruning)
{
	const Elf64_Ehdr *header = pruning->header;

	keep(pruning, 0, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
	keep(pruning, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
	for (size_t i = 0; i < header->e_shnum; i++) {
		const Elf64_Shdr *section = &pruning->sections[i];

		if (matches_any(whole_sections, G_N_ELEMENTS(whole_sections),
				section_name(pruning, section)))
			keep(pruning, section->sh_offset, section->sh_size);
	}
	for (guint i = 0; i < pruning->reads->len; i++) {
		struct extent read = g_array_index(pruning->reads, struct extent, i);

		if (read.size != FINGERPRINT_PIECE_SIZE)
			keep(pruning, read.offset, read.size);
	}
}

/* A function whose code was read is needed too, although no sample may be in it. */
static void collect_read_addresses(struct pruning *pruning)
{
	for (guint i = 0; i < pruning->reads->len; i++) {
		struct extent read = g_array_index(pruning->reads, struct extent, i);

		if (read.size != FINGERPRINT_PIECE_SIZE)
			add_address(pruning, read.offset);
	}
}

static void put_parts(struct fixture *fixture, const char *path, const struct pruning *pruning)
{
	for (size_t start = 0, end; start < pruning->size; start = end + BLOCK_SIZE) {
		struct item_key key = { .kind = ITEM_ELF_PART, .path = path, .offset = start };

		for (end = start; pruning->is_kept[end / BLOCK_SIZE];)
			end += BLOCK_SIZE;
		if (end > start)
			fixture_put(fixture, key, pruning->image + start,
				    MIN(end, pruning->size) - start);
	}
}

/* Writing to it copies a page, and leaves the file as it is. */
static GMappedFile *map_privately(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	return g_mapped_file_new_from_fd(fd, TRUE, NULL);
}

void add_pruned_elf(struct fixture *fixture, const char *path, const GArray *reads,
		    const GArray *mappings)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
	g_autoptr(GMappedFile) copy = map_privately(path);

	if (!file || !copy)
		g_error("cannot read %s again", path);

	const uint8_t *bytes = (const uint8_t *)g_mapped_file_get_contents(file);
	size_t size = g_mapped_file_get_length(file);
	g_autoptr(GPtrArray) batches = fixture_list(fixture, ITEM_BATCH);
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree bool *is_kept = g_new0(bool, size / BLOCK_SIZE + 2);
	struct pruning pruning = {
		.file = bytes,
		.size = size,
		.header = (const void *)bytes,
		.sections = (const void *)(bytes + ((const Elf64_Ehdr *)bytes)->e_shoff),
		.reads = reads,
		.addresses = addresses,
		.image = (uint8_t *)g_mapped_file_get_contents(copy),
		.is_kept = is_kept,
	};

	for (guint i = 0; i < mappings->len; i++) {
		for (guint j = 0; j < batches->len; j++)
			collect_addresses(&pruning, batches->pdata[j],
					  &g_array_index(mappings, struct code_mapping, i));
	}
	collect_read_addresses(&pruning);
	g_array_sort(addresses, compare_leading_u64);
	/* This keeps the DWARF of a workload, which libdw reads unseen. */
	if (size <= SMALL_FILE_SIZE && find_section(&pruning, ".debug_info"))
		keep(&pruning, 0, size);
	keep_headers_and_reads(&pruning);
	prune_unwind_tables(&pruning);
	prune_symbols(&pruning, ".symtab");
	prune_symbols(&pruning, ".dynsym");
	prune_hash_table(&pruning);
	prune_relocations(&pruning);
	prune_searched_constants(&pruning);
	put_parts(fixture, path, &pruning);
}
