#include "tests/unit/unit.h"
#include "user/profile/heap_profile.h"
#include "user/profile/retainers.h"
#include "user/runtime/v8/inspector/messages.h"
#include "user/runtime/v8/inspector/port_client.h"
#include "user/runtime/v8/inspector/running.h"
#include "user/runtime/v8/inspector/survivors.h"

#define NODE_WIDTH 5
#define HEADER                                                                                                                                                                                               \
	"{\"snapshot\":{\"meta\":{\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\"],"                                                                                                  \
	"\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\",\"bigint\"]]," \
	"\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"                                                                                                                                          \
	"\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"]]},"

enum {
	ROOT,
	HANDLES,
	STACK,
	GLOBAL
};

struct made_node {
	const char *name;
	GString *edges;
	enum node_type type;
	uint32_t size;
	uint32_t edge_count;
};

static struct made_node nodes[1024];
static uint32_t node_count;
static const char *strings[64];
static uint32_t string_count;

static uint32_t string(const char *text)
{
	for (uint32_t i = 0; i < string_count; i++) {
		if (!strcmp(strings[i], text))
			return i;
	}
	strings[string_count] = text;
	return string_count++;
}

static uint32_t add_node(enum node_type type, const char *name, uint32_t size)
{
	nodes[node_count] = (struct made_node){
		.type = type, .name = name, .size = size, .edges = g_string_new(NULL)
	};
	return node_count++;
}

static uint32_t refer(uint32_t from, enum edge_type type, const char *name, uint32_t to)
{
	g_string_append_printf(nodes[from].edges, ",%d,%u,%u\n", type, string(name),
			       to * NODE_WIDTH);
	nodes[from].edge_count++;
	return to;
}

static uint32_t add_field(uint32_t holder, const char *field, const char *class, uint32_t size)
{
	return refer(holder, EDGE_PROPERTY, field, add_node(NODE_OBJECT, class, size));
}

static uint32_t hold_weakly(uint32_t node)
{
	return refer(HANDLES, EDGE_WEAK, "", node);
}

static void add_roots(void)
{
	add_node(NODE_SYNTHETIC, "", 0);
	refer(ROOT, EDGE_ELEMENT, "", add_node(NODE_SYNTHETIC, "(Global handles)", 0));
	refer(ROOT, EDGE_ELEMENT, "", add_node(NODE_SYNTHETIC, "(Stack roots)", 0));
	refer(ROOT, EDGE_SHORTCUT, "", add_node(NODE_OBJECT, "global", 0));
}

static GString *snapshot_text(void)
{
	GString *text = g_string_new(HEADER);
	g_autoptr(GString) node_text = g_string_new(NULL);
	g_autoptr(GString) edge_text = g_string_new(NULL);
	uint32_t edge_count = 0;

	for (const struct made_node *node = nodes; node < nodes + node_count; node++) {
		g_string_append_printf(node_text, ",%d,%u,1,%u,%u\n", node->type,
				       string(node->name), node->size, node->edge_count);
		g_string_append(edge_text, node->edges->str);
		edge_count += node->edge_count;
	}
	g_string_append_printf(
		text,
		"\"node_count\":%u,\"edge_count\":%u},\n\"nodes\":[%s],\"edges\":[%s],\"strings\":[",
		node_count, edge_count, node_text->str + 1, edge_text->str + 1);
	for (uint32_t i = 0; i < string_count; i++)
		g_string_append_printf(text, "%s\"%s\"", i ? ",\n" : "", strings[i]);
	return g_string_append(text, "]}");
}

static void describe_path(const struct heap *heap, uint32_t number, GString *text)
{
	g_autoptr(GString) path = g_string_new(NULL);

	for (; number != NO_REFERENCE; number = heap_reference(heap, number)->parent) {
		const struct reference *step = heap_reference(heap, number);
		g_autofree char *words = g_strdup_printf("%s.%s%s ", step->holder, step->field,
							 step->is_repeated ? "*" : "");

		g_string_prepend(path, words);
	}
	g_string_append(text, path->str);
}

