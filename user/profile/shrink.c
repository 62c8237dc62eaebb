#include "user/profile/shrink.h"

#include "user/profile/excerpt.h"
#include "user/profile/flaws.h"
#include "user/profile/sample_times.h"

#define RARE_PROCESSES_NAME "[rare processes]"
#define SAMPLES_BETWEEN_CHECKS 1024
/* Besides one for each sample, times may take one part in this many of the profile. */
#define TIMES_SHARE 8

struct process_weight {
	uint64_t pid;
	const char *name;
	uint64_t weight;
};

/* Whatever weighs less than a threshold is rare. */
struct shrinker {
	const struct profile *profile;
	const GPtrArray *pinned;
	struct flaw_finder flaws;
	uint64_t *stacks;    /* each with all that it calls */
	uint64_t *functions; /* each as a leaf */
	uint64_t *threads;
	struct intern_table processes;
};

static uint64_t weight_of(const struct sample *sample)
{
	return MAX(sample->value, 1);
}

static const struct location *leaf_of(const struct profile *profile, uint32_t stack)
{
	return profile_location(profile, profile_stack(profile, stack)->location);
}

static uint64_t *weight_of_leaf(const struct shrinker *shrinker, uint32_t stack)
{
	const struct profile *profile = shrinker->profile;

	return &shrinker->functions[profile_lines(profile, leaf_of(profile, stack))->function];
}

static uint64_t *weight_of_process(struct shrinker *shrinker, const struct thread *thread)
{
	struct process_weight key = { .pid = thread->pid, .name = thread->process };
	struct process_weight *process =
		intern_table_at(&shrinker->processes, intern_table_add(&shrinker->processes, &key));

	return &process->weight;
}

static void weigh(struct shrinker *shrinker)
{
	const struct profile *profile = shrinker->profile;

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);

		shrinker->stacks[sample->stack] += weight_of(sample);
		shrinker->threads[sample->thread] += weight_of(sample);
		if (sample->stack != EMPTY_STACK)
			*weight_of_leaf(shrinker, sample->stack) += weight_of(sample);
	}
	for (uint32_t i = intern_table_count(&profile->stacks); --i > EMPTY_STACK;)
		shrinker->stacks[profile_stack(profile, i)->caller] += shrinker->stacks[i];
	for (uint32_t i = 0; i < intern_table_count(&profile->threads); i++)
		*weight_of_process(shrinker, profile_thread(profile, i)) += shrinker->threads[i];
}

static bool ends_in_marker(const struct profile *profile, uint32_t stack)
{
	return g_str_has_prefix(
		profile_outer_function(profile, profile_stack(profile, stack)->location)->name,
		RARE_STACKS_PREFIX);
}

static uint32_t merged_stack(struct shrinker *shrinker, struct excerpt *excerpt,
			     const struct sample *sample, uint64_t threshold)
{
	const struct profile *profile = shrinker->profile;
	uint32_t stack = sample->stack;

	if (stack == EMPTY_STACK || shrinker->stacks[stack] >= threshold)
		return excerpt_stack(excerpt, stack);
	while (stack != EMPTY_STACK &&
	       (shrinker->stacks[stack] < threshold || ends_in_marker(profile, stack)))
		stack = profile_stack(profile, stack)->caller;

	const char *marker = rare_stacks_name(flaws_of(&shrinker->flaws, sample));

	stack = excerpt_stack(excerpt, stack);
	stack = profile_add_call(excerpt->profile, stack, excerpt_marker(excerpt, marker));
	if (*weight_of_leaf(shrinker, sample->stack) < threshold ||
	    ends_in_marker(profile, sample->stack))
		return stack;
	return profile_add_call(
		excerpt->profile, stack,
		excerpt_leaf(excerpt, profile_stack(profile, sample->stack)->location));
}

static uint32_t merged_thread(struct shrinker *shrinker, struct excerpt *excerpt, uint32_t number,
			      uint64_t threshold)
{
	struct thread thread = *profile_thread(shrinker->profile, number);

	if (shrinker->threads[number] >= threshold)
		return excerpt_thread(excerpt, number);
	if (*weight_of_process(shrinker, &thread) < threshold)
		thread = (struct thread){ .process = RARE_PROCESSES_NAME, .state = thread.state };
	thread.tid = 0;
	thread.name = RARE_THREADS_NAME;
	return profile_add_thread(excerpt->profile, thread);
}

static struct excerpt excerpt_of_pinned(const struct shrinker *shrinker)
{
	struct excerpt excerpt = excerpt_new(shrinker->profile);

