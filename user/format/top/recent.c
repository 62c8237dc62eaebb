#include "user/format/top/recent.h"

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

struct recent_shares {
	GArray *samples;
	uint32_t times_shrunk;
	GArray *rows;
	struct string_pool texts; /* of the rows */
};

struct recent_shares *recent_shares_new(void)
{
	struct recent_shares *shares = g_new0(struct recent_shares, 1);

	shares->samples = g_array_new(FALSE, TRUE, sizeof(struct sample_history));
	shares->rows = g_array_new(FALSE, FALSE, sizeof(struct recent_row));
	shares->texts = string_pool_new();
	return shares;
}

void recent_shares_free(struct recent_shares *shares)
{
	g_array_unref(shares->samples);
	g_array_unref(shares->rows);
	string_pool_clear(&shares->texts);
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

static void add_sample(struct recent_shares *shares, struct intern_table *rows,
		       const struct profile *profile, uint32_t number, double weight)
{
	const struct sample *sample = profile_sample(profile, number);
	const struct thread *thread = profile_thread(profile, sample->thread);

	for (uint32_t stack = sample->stack; stack != EMPTY_STACK;
	     stack = profile_stack(profile, stack)->caller) {
		const struct location *location =
			profile_location(profile, profile_stack(profile, stack)->location);
		const struct module *module = profile_module(profile, location->module);

		for (uint32_t i = 0; i < location->line_count; i++) {
			const char *name = row_name(shares, profile, location, i);
			struct tallied_row key = { .row = { .function = name,
							    .process = thread->process,
							    .pid = thread->pid } };
			struct tallied_row *tally =
				intern_table_at(rows, intern_table_add(rows, &key));

			tally->row.self += stack == sample->stack && !i ? weight : 0;
			tally->row.total += tally->last_sample == number + 1 ? 0 : weight;
			tally->last_sample = number + 1;
			if (weight > tally->heaviest) {
				tally->heaviest = weight;
				tally->row.tier = module->tier;
				tally->row.kind = module->kind;
			}
		}
	}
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
	double all = 0;

	if (shares->times_shrunk != profile->times_shrunk) {
		start_again(shares, profile);
		return g_array_ref(shares->rows);
	}
	g_array_set_size(shares->rows, 0);
	string_pool_clear(&shares->texts);
	shares->texts = string_pool_new();
	intern_table_init(&rows, sizeof(struct tallied_row), offsetof(struct recent_row, tier));
	g_array_set_size(shares->samples, profile_sample_count(profile));
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct sample_history *history =
			&g_array_index(shares->samples, struct sample_history, i);
		const struct sample *sample = profile_sample(profile, i);

		history->recent_count =
			history->recent_count * DECAY + (double)(sample->count - history->count);
		history->weight =
			history->weight * DECAY + (double)(sample->value - history->value);
		history->count = sample->count;
		history->value = sample->value;
		if (history->recent_count < FADED)
			continue;
		all += history->weight;
		add_sample(shares, &rows, profile, i, history->weight);
	}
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
	return g_array_ref(shares->rows);
}
