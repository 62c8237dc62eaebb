#include "user/runtime/v8/functions.h"

#include <inttypes.h>

#include "resolve/names/jit_names.h"
#include "user/runtime/v8/map_url.h"

#define MAX_CACHED_FUNCTIONS 262144
#define MAX_CACHED_LINES (16 * MIB)
/* Scanning sources may take a quarter of the time, and run this far ahead of that. */
#define SCAN_COST_FACTOR 4
#define SCAN_CREDIT (4 * SECOND)

#define MAX_SHARED_SIZE 128 /* of what is read of a SharedFunctionInfo */

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_COLUMN_OFFSET 32

#define SCOPE_FLAGS 8
#define SCOPE_LOCAL_COUNT 24
#define SCOPE_FIXED_END 32
#define SCOPE_HAS_SAVED_CLASS (1U << 10)
#define SCOPE_HAS_FUNCTION_NAME (3U << 12)
#define SCOPE_HAS_INFERRED_NAME (1U << 14)
#define SCOPE_TYPE_MASK 15
#define MAX_INLINED_LOCAL_NAMES 75 /* from there on they are in a table */

struct script {
	/* The source's address tells the isolate. A large source, slow to scan, never moves. */
	uint32_t id;
	uint64_t source;
	char *name;
	int32_t line_offset;
	int32_t column_offset;		    /* of the first line */
	GArray *line_ends;		    /* uint64_t; NULL if the source cannot be read */
	struct generated_script *generated; /* NULL unless it names a source map */
};

struct function_cache {
	GHashTable *functions;
	GHashTable *scripts;
	size_t line_count;
	struct cpu_budget scans;
};

struct line_scan {
	GArray *ends;
	uint64_t position;
	gunichar2 previous;
	struct text_fingerprint fingerprint;
	GString *map_url; /* or NULL */
	bool is_moving;
};

static bool is_same_identity(struct function_identity first, struct function_identity second)
{
	return first.script_id == second.script_id && first.literal_id == second.literal_id;
}

static guint hash_function(const void *key)
{
	const struct js_function *function = key;

	return (guint)hash_pair(function->identity.script_id, function->shared);
}

static gboolean is_same_entry(const void *left, const void *right)
{
	const struct js_function *first = left;
	const struct js_function *second = right;

	return first->shared == second->shared && function_is_same(first, second);
}

static guint hash_script(const void *key)
{
	const struct script *script = key;

	return (guint)hash_pair(script->id, script->source);
}

static gboolean is_same_script(const void *left, const void *right)
{
	const struct script *first = left;
	const struct script *second = right;

	return first->id == second->id && first->source == second->source;
}

static void free_function(void *data)
{
	struct js_function *function = data;

	g_free(function->name);
	g_free(function->raw_name);
	g_free(function->interpreted);
	g_free(function->baseline);
	g_free(function->compiled);
	g_free(function->inexact);
	g_free(function);
}

static void free_script(void *data)
{
	struct script *script = data;

	g_free(script->name);
	g_clear_pointer(&script->line_ends, g_array_unref);
	g_clear_pointer(&script->generated, generated_script_unref);
	g_free(script);
}

struct function_cache *function_cache_new(void)
{
	struct function_cache *cache = g_new0(struct function_cache, 1);

	cache->scans.one_part_in = SCAN_COST_FACTOR;
	cache->functions = g_hash_table_new_full(hash_function, is_same_entry, free_function, NULL);
	cache->scripts = g_hash_table_new_full(hash_script, is_same_script, free_script, NULL);
	return cache;
}

void function_cache_free(struct function_cache *cache)
{
	g_hash_table_unref(cache->functions);
	g_hash_table_unref(cache->scripts);
	g_free(cache);
}

void function_cache_clear(struct function_cache *cache)
{
	g_hash_table_remove_all(cache->functions);
	g_hash_table_remove_all(cache->scripts);
	cache->line_count = 0;
}

bool function_cache_is_full(const struct function_cache *cache)
{
	return g_hash_table_size(cache->functions) + g_hash_table_size(cache->scripts) >
		       MAX_CACHED_FUNCTIONS ||
	       cache->line_count > MAX_CACHED_LINES;
}

/* This is what one look at a SharedFunctionInfo and its script shows. */
struct shared_info {
	struct function_identity identity;
	uint64_t scope;
	uint64_t script;
	uint64_t source;
};

