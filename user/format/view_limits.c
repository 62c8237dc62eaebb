#include "user/format/view_limits.h"

#include <inttypes.h>

#include "user/profile/call_tree.h"
#include "user/profile/large_arrays.h"
#include "user/profile/sample_times.h"

#define BASE_FRAMES 16000000
#define FRAMES_PER_BYTE 64
#define BASE_FOLDED_SIZE (512 * MIB)
#define FOLDED_SIZE_PER_BYTE 4096
#define BASE_LISTED_FRAMES 128000000
#define LISTED_FRAMES_PER_BYTE 512
#define MAX_LABEL_SUFFIX 48 /* a line, a tier and a kind; or a pid and a tid */
#define SPLITS_OF_PROCESSES (SPLITS_OF_OWNERS | SPLIT_DETAILS)

struct rooted_stack {
	uint64_t root; /* equal for the samples under one child of the tree's root, and never 0 */
	uint32_t stack;
};

static GArray *stacks_by_root(const struct profile *profile, unsigned int split)
{
	GArray *stacks = g_array_new(FALSE, FALSE, sizeof(struct rooted_stack));

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct thread *thread = profile_thread(profile, sample->thread);
		struct rooted_stack entry = { .root = split & SPLITS_OF_PROCESSES
							      ? (uintptr_t)thread
							      : (uintptr_t)thread->process,
					      .stack = sample->stack };

		g_array_append_val(stacks, entry);
	}
	g_array_sort(stacks, compare_leading_u64);
	return stacks;
}

/* Assumes that every thread has every stack, which spares most profiles the count. */
static double max_frames(const struct profile *profile)
{
	uint32_t lines = 0;

	for (uint32_t i = 0; i < profile->locations->len; i++)
		lines = MAX(lines, profile_location(profile, i)->line_count);
	return (double)lines * intern_table_count(&profile->stacks) *
	       intern_table_count(&profile->threads);
}

bool check_tree_size(const struct profile *profile, unsigned int split, GError **error)
{
	uint64_t limit = BASE_FRAMES + FRAMES_PER_BYTE * profile->file_size;

	if (max_frames(profile) <= (double)limit)
		return true;

	g_autoptr(GArray) stacks = stacks_by_root(profile, split);
	g_autofree uint64_t *last_root =
		zeroed_array(intern_table_count(&profile->stacks), sizeof(uint64_t));
	uint64_t frames = 0;

	for (guint i = 0; i < stacks->len && frames <= limit; i++) {
		struct rooted_stack entry = g_array_index(stacks, struct rooted_stack, i);

		while (entry.stack != EMPTY_STACK && last_root[entry.stack] != entry.root) {
			const struct stack_node *node = profile_stack(profile, entry.stack);

			last_root[entry.stack] = entry.root;
			frames += profile_location(profile, node->location)->line_count;
			entry.stack = node->caller;
		}
	}
	return frames <= limit ||
	       fail(error,
		    "it expands to over %" PRIu64
		    " million frames, the limit for its size; if you trust it and it is gzipped, unpack it first",
		    limit / 1000000);
}

static uint64_t folded_size(const struct call_tree *tree)
{
	g_autofree uint64_t *labels = g_new(uint64_t, intern_table_count(&tree->labels));
	g_autofree uint64_t *paths = g_new0(uint64_t, intern_table_count(&tree->nodes));
	uint64_t size = 0;

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++)
		labels[i] = strlen(call_tree_label(tree, i)->text) + 1;
	for (uint32_t i = CALL_TREE_ROOT + 1; i < intern_table_count(&tree->nodes); i++) {
		const struct call_node *node = call_tree_node(tree, i);

		paths[i] = paths[node->caller] + labels[node->label];
		size += tree->weights.self[i] ? paths[i] : 0;
	}
	return size;
}

static uint64_t max_location_size(const struct profile *profile, const struct location *location)
{
	uint64_t size = 0;

	for (uint32_t i = 0; i < location->line_count; i++) {
		const struct function *function =
			profile_function(profile, profile_lines(profile, location)[i].function);

		size += strlen(function->name) + strlen(function->file) + MAX_LABEL_SUFFIX;
	}
	return size;
}

/* Assumes that no two samples share a line, which spares most profiles a second tree. */
static uint64_t max_folded_size(const struct profile *profile)
{
	g_autofree uint64_t *locations = g_new0(uint64_t, profile->locations->len + 1);
	g_autofree uint64_t *paths =
		zeroed_array(intern_table_count(&profile->stacks), sizeof(uint64_t));
	uint64_t size = 0;

	for (uint32_t i = 0; i < profile->locations->len; i++)
		locations[i] = max_location_size(profile, profile_location(profile, i));
	for (uint32_t i = EMPTY_STACK + 1; i < intern_table_count(&profile->stacks); i++) {
		const struct stack_node *node = profile_stack(profile, i);

		paths[i] = paths[node->caller] + locations[node->location];
	}
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct thread *thread = profile_thread(profile, sample->thread);

		size += paths[sample->stack] + strlen(thread->process) + strlen(thread->name) +
			strlen(thread->state) + MAX_LABEL_SUFFIX;
	}
	return size;
}

bool check_folded_size(const struct profile *profile, unsigned int split, GError **error)
{
	uint64_t limit = BASE_FOLDED_SIZE + FOLDED_SIZE_PER_BYTE * profile->file_size;

	if (max_folded_size(profile) <= limit)
		return true;

	struct call_tree tree = call_tree_of(profile, split);
	uint64_t size = folded_size(&tree);

	call_tree_clear(&tree);
	return size <= limit ||
	       fail(error,
		    "it expands to %" PRIu64
		    " MiB of folded stacks, over the limit for its size; choose another format",
		    size / MIB);
}

bool check_listed_frames(const struct profile *profile, unsigned int split G_GNUC_UNUSED,
			 GError **error)
{
	g_autofree uint64_t *depths =
		zeroed_array(intern_table_count(&profile->stacks), sizeof(uint64_t));
	bool has_times = profile_has_times(profile);
	uint32_t count = has_times ? sample_times_count(profile) : profile_sample_count(profile);
	uint64_t frames = 0;

	for (uint32_t i = EMPTY_STACK + 1; i < intern_table_count(&profile->stacks); i++) {
		const struct stack_node *node = profile_stack(profile, i);

		depths[i] = depths[node->caller] +
			    profile_location(profile, node->location)->line_count;
	}
	for (uint32_t i = 0; i < count; i++)
		frames += depths[has_times ? sample_times_at(profile, i).sample.stack
					   : profile_sample(profile, i)->stack];
	return frames <= BASE_LISTED_FRAMES + LISTED_FRAMES_PER_BYTE * profile->file_size ||
	       fail(error,
		    "its stacks have %" PRIu64
		    " million frames in all, over the limit for its size; choose a span with --since and --until",
		    frames / 1000000);
}
