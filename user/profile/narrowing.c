#include "user/profile/narrowing.h"

#include "user/profile/engine_entries.h"
#include "user/profile/excerpt.h"
#include "user/profile/flaws.h"
#include "user/profile/own_frames.h"
#include "user/profile/sample_times.h"

enum mark {
	MARK_FOCUSED = 1 << 0,
	MARK_IGNORED = 1 << 1,
	MARK_IS_KNOWN = 1 << 2,
};

struct narrower {
	const struct narrowing *narrowing;
	const struct profile *from;
	struct excerpt excerpt;
	uint8_t *stack_marks; /* of any of the stack's frames; or NULL */
	bool *kept_threads;

	/* These are for is_own_only. */
	bool *own_locations;
	bool *kept_locations;
	const char **engine_parts; /* by function */
	struct flaw_finder flaws;
};

bool narrowing_check(const struct narrowing *narrowing, GError **error)
{
	return pattern_check(narrowing->focus, error) && pattern_check(narrowing->ignore, error) &&
	       pattern_check(narrowing->thread, error) &&
	       label_filter_check(narrowing->labels, error);
}

void narrowing_clear(struct narrowing *narrowing)
{
	g_clear_pointer(&narrowing->focus, pattern_free);
	g_clear_pointer(&narrowing->ignore, pattern_free);
	g_clear_pointer(&narrowing->thread, pattern_free);
	g_clear_pointer(&narrowing->labels, label_filter_free);
}

/* There is one copy of each name, so `known` goes by its address. */
static uint8_t marks_of_name(const struct narrowing *narrowing, GHashTable *known, const char *name)
{
	unsigned int marks = GPOINTER_TO_UINT(g_hash_table_lookup(known, name));

	if (marks || !*name)
		return (uint8_t)marks;
	marks = MARK_IS_KNOWN;
	if (narrowing->focus && pattern_matches(narrowing->focus, name))
		marks |= MARK_FOCUSED;
	if (narrowing->ignore && pattern_matches(narrowing->ignore, name))
		marks |= MARK_IGNORED;
	g_hash_table_insert(known, (char *)name, GUINT_TO_POINTER(marks));
	return (uint8_t)marks;
}

/* jitprof makes up the names of the other modules, and "hot" must not match all of HotSpot's code.
 */
static const char *library_of(const struct module *module)
{
	const char *slash = strrchr(module->name, '/');

	if (module->kind != MODULE_NATIVE && module->kind != MODULE_KERNEL)
		return "";
	return slash ? slash + 1 : module->name;
}

/* A frame matches by its function, file or library, as in pprof, or by its part of the engine. */
static uint8_t *marks_of_locations(const struct profile *profile, const struct narrowing *narrowing)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	uint8_t *marks = g_new0(uint8_t, profile->locations->len + 1);

	for (uint32_t i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile_location(profile, i);

		marks[i] = marks_of_name(narrowing, known,
					 library_of(profile_module(profile, location->module)));
		for (uint32_t line = 0; line < location->line_count; line++) {
			const struct function *function = profile_function(
				profile, profile_lines(profile, location)[line].function);

			marks[i] |= marks_of_name(narrowing, known, function->name);
			marks[i] |= marks_of_name(narrowing, known, function->file);
			marks[i] |= marks_of_name(narrowing, known,
						  engine_part_entered_by(function->name) ?: "");
		}
	}
	return marks;
}

static uint8_t *marks_of_stacks(const struct profile *profile, const struct narrowing *narrowing)
{
	g_autofree uint8_t *locations = marks_of_locations(profile, narrowing);
	uint8_t *marks = g_new0(uint8_t, intern_table_count(&profile->stacks));

	for (uint32_t i = EMPTY_STACK + 1; i < intern_table_count(&profile->stacks); i++) {
		const struct stack_node *node = profile_stack(profile, i);

		marks[i] = marks[node->caller] | locations[node->location];
	}
	return marks;
}

/* A thread also goes by its id, and by its label under --split thread. */
static bool thread_matches(struct pattern *pattern, const struct thread *thread)
{
	g_autofree char *id = g_strdup_printf("%u", thread->tid);
	g_autofree char *name = g_strconcat(thread->name, "-", id, NULL);
	g_autofree char *label = g_strconcat(thread->process, "/", name, NULL);
	g_auto(GStrv) choices = g_strsplit(pattern_text(pattern), "|", -1);
	const char *const *given = (const char *const *)choices;

	return g_strv_contains(given, id) || g_strv_contains(given, name) ||
	       g_strv_contains(given, label) || pattern_matches(pattern, thread->name);
}

static bool keeps_thread(const struct narrowing *narrowing, const struct thread *thread)
{
	return (!narrowing->thread || thread_matches(narrowing->thread, thread)) &&
	       (!narrowing->labels || label_filter_keeps(narrowing->labels, thread));
}

static bool *kept_threads_of(const struct profile *profile, const struct narrowing *narrowing)
{
	bool *is_kept = g_new0(bool, intern_table_count(&profile->threads) + 1);

	for (uint32_t i = 0; i < intern_table_count(&profile->threads); i++)
		is_kept[i] = keeps_thread(narrowing, profile_thread(profile, i));
	return is_kept;
}

static const char *name_of_location(const struct profile *profile, uint32_t location)
{
	const struct function *function = profile_outer_function(profile, location);

	return function ? function->name : "";
}