static bool read_shared(const struct v8_heap *heap, uint64_t shared, struct shared_info *info)
{
	const struct v8_probe *layout = &heap->layout->probe;
	uint64_t words[MAX_SHARED_SIZE / TAGGED_WORD];
	uint64_t script[SCRIPT_ID / TAGGED_WORD + 1];
	uint64_t last_word = MAX(layout->shared_script, heap->layout->shared_name);
	uint64_t size = MAX(last_word + TAGGED_WORD, layout->shared_literal_id + sizeof(uint32_t));

	*info = (struct shared_info){ 0 };
	if (size > sizeof(words) ||
	    heap_read_start(heap, shared, words, size) != heap->layout->shared_type)
		return false;
	memcpy(&info->identity.literal_id, (const uint8_t *)words + layout->shared_literal_id,
	       sizeof(uint32_t));
	info->scope = words[heap->layout->shared_name / TAGGED_WORD];
	info->script = words[layout->shared_script / TAGGED_WORD];

	uint32_t type = heap_read_start(heap, info->script, script, sizeof(script));

	if (type != layout->script_type &&
	    heap_type(heap, info->script) == layout->debug_info_type) {
		info->script = heap_word(heap, info->script, DEBUG_INFO_SCRIPT);
		type = heap_read_start(heap, info->script, script, sizeof(script));
	}
	if (type != layout->script_type)
		return false;
	info->source = script[SCRIPT_SOURCE / TAGGED_WORD];
	info->identity.script_id = (uint32_t)small_integer(script[SCRIPT_ID / TAGGED_WORD]);
	return info->identity.script_id;
}

bool function_identify(const struct v8_heap *heap, uint64_t shared,
		       struct function_identity *identity)
{
	struct shared_info info;
	bool is_read = read_shared(heap, shared, &info);

	*identity = info.identity;
	return is_read;
}

static bool has_identity(const struct v8_heap *heap, uint64_t shared,
			 struct function_identity expected, struct shared_info *info)
{
	return read_shared(heap, shared, info) && is_same_identity(info->identity, expected);
}

typedef gunichar2 character_vector __attribute__((vector_size(16)));
#define VECTOR_LENGTH (sizeof(character_vector) / sizeof(gunichar2))

/* JavaScript ends lines at LF, CR, CRLF, U+2028 and U+2029. */
#define ENDS_LINE(unit) (((unit) == '\n') | ((unit) == '\r') | (((unit) | 1) == 0x2029))

static void note_line_end(struct line_scan *scan, const gunichar2 *characters, size_t index)
{
	gunichar2 previous = index ? characters[index - 1] : scan->previous;
	uint64_t after = scan->position + index + 1;

	if (scan->ends->len >= MAX_CACHED_LINES)
		return;
	if (characters[index] == '\n' && previous == '\r')
		g_array_index(scan->ends, uint64_t, scan->ends->len - 1) = after;
	else
		g_array_append_val(scan->ends, after);
}

static void scan_lines(const gunichar2 *characters, size_t count, void *context)
{
	typedef uint8_t byte_vector __attribute__((vector_size(VECTOR_LENGTH)));
	struct line_scan *scan = context;
	size_t i = 0;

	for (; i + VECTOR_LENGTH <= count; i += VECTOR_LENGTH) {
		character_vector units;

		memcpy(&units, characters + i, sizeof(units));

		/* This has a byte for each character. */
		uint64_t ends =
			(uint64_t) __builtin_convertvector(ENDS_LINE(units) & 1, byte_vector);

		for (; ends; ends &= ends - 1)
			note_line_end(scan, characters, i + (size_t)__builtin_ctzll(ends) / 8);
	}
	for (; i < count; i++) {
		if (ENDS_LINE(characters[i]))
			note_line_end(scan, characters, i);
	}
	scan->previous = count ? characters[count - 1] : scan->previous;
	scan->position += count;
	text_fingerprint_add(&scan->fingerprint, characters, count);
}

