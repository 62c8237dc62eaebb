#include "user/profile/call_tree.h"

#include "user/profile/weights.h"

#define UNVISITED UINT32_MAX

/* Which tree node a stack of the profile ends in, under one process. */
struct visited_stack {
	uint32_t process_node;
	uint32_t stack;
	uint32_t node;
};

struct tree_builder {
	const struct profile *profile;
	unsigned int split;
	struct call_tree *tree;
	uint32_t *line_labels;
	GHashTable *inlined_labels; /* by the caller's label */
	struct intern_table visited;
};

struct call_node *call_tree_node(const struct call_tree *tree, uint32_t number)
{
	return intern_table_at(&tree->nodes, number);
}

const struct call_label *call_tree_label(const struct call_tree *tree, uint32_t number)
{
	return intern_table_at(&tree->labels, number);
}

static uint32_t add_label(struct call_tree *tree, struct call_label wanted, unsigned int split)
{
	g_autofree char *safe = printable(wanted.text);
	struct call_label label;

	/* The padding is part of the key, so the members are set one by one. */
	memset(&label, 0, sizeof(label));
	label.text = string_pool_add(&tree->texts, safe);
	label.is_process = wanted.is_process;
	if (split & SPLIT_DETAILS) {
		label.is_inlined = wanted.is_inlined;
		label.kind = wanted.kind;
		label.tier = wanted.tier;
		label.pid = wanted.pid;
		label.tid = wanted.tid;
		label.thread = wanted.thread ? string_pool_add(&tree->texts, wanted.thread) : NULL;
	}
	return intern_table_add(&tree->labels, &label);
}

static uint32_t add_node(struct call_tree *tree, uint32_t caller, uint32_t label)
{
	return intern_table_add(&tree->nodes,
				&(struct call_node){ .caller = caller, .label = label });
}

static const char *kind_suffix(const struct module *module, bool is_inlined)
{
	if (is_inlined)
		return "_[i]";
	if (module->kind == MODULE_KERNEL)
		return "_[k]";
	return module->kind == MODULE_JIT ? "_[j]" : "";
}

static uint32_t label_line(struct tree_builder *builder, const struct location *location,
			   uint32_t index)
{
	const struct module *module = profile_module(builder->profile, location->module);
	const struct source_line *line = &profile_lines(builder->profile, location)[index];
	const struct function *function = profile_function(builder->profile, line->function);
	g_autoptr(GString) text = g_string_new(function->name);
	bool is_inlined = index + 1 < location->line_count;

	if ((builder->split & SPLIT_LINE) && line->line) {
		const char *slash = strrchr(function->file, '/');

		g_string_append_printf(text, " [%s:%u]", slash ? slash + 1 : function->file,
				       line->line);
	}
	if ((builder->split & SPLIT_TIER) && module->tier && module->tier->level != TIER_UNKNOWN)
		g_string_append_printf(text, " [%s]", module->tier->name);
	/* A name from a folded file may have its suffix already. */
	if ((builder->split & SPLIT_KIND) && !g_pattern_match_simple("*_[?]", function->name))
		g_string_append(text, kind_suffix(module, is_inlined));
	return add_label(builder->tree,
			 (struct call_label){ .text = text->str,
					      .is_inlined = is_inlined,
					      .kind = module->kind,
					      .tier = module->tier },
			 builder->split);
}

static bool is_inlined_marker(const struct call_tree *tree, uint32_t label)
{
	return g_str_has_prefix(call_tree_label(tree, label)->text, INLINED_NAME);
}

/* Gives the label of an [inlined] frame under a node. */
static uint32_t label_inlined(struct tree_builder *builder, uint32_t node, uint32_t marker)
{
	uint32_t caller = call_tree_node(builder->tree, node)->label;
	void *key = GUINT_TO_POINTER(caller);

	if (call_tree_label(builder->tree, caller)->is_process)
		return marker;
	if (is_inlined_marker(builder->tree, caller))
		return caller;
	if (!g_hash_table_contains(builder->inlined_labels, key)) {
		g_autofree char *text = g_strconcat(
			INLINED_ROW_PREFIX, call_tree_label(builder->tree, caller)->text, NULL);
		uint32_t label = add_label(builder->tree, (struct call_label){ .text = text }, 0);

		g_hash_table_insert(builder->inlined_labels, key, GUINT_TO_POINTER(label));
	}
	return GPOINTER_TO_UINT(g_hash_table_lookup(builder->inlined_labels, key));
}

