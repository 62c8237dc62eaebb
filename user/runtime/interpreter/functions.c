#include "user/runtime/interpreter/functions.h"

#include "user/profile/intern_table.h"

#define MAX_CACHED_FUNCTIONS 65536
#define MAX_CACHED_SIZE (32 * MIB)
#define MAX_LISTED_SITES 65536
#define MAX_SITES_IN_FUNCTION 4096

struct interpreted_function {
	uint64_t hash; /* of the facts; it comes first, as it is the key in shared_functions */
	unsigned int references;
	uint32_t start_line;
	char *name;
	char *file;
	GPtrArray *sites; /* by line */
	size_t line_count;
	struct line_start lines[];
};

struct cached_function {
	uint64_t identity;
	struct interpreted_function *function;
};

struct function_table {
	struct intern_table functions;
	GHashTable *listed_sites; /* for leaves in code that a perf map lists */
	size_t size;
};

static GHashTable *shared_functions;

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

static struct interpreted_function *function_new(const struct function_facts *facts, uint64_t hash)
{
	size_t size = facts->line_count * sizeof(*facts->lines);
	struct interpreted_function *function = g_malloc(sizeof(*function) + size);

	*function = (struct interpreted_function){
		.hash = hash,
		.start_line = facts->start_line,
		.name = g_strdup(facts->name),
		.file = g_strdup(facts->file),
		.sites = g_ptr_array_new_with_free_func(g_free),
		.line_count = facts->line_count,
	};
	if (size)
		memcpy(function->lines, facts->lines, size);
	return function;
}

static struct interpreted_function *share(const struct function_facts *facts)
{
	uint64_t lines =
		hash_bytes((const char *)facts->lines, facts->line_count * sizeof(*facts->lines));
	uint64_t hash = hash_pair(hash_pair(hash_text(facts->name), hash_text(facts->file)),
				  hash_pair(lines, facts->start_line));

	if (!shared_functions)
		shared_functions = g_hash_table_new(g_int64_hash, g_int64_equal);

	struct interpreted_function *function = g_hash_table_lookup(shared_functions, &hash);

	if (!function) {
		function = function_new(facts, hash);
		g_hash_table_add(shared_functions, function);
	}
	function->references++;
	return function;
}

static void release(struct interpreted_function *function)
{
	if (--function->references)
		return;
	g_hash_table_remove(shared_functions, function);
	g_ptr_array_unref(function->sites);
	g_free(function->name);
	g_free(function->file);
	g_free(function);
}

static void init_table(struct function_table *table)
{
	table->size = 0;
	table->listed_sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	intern_table_init(&table->functions, sizeof(struct cached_function),
			  offsetof(struct cached_function, function));
}

static void release_all(struct function_table *table)
{
	for (uint32_t i = 0; i < intern_table_count(&table->functions); i++) {
		const struct cached_function *cached = intern_table_at(&table->functions, i);

		if (cached->function)
			release(cached->function);
	}
	intern_table_clear(&table->functions);
	g_hash_table_unref(table->listed_sites);
}

struct function_table *function_table_new(void)
{
	struct function_table *table = g_new(struct function_table, 1);

	init_table(table);
	return table;
}

void function_table_free(struct function_table *table)
{
	release_all(table);
	g_free(table);
}

void function_table_clear(struct function_table *table)
{
	release_all(table);
	init_table(table);
}

void function_table_trim(struct function_table *table)
{
	if (intern_table_count(&table->functions) > MAX_CACHED_FUNCTIONS ||
	    g_hash_table_size(table->listed_sites) > MAX_LISTED_SITES ||
	    table->size > MAX_CACHED_SIZE)
		function_table_clear(table);
}

static struct cached_function *entry_of(struct function_table *table, uint64_t identity)
{
	struct cached_function key = { .identity = identity };

	return intern_table_at(&table->functions, intern_table_add(&table->functions, &key));
}

struct interpreted_function *function_table_find(struct function_table *table, uint64_t identity)
{
	return entry_of(table, identity)->function;
}

struct interpreted_function *function_table_add(struct function_table *table, uint64_t identity,
						const struct function_facts *facts)
{
	table->size += strlen(facts->name) + (facts->file ? strlen(facts->file) : 0) +
		       facts->line_count * sizeof(*facts->lines);
	return entry_of(table, identity)->function = share(facts);
}

uint32_t function_line_at(const struct interpreted_function *function, uint64_t offset)
{
	size_t low = 0;

	for (size_t high = function->line_count; low < high;) {
		size_t middle = (low + high) / 2;

		if (function->lines[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? function->lines[low - 1].line : 0;
}

static guint first_site_from(const GPtrArray *sites, uint32_t line)
{
	guint low = 0;

	for (guint high = sites->len; low < high;) {
		guint middle = (low + high) / 2;

		if (((const struct inline_chain *)sites->pdata[middle])->functions[0].line < line)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct inline_chain *find_site(const GPtrArray *sites, const struct tier *tier,
					    uint32_t line)
{
	for (guint i = first_site_from(sites, line); i < sites->len; i++) {
		const struct inline_chain *site = sites->pdata[i];

		if (site->functions[0].line != line)
			break;
		if (site->tier == tier)
			return site;
	}
	return NULL;
}

const struct inline_chain *function_site(struct interpreted_function *function,
					 const struct tier *tier, uint32_t line)
{
	GPtrArray *sites = function->sites;
	const struct inline_chain *known = find_site(sites, tier, line);

	if (!known && sites->len >= MAX_SITES_IN_FUNCTION) {
		line = 0;
		known = find_site(sites, tier, line);
	}
	if (known)
		return known;

	struct inline_chain *site = inline_chain_new(tier, 0, 1);

	site->functions[0] = (struct source_function){ .name = function->name,
						       .file = function->file,
						       .start_line = function->start_line,
						       .line = line };
	g_ptr_array_insert(sites, (gint)first_site_from(sites, line), site);
	return site;
}

void function_table_keep_code(struct function_table *table, const struct frame *listed,
			      struct frame *leaf)
{
	if (listed->source != FRAME_TABLE || leaf->source != FRAME_RUNTIME ||
	    leaf->site->tier->level < TIER_BASELINE)
		return;

	void *key = GSIZE_TO_POINTER(
		hash_pair(hash_pair(leaf->site->id, listed->code->id), listed->address));
	struct inline_chain *site = g_hash_table_lookup(table->listed_sites, key);

	if (!site) {
		site = inline_chain_new(leaf->site->tier, listed->address, 1);
		site->code_start = listed->code->start;
		site->code_size = listed->code->size;
		site->functions[0] = leaf->site->functions[0];
		g_hash_table_insert(table->listed_sites, key, site);
	}
	leaf->site = site;
	leaf->address = listed->address;
}

const struct inline_chain *marker_site(const struct tier *tier, const char *name)
{
	static struct function_table *markers;
	uint64_t identity = (uintptr_t)name;

	if (!markers)
		markers = function_table_new();

	struct interpreted_function *marker = function_table_find(markers, identity);

	if (!marker)
		marker = function_table_add(markers, identity,
					    &(struct function_facts){ .name = name });
	return function_site(marker, tier, 0);
}
