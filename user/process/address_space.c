#include "user/process/address_space.h"

/* The part of a mapping that is, or for a while was, in place. */
struct span {
	uint64_t start;
	uint64_t end;
	uint64_t until;
	struct mapping *mapping;
};

static void clear_mapping(void *data)
{
	struct mapping *mapping = data;

	g_free(mapping->path);
	g_clear_pointer(&mapping->file, mapped_file_unref);
}

struct mapping *mapping_new(const struct mapping *template)
{
	struct mapping *mapping = g_rc_box_new(struct mapping);

	*mapping = *template;
	mapping->path = g_strdup(template->path);
	return mapping;
}

void mapping_unref(struct mapping *mapping)
{
	g_rc_box_release_full(mapping, clear_mapping);
}

bool mapping_is_anonymous(const struct mapping *mapping)
{
	static const char *const prefixes[] = { "//anon",    "[anon", "[heap]",	       "[stack",
						"/dev/zero", "/SYSV", "/anon_hugepage" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(mapping->path, prefixes[i]))
			return true;
	}
	return false;
}

bool mapping_file_address(const struct mapping *mapping, uint64_t address, uint64_t *in_file)
{
	uint64_t offset = address - mapping->start + mapping->offset;
	const struct elf_segment *segment = elf_file_segment_at_offset(mapping->file->elf, offset);

	if (segment)
		*in_file = offset - segment->offset + segment->address;
	return segment;
}

uint64_t mapping_load_bias(const struct mapping *mapping)
{
	/* A mapping's first page may begin with the end of another segment. */
	uint64_t offset = mapping->offset + (mapping->end - mapping->start) / 2;
	const struct elf_segment *segment = elf_file_segment_at_offset(mapping->file->elf, offset);

	return segment ? mapping->start - mapping->offset + segment->offset - segment->address : 0;
}

static void clear_span(void *span)
{
	mapping_unref(((struct span *)span)->mapping);
}

static void free_span(void *span)
{
	clear_span(span);
	g_free(span);
}

void address_space_init(struct address_space *space)
{
	*space = (struct address_space){
		.current = g_tree_new_full(compare_leading_u64_with_data, NULL, NULL, free_span),
		.replaced = g_array_new(FALSE, FALSE, sizeof(struct span)),
		.version = unique_id(),
	};
	g_array_set_clear_func(space->replaced, clear_span);
}

void address_space_clear(struct address_space *space)
{
	g_tree_unref(space->current);
	g_array_unref(space->replaced);
}

static struct span *span_at(const GArray *spans, size_t index)
{
	return &g_array_index(spans, struct span, index);
}

static void insert(struct address_space *space, uint64_t start, uint64_t end,
		   struct mapping *mapping)
{
	struct span *span = g_new(struct span, 1);

	*span = (struct span){ .start = start, .end = end, .mapping = g_rc_box_acquire(mapping) };
	g_tree_insert(space->current, &span->end, span);
	space->version = unique_id();
	space->changed_at = MAX(space->changed_at, mapping->created_at);
}

/* Returns NULL if there is none. */
static const struct span *first_ending_above(const struct address_space *space, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(space->current, &address);

	return node ? g_tree_node_value(node) : NULL;
}

static bool is_same_memory(const struct mapping *first, const struct mapping *second)
{
	return first->inode == second->inode && first->shared == second->shared && !first->inode &&
	       !strcmp(first->path, second->path);
}

void address_space_map(struct address_space *space, struct mapping *mapping)
{
	const struct span *span = first_ending_above(space, mapping->start);

	/* A JIT that flips page protections reports the same memory thousands of times a second. */
	if (span && span->start <= mapping->start && span->end >= mapping->end &&
	    is_same_memory(span->mapping, mapping))
		return;

	for (; span && span->start < mapping->end;
	     span = first_ending_above(space, mapping->start)) {
		struct span old = *span;
		struct span covered = { .start = MAX(old.start, mapping->start),
					.end = MIN(old.end, mapping->end),
					.until = mapping->created_at,
					.mapping = g_rc_box_acquire(old.mapping) };

		mapping->replaces_code |=
			old.mapping->replaces_code || old.mapping->inode != mapping->inode;
		g_array_append_val(space->replaced, covered);
		g_tree_remove(space->current, &old.end);
		if (old.start < mapping->start)
			insert(space, old.start, mapping->start, old.mapping);
		if (old.end > mapping->end)
			insert(space, mapping->end, old.end, old.mapping);
	}
	insert(space, mapping->start, mapping->end, mapping);
}

static void fill_gaps(struct address_space *space, uint64_t start, uint64_t end,
		      struct mapping *mapping)
{
	while (start < end) {
		const struct span *next = first_ending_above(space, start);
		uint64_t gap_end = next ? MIN(next->start, end) : end;

		if (gap_end > start)
			insert(space, start, gap_end, mapping);
		start = next ? next->end : end;
	}
}

void address_space_fill(struct address_space *space, struct mapping *mapping)
{
	fill_gaps(space, mapping->start, mapping->end, mapping);
}

void address_space_inherit(struct address_space *space, const struct address_space *parent,
			   uint64_t time)
{
	for (GTreeNode *node = g_tree_node_first(parent->current); node;
	     node = g_tree_node_next(node)) {
		const struct span *span = g_tree_node_value(node);

		if (span->mapping->created_at <= time)
			fill_gaps(space, span->start, span->end, span->mapping);
	}
	for (size_t i = 0; i < parent->replaced->len; i++) {
		const struct span *span = span_at(parent->replaced, i);

		if (span->mapping->created_at <= time && time < span->until)
			fill_gaps(space, span->start, span->end, span->mapping);
	}
}

struct mapping *address_space_find(const struct address_space *space, uint64_t address,
				   uint64_t time)
{
	const struct span *current = first_ending_above(space, address);

	if (!current || current->start > address)
		return NULL;
	if (current->mapping->created_at <= time)
		return current->mapping;
	for (size_t i = space->replaced->len; i > 0; i--) {
		const struct span *span = span_at(space->replaced, i - 1);

		if (span->until <= time)
			break;
		if (span->start <= address && address < span->end &&
		    span->mapping->created_at <= time)
			return span->mapping;
	}
	return NULL;
}

size_t address_space_count(const struct address_space *space)
{
	return (size_t)g_tree_nnodes(space->current);
}

struct mapping *address_space_next(GTreeNode **node)
{
	const struct span *span = *node ? g_tree_node_value(*node) : NULL;

	*node = span ? g_tree_node_next(*node) : NULL;
	return span ? span->mapping : NULL;
}

void address_space_forget(struct address_space *space, uint64_t time)
{
	guint count = 0;

	while (count < space->replaced->len && span_at(space->replaced, count)->until < time)
		count++;
	g_array_remove_range(space->replaced, 0, count);
}