static void prepare_own_frames(struct narrower *narrower)
{
	const struct profile *profile = narrower->from;

	narrower->own_locations = own_locations_of(profile);
	narrower->kept_locations = g_new0(bool, profile->locations->len + 1);
	for (uint32_t i = 0; i < profile->locations->len; i++)
		narrower->kept_locations[i] = narrower->own_locations[i] ||
					      may_hide_own_frames(name_of_location(profile, i));
	narrower->excerpt.kept_locations = narrower->kept_locations;
	narrower->engine_parts = g_new0(const char *, intern_table_count(&profile->functions) + 1);
	flaw_finder_init(&narrower->flaws, profile);
}

struct narrower *narrower_new(const struct profile *profile, const struct narrowing *narrowing)
{
	struct narrower *narrower = g_new0(struct narrower, 1);

	narrower->narrowing = narrowing;
	narrower->from = profile;
	narrower->excerpt = excerpt_new(profile);
	narrower->kept_threads = kept_threads_of(profile, narrowing);
	if (narrowing->focus || narrowing->ignore)
		narrower->stack_marks = marks_of_stacks(profile, narrowing);
	if (narrowing->is_own_only)
		prepare_own_frames(narrower);
	return narrower;
}

void narrower_free(struct narrower *narrower)
{
	excerpt_clear(&narrower->excerpt);
	g_free(narrower->stack_marks);
	g_free(narrower->kept_threads);
	g_free(narrower->own_locations);
	g_free(narrower->kept_locations);
	g_free(narrower->engine_parts);
	flaw_finder_clear(&narrower->flaws);
	g_free(narrower);
}

const struct profile *narrower_profile(const struct narrower *narrower)
{
	return narrower->excerpt.profile;
}

static const char *engine_part_at(struct narrower *narrower, const struct location *location)
{
	if (!location->line_count)
		return "";

	uint32_t function = profile_outer_function_number(narrower->from, location);
	const char **part = &narrower->engine_parts[function];

	if (!*part)
		*part = engine_part_entered_by(profile_function(narrower->from, function)->name)
				?: "";
	return *part;
}

/* Names a stack that has no own frame, such as that of a collector's thread. */
static const char *name_of_engine_stack(struct narrower *narrower, uint32_t stack)
{
	const struct profile *profile = narrower->from;
	const char *name = "[kernel]";
	const char *part = NULL;

	for (; stack != EMPTY_STACK; stack = profile_stack(profile, stack)->caller) {
		const struct location *location =
			profile_location(profile, profile_stack(profile, stack)->location);

		if (profile_module(profile, location->module)->kind != MODULE_KERNEL)
			name = "[engine]";
		if (*engine_part_at(narrower, location))
			part = engine_part_at(narrower, location);
	}
	return part ?: name;
}

static bool ends_in_native_code(const struct profile *profile, uint32_t stack)
{
	if (stack == EMPTY_STACK)
		return false;

	const struct location *location =
		profile_location(profile, profile_stack(profile, stack)->location);

	return profile_module(profile, location->module)->kind == MODULE_NATIVE;
}

/* A marker takes the time that would else go to the wrong function, or to none. */
static uint32_t own_stack(struct narrower *narrower, const struct sample *sample)
{
	struct excerpt *excerpt = &narrower->excerpt;
	uint32_t stack = excerpt_stack(excerpt, sample->stack);
	const char *marker = NULL;

	if (flaws_of(&narrower->flaws, sample).hides_function &&
	    !ends_in_native_code(excerpt->profile, stack))
		marker = INTERPRETED_NAME;
	else if (stack == EMPTY_STACK && sample->stack != EMPTY_STACK)
		marker = name_of_engine_stack(narrower, sample->stack);
	return marker ? profile_add_call(excerpt->profile, stack, excerpt_marker(excerpt, marker))
		      : stack;
}

bool narrower_take(struct narrower *narrower, struct sample *sample)
{
	uint8_t marks = narrower->stack_marks ? narrower->stack_marks[sample->stack] : 0;

	if (!narrower->kept_threads[sample->thread] || (marks & MARK_IGNORED) ||
	    (narrower->narrowing->focus && !(marks & MARK_FOCUSED)))
		return false;
	sample->stack = narrower->own_locations ? own_stack(narrower, sample)
						: excerpt_stack(&narrower->excerpt, sample->stack);
	sample->thread = excerpt_thread(&narrower->excerpt, sample->thread);
	return true;
}

static bool has_threads(const struct profile *profile)
{
	for (uint32_t i = 0; i < intern_table_count(&profile->threads); i++) {
		if (profile_thread(profile, i)->tid || *profile_thread(profile, i)->name)
			return true;
	}
	return !profile_sample_count(profile);
}

struct profile *profile_narrowed(const struct profile *profile, const struct narrowing *narrowing,
				 GError **error)
{
	if (narrowing->thread && !has_threads(profile)) {
		fail(error,
		     "--thread needs a profile that names its threads, as jitprof's pprof does");
		return NULL;
	}

	struct narrower *narrower = narrower_new(profile, narrowing);
	struct excerpt *excerpt = &narrower->excerpt;

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct sample sample = *profile_sample(profile, i);

		if (narrower_take(narrower, &sample))
			excerpt_add_sample(excerpt, i, sample.stack, sample.thread);
	}
	excerpt_add_times(excerpt);
	excerpt_add_code(excerpt);
	profile_note_dropped(excerpt->profile, profile->sums.count - excerpt->profile->sums.count);

	g_autoptr(profile_t) narrowed = g_steal_pointer(&excerpt->profile);

	narrower_free(narrower);
	return narrowing_check(narrowing, error) ? g_steal_pointer(&narrowed) : NULL;
}