/* The samples have these sizes, are numbered after them, and stand for one object each. */
static const char *retainers_of(const uint64_t *sizes, size_t count)
{
	g_autoptr(GString) snapshot = snapshot_text();
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) survivors = g_array_new(FALSE, TRUE, sizeof(struct survivor));
	struct profile *profile = heap_profile_new(KIB);
	g_auto(heap_graph_t) graph;

	ck_assert(heap_graph_parse(&graph, snapshot->str, snapshot->len));
	for (size_t i = 0; i < count; i++) {
		struct survivor survivor = { .size = sizes[i],
					     .sample = (uint32_t)sizes[i],
					     .objects = 1 };

		g_array_append_val(survivors, survivor);
	}
	survivors_add_retainers(profile, &graph, survivors, count);
	for (uint32_t i = 0; i < intern_table_count(&profile->heap->retainers); i++) {
		const struct retainer *retainer = heap_retainer(profile->heap, i);

		describe_path(profile->heap, retainer->reference, text);
		g_string_append_printf(text, "%s x%d of %d\n", retainer->class,
				       (int)retainer->objects, (int)retainer->sample);
	}
	profile_free(profile);
	return kept(text->str);
}

#define RETAINERS(...)                                                                             \
	retainers_of((uint64_t[]){ __VA_ARGS__ }, G_N_ELEMENTS(((uint64_t[]){ __VA_ARGS__ })))

TEST(a_field_explains_more_than_a_shorter_path_from_the_stack)
{
	add_roots();

	uint32_t item =
		hold_weakly(add_field(add_field(GLOBAL, "cache", "Cache", 8), "last", "Item", 32));

	refer(STACK, EDGE_ELEMENT, "", item);
	ck_assert_str_eq(RETAINERS(32), "global.cache Cache.last Item x1 of 32\n");
}

TEST(keys_and_strings_are_left_out_unless_the_code_has_the_key)
{
	add_roots();

	uint32_t table = add_field(GLOBAL, "table", "Object", 8);
	uint32_t constants =
		refer(STACK, EDGE_ELEMENT, "", add_node(NODE_CODE, "(constant pool)", 8));

	refer(constants, EDGE_INTERNAL, "", add_node(NODE_STRING, "newest", 8));
	hold_weakly(refer(table, EDGE_PROPERTY, "alice", add_node(NODE_STRING, "password", 24)));
	hold_weakly(add_field(table, "newest", "Item", 32));
	ck_assert_str_eq(RETAINERS(24, 32), "global.table Object.[] String x1 of 24\n"
					    "global.table Object.newest Item x1 of 32\n");
}

TEST(an_object_that_was_allocated_with_others_has_a_larger_sample)
{
	add_roots();
	hold_weakly(add_field(GLOBAL, "first", "Item", 32));
	ck_assert_str_eq(RETAINERS(96), "global.first Item x1 of 96\n");
}

TEST(objects_that_node_holds_weakly_are_not_taken_for_samples)
{
	add_roots();
	hold_weakly(add_field(GLOBAL, "kept", "Item", 32));
	refer(add_node(NODE_NATIVE, "Node / TCPSocketWrap", 8), EDGE_INTERNAL, "",
	      hold_weakly(add_field(GLOBAL, "socket", "TCP", 32)));
	ck_assert_str_eq(RETAINERS(32), "global.kept Item x1 of 32\n");
}

TEST(with_weak_handles_of_an_addon_only_what_is_certain_gets_a_path)
{
	add_roots();
	for (int i = 0; i < 3; i++)
		hold_weakly(add_field(GLOBAL, "kept", "Item", 32));
	hold_weakly(add_field(GLOBAL, "addon", "Wrapper", 32));
	ck_assert_str_eq(RETAINERS(32, 32, 32),
			 "global.kept Item x2 of 32\n[unknown class] x1 of 32\n");
}

