#include "user/runtime/luajit/names.h"

#include "user/runtime/luajit/definitions.h"

#define MAX_NAME_LENGTH 128
#define MAX_NAMES 65536
#define MAX_NODES 4096 /* A larger table holds data. */
#define MAX_CALLERS 8
/* A search visits so many objects, from the globals and from a function's callers. */
#define WIDE_SEARCH 8192
#define NEAR_SEARCH 256
#define WIDE_SEARCH_INTERVAL (UINT64_C(5) * 1000 * 1000 * 1000)

struct lua_names {
	struct process *process;
	GHashTable *by_identity; /* NULL stands for a function that is defined with no name */
	GHashTable *scanned; /* prototypes, and the kinds of built-in function that were sought */
	uint64_t searched_at;
};

/* A value that is held in a variable, or under a key in the table that the prefix names. */
struct holder {
	uint64_t value;
	const char *prefix;
	const char *variable;
	uint64_t key;
	size_t depth;
	uint64_t chunk; /* if the name holds only for a function of this chunk */
};

struct search {
	struct lua_names *names;
	GArray *queue; /* of holder */
	size_t limit;
	size_t depth; /* of the holder that is being visited */
	GHashTable *seen;
	GHashTable *depths; /* of the names that it has given */
	GStringChunk *texts;
};

struct lua_names *lua_names_new(struct process *process)
{
	struct lua_names *names = g_new(struct lua_names, 1);

	*names = (struct lua_names){ .process = process,
				     .by_identity = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				     .scanned = g_hash_table_new(NULL, NULL) };
	return names;
}

void lua_names_free(struct lua_names *names)
{
	g_hash_table_unref(names->by_identity);
	g_hash_table_unref(names->scanned);
	g_free(names);
}

void lua_names_clear(struct lua_names *names)
{
	g_hash_table_remove_all(names->by_identity);
	g_hash_table_remove_all(names->scanned);
	names->searched_at = 0;
}

/* A built-in function has the same number in every Lua state. */
uint64_t lua_function_identity(const struct lua_frame *frame)
{
	return frame->kind ? frame->kind : lua_proto_identity(&frame->proto);
}

static bool is_known(const struct lua_names *names, uint64_t identity)
{
	return g_hash_table_contains(names->by_identity, GSIZE_TO_POINTER(identity));
}

/* The result is empty unless an object of that type is there. */
static struct bytes read_object(struct lua_names *names, uint64_t address, enum lua_type type,
				uint8_t *buffer, size_t size)
{
	struct bytes object = { .data = buffer,
				.size = process_read_some(names->process, address, buffer, size) };

	return lua_u8(object, LUA_OBJECT_TYPE) == type ? object : (struct bytes){ 0 };
}

static bool is_name(const char *text)
{
	return *text && strnlen(text, MAX_NAME_LENGTH) < MAX_NAME_LENGTH &&
	       g_utf8_validate(text, -1, NULL);
}

/* Returns NULL if the key is no longer there, or is not text. */
static char *join_name(struct lua_names *names, const char *variable, uint64_t key)
{
	uint8_t buffer[LUA_STRING_TEXT + MAX_NAME_LENGTH + 1] = { 0 };
	const char *text = (const char *)buffer + LUA_STRING_TEXT;

	if (variable && !is_name(variable))
		return NULL;
	if (!key)
		return g_strdup(variable);

	struct bytes string = read_object(names, key, LUA_STRING, buffer, sizeof(buffer) - 1);

	if (!is_name(text) || lua_u32(string, LUA_STRING_LENGTH) != strlen(text))
		return NULL;
	return variable ? g_strconcat(variable, ".", text, NULL) : g_strdup(text);
}

static void note_definition(void *found, uint64_t proto, const char *variable, uint64_t key)
{
	struct holder definition = { .value = proto, .variable = variable, .key = key };

	g_array_append_val(found, definition);
}

/* A freed prototype can look whole while others have taken the places of those that it defined. */
static void scan_definitions(struct lua_names *names, uint64_t address, uint64_t identity)
{
	if (!g_hash_table_add(names->scanned, GSIZE_TO_POINTER(identity)))
		return;

	struct lua_proto proto = { .address = address };
	g_autofree void *bytes =
		lua_proto_read(names->process, address, identity, &proto.bytes.size);
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct holder));
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	uint64_t chunk;

	proto.bytes.data = bytes;
	lua_visit_definitions(&proto, note_definition, found);
	for (guint i = 0; i < found->len; i++) {
		struct holder *definition = &g_array_index(found, struct holder, i);

		g_ptr_array_add(texts, join_name(names, definition->variable, definition->key));
		definition->value = lua_proto_identity_now(names->process, definition->value,
							   &definition->chunk);
	}
	if (!found->len || lua_proto_identity_now(names->process, address, &chunk) != identity)
		return;
	for (guint i = 0; i < found->len; i++) {
		const struct holder *definition = &g_array_index(found, struct holder, i);

		if (definition->chunk == chunk)
			g_hash_table_insert(names->by_identity, GSIZE_TO_POINTER(definition->value),
					    g_steal_pointer(&texts->pdata[i]));
	}
}