/* Any number of scripts can share one huge source, so the scans have a budget. */
static bool scan_script(struct function_cache *cache, const struct v8_heap *heap,
			const struct shared_info *info, struct line_scan *scan)
{
	if (!cpu_budget_begin(&cache->scans, SCAN_CREDIT))
		return false;

	bool is_read = heap_visit_string(heap, info->source, MAX_STRING_LENGTH, scan_lines, scan);

	scan->is_moving = is_read && !map_url_read(heap, info->script, &scan->map_url);
	cpu_budget_end(&cache->scans);
	return is_read && scan->ends->len < MAX_CACHED_LINES;
}

/* What the collector is moving can read as anything, so each pointer is read again after. */
static char *read_optional_name(const struct v8_heap *heap, uint64_t holder, uint64_t offset)
{
	uint64_t string = heap_word(heap, holder, offset);
	uint32_t type = is_heap_object(string) ? heap_type(heap, string) : 0;
	g_autofree char *name = NULL;

	if (type != NO_TYPE)
		name = is_heap_object(string) && type < FIRST_NONSTRING_TYPE
			       ? heap_name(heap, string)
			       : g_strdup("");
	return heap_word(heap, holder, offset) == string ? g_steal_pointer(&name) : NULL;
}

/* As in V8's profiler, a sourceURL comment names only a script that was given no name. */
static char *read_script_name(const struct v8_heap *heap, uint64_t script)
{
	char *name = read_optional_name(heap, script, SCRIPT_NAME);

	if (!name || *name)
		return name;
	g_free(name);
	return read_optional_name(heap, script, heap->layout->script_source_url);
}

static const struct script *find_script(struct function_cache *cache, const struct v8_heap *heap,
					const struct shared_info *info)
{
	uint64_t object = info->script;
	uint64_t source = info->source;
	struct script script = { .id = info->identity.script_id, .source = source };
	const struct script *cached = g_hash_table_lookup(cache->scripts, &script);

	if (cached)
		return cached;

	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct line_scan scan = { .ends = ends };
	bool has_lines = scan_script(cache, heap, info, &scan);
	g_autoptr(GString) map_url = scan.map_url;

	script.name = read_script_name(heap, object);
	script.column_offset = small_integer(heap_word(heap, object, SCRIPT_COLUMN_OFFSET));
	script.line_offset = small_integer(heap_word(heap, object, SCRIPT_LINE_OFFSET));
	if (!script.name || scan.is_moving || heap_word(heap, object, SCRIPT_SOURCE) != source ||
	    (uint32_t)small_integer(heap_word(heap, object, SCRIPT_ID)) != script.id ||
	    heap_type(heap, object) != heap->layout->probe.script_type ||
	    heap_type(heap, source) == NO_TYPE) {
		g_free(script.name);
		return NULL;
	}
	if (map_url) {
		script.generated = generated_script_new(script.name, g_steal_pointer(&map_url));
		script.generated->fingerprint = scan.fingerprint;
		script.generated->line_offset = script.line_offset;
		script.generated->column_offset = script.column_offset;
	}
	cache->line_count += ends->len;
	script.line_ends = has_lines ? g_steal_pointer(&ends) : NULL;
	g_hash_table_add(cache->scripts, g_memdup2(&script, sizeof(script)));
	return g_hash_table_lookup(cache->scripts, &script);
}

static uint32_t line_at(const struct script *script, int64_t position)
{
	if (!script->line_ends || position < 0)
		return 0;

	int64_t line = 1 + (int64_t)script->line_offset +
		       (int64_t)count_at_or_below(script->line_ends->data, script->line_ends->len,
						  sizeof(uint64_t), (uint64_t)position);

	return (uint32_t)MAX(line, 0);
}

static int64_t column_at(const struct script *script, int64_t position)
{
	const GArray *ends = script->line_ends;
	const uint64_t *start =
		last_at_or_below(ends->data, ends->len, sizeof(*start), (uint64_t)position);

	return 1 + position + (start ? -(int64_t)*start : script->column_offset);
}

static void name_function(struct js_function *function, const char *name, int64_t position)
{
	const struct script *script = function->script;
	uint32_t line = line_at(script, position);
	g_autofree char *placed = jit_name_with_place(name, script->name, line);

	function->start_line = line;
	/* With no line, the offset in the script keeps functions of one name apart. */
	if (!line) {
		function->name = g_strdup_printf("%s@%" PRId64, placed, position);
		return;
	}
	function->name = g_steal_pointer(&placed);
	function->raw_name = g_strdup_printf("JS:%s %s:%u:%" PRId64, name, script->name, line,
					     MAX(column_at(script, position), 1));
}