static uint32_t add_location(struct tree_builder *builder, uint32_t node, uint32_t number)
{
	const struct location *location = profile_location(builder->profile, number);

	for (uint32_t index = location->line_count; index-- > 0;) {
		uint32_t *label = &builder->line_labels[location->first_line + index];

		if (!*label)
			*label = label_line(builder, location, index);
		if ((builder->split & SPLIT_INLINED) && is_inlined_marker(builder->tree, *label))
			node = add_node(builder->tree, node, label_inlined(builder, node, *label));
		else
			node = add_node(builder->tree, node, *label);
	}
	return node;
}

static uint32_t add_process(struct tree_builder *builder, const struct thread *thread)
{
	g_autoptr(GString) text = g_string_new(*thread->process ? thread->process : "[unknown]");

	if ((builder->split & SPLIT_PID) && thread->pid)
		g_string_append_printf(text, "-%u", thread->pid);
	if ((builder->split & SPLIT_THREAD) && thread->tid)
		g_string_append_printf(text, "/%s-%u", thread->name, thread->tid);
	if ((builder->split & SPLIT_STATE) && *thread->state)
		g_string_append_printf(text, " [%s]", thread->state);

	struct call_label label = { .text = text->str,
				    .is_process = true,
				    .pid = thread->pid,
				    .tid = thread->tid,
				    .thread = thread->name };

	return add_node(builder->tree, CALL_TREE_ROOT,
			add_label(builder->tree, label, builder->split));
}

static uint32_t add_stack(struct tree_builder *builder, uint32_t process_node, uint32_t stack)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t node = process_node;

	for (; stack != EMPTY_STACK; stack = profile_stack(builder->profile, stack)->caller) {
		uint32_t number = intern_table_add(
			&builder->visited, &(struct visited_stack){ .process_node = process_node,
								    .stack = stack,
								    .node = UNVISITED });
		const struct visited_stack *visited = intern_table_at(&builder->visited, number);

		if (visited->node != UNVISITED) {
			node = visited->node;
			break;
		}
		g_array_append_val(pending, number);
	}
	for (guint i = pending->len; i-- > 0;) {
		struct visited_stack *visited =
			intern_table_at(&builder->visited, g_array_index(pending, uint32_t, i));

		node = add_location(builder, node,
				    profile_stack(builder->profile, visited->stack)->location);
		visited->node = node;
	}
	return node;
}

struct call_tree call_tree_new(void)
{
	struct call_tree tree = { .texts = string_pool_new() };

	intern_table_init(&tree.labels, sizeof(struct call_label), sizeof(struct call_label));
	intern_table_init(&tree.nodes, sizeof(struct call_node), offsetof(struct call_node, self));
	add_node(&tree, UNVISITED,
		 add_label(&tree, (struct call_label){ .text = "all", .is_process = true }, 0));
	return tree;
}

static void sum_up(const struct call_tree *tree)
{
	for (uint32_t i = 0; i < intern_table_count(&tree->nodes); i++)
		call_tree_node(tree, i)->total = call_tree_node(tree, i)->self;
	for (uint32_t i = intern_table_count(&tree->nodes); --i > CALL_TREE_ROOT;)
		call_tree_node(tree, call_tree_node(tree, i)->caller)->total +=
			call_tree_node(tree, i)->total;
}

void call_tree_add(struct call_tree *tree, const struct profile *profile, unsigned int split,
		   bool weighs)
{
	g_autofree uint32_t *line_labels = g_new0(uint32_t, profile->lines->len + 1);
	g_autofree uint32_t *process_nodes =
		g_new0(uint32_t, intern_table_count(&profile->threads) + 1);
	g_autoptr(GHashTable) inlined_labels = g_hash_table_new(NULL, NULL);
	struct tree_builder builder = { .profile = profile,
					.split = split,
					.tree = tree,
					.line_labels = line_labels,
					.inlined_labels = inlined_labels };
	bool is_by_count = profile_weighs_samples(profile);

	intern_table_init(&builder.visited, sizeof(struct visited_stack),
			  offsetof(struct visited_stack, node));
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint32_t *process = &process_nodes[sample->thread];
		uint64_t weight = is_by_count ? sample->count : sample->value;

		if (!*process)
			*process = add_process(&builder, profile_thread(profile, sample->thread));
		call_tree_node(tree, add_stack(&builder, *process, sample->stack))->self +=
			weighs ? weight : 0;
	}
	sum_up(tree);
	intern_table_clear(&builder.visited);
}

struct call_tree call_tree_of(const struct profile *profile, unsigned int split)
{
	struct call_tree tree = call_tree_new();

	call_tree_add(&tree, profile, split, true);
	return tree;
}

void call_tree_clear(struct call_tree *tree)
{
	string_pool_clear(&tree->texts);
	intern_table_clear(&tree->labels);
	intern_table_clear(&tree->nodes);
}
