/* A snapshot is JSON, but has tens of millions of numbers, and json-c takes 50 bytes for each. */
#include "user/runtime/v8/inspector/snapshot.h"

#include <json.h>

#define NODE_FIELDS "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\""
#define EDGE_FIELDS "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"]"
#define EDGE_TYPES                                                                                 \
	"[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\""
#define NODE_TYPES                                                                                 \
	"[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\",\"bigint\""
#define MAX_HEADER_SIZE (4 * KIB)
#define MAX_NAME_SIZE 512
#define MAX_NODE_FIELDS 16
#define MIN_NUMBER_SIZE 2 /* with its comma */

enum node_field {
	FIELD_TYPE,
	FIELD_NAME,
	FIELD_ID,
	FIELD_SIZE,
	FIELD_EDGE_COUNT,
	KNOWN_FIELDS
};

static const char *after(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;

	return found ? found + strlen(label) : NULL;
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *digits = after(text, label);

	return digits ? g_ascii_strtoull(digits, NULL, 10) : 0;
}

/* Returns how many numbers a node has, or 0 for an unknown layout. */
static uint32_t read_header(struct heap_graph *graph, const char *text, size_t size)
{
	g_autofree char *header = g_strndup(text, MIN(size, MAX_HEADER_SIZE));
	const char *rest = after(header, NODE_FIELDS);
	uint64_t nodes = number_after(header, "\"node_count\":");
	uint64_t edges = number_after(header, "\"edge_count\":");
	uint32_t width = KNOWN_FIELDS;

	if (!header || !rest || !strstr(header, EDGE_FIELDS) || !strstr(header, NODE_TYPES) ||
	    !strstr(header, EDGE_TYPES))
		return 0;
	for (; *rest && *rest != ']'; rest++)
		width += *rest == ',';
	size = MIN(size, UINT32_MAX) / MIN_NUMBER_SIZE;
	if (!nodes || width > MAX_NODE_FIELDS || nodes > size / width || edges > size / 3)
		return 0;
	graph->node_count = (uint32_t)nodes;
	graph->edge_count = (uint32_t)edges;
	return width;
}

static bool read_numbers(const char **at, uint32_t *numbers, size_t count)
{
	const char *next = *at;

	for (size_t i = 0; next && i < count; i++) {
		uint64_t number = 0;

		while (*next == ',' || *next == '\n')
			next++;
		if (!g_ascii_isdigit(*next))
			return false;
		for (; g_ascii_isdigit(*next); next++)
			number = MIN(number * 10 + (uint64_t)(*next - '0'), UINT32_MAX);
		numbers[i] = (uint32_t)number;
	}
	*at = next;
	return next;
}

static bool read_nodes(struct heap_graph *graph, const char **at, uint32_t width)
{
	uint32_t fields[MAX_NODE_FIELDS] = { 0 };
	uint32_t edges = 0;

	*at = after(*at, "\"nodes\":[");
	graph->nodes = g_new0(struct graph_node, (size_t)graph->node_count + 1);
	for (uint32_t i = 0; i < graph->node_count; i++) {
		if (!read_numbers(at, fields, width) ||
		    fields[FIELD_EDGE_COUNT] > graph->edge_count - edges)
			return false;
		graph->nodes[i] = (struct graph_node){ .type = fields[FIELD_TYPE],
						       .name = fields[FIELD_NAME],
						       .size = fields[FIELD_SIZE],
						       .first_edge = edges };
		edges += fields[FIELD_EDGE_COUNT];
	}
	graph->nodes[graph->node_count].first_edge = edges;
	return edges == graph->edge_count;
}

static bool read_edges(struct heap_graph *graph, const char **at, uint32_t node_width)
{
	uint32_t fields[3];

	*at = after(*at, "\"edges\":[");
	graph->edges = g_new0(struct graph_edge, graph->edge_count);
	for (uint32_t i = 0; i < graph->edge_count; i++) {
		if (!read_numbers(at, fields, G_N_ELEMENTS(fields)) ||
		    fields[2] / node_width >= graph->node_count)
			return false;
		graph->edges[i] = (struct graph_edge){ .type = fields[0],
						       .name = fields[1],
						       .to = fields[2] / node_width };
	}
	return *at;
}

/* Returns what follows the closing quote, or NULL. */
static const char *skip_string(const char *text, size_t max_size)
{
	for (size_t i = 1; i < max_size && text[i]; i++) {
		if (text[i] == '"')
			return text + i + 1;
		i += text[i] == '\\' && text[i + 1];
	}
	return NULL;
}

static bool read_strings(struct heap_graph *graph, const char *at)
{
	graph->strings = g_ptr_array_new();
	for (at = after(at, "\"strings\":["); at; at = skip_string(at, SIZE_MAX)) {
		at += strspn(at, ",\n");
		if (*at != '"')
			return *at == ']';
		g_ptr_array_add(graph->strings, (void *)at);
	}
	return false;
}

bool heap_graph_parse(struct heap_graph *graph, const char *text, size_t size)
{
	*graph = (struct heap_graph){ 0 };

	uint32_t width = read_header(graph, text, size);

	return width && read_nodes(graph, &text, width) && read_edges(graph, &text, width) &&
	       read_strings(graph, text);
}

void heap_graph_clear(struct heap_graph *graph)
{
	g_free(graph->nodes);
	g_free(graph->edges);
	g_clear_pointer(&graph->strings, g_ptr_array_unref);
}

char *heap_graph_string(const struct heap_graph *graph, uint32_t number)
{
	const char *start = number < graph->strings->len ? graph->strings->pdata[number] : NULL;
	const char *end = start ? skip_string(start, MAX_NAME_SIZE) : NULL;
	g_autofree char *quoted = end ? g_strndup(start, (size_t)(end - start)) : NULL;
	json_object *string = quoted ? json_tokener_parse(quoted) : NULL;
	char *text = g_strdup(string ? json_object_get_string(string) : "");

	json_object_put(string);
	return text;
}

bool heap_graph_string_starts(const struct heap_graph *graph, uint32_t number, const char *prefix)
{
	return number < graph->strings->len &&
	       !strncmp((const char *)graph->strings->pdata[number] + 1, prefix, strlen(prefix));
}