/* A ScopeInfo has its optional parts one after the other, and flags that say which are there. */
static char *read_scope(const struct v8_heap *heap, uint64_t scope, int64_t *position)
{
	bool has_positions_first = heap->layout->has_positions_first;
	uint64_t words[SCOPE_FIXED_END / TAGGED_WORD + 1];

	if (heap_read_start(heap, scope, words, sizeof(words)) != heap->layout->scope_info_type)
		return NULL;

	uint32_t flags =
		(uint32_t)(words[SCOPE_FLAGS / TAGGED_WORD] >> (has_positions_first ? 0 : 32));
	uint64_t locals = (uint32_t)small_integer(words[SCOPE_LOCAL_COUNT / TAGGED_WORD]);
	uint64_t offset = SCOPE_FIXED_END + (has_positions_first ? 2 * TAGGED_WORD : 0);
	g_autofree char *name = g_strdup("");

	if (heap->layout->counted_module_scope &&
	    (flags & SCOPE_TYPE_MASK) == heap->layout->counted_module_scope)
		offset += TAGGED_WORD;
	offset += ((locals < MAX_INLINED_LOCAL_NAMES ? locals : 1) + locals +
		   !!(flags & SCOPE_HAS_SAVED_CLASS)) *
		  TAGGED_WORD;
	if (flags & SCOPE_HAS_FUNCTION_NAME) {
		g_free(name);
		name = read_optional_name(heap, scope, offset);
		offset += 2 * TAGGED_WORD;
	}
	if ((flags & SCOPE_HAS_INFERRED_NAME) && name && !*name) {
		g_free(name);
		name = read_optional_name(heap, scope, offset);
	}
	offset += flags & SCOPE_HAS_INFERRED_NAME ? TAGGED_WORD : 0;
	*position = small_integer(has_positions_first ? words[SCOPE_FIXED_END / TAGGED_WORD]
						      : heap_word(heap, scope, offset));
	return heap_type(heap, scope) == heap->layout->scope_info_type ? g_steal_pointer(&name)
								       : NULL;
}

char *function_read_name(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t scope = heap_word(heap, shared, heap->layout->shared_name);
	int64_t position;
	g_autofree char *name =
		heap_type(heap, scope) == heap->layout->scope_info_type
			? read_scope(heap, scope, &position)
			: read_optional_name(heap, shared, heap->layout->shared_name);

	return heap_type(heap, shared) == heap->layout->shared_type ? g_steal_pointer(&name) : NULL;
}

struct js_function *function_find(struct function_cache *cache, const struct v8_heap *heap,
				  struct function_identity identity, uint64_t shared)
{
	struct js_function key = { .identity = identity, .shared = shared };
	struct js_function *function = g_hash_table_lookup(cache->functions, &key);
	struct shared_info before;
	struct shared_info after;
	int64_t position;

	if (function)
		return function;
	if (!has_identity(heap, shared, identity, &before)) {
		shared = heap_follow_moves(heap, shared);
		if (!has_identity(heap, shared, identity, &before))
			return NULL;
	}

	g_autofree char *name = read_scope(heap, before.scope, &position);
	const struct script *script = name ? find_script(cache, heap, &before) : NULL;

	if (!script || !has_identity(heap, shared, identity, &after) || after.scope != before.scope)
		return NULL;
	function = g_memdup2(&key, sizeof(key));
	function->script = script;
	name_function(function, name, position);
	g_hash_table_add(cache->functions, function);
	return function;
}

bool function_is_same(const struct js_function *first, const struct js_function *second)
{
	return first && second && is_same_identity(first->identity, second->identity);
}

bool function_has_source_map(const struct js_function *function)
{
	return function && function->script->generated;
}

struct source_function function_at(const struct js_function *function, int64_t position)
{
	const struct script *script = function->script;
	uint32_t line = line_at(script, position);

	return (struct source_function){
		.name = function->name,
		.raw_name = function->raw_name,
		.file = script->name,
		.start_line = function->start_line,
		.line = line,
		.column = line ? (uint32_t)CLAMP(column_at(script, position), 1, INT32_MAX) : 0,
		.script = script->generated
	};
}
