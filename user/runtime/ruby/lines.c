/*
 * An iseq has an entry for each run of instructions on one line. The rank of an offset is how many
 * entries start at or before it. The first ranks are stored as numbers, and the rest as bit maps.
 */
#include "user/runtime/ruby/lines.h"

#include "user/runtime/interpreter/functions.h"

#define MAX_CODE_WORDS (1024 * 1024)
#define RANK_BITS 7
#define RANKS_IN_WORD 9
#define STORED_RANKS 54
#define BITS_IN_WORD 64
#define BITS_IN_BLOCK 512
#define BLOCK_HEADER_WORDS 2
#define BLOCK_WORDS (BLOCK_HEADER_WORDS + BITS_IN_BLOCK / BITS_IN_WORD)

static size_t rank_words(size_t code_words)
{
	if (code_words <= STORED_RANKS)
		return (code_words + RANKS_IN_WORD - 1) / RANKS_IN_WORD;
	return STORED_RANKS / RANKS_IN_WORD +
	       (code_words - STORED_RANKS + BITS_IN_BLOCK - 1) / BITS_IN_BLOCK * BLOCK_WORDS;
}

static size_t rank_at(const uint64_t *ranks, size_t offset, size_t rank_before)
{
	if (offset < STORED_RANKS)
		return ranks[offset / RANKS_IN_WORD] >> offset % RANKS_IN_WORD * RANK_BITS &
		       ((1U << RANK_BITS) - 1);

	size_t bit = offset - STORED_RANKS;
	size_t word = STORED_RANKS / RANKS_IN_WORD + bit / BITS_IN_BLOCK * BLOCK_WORDS +
		      BLOCK_HEADER_WORDS + bit % BITS_IN_BLOCK / BITS_IN_WORD;

	return rank_before + (ranks[word] >> bit % BITS_IN_WORD & 1);
}

static void add_line(GArray *lines, uint32_t offset, int32_t line)
{
	struct line_start start = { .offset = offset, .line = (uint32_t)MAX(line, 0) };

	if (!lines->len ||
	    g_array_index(lines, struct line_start, lines->len - 1).line != start.line)
		g_array_append_val(lines, start);
}

GArray *ruby_lines_read(const struct ruby_heap *heap, struct bytes location, uint32_t code_words)
{
	const struct ruby_layout *layout = heap->engine->layout;
	size_t count = number_in(location, layout->location_entry_count, sizeof(uint32_t));
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line_start));

	if (!count || count > code_words || code_words > MAX_CODE_WORDS ||
	    process_is_out_of_reads(heap->process))
		return lines;

	g_autofree void *entries = g_malloc(count * layout->entry_size);
	g_autofree uint64_t *ranks = g_new(uint64_t, rank_words(code_words));
	struct bytes table = { .data = entries, .size = count * layout->entry_size };

	process_charge_reads(heap->process, code_words / BITS_IN_WORD);
	if (!process_read(heap->process, word_in(location, layout->location_entries), entries,
			  table.size) ||
	    (count > 1 && !process_read(heap->process, word_in(location, layout->location_ranks),
					ranks, rank_words(code_words) * WORD_SIZE)))
		return lines;
	for (size_t offset = 0, rank = 0; offset < code_words; offset++) {
		rank = count > 1 ? rank_at(ranks, offset, rank) : 1;
		if (!rank || rank > count)
			return g_array_set_size(lines, 0);
		add_line(lines, (uint32_t)offset,
			 (int32_t)number_in(table, (rank - 1) * layout->entry_size,
					    sizeof(int32_t)));
	}
	return lines;
}
