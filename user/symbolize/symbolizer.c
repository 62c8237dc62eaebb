#include "user/symbolize/symbolizer.h"

#include <inttypes.h>

#include "resolve/names/jit_names.h"
#include "user/profile/code_versions.h"
#include "user/profile/columns.h"
#include "user/profile/shrink.h"
#include "user/symbolize/symbol_names.h"

#define NO_NUMBER UINT32_MAX

/* Owners of locations that have no unique_id of their own. */
#define KERNEL_OWNER UINT64_MAX
#define UNNAMED_OWNER (UINT64_MAX - 1)
#define MARKER_OWNER (UINT64_MAX - 2)
#define NAMED_MARKER_OWNER (UINT64_MAX - 3)

struct known_location {
	uint64_t owner;
	uint64_t offset;
	uint32_t location;
};

struct known_module {
	uint64_t file;
	const struct elf_segment *segment;
	uint32_t module;
};

struct known_thread {
	uint64_t owner;
	uint64_t tid;
	uint64_t name_hash;
	char process[16];
	const char *runtime;
	const char *state;
	const char *cgroup; /* NULL until it has been read */
	uint32_t thread;
};

static void init_tables(struct symbolizer *symbolizer)
{
	symbolizer->generation = unique_id();
	intern_table_init(&symbolizer->known_locations, sizeof(struct known_location),
			  offsetof(struct known_location, location));
	intern_table_init(&symbolizer->known_modules, sizeof(struct known_module),
			  offsetof(struct known_module, module));
	intern_table_init(&symbolizer->known_threads, sizeof(struct known_thread),
			  offsetof(struct known_thread, thread));
	flaw_finder_init(&symbolizer->flaws, symbolizer->profile);
	symbolizer->truncated = profile_add_marker(symbolizer->profile, TRUNCATED_NAME);
}

static void clear_tables(struct symbolizer *symbolizer)
{
	intern_table_clear(&symbolizer->known_locations);
	intern_table_clear(&symbolizer->known_modules);
	intern_table_clear(&symbolizer->known_threads);
	flaw_finder_clear(&symbolizer->flaws);
	g_free(symbolizer->renumbered);
}

struct symbolizer *symbolizer_new(struct profile *profile, struct kernel_namer kernel,
				  struct debug_names *debug_names)
{
	struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);

	profile->processors = 1U << ARCH_PROCESSOR;
	symbolizer->profile = profile;
	symbolizer->clock_offset = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC);
	symbolizer->kernel = kernel;
	symbolizer->debug_names = debug_names;
	symbolizer->max_size = MAX_RECORDING_SIZE;
	init_tables(symbolizer);
	return symbolizer;
}

/* Holds NO_NUMBER the first time. */
static uint32_t *slot_of(struct symbolizer *symbolizer, uint64_t owner, uint64_t offset)
{
	struct known_location key = { owner, offset, NO_NUMBER };
	struct known_location *known = intern_table_at(
		&symbolizer->known_locations, intern_table_add(&symbolizer->known_locations, &key));

	return &known->location;
}

static uint32_t add_line(struct profile *profile, uint32_t module, uint64_t address,
			 struct source_line line)
{
	uint32_t location = profile_add_location(profile, module, address);

	profile_set_lines(profile, location, &line, 1);
	return location;
}

static uint32_t add_one_line(struct profile *profile, uint32_t module, uint64_t address,
			     struct function function, uint32_t line)
{
	return add_line(profile, module, address,
			(struct source_line){ .function = profile_add_function(profile, function),
					      .line = line });
}

static uint32_t add_generated(struct profile *profile, struct jit_code *code, uint64_t address)
{
	const struct jit_name *name = jit_name_of(code);
	const struct jit_line *line = jit_code_line(code, address - code->start);
	struct function function = { name->function, code->name, name->file, name->line };

	if (line && !name->file)
		function.file = line->file;
	/* A line in another file is of something inlined, which the table does not name. */
	if (line && function.file && !g_str_has_suffix(function.file, line->file))
		line = NULL;
	return add_one_line(profile, profile_add_jit_module(profile, name->tier), address, function,
			    line ? line->line : 0);
}

/* For generated code that no table lists. */
static uint32_t add_by_name(struct profile *profile, const char *name, uint64_t address)
{
	struct jit_code code = { .name = (char *)name };
	uint32_t location = add_generated(profile, &code, address);

	jit_name_clear(&code.parts);
	return location;
}