/* A function is queued for each of its names. */
static void enqueue(struct search *search, struct holder holder)
{
	holder.depth = search->depth + 1;
	if (search->queue->len < search->limit &&
	    (lua_object_of(holder.value, LUA_FUNCTION) ||
	     (lua_object_of(holder.value, LUA_TABLE) &&
	      g_hash_table_add(search->seen, GSIZE_TO_POINTER(holder.value)))))
		g_array_append_val(search->queue, holder);
}

static uint64_t value_of(uint64_t object, enum lua_type type)
{
	return ~(uint64_t)type << LUA_POINTER_BITS | object;
}

static void visit_table(struct search *search, const struct holder *holder, uint64_t address)
{
	uint8_t buffer[LUA_TABLE_SIZE];
	struct bytes table = read_object(search->names, address, LUA_TABLE, buffer, sizeof(buffer));
	size_t size = ((size_t)lua_u32(table, LUA_TABLE_LAST_NODE) + 1) * LUA_NODE_SIZE;

	if (!table.size || size > (size_t)MAX_NODES * LUA_NODE_SIZE)
		return;

	g_autofree char *name = join_name(search->names, holder->variable, holder->key);
	const char *prefix = name ? g_string_chunk_insert(search->texts, name) : NULL;
	g_autofree void *bytes = g_malloc(size);
	struct bytes nodes = { .data = bytes,
			       .size = process_read_some(search->names->process,
							 word_in(table, LUA_TABLE_NODES), bytes,
							 size) };

	for (size_t at = 0; at < nodes.size; at += LUA_NODE_SIZE) {
		uint64_t key = lua_object_of(word_in(nodes, at + LUA_NODE_KEY), LUA_STRING);

		if (key)
			enqueue(search, (struct holder){ .value = word_in(nodes, at),
							 .prefix = prefix,
							 .key = key });
	}
	if (word_in(table, LUA_TABLE_METATABLE))
		enqueue(search,
			(struct holder){ .value = value_of(word_in(table, LUA_TABLE_METATABLE),
							   LUA_TABLE) });
}

static uint64_t read_word(struct lua_names *names, uint64_t address)
{
	uint64_t word;

	return process_read(names->process, address, &word, sizeof(word)) ? word : 0;
}

/* An upvalue that has another chunk's function is more often a parameter than its name. */
static void visit_upvalues(struct search *search, uint64_t function, uint8_t count,
			   const struct lua_proto *proto, uint64_t chunk)
{
	struct bytes texts = lua_proto_part(proto, LUA_PROTO_UPVALUE_NAMES);

	for (size_t i = 0, at = 0; i < count && at < texts.size; i++) {
		const char *text = (const char *)texts.data + at;
		size_t length = strnlen(text, MIN(texts.size - at, MAX_NAME_LENGTH));
		uint64_t upvalue =
			read_word(search->names, function + LUA_FUNCTION_UPVALUES + i * WORD_SIZE);
		uint64_t pointer = read_word(search->names, upvalue + LUA_UPVALUE_POINTER);

		if (length == MAX_NAME_LENGTH)
			return;
		enqueue(search, (struct holder){ .value = read_word(search->names, pointer),
						 .variable = g_string_chunk_insert_len(
							 search->texts, text, (gssize)length),
						 .chunk = chunk });
		at += length + 1;
	}
}

/* The order of a table's keys differs between processes, so the alphabet decides a tie. */
static void note_holder(struct search *search, uint64_t identity, const struct holder *holder)
{
	struct lua_names *names = search->names;
	void *key = GSIZE_TO_POINTER(identity);
	const char *known = g_hash_table_lookup(names->by_identity, key);

	if (known && g_hash_table_lookup(search->depths, key) != GSIZE_TO_POINTER(holder->depth))
		return;

	g_autofree char *name =
		join_name(names, holder->key ? holder->prefix : holder->variable, holder->key);

	if (!name || (known && strcmp(name, known) >= 0))
		return;
	g_hash_table_insert(names->by_identity, key, g_steal_pointer(&name));
	g_hash_table_insert(search->depths, key, GSIZE_TO_POINTER(holder->depth));
}

