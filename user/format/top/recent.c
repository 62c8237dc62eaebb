#include "user/format/top/recent.h"

#include "user/profile/own_frames.h"
#include "user/profile/thread_states.h"

#define DECAY 0.6
#define FADED 0.01

struct sample_history {
	uint64_t count;
	uint64_t value;
	double recent_count;
	double weight;
};

struct tallied_row {
	struct recent_row row;
	uint32_t last_sample; /* + 1; so that recursion counts once */
	double heaviest;
};

struct shown_frame {
	const char *name;
	const struct module *module;
	bool is_charged; /* the sample is a part of its self weight */
};

/* One sample, on its way into the rows. */
struct tallied_sample {
	struct intern_table *rows;
	const struct thread *thread;
	uint32_t number;
	double weight;
};

struct recent_shares {
	GArray *samples;
	uint32_t times_shrunk;
	GArray *rows;
	struct string_pool texts;	   /* of the rows */
	const struct narrowing *narrowing; /* or NULL */
	struct pattern *callers;
	GHashTable *matches; /* for each name that this update has tried, 1 + whether it matches */
};

struct recent_shares *recent_shares_new(void)
{
	struct recent_shares *shares = g_new0(struct recent_shares, 1);

	shares->samples = g_array_new(FALSE, TRUE, sizeof(struct sample_history));
	shares->rows = g_array_new(FALSE, FALSE, sizeof(struct recent_row));
	shares->texts = string_pool_new();
	shares->matches = g_hash_table_new(NULL, NULL);
	return shares;
}

void recent_shares_narrow(struct recent_shares *shares, const struct narrowing *narrowing,
			  struct pattern *callers)
{
	shares->narrowing = narrowing_is_set(narrowing) ? narrowing : NULL;
	shares->callers = callers;
}

void recent_shares_free(struct recent_shares *shares)
{
	g_array_unref(shares->samples);
	g_array_unref(shares->rows);
	string_pool_clear(&shares->texts);
	g_hash_table_unref(shares->matches);
	g_free(shares);
}

static const char *name_at(const struct profile *profile, const struct location *location,
			   uint32_t index)
{
	return profile_function(profile, profile_lines(profile, location)[index].function)->name;
}

static const char *row_name(struct recent_shares *shares, const struct profile *profile,
			    const struct location *location, uint32_t index)
{
	const char *name = name_at(profile, location, index);

	/* A recording puts an [inlined] frame in the same location as its caller. */
	if (index + 1 == location->line_count || strcmp(name, INLINED_NAME) != 0)
		return name;

	g_autofree char *text =
		g_strconcat(INLINED_ROW_PREFIX, name_at(profile, location, index + 1), NULL);

	return string_pool_add(&shares->texts, text);
}

static void add_frame(const struct tallied_sample *sample, struct shown_frame frame)
{
	struct tallied_row key = { .row = { .function = frame.name,
					    .process = sample->thread->process,
					    .pid = sample->thread->pid } };
	struct tallied_row *tally =
		intern_table_at(sample->rows, intern_table_add(sample->rows, &key));

	tally->row.self += frame.is_charged ? sample->weight : 0;
	tally->row.total += tally->last_sample == sample->number + 1 ? 0 : sample->weight;
	tally->last_sample = sample->number + 1;
	if (sample->weight > tally->heaviest) {
		tally->heaviest = sample->weight;
		tally->row.tier = frame.module->tier;
		tally->row.kind = frame.module->kind;
	}
}

static bool is_match(struct recent_shares *shares, const char *name)
{
	int known = GPOINTER_TO_INT(g_hash_table_lookup(shares->matches, name));

	if (!known) {
		known = 1 + pattern_matches(shares->callers, name);
		g_hash_table_insert(shares->matches, (char *)name, GINT_TO_POINTER(known));
	}
	return known - 1;
}

static void add_relative(struct recent_shares *shares, const struct tallied_sample *sample,
			 const char *relation, struct shown_frame frame)
{
	g_autofree char *text = g_strconcat(relation, frame.name, NULL);

	frame.name = string_pool_add(&shares->texts, text);
	frame.is_charged = false;
	add_frame(sample, frame);
}