static uint64_t offset_in_file(const struct frame *frame)
{
	return frame->address - frame->mapping->start + frame->mapping->offset;
}

static uint32_t add_file_module(struct symbolizer *symbolizer, const struct frame *frame)
{
	const struct mapped_file *file = frame_file(frame);
	const struct elf_segment *segment =
		elf_file_segment_at_offset(file->elf, offset_in_file(frame));
	struct known_module key = { .file = file->id, .segment = segment, .module = NO_NUMBER };
	struct known_module *known = intern_table_at(
		&symbolizer->known_modules, intern_table_add(&symbolizer->known_modules, &key));
	struct module module = { .name = file->path,
				 .build_id = file->elf->build_id,
				 .start = segment->address,
				 .limit = segment->address + segment->size,
				 .offset = segment->offset };

	if (known->module == NO_NUMBER)
		known->module = profile_add_module(symbolizer->profile, module);
	return known->module;
}

/* In Go, the file may differ from one line of a function to the next. */
static struct source_line named_line(struct symbolizer *symbolizer, const struct frame *frame,
				     struct symbol_name *name)
{
	struct function function = { .name = name->name, .raw_name = name->raw_name };
	struct go_function go = { 0 };

	if (native_names_find_go(frame_file(frame)->names, frame->file_address, &go))
		function.file = go.file;
	if (name->generation != symbolizer->generation || function.file) {
		name->function = profile_add_function(symbolizer->profile, function);
		name->generation = function.file ? 0 : symbolizer->generation;
	}
	return (struct source_line){ .function = name->function, .line = go.line };
}

static struct source_line unnamed_line(struct profile *profile, const struct frame *frame,
				       const struct native_symbol *symbol)
{
	g_autofree char *name = native_display_name(
		symbol, mapped_file_short_name(frame_file(frame)), frame->file_address);

	return (struct source_line){ .function = profile_add_function(
					     profile, (struct function){ .name = name }) };
}

static uint32_t add_native(struct symbolizer *symbolizer, const struct frame *frame)
{
	struct profile *profile = symbolizer->profile;
	struct mapped_file *file = frame_file(frame);
	struct native_symbol symbol;

	native_names_find(file->names, frame->file_address, &symbol);

	g_autofree char *raw_name = symbol.name;
	struct symbol_name *name = raw_name ? symbol_name_of(file, &symbol) : NULL;
	struct source_line line =
		name ? named_line(symbolizer, frame, name) : unnamed_line(profile, frame, &symbol);

	if (name && name->tier)
		return add_line(profile, profile_add_jit_module(profile, name->tier),
				frame->file_address, line);

	uint32_t location =
		add_line(profile, add_file_module(symbolizer, frame), frame->file_address, line);

	debug_names_request(symbolizer->debug_names, frame->process, file, location,
			    frame->file_address, raw_name);
	return location;
}

static uint32_t add_unreadable(struct profile *profile, const struct mapping *mapping,
			       uint64_t offset)
{
	const char *slash = strrchr(mapping->path, '/');
	g_autofree char *name = slash ? g_strdup_printf("%s+0x%" PRIx64, slash + 1, offset)
				      : g_strdup(mapping->path);
	struct module module = {
		.name = mapping->path,
		.start = mapping->offset,
		.limit = mapping->offset + (mapping->end - mapping->start),
		.offset = mapping->offset,
	};

	return add_one_line(profile, profile_add_module(profile, module), offset,
			    (struct function){ .name = name }, 0);
}

static uint32_t add_site(struct profile *profile, const struct inline_chain *site)
{
	uint32_t location = profile_add_location(
		profile, profile_add_jit_module(profile, site->tier), site->address);
	g_autofree struct source_line *lines = g_new(struct source_line, site->depth);

	for (size_t i = 0; i < site->depth; i++) {
		const struct source_function *function = &site->functions[i];

		lines[i].function = profile_add_function(
			profile, (struct function){ function->name, function->raw_name,
						    function->file, function->start_line });
		lines[i].line = function->line;
		lines[i].column = function->column;
	}
	profile_set_lines(profile, location, lines, site->depth);
	return location;
}

