#include "user/runtime/luajit/sites.h"

#include "user/runtime/interpreter/functions.h"
#include "user/runtime/luajit/names.h"
#include "user/runtime/luajit/traces.h"

#define MAX_TRACE_SITES 16384

struct lua_sites {
	struct process *process;
	struct function_table *functions;
	struct lua_names *names;
	GHashTable *of_traces; /* NULL for one that needs no mark */
	const struct tier *interpreter;
	const struct tier *builtin;
	const struct tier *trace;
};

struct lua_sites *lua_sites_new(struct process *process)
{
	struct lua_sites *sites = g_new(struct lua_sites, 1);

	*sites = (struct lua_sites){ .process = process,
				     .functions = function_table_new(),
				     .names = lua_names_new(process),
				     .of_traces = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				     .interpreter = tier_find(LUAJIT_NAME, "interpreter"),
				     .builtin = tier_find(LUAJIT_NAME, "builtin"),
				     .trace = tier_find(LUAJIT_NAME, "trace") };
	return sites;
}

void lua_sites_free(struct lua_sites *sites)
{
	function_table_free(sites->functions);
	lua_names_free(sites->names);
	g_hash_table_unref(sites->of_traces);
	g_free(sites);
}

void lua_sites_clear(struct lua_sites *sites)
{
	function_table_clear(sites->functions);
	lua_names_clear(sites->names);
	g_hash_table_remove_all(sites->of_traces);
}

void lua_sites_trim(struct lua_sites *sites)
{
	function_table_trim(sites->functions);
	if (g_hash_table_size(sites->of_traces) > MAX_TRACE_SITES)
		g_hash_table_remove_all(sites->of_traces);
}

void lua_sites_keep_code(struct lua_sites *sites, const struct frame *listed, struct frame *leaf)
{
	if (leaf->site->depth == 1)
		function_table_keep_code(sites->functions, listed, leaf);
}

/* One with no name is called by its place, as in LuaJIT's own profiler. */
static struct interpreted_function *add_function(struct lua_sites *sites,
						 const struct lua_proto *copied, const char *name)
{
	uint64_t identity = lua_proto_identity(copied);
	struct lua_proto whole = { .address = copied->address };
	g_autofree void *bytes =
		lua_proto_read(sites->process, whole.address, identity, &whole.bytes.size);

	whole.bytes.data = bytes;

	g_autoptr(GArray) lines = lua_proto_lines(&whole);
	g_autofree char *file = lua_proto_file(copied);
	uint32_t line = lua_proto_first_line(copied);
	g_autofree char *place = line ? g_strdup_printf("%s:%u", file, line) : g_strdup(file);

	return function_table_add(sites->functions, identity,
				  &(struct function_facts){ .name = name ? name : place,
							    .file = file,
							    .start_line = line,
							    .lines = (const void *)lines->data,
							    .line_count = lines->len });
}

static struct interpreted_function *
function_of(struct lua_sites *sites, const struct lua_group *group, size_t index, uint64_t time)
{
	const struct lua_frame *frame = &group->frames[index];
	uint64_t identity = lua_function_identity(frame);
	struct interpreted_function *function = function_table_find(sites->functions, identity);

	if (function || frame->kind == LUA_C_FUNCTION)
		return function;

	const char *name = lua_names_find(sites->names, group, index, time);

	if (!frame->kind)
		return add_function(sites, &frame->proto, name);
	return name ? function_table_add(sites->functions, identity,
					 &(struct function_facts){ .name = name })
		    : NULL;
}

static struct inline_chain *with_inlined_callee(const struct inline_chain *site)
{
	struct inline_chain *marked = inline_chain_new(site->tier, 0, 2);

	marked->functions[0] = (struct source_function){ .name = INLINED_NAME };
	marked->functions[1] = site->functions[0];
	return marked;
}

static const struct inline_chain *trace_site(struct lua_sites *sites, const struct copies *copies,
					     const struct lua_group *group,
					     const struct inline_chain *site)
{
	struct bytes trace = copied_at(copies, group->trace);
	uint64_t key = site->id;
	void *marked = NULL;

	for (size_t at = LUA_TRACE_INSTRUCTIONS; at < LUA_TRACE_SIZE; at += WORD_SIZE)
		key = hash_pair(key, word_in(trace, at));
	if (!g_hash_table_lookup_extended(sites->of_traces, GSIZE_TO_POINTER(key), NULL, &marked)) {
		if (!lua_trace_stays_in(sites->process, group->trace, trace,
					group->frames->proto.address))
			marked = with_inlined_callee(site);
		g_hash_table_insert(sites->of_traces, GSIZE_TO_POINTER(key), marked);
	}
	return marked ? marked : site;
}

const struct inline_chain *lua_site_of(struct lua_sites *sites, const struct copies *copies,
				       const struct lua_group *group, size_t index, uint64_t time)
{
	const struct lua_frame *frame = &group->frames[index];
	struct interpreted_function *function = function_of(sites, group, index, time);
	uint32_t instruction;

	if (!function)
		return NULL;
	if (frame->kind)
		return function_site(function, sites->builtin, 0);
	if (group->is_in_trace && !index)
		return trace_site(sites, copies, group, function_site(function, sites->trace, 0));
	return function_site(function, sites->interpreter,
			     lua_proto_index_of(&frame->proto, frame->pc, &instruction)
				     ? function_line_at(function, instruction)
				     : 0);
}