/* The callee has no name if the frame is the leaf. */
static void add_call(struct recent_shares *shares, const struct tallied_sample *sample,
		     struct shown_frame frame, struct shown_frame callee)
{
	if (!shares->callers || is_match(shares, frame.name))
		add_frame(sample, frame);
	if (!shares->callers || !callee.name ||
	    is_match(shares, frame.name) == is_match(shares, callee.name))
		return;
	if (is_match(shares, callee.name))
		add_relative(shares, sample, "called by ", frame);
	else
		add_relative(shares, sample, "calls ", callee);
}

static void add_stack(struct recent_shares *shares, const struct tallied_sample *sample,
		      const struct profile *profile, uint32_t stack)
{
	struct shown_frame callee = { 0 };
	bool is_own_wait = shares->narrowing && shares->narrowing->is_own_only &&
			   thread_is_blocked(sample->thread);
	bool is_charged = false;

	for (; stack != EMPTY_STACK; stack = profile_stack(profile, stack)->caller) {
		const struct location *location =
			profile_location(profile, profile_stack(profile, stack)->location);

		for (uint32_t i = 0; i < location->line_count; i++) {
			struct shown_frame frame = { .name = row_name(shares, profile, location, i),
						     .module = profile_module(profile,
									      location->module) };

			frame.is_charged =
				!is_charged && !(is_own_wait && is_way_to_wait(frame.name));
			is_charged |= frame.is_charged;
			add_call(shares, sample, frame, callee);
			callee = frame;
		}
	}
}

/* Returns false if the sample has faded. */
static bool update_history(struct sample_history *history, const struct sample *sample)
{
	history->recent_count =
		history->recent_count * DECAY + (double)(sample->count - history->count);
	history->weight = history->weight * DECAY + (double)(sample->value - history->value);
	history->count = sample->count;
	history->value = sample->value;
	return history->recent_count >= FADED;
}

/* Gives the weight of all that was added. */
static double add_samples(struct recent_shares *shares, struct intern_table *rows,
			  const struct profile *profile, struct narrower *narrower)
{
	const struct profile *shown = narrower ? narrower_profile(narrower) : profile;
	double all = 0;

	g_array_set_size(shares->samples, profile_sample_count(profile));
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct sample_history *history =
			&g_array_index(shares->samples, struct sample_history, i);
		struct sample sample = *profile_sample(profile, i);

		if (!update_history(history, &sample) ||
		    (narrower && !narrower_take(narrower, &sample)))
			continue;

		struct tallied_sample tallied = { .rows = rows,
						  .thread = profile_thread(shown, sample.thread),
						  .number = i,
						  .weight = history->weight };

		all += history->weight;
		add_stack(shares, &tallied, shown, sample.stack);
	}
	return all;
}

/* The samples have new numbers, so what is recent is counted from here on. */
static void start_again(struct recent_shares *shares, const struct profile *profile)
{
	shares->times_shrunk = profile->times_shrunk;
	g_array_set_size(shares->samples, profile_sample_count(profile));
	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		g_array_index(shares->samples, struct sample_history, i) =
			(struct sample_history){ .count = profile_sample(profile, i)->count,
						 .value = profile_sample(profile, i)->value };
}

GArray *recent_shares_update(struct recent_shares *shares, const struct profile *profile)
{
	struct intern_table rows;

	if (shares->times_shrunk != profile->times_shrunk) {
		start_again(shares, profile);
		return g_array_ref(shares->rows);
	}
	g_array_set_size(shares->rows, 0);
	string_pool_clear(&shares->texts);
	shares->texts = string_pool_new();
	intern_table_init(&rows, sizeof(struct tallied_row), offsetof(struct recent_row, tier));
	g_hash_table_remove_all(shares->matches);

	struct narrower *narrower =
		shares->narrowing ? narrower_new(profile, shares->narrowing) : NULL;
	double all = add_samples(shares, &rows, profile, narrower);

	for (uint32_t i = 0; i < intern_table_count(&rows); i++) {
		struct recent_row row =
			((const struct tallied_row *)intern_table_at(&rows, i))->row;

		row.function = string_pool_add(&shares->texts, row.function);
		row.process = string_pool_add(&shares->texts, row.process);
		row.self *= 100 / all;
		row.total *= 100 / all;
		g_array_append_val(shares->rows, row);
	}
	intern_table_clear(&rows);
	g_clear_pointer(&narrower, narrower_free);
	return g_array_ref(shares->rows);
}
