#include "user/record/hints.h"

#include "user/record/advice.h"

/* So many flawed samples are no accident. Fewer will do where they are much of a short profile. */
#define ENOUGH_SAMPLES 20
#define FEWEST_SAMPLES 5
#define MAX_POOLS 4096

enum measure {
	MEASURE_UNNAMED,
	MEASURE_TRUNCATED,
	MEASURE_INEXACT,
	MEASURE_COUNT,
};

/* What one hint would be about. */
struct finding {
	char *name;
	char *advice;
	enum measure measure;
	uint32_t pid; /* of the process with the most flawed samples */
	uint64_t most_flawed;
	unsigned int processes;
	struct tally tally;
};

struct hints {
	struct diagnostics *notes;
	const struct record_options *options;
	GHashTable *pools; /* of findings */
};

static void free_finding(void *data)
{
	struct finding *finding = data;

	g_free(finding->name);
	g_free(finding->advice);
	g_free(finding);
}

struct hints *hints_new(struct diagnostics *notes, const struct record_options *options)
{
	struct hints *hints = g_new(struct hints, 1);

	*hints = (struct hints){
		.notes = notes,
		.options = options,
		.pools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_finding),
	};
	return hints;
}

void hints_free(struct hints *hints)
{
	g_hash_table_unref(hints->pools);
	g_free(hints);
}

static uint64_t flawed(const struct tally *tally, enum measure measure)
{
	if (measure == MEASURE_INEXACT)
		return tally->inexact;
	return measure == MEASURE_UNNAMED ? tally->unnamed : tally->truncated;
}

static size_t largest(const uint64_t *counts, size_t first, size_t end)
{
	size_t best = first;

	for (size_t i = first; i < end; i++)
		best = counts[i] > counts[best] ? i : best;
	return best;
}

static enum cause leading_cause(const struct flaw_counts *counts, enum measure measure)
{
	if (measure == MEASURE_INEXACT)
		return CAUSE_NONE;

	enum cause unnamed = largest(counts->by_cause, FIRST_UNNAMED_CAUSE, CAUSE_COUNT);
	enum cause truncated = largest(counts->by_cause, CAUSE_NONE + 1, FIRST_UNNAMED_CAUSE);

	/* A reader that is behind is late for all samples, and not only for those that were cut. */
	if (unnamed == UNNAMED_UNREAD &&
	    percent(counts->degraded, counts->tally.samples) > HINT_THRESHOLD_PERCENT)
		unnamed = UNNAMED_RING_FULL;
	return measure == MEASURE_UNNAMED ? unnamed : truncated;
}

static const struct interpreter *leading_interpreter(const struct flaw_counts *counts)
{
	return interpreter_at(largest(counts->by_interpreter, 0, INTERPRETER_COUNT));
}

/* NULL if there is nothing that the user could do or should know. */
static char *advise(const struct hints *hints, const struct hint_subject *subject,
		    enum measure measure)
{
	enum cause cause = leading_cause(subject->counts, measure);

	if (measure == MEASURE_INEXACT)
		return advice_for_inexact(subject->runtimes, hints->options->asks_for_precision);
	if (cause != UNNAMED_INTERPRETED)
		return advice_for_cause(cause, subject->runtimes, subject->process);

	const struct interpreter *interpreter = leading_interpreter(subject->counts);

	/* Every JIT interprets while it warms up, and no switch is left to name that. */
	if (has_listed_code(subject->process) && !interpreter->needs_whole_switch &&
	    subject->counts->by_cause[cause] <= subject->counts->tally.samples / 2)
		return NULL;
	return advice_for_interpreter(interpreter, subject->runtimes, subject->process);
}

static void say(struct hints *hints, const struct finding *finding)
{
	const struct tally *tally = &finding->tally;
	g_autofree char *text =
		finding->measure == MEASURE_INEXACT
			? g_strdup_printf("%.0f%% of samples inexact; %s",
					  percent(tally->inexact, tally->samples), finding->advice)
			: g_strdup_printf("%.0f%% of samples unnamed, %.0f%% truncated; %s",
					  percent(tally->unnamed, tally->samples),
					  percent(tally->truncated, tally->samples),
					  finding->advice);

	for (unsigned int i = 0; i < finding->processes; i++)
		diagnostics_add(hints->notes, "hint", finding->name, finding->pid, finding->advice,
				text);
}

static void add_process(struct finding *finding, const struct hint_subject *subject)
{
	const struct tally *tally = &subject->counts->tally;

	if (flawed(tally, finding->measure) > finding->most_flawed) {
		finding->most_flawed = flawed(tally, finding->measure);
		finding->pid = subject->process->pid;
	}
	finding->processes++;
	finding->tally.samples += tally->samples;
	finding->tally.truncated += tally->truncated;
	finding->tally.unnamed += tally->unnamed;
	finding->tally.inexact += tally->inexact;
}

static struct finding *finding_new(const struct hints *hints, const struct hint_subject *subject,
				   enum measure measure)
{
	struct finding *finding = g_new(struct finding, 1);

	*finding = (struct finding){ .name = g_strdup(subject->name),
				     .advice = advise(hints, subject, measure),
				     .measure = measure };
	return finding;
}

static void add_to_pool(struct hints *hints, const struct hint_subject *subject,
			enum measure measure)
{
	const struct runtime_set *runtimes = subject->runtimes;
	g_autofree char *key =
		g_strdup_printf("%s\n%s\n%d %d", subject->name,
				runtimes->count ? runtimes->instances[0].file->path : "",
				(int)measure, (int)leading_cause(subject->counts, measure));
	struct finding *pool = g_hash_table_lookup(hints->pools, key);

	if (!pool && g_hash_table_size(hints->pools) < MAX_POOLS) {
		pool = finding_new(hints, subject, measure);
		g_hash_table_insert(hints->pools, g_steal_pointer(&key), pool);
	}
	if (pool)
		add_process(pool, subject);
}

void hints_add(struct hints *hints, const struct hint_subject *subject)
{
	const struct tally *tally = &subject->counts->tally;
	g_autofree char *said = NULL;

	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (percent(flawed(tally, measure), tally->samples) <= HINT_THRESHOLD_PERCENT)
			continue;
		if (flawed(tally, measure) < ENOUGH_SAMPLES) {
			add_to_pool(hints, subject, measure);
			continue;
		}

		struct finding *finding = finding_new(hints, subject, measure);

		add_process(finding, subject);
		if (finding->advice && g_strcmp0(finding->advice, said) != 0) {
			say(hints, finding);
			g_free(said);
			said = g_strdup(finding->advice);
		}
		free_finding(finding);
	}
}

void hints_flush(struct hints *hints, uint64_t all_samples)
{
	GHashTableIter iterator;
	struct finding *pool;

	g_hash_table_iter_init(&iterator, hints->pools);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&pool)) {
		uint64_t count = flawed(&pool->tally, pool->measure);

		if (pool->advice && count >= FEWEST_SAMPLES &&
		    percent(count, all_samples) > HINT_THRESHOLD_PERCENT &&
		    !diagnostics_has(hints->notes, "hint", pool->name, pool->advice))
			say(hints, pool);
	}
	g_hash_table_remove_all(hints->pools);
}