static uint32_t *slot_of_frame(struct symbolizer *symbolizer, const struct frame *frame)
{
	switch (frame->source) {
	case FRAME_NATIVE:
		return slot_of(symbolizer, frame_file(frame)->id, frame->file_address);
	case FRAME_UNREADABLE:
		return slot_of(symbolizer,
			       hash_pair(g_str_hash(frame->mapping->path), frame->mapping->inode),
			       offset_in_file(frame));
	case FRAME_TABLE:
		return slot_of(symbolizer, frame->code->id, frame->address);
	case FRAME_UNNAMED:
	case FRAME_AMBIGUOUS:
		return slot_of(symbolizer, UNNAMED_OWNER, 0);
	default:
		return slot_of(symbolizer, MARKER_OWNER, frame->source);
	}
}

static uint32_t add_frame(struct symbolizer *symbolizer, const struct frame *frame)
{
	struct profile *profile = symbolizer->profile;

	switch (frame->source) {
	case FRAME_NATIVE:
		return add_native(symbolizer, frame);
	case FRAME_UNREADABLE:
		return add_unreadable(profile, frame->mapping, offset_in_file(frame));
	case FRAME_TABLE:
		return add_generated(profile, frame->code, frame->address);
	case FRAME_UNNAMED:
	case FRAME_AMBIGUOUS:
		return add_by_name(profile, UNNAMED_JIT_NAME, 0);
	case FRAME_GAP:
		return profile_add_marker(profile, "[missing frames]");
	default:
		return profile_add_marker(profile, "[unknown]");
	}
}

static void set_version(struct profile *profile, uint32_t number, uint64_t start, uint64_t size)
{
	const struct location *location = profile_location(profile, number);

	profile_set_version(profile, number,
			    (struct code_version){
				    .start = start,
				    .size = size,
				    .module = location->module,
				    .function = profile_outer_function_number(profile, location) });
}

static void request_source_maps(struct symbolizer *symbolizer, struct process *process,
				const struct inline_chain *chain)
{
	for (uint32_t i = 0; symbolizer->source_mapper && i < chain->depth; i++) {
		if (chain->functions[i].script)
			source_mapper_request(
				symbolizer->source_mapper, process, chain->functions[i].script,
				(struct frame_number){ .location = chain->location, .line = i });
	}
}

/* Most frames are of this kind, and a look-up in a table would miss the processor's cache. */
static uint32_t symbolize_chain(struct symbolizer *symbolizer, struct process *process,
				struct inline_chain *chain)
{
	uint64_t stamp = chain->stamp;

	if (stamp == hash_pair(symbolizer->generation, chain->id))
		return chain->location;
	chain->stamp = hash_pair(symbolizer->generation, chain->id);
	if (symbolizer->renumbered && stamp == hash_pair(symbolizer->last_generation, chain->id) &&
	    symbolizer->renumbered[chain->location]) {
		chain->location = symbolizer->renumbered[chain->location] - 1;
		return chain->location;
	}
	chain->location = add_site(symbolizer->profile, chain);
	request_source_maps(symbolizer, process, chain);
	if (chain->code_size)
		set_version(symbolizer->profile, chain->location, chain->code_start,
			    chain->code_size);
	return chain->location;
}

uint32_t symbolize_frame(struct symbolizer *symbolizer, const struct frame *frame)
{
	if (frame->source == FRAME_RUNTIME)
		return symbolize_chain(symbolizer, frame->process,
				       (struct inline_chain *)frame->site);

	uint32_t *slot = slot_of_frame(symbolizer, frame);

	if (*slot != NO_NUMBER)
		return *slot;
	*slot = add_frame(symbolizer, frame);
	if (frame->source == FRAME_TABLE)
		set_version(symbolizer->profile, *slot, frame->code->start, frame->code->size);
	return *slot;
}

uint32_t symbolize_marker(struct symbolizer *symbolizer, const char *name)
{
	uint32_t *slot = slot_of(symbolizer, NAMED_MARKER_OWNER,
				 (uintptr_t)profile_string(symbolizer->profile, name));

	if (*slot == NO_NUMBER)
		*slot = profile_add_marker(symbolizer->profile, name);
	return *slot;
}

