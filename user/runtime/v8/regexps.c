#include "user/runtime/v8/regexps.h"

#define DATA_WORDS 12 /* its code is among these */
#define WRAPPER_CODE 8

uint64_t regexp_data(const struct v8_heap *heap, uint64_t argument)
{
	if (!heap->layout->probe.regexp_type)
		return argument;
	return heap_word(heap, heap_follow_moves(heap, argument), REGEXP_DATA);
}

static bool has_code(const struct v8_heap *heap, const uint64_t *words, uint64_t code)
{
	for (size_t i = 1; i < DATA_WORDS; i++) {
		if (words[i] == code || heap_word(heap, words[i], WRAPPER_CODE) == code)
			return true;
	}
	return false;
}

/* The code does not point to its pattern, so the data has to point to the code. */
static char *read_pattern(const struct v8_heap *heap, const struct v8_code *code, uint64_t data)
{
	uint32_t offset = heap->layout->regexp_source;
	uint64_t words[DATA_WORDS];

	data = heap_follow_moves(heap, data);
	if (offset >= sizeof(words) ||
	    heap_read_start(heap, data, words, sizeof(words)) != heap->layout->regexp_data_type ||
	    !has_code(heap, words, code->object))
		return NULL;

	g_autofree char *pattern = heap_name(heap, words[offset / TAGGED_WORD]);

	return heap_word(heap, data, 0) == words[0] &&
			       heap_word(heap, data, offset) == words[offset / TAGGED_WORD]
		       ? g_steal_pointer(&pattern)
		       : NULL;
}

static struct known_regexp *regexp_new(struct code_cache *cache, const char *pattern)
{
	struct known_regexp *regexp = g_new(struct known_regexp, 1);

	*regexp = (struct known_regexp){ .name = g_strconcat("RegExp:", pattern, NULL),
					 .site = inline_chain_new(tier_find("v8", "regexp"), 0, 1),
					 .named_at = cache->now };
	regexp->site->functions[0].name = regexp->name;
	cache->size += sizeof(*regexp) + sizeof(*regexp->site) + strlen(pattern);
	return regexp;
}

const struct inline_chain *regexp_site(struct code_cache *cache, struct known_code *known,
				       uint64_t data)
{
	if (known->regexp &&
	    (known->regexp->named_at < cache->sample_time || known->regexp->data == data))
		return known->regexp->site;

	g_autofree char *pattern = read_pattern(cache->heap, &known->code, data);

	if (!pattern)
		return NULL;
	if (!known->regexp)
		known->regexp = regexp_new(cache, pattern);
	known->regexp->data = data;
	return known->regexp->site;
}
