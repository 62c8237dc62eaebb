#include "user/source/alloc/ledger.h"

#include "user/source/alloc/calibration.h"
#include "user/source/alloc/object_walk.h"

/* The more samples are settled together, the fewer strata have none. */
#define MAX_BATCH_TIME (10 * SECOND)
#define MAX_BATCH_SIZE 32768
#define MAX_STRATA 8192

struct entry {
	uint64_t key;	     /* of its held sample */
	uint64_t folded_key; /* of the one that serves if the object is folded, or 0 */
	uint64_t time;
	uint64_t stretch; /* stands for the thread and the time between two pauses */
	uint64_t object_size;
	double own;
	double unseen;
	struct stratum *stratum; /* NULL until the class is known */
};

/* What a thread allocates during a pause is taken to be like what it allocates after it. */
struct stretch {
	double sampled;
	double missed;
};

struct ledger {
	struct recorder *recorder;
	struct target *target;
	struct ledger_totals *totals;
	struct object_walker walker;
	GHashTable *awaiting; /* entries by thread and allocator */
	uint64_t last_key;

	/* These hold the batch that is settled next. */
	GArray *entries;
	GHashTable *stretches;
	struct calibration calibration;
};

struct ledger *ledger_new(struct recorder *recorder, struct target *target,
			  struct ledger_totals *totals)
{
	struct ledger *ledger = g_new(struct ledger, 1);

	*ledger = (struct ledger){
		.recorder = recorder,
		.target = target,
		.totals = totals,
		.awaiting = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.entries = g_array_new(FALSE, FALSE, sizeof(struct entry)),
		.stretches = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	calibration_init(&ledger->calibration);
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	object_walker_clear(&ledger->walker);
	g_hash_table_unref(ledger->awaiting);
	g_array_unref(ledger->entries);
	g_hash_table_unref(ledger->stretches);
	calibration_clear(&ledger->calibration);
	g_free(ledger);
}

/* A target's runtime can be attached anew at any batch. False if it has none that will do. */
static bool begin_reading(struct ledger *ledger)
{
	const struct runtime_set *set = &ledger->target->runtimes;
	const struct runtime *runtime = runtime_set_main(set);

	if (!runtime || !runtime->allocations)
		return false;
	ledger->walker.ops = runtime->allocations;
	ledger->walker.runtime = set->instances[0].state;
	process_limit_reads(ledger->target->process);
	return true;
}

static void end_reading(const struct ledger *ledger)
{
	process_unlimit_reads(ledger->target->process);
}

static struct stretch *stretch_of(const struct ledger *ledger, const struct entry *entry)
{
	void *key = GSIZE_TO_POINTER(entry->stretch);

	if (!g_hash_table_contains(ledger->stretches, key))
		g_hash_table_insert(ledger->stretches, key, g_new0(struct stretch, 1));
	return g_hash_table_lookup(ledger->stretches, key);
}

static void drop_held(const struct ledger *ledger, uint64_t key)
{
	g_hash_table_remove(ledger->target->samples.held, GSIZE_TO_POINTER(key));
}

/* With no bytes, the class is unknown. */
static void enter(struct ledger *ledger, struct entry entry, struct bytes class)
{
	g_autofree char *name = NULL;

	if (class.size && begin_reading(ledger)) {
		name = ledger->walker.ops->name_class(ledger->walker.runtime, class);
		end_reading(ledger);
	}
	drop_held(ledger, entry.folded_key);
	entry.stratum = calibration_stratum(&ledger->calibration, name ? name : UNKNOWN_CLASS_NAME,
					    entry.object_size);
	calibration_add_hit(&ledger->calibration, entry.stratum, entry.unseen);
	stretch_of(ledger, &entry)->sampled += entry.own + entry.unseen;
	g_array_append_val(ledger->entries, entry);
}

/* Holds the sample, with its leaf at the site unless that is NULL, and returns its key. */
static uint64_t hold(struct ledger *ledger, struct pending_sample sample, const struct frame *frame,
		     const struct inline_chain *site)
{
	struct symbolizer *symbolizer = ledger->recorder->symbolizer;

	if (site) {
		struct frame leaf = *frame;
		uint32_t caller = profile_stack(symbolizer->profile, sample.sample.stack)->caller;

		leaf.site = site;
		sample.sample.stack = profile_add_call(symbolizer->profile, caller,
						       symbolize_frame(symbolizer, &leaf));
	}
	pending_stacks_hold(&ledger->target->samples, ++ledger->last_key, &sample);
	return ledger->last_key;
}

static struct allocation_sites find_sites(struct ledger *ledger, const struct frame *frame)
{
	struct allocation_sites sites = { 0 };