	for (guint i = 0; i < shrinker->pinned->len; i++) {
		const struct sample *sample = shrinker->pinned->pdata[i];

		excerpt_stack(&excerpt, sample->stack);
		excerpt_thread(&excerpt, sample->thread);
	}
	return excerpt;
}

/* Gives up once the excerpt has passed the size. */
static bool add_samples(struct shrinker *shrinker, struct excerpt *excerpt, uint64_t threshold,
			size_t max_size)
{
	for (uint32_t i = 0; i < profile_sample_count(shrinker->profile); i++) {
		const struct sample *sample = profile_sample(shrinker->profile, i);
		uint32_t stack = merged_stack(shrinker, excerpt, sample, threshold);

		excerpt_add_sample(excerpt, i, stack,
				   merged_thread(shrinker, excerpt, sample->thread, threshold));
		if (i % SAMPLES_BETWEEN_CHECKS == 0 && profile_size(excerpt->profile) > max_size)
			return false;
	}
	return profile_size(excerpt->profile) <= max_size;
}

static uint64_t median_weight(const struct profile *profile)
{
	uint32_t stride = profile_sample_count(profile) / 1024 + 1;
	g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (uint32_t i = 0; i < profile_sample_count(profile); i += stride) {
		uint64_t weight = weight_of(profile_sample(profile, i));

		g_array_append_val(weights, weight);
	}
	g_array_sort(weights, compare_leading_u64);
	return weights->len ? g_array_index(weights, uint64_t, weights->len / 2) : 1;
}

/* The first threshold merges nothing, since dropping what no sample uses may be enough. */
static struct excerpt halve(struct shrinker *shrinker)
{
	struct excerpt excerpt = excerpt_of_pinned(shrinker);
	size_t times_size = sample_times_count(shrinker->profile) * sizeof(struct stored_time);
	size_t max_size =
		(profile_size(shrinker->profile) - times_size + profile_size(excerpt.profile)) / 2;
	uint64_t median = median_weight(shrinker->profile);
	uint64_t threshold = 1;

	while (!add_samples(shrinker, &excerpt, threshold, max_size)) {
		excerpt_clear(&excerpt);
		excerpt = excerpt_of_pinned(shrinker);
		threshold = saturating_add(threshold, MAX(threshold, median));
		/* Everything is rare by then, and the profile can get no smaller. */
		if (threshold > shrinker->stacks[EMPTY_STACK] || threshold == UINT64_MAX)
			max_size = SIZE_MAX;
	}
	return excerpt;
}

static struct excerpt common_part(const struct profile *profile, const GPtrArray *pinned)
{
	g_autofree uint64_t *stacks = g_new0(uint64_t, intern_table_count(&profile->stacks));
	g_autofree uint64_t *functions =
		g_new0(uint64_t, intern_table_count(&profile->functions) + 1);
	g_autofree uint64_t *threads = g_new0(uint64_t, intern_table_count(&profile->threads) + 1);
	struct shrinker shrinker = { .profile = profile,
				     .pinned = pinned,
				     .stacks = stacks,
				     .functions = functions,
				     .threads = threads };

	flaw_finder_init(&shrinker.flaws, profile);
	intern_table_init(&shrinker.processes, sizeof(struct process_weight),
			  offsetof(struct process_weight, weight));
	weigh(&shrinker);

	struct excerpt excerpt = halve(&shrinker);

	intern_table_clear(&shrinker.processes);
	flaw_finder_clear(&shrinker.flaws);
	return excerpt;
}

uint32_t *profile_shrink(struct profile *profile, const GPtrArray *pinned)
{
	struct excerpt excerpt = common_part(profile, pinned);
	struct profile old = *profile;

	excerpt_add_code(&excerpt);
	excerpt_add_times(&excerpt);
	sample_times_coarsen(excerpt.profile, (uint32_t)(profile_size(profile) / TIMES_SHARE /
							 sizeof(struct stored_time)));
	for (guint i = 0; i < pinned->len; i++) {
		struct sample *sample = pinned->pdata[i];

		sample->stack = excerpt_stack(&excerpt, sample->stack);
		sample->thread = excerpt_thread(&excerpt, sample->thread);
	}
	*profile = *excerpt.profile;
	*excerpt.profile = old;
	profile->times_shrunk = old.times_shrunk + 1;

	uint32_t *locations = g_steal_pointer(&excerpt.locations);

	excerpt_clear(&excerpt);
	return locations;
}