TEST(objects_of_other_sizes_cost_the_samples_nothing)
{
	add_roots();
	hold_weakly(add_field(GLOBAL, "kept", "Item", 32));
	hold_weakly(add_field(GLOBAL, "statistics", "Float64Array", 24));
	ck_assert_str_eq(RETAINERS(32), "global.kept Item x1 of 32\n");
}

TEST(a_long_list_is_one_repeated_step)
{
	add_roots();

	uint32_t link = add_field(GLOBAL, "head", "Link", 32);

	for (int i = 0; i < 1000; i++)
		link = add_field(link, "next", "Link", 32);
	hold_weakly(link);
	ck_assert_str_eq(RETAINERS(32), "global.head Link.next* Link x1 of 32\n");
}

TEST(a_snapshot_that_is_cut_short_anywhere_is_refused)
{
	add_roots();

	g_autoptr(GString) text = snapshot_text();

	for (size_t size = text->len - 2; size; size--) {
		g_auto(heap_graph_t) graph;

		require(!heap_graph_parse(&graph, g_string_truncate(text, size)->str, size), "%zu",
			size);
	}
}

TEST(survivors_come_sorted_and_other_shapes_are_refused)
{
	static const char *const bad[] = { "", "[]", "{\"type\":\"other\"}",
					   "{\"type\":\"survivors\"}",
					   "{\"type\":\"survivors\",\"ids\":[{},{}]}" };
	g_auto(message_t) message;

	ck_assert(message_parse("{\"type\":\"survivors\",\"ids\":[9,4],\"pause\":-1}", &message));
	ck_assert_uint_eq(g_array_index(message.ids, uint64_t, 0), 4);
	ck_assert_uint_eq(message.pause, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		message_clear(&message);
		ck_assert_msg(!message_parse(bad[i], &message), "%s", bad[i]);
	}
}

static struct inspector_options options_of(const char *words)
{
	return inspector_options_parse(words, strlen(words));
}

TEST(options_tell_where_the_inspector_would_listen)
{
	ck_assert_uint_eq(options_of("node app.js").port, 9229);
	ck_assert_uint_eq(options_of("--inspect=1 node --inspect_port 9300").port, 9300);
	ck_assert_uint_eq(options_of("node --inspect 9300").port, 9229);
	ck_assert(!options_of("--inspect-port=[::1]:0").is_public);
	ck_assert(options_of("\"--inspect-port=0.0.0.0:9229\"").is_public);
	ck_assert(options_of("--inspect-port=0.0.0.0 --inspect-port=1").is_public);
	ck_assert(options_of("--inspect-publish-uid=stderr").hides_address);
	ck_assert(!options_of("--inspect-publish-uid stderr,http").hides_address);
	ck_assert(options_of("node --experimental-permission").is_forbidden);
}

TEST(only_a_uuid_goes_into_the_next_request)
{
	char id[TARGET_ID_SIZE];

	ck_assert(inspector_find_target(
		"\"id\": \"01234567-89ab-cdef-0123-456789abcdef\", \"type\": \"node\"", id));
	ck_assert_str_eq(id, "01234567-89ab-cdef-0123-456789abcdef");
	ck_assert(!inspector_find_target(
		"\"id\": \"x HTTP/1.1\r\n0123456789abcdef0123456789\", \"type\": \"node\"", id));
}

TEST(a_line_of_the_tcp_table_gives_a_socket)
{
	struct tcp_socket socket;

	ck_assert(tcp_parse_line(
		"   0: 0100007F:240D 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 4711 1 0 100",
		&socket));
	ck_assert(socket.is_listening && IN6_IS_ADDR_V4MAPPED(&socket.address));
	ck_assert_uint_eq(socket.address.s6_addr[12], 127);
	ck_assert_uint_eq(socket.port, 9229);
	ck_assert_uint_eq(socket.inode, 4711);
	ck_assert(!tcp_parse_line("  sl  local_address rem_address   st", &socket));
}
