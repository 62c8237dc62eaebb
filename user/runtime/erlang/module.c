#include "user/runtime/erlang/module.h"

#include "user/runtime/erlang/names.h"
#include "user/runtime/interpreter/copies.h"

#define MAX_ARITY 255

/* The entries of all functions make one list of addresses, and another of locations. */
struct line_table {
	struct bytes functions;
	struct bytes addresses;
	struct bytes locations;
	size_t location_size;
};

static void clear_function(void *element)
{
	struct beam_function *function = element;

	g_free(function->name);
	g_free(function->raw_name);
	g_clear_pointer(&function->states, g_array_unref);
}

struct beam_module *beam_module_new(const struct emulator *emulator, uint64_t start, uint64_t size)
{
	if (!size || size > MAX_MODULE_SIZE || start >> USER_ADDRESS_BITS)
		return NULL;

	g_autofree void *bytes = g_malloc(size);

	if (!process_read(emulator->process, start, bytes, size))
		return NULL;

	struct beam_module *module = g_new(struct beam_module, 1);

	*module = (struct beam_module){
		.start = start,
		.bytes = { .data = g_steal_pointer(&bytes), .size = size },
		.functions = g_array_new(FALSE, FALSE, sizeof(struct beam_function)),
		.sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.files = g_ptr_array_new_with_free_func(g_free),
	};
	g_array_set_clear_func(module->functions, clear_function);
	return module;
}

void beam_module_free(struct beam_module *module)
{
	g_free((void *)module->bytes.data);
	g_array_unref(module->functions);
	g_hash_table_unref(module->sites);
	g_ptr_array_unref(module->files);
	g_free(module);
}

struct bytes beam_module_bytes_from(const struct beam_module *module, uint64_t address)
{
	uint64_t offset = MIN(address - module->start, module->bytes.size);

	return (struct bytes){ .data = (const char *)module->bytes.data + offset,
			       .size = module->bytes.size - offset };
}

static struct line_table line_table_of(const struct beam_module *module)
{
	uint64_t address = word_in(module->bytes, HEADER_LINES);
	struct bytes table = beam_module_bytes_from(module, address);
	size_t size = number_in(table, LINES_LOCATION_SIZE, sizeof(uint32_t));

	if (size != sizeof(uint16_t) && size != sizeof(uint32_t))
		return (struct line_table){ 0 };
	return (struct line_table){
		.functions = beam_module_bytes_from(module, address + LINES_FUNCTIONS),
		.addresses = beam_module_bytes_from(module, word_in(table, LINES_FUNCTIONS)),
		.locations = beam_module_bytes_from(module, word_in(table, LINES_LOCATIONS)),
		.location_size = size,
	};
}

static size_t first_entry_of(const struct line_table *table, size_t function)
{
	uint64_t offset =
		word_in(table->functions, function * WORD_SIZE) - word_in(table->functions, 0);

	return MIN(offset, table->addresses.size) / WORD_SIZE;
}

static uint32_t location_of(const struct line_table *table, size_t entry)
{
	return (uint32_t)number_in(table->locations, entry * table->location_size,
				   table->location_size);
}