/* Any other name may be that of one closure, among the many that coroutine.wrap makes. */
static bool is_in_library(struct lua_names *names, const struct holder *holder)
{
	static const char *const libraries[] = { "bit",	   "coroutine", "debug", "ffi",
						 "io",	   "jit",	"math",	 "os",
						 "string", "table",	NULL };
	static const char *const globals[] = { "assert",   "collectgarbage",
					       "dofile",   "error",
					       "getfenv",  "getmetatable",
					       "ipairs",   "load",
					       "loadfile", "loadstring",
					       "next",	   "pairs",
					       "pcall",	   "print",
					       "rawequal", "rawget",
					       "rawset",   "select",
					       "setfenv",  "setmetatable",
					       "tonumber", "tostring",
					       "type",	   "unpack",
					       "xpcall",   NULL };

	if (holder->prefix)
		return g_strv_contains(libraries, holder->prefix);

	g_autofree char *name = join_name(names, NULL, holder->key);

	return name && g_strv_contains(globals, name);
}

static void visit_function(struct search *search, const struct holder *holder, uint64_t address)
{
	struct lua_names *names = search->names;
	uint8_t buffer[LUA_FUNCTION_SIZE];
	struct bytes function = read_object(names, address, LUA_FUNCTION, buffer, sizeof(buffer));
	uint8_t kind = lua_u8(function, LUA_FUNCTION_KIND);
	struct lua_proto proto = { .address =
					   word_in(function, LUA_FUNCTION_CODE) - LUA_PROTO_SIZE };
	uint64_t chunk;

	if (kind && is_in_library(names, holder))
		note_holder(search, kind, holder);
	if (kind || !function.size)
		return;

	uint64_t identity = lua_proto_identity_now(names->process, proto.address, &chunk);

	if (!identity)
		return;
	if (holder->key || holder->chunk == chunk)
		note_holder(search, identity, holder);
	if (!g_hash_table_add(search->seen, GSIZE_TO_POINTER(holder->value)))
		return;
	scan_definitions(names, proto.address, identity);

	g_autofree void *bytes =
		lua_proto_read(names->process, proto.address, identity, &proto.bytes.size);

	proto.bytes.data = bytes;
	visit_upvalues(search, address, lua_u8(function, LUA_FUNCTION_UPVALUE_COUNT), &proto,
		       chunk);
}

/* The search is breadth first, so the shortest way to a function gives its name. */
static void search_from(struct lua_names *names, const uint64_t *roots, size_t count, size_t limit)
{
	g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(struct holder));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(4 * KIB);
	struct search search = { .names = names,
				 .queue = queue,
				 .limit = limit,
				 .seen = seen,
				 .depths = depths,
				 .texts = texts };

	for (size_t i = 0; i < count; i++)
		enqueue(&search, (struct holder){ .value = roots[i] });
	for (guint i = 0; i < queue->len && !process_is_out_of_reads(names->process); i++) {
		struct holder holder = g_array_index(queue, struct holder, i);
		uint64_t table = lua_object_of(holder.value, LUA_TABLE);

		search.depth = holder.depth;
		if (table)
			visit_table(&search, &holder, table);
		else
			visit_function(&search, &holder, lua_object_of(holder.value, LUA_FUNCTION));
	}
}

static void search_from_globals(struct lua_names *names, uint64_t globals, uint8_t kind,
				uint64_t time)
{
	if (names->searched_at && time <= names->searched_at + WIDE_SEARCH_INTERVAL)
		return;
	/* Some built-in functions are in no library, and must not have it searched again and again.
	 */
	if (kind && !g_hash_table_add(names->scanned, GSIZE_TO_POINTER(kind)))
		return;
	names->searched_at = time;
	search_from(names, &(uint64_t){ value_of(globals, LUA_TABLE) }, 1, WIDE_SEARCH);
}

const char *lua_names_find(struct lua_names *names, const struct lua_group *group, size_t index,
			   uint64_t time)
{
	const struct lua_frame *frame = &group->frames[index];
	uint64_t identity = lua_function_identity(frame);
	uint64_t callers[MAX_CALLERS];
	size_t count = 0;

	if (g_hash_table_size(names->by_identity) + g_hash_table_size(names->scanned) > MAX_NAMES)
		lua_names_clear(names);
	for (size_t i = index; !frame->kind && i < group->count_with_callers; i++) {
		const struct lua_frame *caller = &group->frames[i];

		if (caller->kind)
			continue;
		scan_definitions(names, caller->proto.address, lua_function_identity(caller));
		if (count < MAX_CALLERS)
			callers[count++] = value_of(caller->function, LUA_FUNCTION);
	}
	if (!is_known(names, identity))
		search_from_globals(names, group->globals, frame->kind, time);
	if (!is_known(names, identity) && count)
		search_from(names, callers, count, NEAR_SEARCH);
	return g_hash_table_lookup(names->by_identity, GSIZE_TO_POINTER(identity));
}