	if (!frame || frame->source != FRAME_RUNTIME || !begin_reading(ledger))
		return sites;
	if (ledger->walker.ops->find_sites)
		sites = ledger->walker.ops->find_sites(ledger->walker.runtime, frame);
	end_reading(ledger);
	return sites;
}

static void settle_if_due(struct ledger *ledger, uint64_t now)
{
	const GArray *entries = ledger->entries;

	if (entries->len >= MAX_BATCH_SIZE || ledger->calibration.strata->len >= MAX_STRATA ||
	    (entries->len && now >= g_array_index(entries, struct entry, 0).time + MAX_BATCH_TIME))
		ledger_settle(ledger);
}

static void *key_of_allocator(const struct record *record, uint64_t allocator)
{
	return GSIZE_TO_POINTER(hash_pair(record->tid, allocator));
}

void ledger_add_sample(struct ledger *ledger, const struct record *record, struct bytes section,
		       const struct pending_sample *sample, const struct frame *frame)
{
	const struct allocation *allocation = section.data;
	struct allocation_sites sites = find_sites(ledger, frame);
	double scale = (double)record->weight / (double)(allocation->size + allocation->unseen);
	struct entry entry = {
		.key = hold(ledger, *sample, frame, sites.first),
		.time = record->time,
		.stretch = hash_pair(record->tid, allocation->pauses),
		.object_size = allocation->size,
		.own = scale * (double)allocation->size,
		.unseen = scale * (double)allocation->unseen,
	};

	settle_if_due(ledger, record->time);
	if (allocation->missed)
		stretch_of(ledger, &entry)->missed += (double)allocation->missed;
	if (!allocation->allocator) {
		enter(ledger, entry,
		      (struct bytes){ allocation + 1, section.size - sizeof(*allocation) });
		return;
	}

	void *key = key_of_allocator(record, allocation->allocator);
	const struct entry *earlier = g_hash_table_lookup(ledger->awaiting, key);

	if (earlier)
		enter(ledger, *earlier, (struct bytes){ 0 });
	entry.folded_key = sites.folded ? hold(ledger, *sample, frame, sites.folded) : 0;
	g_hash_table_insert(ledger->awaiting, key, g_memdup2(&entry, sizeof(entry)));
}

static void add_outcome(struct ledger *ledger, const struct record *record, struct bytes section)
{
	const struct allocation_outcome *outcome = section.data;
	void *key = key_of_allocator(record, outcome->allocator);
	struct entry *entry = g_hash_table_lookup(ledger->awaiting, key);

	if (!entry || entry->time != outcome->sampled_at)
		return;
	if (outcome->is_folded && entry->folded_key) {
		drop_held(ledger, entry->key);
		entry->key = entry->folded_key;
		entry->folded_key = 0;
	}
	entry->object_size = outcome->object_size;
	if (outcome->object_size) {
		enter(ledger, *entry,
		      (struct bytes){ outcome + 1, section.size - sizeof(*outcome) });
	} else {
		drop_held(ledger, entry->key);
		drop_held(ledger, entry->folded_key);
		ledger->totals->added_samples--;
		ledger->recorder->sample_count--;
	}
	g_hash_table_remove(ledger->awaiting, key);
}

static void add_object(const char *class, uint64_t size, void *calibration)
{
	calibration_add_object(calibration, calibration_stratum(calibration, class, size), size);
}

static void add_window(struct ledger *ledger, const struct record *record, struct bytes section)
{
	const struct allocation_window *window = section.data;
	struct heap_copy copy = {
		.bytes = { window + 1, section.size - sizeof(*window) },
		.size = window->size,
		.extent = window->gap_size - window->offset,
		.starts_with_object = !window->offset,
	};
	double bytes = (double)record->weight;

	if (!begin_reading(ledger))
		return;
	ledger->walker.time = record->time;
	object_walk(&ledger->walker, &copy, add_object, &ledger->calibration);
	end_reading(ledger);
	calibration_end_window(&ledger->calibration, bytes,
			       window->windows * bytes / (double)window->gap_size);
}

void ledger_add_note(struct ledger *ledger, const struct record *record, struct bytes section)
{
	if (*(const uint64_t *)section.data == NOTE_WINDOW)
		add_window(ledger, record, section);
	else
		add_outcome(ledger, record, section);
}

static void count(struct ledger *ledger, struct pending_sample pending,
		  const struct stratum *stratum, uint64_t object_size, double bytes)
{
	struct symbolizer *symbolizer = ledger->recorder->symbolizer;
	struct sample *sample = &pending.sample;

	sample->value = MAX((uint64_t)MIN(bytes + 0.5, (double)INT64_MAX), 1);
	sample->objects = MAX((sample->value + object_size / 2) / MAX(object_size, 1), 1);
	sample->stack = profile_add_call(symbolizer->profile, sample->stack,
					 symbolize_marker(symbolizer, stratum->class));
	pending_stacks_add(&ledger->target->samples, symbolizer, &pending);
	ledger->totals->counted += sample->value;
	if (!strcmp(stratum->class, UNKNOWN_CLASS_NAME))
		ledger->totals->without_class += sample->value;
}

/* Such bytes have no thread or time of their own, and borrow those of another sample. */
static void count_without_site(struct ledger *ledger, const struct pending_sample *other,
			       const struct stratum *stratum, double bytes)
{
	struct symbolizer *symbolizer = ledger->recorder->symbolizer;
	uint64_t before = ledger->totals->counted;
	struct pending_sample pending = {
		.moment = other->moment,
		.time = other->time,
		.sample.stack = profile_add_call(symbolizer->profile, EMPTY_STACK,
						 symbolize_marker(symbolizer, UNKNOWN_SITE_NAME)),
		.sample.thread = other->sample.thread,
		.sample.count = 1,
	};

	count(ledger, pending, stratum, stratum->object_size, bytes);
	ledger->totals->without_site += ledger->totals->counted - before;
	ledger->totals->added_samples++;
	ledger->recorder->sample_count++;
}

static double scale_of(const struct ledger *ledger, const struct entry *entry)
{
	const struct stretch *stretch = stretch_of(ledger, entry);

	return 1 + stretch->missed / stretch->sampled;
}

static const struct pending_sample *sample_of(const struct ledger *ledger,
					      const struct entry *entry)
{
	return pending_stacks_held(&ledger->target->samples, entry->key);
}

/*
 * Each stratum's bytes that have no stack are cut into pieces of the size of a hit, and these go
 * with hits from all over the batch. So they fall to threads and times as the other bytes do.
 */
static void count_stackless(struct ledger *ledger, const struct stratum *stratum)
{
	const struct calibration *calibration = &ledger->calibration;
	const struct entry *entries = (const struct entry *)ledger->entries->data;
	guint total = ledger->entries->len;
	guint pieces = 1 + (guint)(stratum->stackless / calibration->hit_bytes * total);
	double spacing = calibration->hit_bytes / pieces;
	double passed = spacing / 2;
	guint given = 0;

	for (guint i = 0; i < total; i++) {
		passed += entries[i].unseen;

		guint due = MIN((guint)(passed / spacing), pieces);

		if (due > given)
			count_without_site(ledger, sample_of(ledger, &entries[i]), stratum,
					   stratum->stackless * (due - given) / pieces *
						   scale_of(ledger, &entries[i]));
		given = due;
	}
}

void ledger_settle(struct ledger *ledger)
{
	const GPtrArray *strata = ledger->calibration.strata;

	calibration_solve(&ledger->calibration);
	for (guint i = 0; i < strata->len; i++) {
		const struct stratum *stratum = strata->pdata[i];

		if (stratum->stackless >= (double)stratum->object_size)
			count_stackless(ledger, stratum);
	}
	for (guint i = 0; i < ledger->entries->len; i++) {
		const struct entry *entry = &g_array_index(ledger->entries, struct entry, i);
		double bytes = entry->own + entry->unseen * entry->stratum->factor;

		count(ledger, *sample_of(ledger, entry), entry->stratum, entry->object_size,
		      bytes * scale_of(ledger, entry));
		drop_held(ledger, entry->key);
	}
	FOR_EACH_VALUE (struct stretch, stretch, ledger->stretches)
		ledger->totals->missed += stretch->sampled > 0 ? (uint64_t)stretch->missed : 0;
	g_array_set_size(ledger->entries, 0);
	g_hash_table_remove_all(ledger->stretches);
	calibration_clear(&ledger->calibration);
	calibration_init(&ledger->calibration);
}

void ledger_give_up(struct ledger *ledger)
{
	FOR_EACH_VALUE (struct entry, entry, ledger->awaiting)
		enter(ledger, *entry, (struct bytes){ 0 });
	g_hash_table_remove_all(ledger->awaiting);
	ledger_settle(ledger);
}
