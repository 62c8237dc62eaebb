#include "user/format/html/leaf_notes.h"

#include "user/profile/idle_threads.h"
#include "user/profile/narrowing.h"
#include "user/profile/own_frames.h"

/* Gives NULL unless the stack ends in a marker that narrowing added. */
static const char *added_marker(const struct profile *narrowed, uint32_t stack)
{
	if (stack == EMPTY_STACK)
		return NULL;

	uint32_t location = profile_stack(narrowed, stack)->location;

	if (profile_module(narrowed, profile_location(narrowed, location)->module)->kind !=
	    MODULE_MARKER)
		return NULL;

	const char *name = profile_outer_function(narrowed, location)->name;

	return may_hide_own_frames(name) ? NULL : name;
}

static void note_markers(struct leaf_notes *notes, const struct profile *profile,
			 const uint32_t *leaves)
{
	const struct narrowing own_only = { .is_own_only = true };
	struct narrower *narrower = narrower_new(profile, &own_only);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct sample sample = *profile_sample(profile, i);

		narrower_take(narrower, &sample);

		const char *name = added_marker(narrower_profile(narrower), sample.stack);

		if (name)
			notes->by_node[leaves[i]].marker =
				(uint8_t)(string_pool_number(&notes->markers, name, strlen(name)) +
					  1);
	}
	narrower_free(narrower);
}

static void note_idle_threads(struct leaf_notes *notes, const struct profile *profile,
			      const uint32_t *leaves)
{
	g_autofree bool *is_idle = idle_samples_of(profile);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		notes->by_node[leaves[i]].is_idle = is_idle[i];
}

struct leaf_notes leaf_notes_of(const struct call_tree *tree, const struct profile *profile,
				const struct render_options *options)
{
	struct leaf_notes notes = {
		.by_node = g_new0(struct leaf_note, intern_table_count(&tree->nodes)),
		.markers = string_pool_new(),
		.is_own_only = options->is_own_only,
	};

	if (!options->before)
		note_idle_threads(&notes, profile, tree->weights.leaves);
	if (options->is_own_only)
		return notes;
	note_markers(&notes, profile, tree->weights.leaves);
	if (options->before)
		note_markers(&notes, options->before, tree->before.leaves);
	return notes;
}

void leaf_notes_clear(struct leaf_notes *notes)
{
	g_free(notes->by_node);
	string_pool_clear(&notes->markers);
}