static uint32_t location_at(const struct line_table *table, size_t function, uint64_t address)
{
	size_t first = first_entry_of(table, function);
	size_t low = first;

	for (size_t high = first_entry_of(table, function + 1); low < high;) {
		size_t middle = (low + high) / 2;

		if (word_in(table->addresses, middle * WORD_SIZE) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > first ? location_of(table, low - 1) : 0;
}

/* The names are literals, which go with the module, so they cannot wait. */
static void read_files(struct beam_module *module, const struct emulator *emulator)
{
	struct line_table table = line_table_of(module);
	struct bytes header = beam_module_bytes_from(module, word_in(module->bytes, HEADER_LINES));
	struct bytes names = beam_module_bytes_from(module, word_in(header, LINES_FILES));
	size_t entries = first_entry_of(&table, word_in(module->bytes, 0));
	size_t count = 0;

	for (size_t i = 0; i < entries; i++)
		count = MAX(count, (location_of(&table, i) >> LOCATION_LINE_BITS) + 1);
	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(module->files,
				emulator_string(emulator, word_in(names, i * WORD_SIZE)));
}

/*
 * The table counts the stubs at a module's end for its last function. They follow a call of native
 * code that must never run, and make none themselves.
 */
static uint64_t end_of_last_function(const struct beam_module *module,
				     const struct beam_function *last)
{
	struct bytes code = beam_module_bytes_from(module, last->body);

	code.size = last->end - last->body;
	return last->body + erlang_last_native_call(code);
}

/* A module's own stubs come before and after its functions. */
static bool list_functions(struct beam_module *module, const struct erlang_layout *layout)
{
	uint64_t count = word_in(module->bytes, 0);
	uint64_t end = module->start + module->bytes.size;
	struct beam_function next = { .start = module->start, .is_stub = true };

	for (uint64_t i = 0; i <= count; i++) {
		next.end = word_in(module->bytes, layout->header_functions + i * WORD_SIZE);
		if (next.end < next.start + FUNCTION_ENTRY || next.end > end)
			return false;
		next.body = next.is_stub ? next.end : MIN(next.start + FUNCTION_BODY, next.end);
		if (i == count)
			next.end = end_of_last_function(module, &next);
		g_array_append_val(module->functions, next);
		next = (struct beam_function){ .start = next.end, .index = (uint32_t)i };
	}
	next.body = next.end = end;
	next.is_stub = true;
	g_array_append_val(module->functions, next);
	return count;
}

struct beam_module *beam_module_read(const struct emulator *emulator, uint64_t start, uint64_t size)
{
	struct beam_module *module = beam_module_new(emulator, start, size);

	if (!module)
		return NULL;
	module->md5 = word_in(module->bytes, emulator->layout->header_md5);
	if (beam_module_bytes_from(module, module->md5).size < MD5_SIZE ||
	    !list_functions(module, emulator->layout)) {
		beam_module_free(module);
		return NULL;
	}
	read_files(module, emulator);
	return module;
}

struct beam_function *beam_module_function_at(const struct beam_module *module, uint64_t address)
{
	for (guint low = 0, high = module->functions->len; low < high;) {
		guint middle = (low + high) / 2;
		struct beam_function *function =
			&g_array_index(module->functions, struct beam_function, middle);

		if (address < function->start)
			high = middle;
		else if (address >= function->end)
			low = middle + 1;
		else
			return function;
	}
	return NULL;
}

char *beam_mfa_name(const struct emulator *emulator, struct bytes mfa, char **raw_name)
{
	g_autofree char *module = emulator_atom(emulator, word_in(mfa, 0));
	g_autofree char *function = emulator_atom(emulator, word_in(mfa, WORD_SIZE));
	uint64_t arity = word_in(mfa, 2 * WORD_SIZE);

	if (!module || !function || arity > MAX_ARITY)
		return NULL;

	char *own = erlang_name(module, function, (unsigned int)arity);
	char *elixir = elixir_name(module, function, (unsigned int)arity);

	*raw_name = elixir ? own : NULL;
	return elixir ? elixir : own;
}

static char *name_module_stubs(const struct beam_module *module, const struct emulator *emulator,
			       const struct beam_function *stubs)
{
	uint64_t first = g_array_index(module->functions, struct beam_function, 1).start;
	g_autofree char *name = emulator_atom(
		emulator, word_in(beam_module_bytes_from(module, first), FUNCTION_MFA));

	return name ? g_strconcat(name, stubs->start < first ? "::codeHeader" : "::codeFooter",
				  NULL)
		    : NULL;
}

/* A function has one file, so a line that is included from another is left out. */
static void add_source(struct source_function *source, const struct beam_module *module,
		       const struct beam_function *function, uint64_t address)
{
	struct line_table table = line_table_of(module);
	size_t entry = first_entry_of(&table, function->index);
	uint32_t first = entry < first_entry_of(&table, function->index + 1)
				 ? location_of(&table, entry)
				 : 0;
	uint32_t location = location_at(&table, function->index, address);
	uint32_t file = first >> LOCATION_LINE_BITS;

	if (!first || file >= module->files->len)
		return;
	source->file = module->files->pdata[file];
	source->start_line = first % (1 << LOCATION_LINE_BITS);
	if (location >> LOCATION_LINE_BITS == file)
		source->line = location % (1 << LOCATION_LINE_BITS);
}

const struct inline_chain *beam_module_site(struct beam_module *module,
					    const struct emulator *emulator,
					    struct beam_function *function, uint64_t address)
{
	struct inline_chain *site = g_hash_table_lookup(module->sites, GSIZE_TO_POINTER(address));

	if (site)
		return site;
	if (!function->name && function->is_stub)
		function->name = name_module_stubs(module, emulator, function);
	else if (!function->name)
		function->name = beam_mfa_name(
			emulator, beam_module_bytes_from(module, function->start + FUNCTION_MFA),
			&function->raw_name);
	if (!function->name)
		return NULL;
	site = inline_chain_new(tier_find(ERLANG_NAME, function->is_stub ? "stub" : "beamasm"),
				address, 1);
	site->functions[0] =
		(struct source_function){ .name = function->name, .raw_name = function->raw_name };
	if (address >= function->body) {
		site->code_start = function->body;
		site->code_size = function->end - function->body;
	}
	if (!function->is_stub)
		add_source(&site->functions[0], module, function, address);
	g_hash_table_insert(module->sites, GSIZE_TO_POINTER(address), site);
	return site;
}

struct stack_state beam_module_state_at(const struct beam_module *module,
					struct beam_function *function, uint64_t address,
					bool has_frame_pointers)
{
	struct bytes code = beam_module_bytes_from(module, function->body);
	guint low = 0;

	if (address < function->body)
		return erlang_state_outside_bodies;
	code.size = MIN(code.size, function->end - function->body);
	if (!function->states)
		function->states = erlang_stack_states(code, has_frame_pointers);
	for (guint high = function->states->len; high - low > 1;) {
		guint middle = (low + high) / 2;

		if (g_array_index(function->states, struct stack_state, middle).offset <=
		    address - function->body)
			low = middle;
		else
			high = middle;
	}
	return g_array_index(function->states, struct stack_state, low);
}