uint32_t symbolizer_placeholder(struct symbolizer *symbolizer, uint64_t owner, uint64_t address,
				bool *is_new)
{
	uint32_t *slot = slot_of(symbolizer, owner, address);

	*is_new = *slot == NO_NUMBER;
	if (*is_new)
		*slot = profile_add_location(symbolizer->profile, 0, address);
	return *slot;
}

uint32_t symbolize_kernel_code(struct symbolizer *symbolizer, uint64_t address)
{
	uint32_t *slot = slot_of(symbolizer, KERNEL_OWNER, address);
	uint64_t offset = 0;

	if (*slot != NO_NUMBER)
		return *slot;

	g_autofree char *name =
		symbolizer->kernel.name(symbolizer->kernel.context, address, &offset);

	symbolizer->lacks_kernel_names |= !name;
	/* The address itself would give away where the kernel was loaded. */
	*slot = add_one_line(symbolizer->profile, profile_add_kernel_module(symbolizer->profile),
			     offset, (struct function){ .name = name ? name : "[kernel]" }, 0);
	return *slot;
}

uint32_t symbolizer_thread(struct symbolizer *symbolizer, uint64_t owner,
			   const struct thread *thread)
{
	struct known_thread key = { .owner = owner,
				    .tid = thread->tid,
				    .runtime = thread->runtime,
				    .state = thread->state,
				    .cgroup = thread->cgroup,
				    .thread = NO_NUMBER };

	key.name_hash = hash_bytes(thread->name, strlen(thread->name));
	g_strlcpy(key.process, thread->process, sizeof(key.process));

	struct known_thread *known = intern_table_at(
		&symbolizer->known_threads, intern_table_add(&symbolizer->known_threads, &key));

	if (known->thread == NO_NUMBER)
		known->thread = profile_add_thread(symbolizer->profile, *thread);
	return known->thread;
}

static size_t size_of(const struct symbolizer *symbolizer)
{
	return profile_size(symbolizer->profile) + intern_table_size(&symbolizer->known_locations) +
	       intern_table_size(&symbolizer->known_modules) +
	       intern_table_size(&symbolizer->known_threads);
}

/* Pinned stacks alone may fill it, and shrinking it again at once would gain nothing. */
bool symbolizer_is_full(const struct symbolizer *symbolizer)
{
	return size_of(symbolizer) >
	       MAX(symbolizer->max_size, symbolizer->shrunk_size + symbolizer->max_size / 4);
}

static uint64_t code_size(const struct profile *profile)
{
	uint64_t size = 0;

	for (uint32_t i = 1; i <= intern_table_count(&profile->versions); i++)
		size += profile_version(profile, i)->bytes ? profile_version(profile, i)->size : 0;
	return size;
}

const uint32_t *symbolizer_shrink(struct symbolizer *symbolizer, const GPtrArray *pinned)
{
	if (symbolizer->source_mapper)
		source_mapper_collect(symbolizer->source_mapper, symbolizer->profile);

	uint32_t *locations = profile_shrink(symbolizer->profile, pinned);
	struct symbolizer old = *symbolizer;

	init_tables(symbolizer);
	for (uint32_t i = 0; i < intern_table_count(&old.known_locations); i++) {
		const struct known_location *known = intern_table_at(&old.known_locations, i);

		/* A marker's key is the address that its name had. */
		if (locations[known->location] && known->owner != NAMED_MARKER_OWNER)
			*slot_of(symbolizer, known->owner, known->offset) =
				locations[known->location] - 1;
	}
	symbolizer->last_generation = old.generation;
	symbolizer->renumbered = locations;
	clear_tables(&old);
	debug_names_renumber(symbolizer->debug_names, locations);
	if (symbolizer->source_mapper)
		source_mapper_renumber(symbolizer->source_mapper, locations);
	symbolizer->kept_code_size = code_size(symbolizer->profile);
	symbolizer->shrunk_size = size_of(symbolizer);
	return locations;
}

struct profile *symbolizer_finish(struct symbolizer *symbolizer, uint64_t max_wait)
{
	struct profile *profile = symbolizer->profile;

	debug_names_finish_profile(symbolizer->debug_names, profile, max_wait);
	if (symbolizer->source_mapper)
		source_mapper_finish_profile(symbolizer->source_mapper, profile, max_wait);
	profile_show_columns(profile);
	clear_tables(symbolizer);
	g_free(symbolizer);
	return profile;
}
