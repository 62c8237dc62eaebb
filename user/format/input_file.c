#include "user/format/input_file.h"

#include "resolve/base/text_lines.h"
#include "user/format/input_stream.h"
#include "user/format/registry.h"
#include "user/profile/heap_values.h"
#include "user/profile/large_arrays.h"
#include "user/profile/merge.h"

#define CHUNK_SIZE (256 * KIB)

struct input {
	const uint8_t *bytes;
	size_t size;
	const struct format_reader *reader; /* as the start of the file suggests */
	struct input_scan scan;
	struct input_budget budget;
	struct value_choice *choice;
};

/* Takes note of `size` more bytes, and refuses a file that nothing after them could save. */
static bool accept_bytes(struct input *input, size_t size, GError **error)
{
	uint64_t earlier = input->scan.elements;

	if (!input->reader) {
		input->reader = format_reader_of(input->bytes, size);
		if (input->reader->check_start &&
		    !input->reader->check_start(input->bytes, size, error))
			return false;
	}
	input->size += size;
	if (input->size > MAX_INPUT_SIZE)
		return fail(error, "it is over the limit of 1 GiB, unpacked");
	if (text_is_utf16((const char *)input->bytes, input->size))
		return fail(error, UTF16_PROBLEM);
	if (!input->reader->scan(input->bytes, input->size, &input->scan, error))
		return false;
	if (input->scan.elements > MAX_INPUT_ELEMENTS)
		return fail(error, "it is over the limit of 64 million %s",
			    input->reader->elements);
	return budget_spend(&input->budget, size * COST_OF_BYTE + (input->scan.elements - earlier) *
									  COST_OF_ELEMENT) ||
	       fail(error, BUDGET_PROBLEM);
}

static struct profile *parse(struct input *input, GError **error)
{
	if (!input->size) {
		fail(error, "it is empty");
		return NULL;
	}

	/* What gives a file's format away may come after its start. */
	const struct format_reader *reader = format_reader_of(input->bytes, input->size);
	g_autoptr(profile_t) profile =
		reader->read(input->bytes, input->size, &input->budget, input->choice, error);

	if (!profile || !profile_check_sums(profile, error))
		return NULL;
	profile->file_size = input->budget.file_size;
	return g_steal_pointer(&profile);
}

static struct profile *read_stream(struct input_stream *stream, struct value_choice *choice,
				   GError **error)
{
	g_autofree uint8_t *bytes = NULL;
	struct input input = { .choice = choice };
	size_t capacity = 0;
	size_t size;

	do {
		if (input.size + CHUNK_SIZE > capacity) {
			/* Doubling once more at the limit would ask for 2 GiB. */
			capacity = MIN(2 * capacity, MAX_INPUT_SIZE) + CHUNK_SIZE;
			input.bytes = bytes = resized_array(bytes, capacity, 1);
		}
		size = CHUNK_SIZE;
		if (!input_stream_read(stream, bytes + input.size, &size, error))
			return NULL;
		input.budget.file_size = input_stream_file_size(stream);
		if (!accept_bytes(&input, size, error))
			return NULL;
	} while (size == CHUNK_SIZE);
	return parse(&input, error);
}

struct profile *input_file_load_value(const char *path, struct value_choice *choice, GError **error)
{
	struct input_stream *stream = input_stream_open(path, error);
	struct profile *profile = stream ? read_stream(stream, choice, error) : NULL;

	input_stream_close(stream);
	if (!profile)
		g_prefix_error(error, "cannot read %s: ", path);
	return profile;
}

struct profile *input_file_load(const char *path, GError **error)
{
	struct value_choice choice = { 0 };
	struct profile *profile = input_file_load_value(path, &choice, error);

	g_free(choice.types);
	return profile;
}

/* Beside a file without lifetimes, a heap profile counts only by the value that both have. */
static struct profile *plain_like(const struct profile *profile, const struct profile *other)
{
	if (!profile->heap || other->heap)
		return NULL;
	return heap_values(profile,
			   is_heap_value(other->value_type) ? other->value_type : LIVE_BYTES);
}

static bool merge(struct profile *loaded, struct profile **profile, GError **error)
{
	if (!*profile) {
		*profile = loaded;
		return true;
	}

	g_autoptr(profile_t) into = plain_like(*profile, loaded);
	g_autoptr(profile_t) from = plain_like(loaded, *profile);
	bool succeeded = profile_merge(into ?: *profile, from ?: loaded, error);

	if (succeeded && into) {
		profile_free(*profile);
		*profile = g_steal_pointer(&into);
	}
	profile_free(loaded);
	return succeeded;
}

bool input_file_merge(const char *path, struct profile *loaded, struct profile **profile,
		      GError **error)
{
	if (merge(loaded, profile, error))
		return true;
	g_prefix_error(error, "cannot read %s: ", path);
	return false;
}

bool input_file_read(const char *path, struct profile **profile, GError **error)
{
	struct profile *loaded = input_file_load(path, error);

	return loaded && input_file_merge(path, loaded, profile, error);
}

bool input_parse(const uint8_t *bytes, size_t size, struct profile **profile, GError **error)
{
	struct value_choice choice = { 0 };
	struct input input = { .bytes = bytes, .budget.file_size = size, .choice = &choice };

	if (size && !accept_bytes(&input, size, error))
		return false;

	struct profile *loaded = parse(&input, error);

	g_free(choice.types);
	return loaded && merge(loaded, profile, error);
}
