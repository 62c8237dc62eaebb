#include "user/profile/retainer_rows.h"

#include "resolve/base/printable.h"
#include "user/profile/retainers.h"
#include "user/profile/summary.h"

#define TREE_ROOT 0
#define NO_SITE UINT32_MAX

/* The first nodes are the references, by their numbers. The others are objects. */
struct node {
	uint32_t parent;
	uint32_t site;
	const char *class; /* NULL for a reference */
	uint64_t bytes;
	uint64_t objects;
	uint32_t first_child; /* 0 for none */
	uint32_t next_sibling;
};

struct row_maker {
	const struct heap *heap;
	const struct heap_sites *sites;
	struct intern_table nodes;
	uint64_t total;
	double least_share;
	GArray *rows;
};

struct weighed_node {
	uint64_t bytes;
	uint32_t number;
};

static struct node *node_at(const struct row_maker *maker, uint32_t number)
{
	return intern_table_at(&maker->nodes, number);
}

static void add_weight(struct node *node, uint64_t bytes, uint64_t objects)
{
	node->bytes = saturating_add(node->bytes, bytes);
	node->objects = saturating_add(node->objects, objects);
}

static void add_nodes(struct row_maker *maker)
{
	const struct heap *heap = maker->heap;

	for (uint32_t i = 0; i <= intern_table_count(&heap->references); i++)
		intern_table_add(&maker->nodes,
				 &(struct node){ .parent = i ? heap_reference(heap, i)->parent : 0,
						 .site = i });
	for (uint32_t i = 0; i < intern_table_count(&heap->retainers); i++) {
		const struct retainer *retainer = heap_retainer(heap, i);
		struct node key = { .parent = retainer->reference,
				    .site = retainer->sample == ANY_SAMPLE
						    ? NO_SITE
						    : maker->sites->of_sample[retainer->sample],
				    .class = retainer->class };

		add_weight(node_at(maker, intern_table_add(&maker->nodes, &key)), retainer->bytes,
			   retainer->objects);
	}
}

/* Each child goes to the front of its parent's list, so the lightest are linked first. */
static void link_nodes(const struct row_maker *maker)
{
	g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(struct weighed_node));

	for (uint32_t i = intern_table_count(&maker->nodes); --i > TREE_ROOT;) {
		const struct node *node = node_at(maker, i);
		struct weighed_node weighed = { .bytes = node->bytes, .number = i };

		add_weight(node_at(maker, node->parent), node->bytes, node->objects);
		if (node->bytes)
			g_array_append_val(order, weighed);
	}
	g_array_sort(order, compare_leading_u64);
	for (guint i = 0; i < order->len; i++) {
		uint32_t number = g_array_index(order, struct weighed_node, i).number;
		struct node *parent = node_at(maker, node_at(maker, number)->parent);

		node_at(maker, number)->next_sibling = parent->first_child;
		parent->first_child = number;
	}
}

static char *reference_text(const struct reference *reference)
{
	const char *field = reference->field;
	bool is_element = !strcmp(field, "[]");
	g_autofree char *text = g_strconcat(reference->holder, *field && !is_element ? "." : "",
					    is_element ? " element" : field,
					    reference->is_repeated ? " (repeated)" : "", NULL);

	return printable(text);
}

static char *object_text(const struct row_maker *maker, const struct node *node)
{
	struct site site = { .function = "", .file = "" };

	if (node->site != NO_SITE)
		site = *heap_site(maker->sites, node->site);
	site.class = *node->class ? node->class : "[unknown class]";

	g_autofree char *name = site_name(&site);

	return g_strconcat(name, node->parent == NO_REFERENCE ? ", to which no path was found" : "",
			   NULL);
}

static void add_row_of_rest(const struct row_maker *maker, uint32_t number, uint32_t indent)
{
	struct node rest = { 0 };
	uint32_t count = 0;

	for (; number; number = node_at(maker, number)->next_sibling, count++)
		add_weight(&rest, node_at(maker, number)->bytes, node_at(maker, number)->objects);

	struct retainer_row row = { .bytes = rest.bytes,
				    .objects = rest.objects,
				    .indent = indent,
				    .text = g_strdup_printf("and %u more, each under %g%%", count,
							    maker->least_share) };

	if (count)
		g_array_append_val(maker->rows, row);
	else
		g_free(row.text);
}

/* Paths have at most MAX_PATH_LENGTH steps, which bounds the recursion. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_children(const struct row_maker *maker, uint32_t parent, uint32_t parent_indent)
{
	uint32_t number = node_at(maker, parent)->first_child;
	bool continues = parent != TREE_ROOT && !node_at(maker, number)->next_sibling;
	uint32_t indent = parent_indent + (parent != TREE_ROOT && !continues);

	for (; number; number = node_at(maker, number)->next_sibling) {
		const struct node *node = node_at(maker, number);

		if (percent(node->bytes, maker->total) < maker->least_share)
			break;

		struct retainer_row row = {
			.bytes = node->bytes,
			.objects = node->objects,
			.text = node->class ? object_text(maker, node)
					    : reference_text(heap_reference(maker->heap, number)),
			.indent = indent,
			.continues = continues,
			.is_object = node->class,
		};

		g_array_append_val(maker->rows, row);
		add_children(maker, number, indent);
	}
	add_row_of_rest(maker, number, indent);
}

static void clear_row(void *row)
{
	g_free(((struct retainer_row *)row)->text);
}

uint64_t retained_bytes(const struct heap *heap)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < intern_table_count(&heap->retainers); i++)
		total = saturating_add(total, heap_retainer(heap, i)->bytes);
	return total;
}

GArray *retainer_rows_of(const struct profile *profile, const struct heap_sites *sites,
			 double least_share)
{
	struct row_maker maker = { .heap = profile->heap,
				   .sites = sites,
				   .total = retained_bytes(profile->heap),
				   .least_share = least_share,
				   .rows = g_array_new(FALSE, FALSE, sizeof(struct retainer_row)) };

	g_array_set_clear_func(maker.rows, clear_row);
	intern_table_init(&maker.nodes, sizeof(struct node), offsetof(struct node, bytes));
	add_nodes(&maker);
	link_nodes(&maker);
	add_children(&maker, TREE_ROOT, 0);
	intern_table_clear(&maker.nodes);
	return maker.rows;
}
