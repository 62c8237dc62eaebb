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

uint64_t mapping_load_bias(const struct mapping *mapping)
{
	/* Its first page may begin with the end of another segment. */
	uint64_t offset = mapping->offset + (mapping->end - mapping->start) / 2;
	const struct elf_segment *segment = elf_file_segment_at_offset(mapping->file->elf, offset);

	return segment ? mapping->start - mapping->offset + segment->offset - segment->address : 0;
}

static void clear_span(void *span)
{
	mapping_unref(((struct span *)span)->mapping);
}

static GArray *new_spans(void)
{
	GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));

	g_array_set_clear_func(spans, clear_span);
	return spans;
}

void address_space_init(struct address_space *space)
{
	*space = (struct address_space){ new_spans(), new_spans() };
}

void address_space_clear(struct address_space *space)
{
	g_array_unref(space->current);
	g_array_unref(space->replaced);
}

static struct span *span_at(const GArray *spans, size_t index)
{
	return &g_array_index(spans, struct span, index);
}

static void insert(GArray *spans, size_t index, struct span span)
{
	g_rc_box_acquire(span.mapping);
	g_array_insert_val(spans, (guint)index, span);
}

/* The index of the first span that ends above the address. */
static size_t first_ending_above(const GArray *spans, uint64_t address)
{
	size_t count = count_at_or_below(spans->data, spans->len, sizeof(struct span), address);

	return count && span_at(spans, count - 1)->end > address ? count - 1 : count;
}

static bool is_same_memory(const struct mapping *first, const struct mapping *second)
{
	return first->inode == second->inode && first->shared == second->shared && !first->inode &&
	       !strcmp(first->path, second->path);
}

void address_space_map(struct address_space *space, struct mapping *mapping)
{
	GArray *spans = space->current;
	size_t index = first_ending_above(spans, mapping->start);

	/* A JIT that flips page protections reports the same memory thousands of times a second. */
	if (index < spans->len && span_at(spans, index)->start <= mapping->start &&
	    span_at(spans, index)->end >= mapping->end &&
	    is_same_memory(span_at(spans, index)->mapping, mapping))
		return;

	while (index < spans->len && span_at(spans, index)->start < mapping->end) {
		struct span old = *span_at(spans, index);

		insert(space->replaced, space->replaced->len,
		       (struct span){ MAX(old.start, mapping->start), MIN(old.end, mapping->end),
				      mapping->created_at, old.mapping });
		g_array_remove_index(spans, (guint)index);
		if (old.start < mapping->start)
			insert(spans, index++,
			       (struct span){ old.start, mapping->start, 0, old.mapping });
		if (old.end > mapping->end)
			insert(spans, index,
			       (struct span){ mapping->end, old.end, 0, old.mapping });
	}
	insert(spans, index, (struct span){ mapping->start, mapping->end, 0, mapping });
}

static void fill_gaps(GArray *spans, struct span span)
{
	for (size_t index = first_ending_above(spans, span.start); span.start < span.end; index++) {
		uint64_t gap_end = index < spans->len ? span_at(spans, index)->start : span.end;

		if (gap_end > span.start)
			insert(spans, index,
			       (struct span){ span.start, MIN(gap_end, span.end), 0,
					      span.mapping });
		span.start = span_at(spans, index)->end;
	}
}

void address_space_fill(struct address_space *space, struct mapping *mapping)
{
	fill_gaps(space->current, (struct span){ mapping->start, mapping->end, 0, mapping });
}

void address_space_inherit(struct address_space *space, const struct address_space *parent,
			   uint64_t time)
{
	for (size_t i = 0; i < parent->current->len; i++) {
		if (span_at(parent->current, i)->mapping->created_at <= time)
			fill_gaps(space->current, *span_at(parent->current, i));
	}
	for (size_t i = 0; i < parent->replaced->len; i++) {
		const struct span *span = span_at(parent->replaced, i);

		if (span->mapping->created_at <= time && time < span->until)
			fill_gaps(space->current, *span);
	}
}

struct mapping *address_space_find(const struct address_space *space, uint64_t address,
				   uint64_t time)
{
	size_t index = first_ending_above(space->current, address);

	if (index == space->current->len || span_at(space->current, index)->start > address)
		return NULL;
	if (span_at(space->current, index)->mapping->created_at <= time)
		return span_at(space->current, index)->mapping;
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
	return space->current->len;
}

struct mapping *address_space_at(const struct address_space *space, size_t index)
{
	return span_at(space->current, index)->mapping;
}

void address_space_forget(struct address_space *space, uint64_t time)
{
	guint count = 0;

	while (count < space->replaced->len && span_at(space->replaced, count)->until < time)
		count++;
	g_array_remove_range(space->replaced, 0, count);
}
