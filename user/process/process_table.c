#include "user/process/process_table.h"

#include "user/process/proc_files.h"

/* A sample can be written a little after its time was read. */
#define RETIREMENT_DELAY (50 * MILLISECOND)
#define MAX_FORK_DEPTH 16
/* Unmapping is not reported, so a process that keeps mapping elsewhere is scanned afresh. */
#define MAX_MAPPINGS 131072
/* With more, a fork would cost jitprof far more than the target; a child's first sample scans. */
#define CROWDED_MAPPINGS 2048

struct pid_history {
	GQueue images; /* newest first */
	bool is_in_doubt;
};

struct process_table {
	GHashTable *histories; /* by pid */
	GHashTable *unsettled; /* the pids that the next sweep has to look at */
	struct process_caches *caches;
	bool follows_all;
	retire_function *retire;
	void *context;
};

struct process_table *process_table_new(bool follows_all, const char *const *map_variables,
					retire_function *retire, void *context)
{
	struct process_table *table = g_new(struct process_table, 1);

	*table = (struct process_table){
		.histories = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.unsettled = g_hash_table_new(NULL, NULL),
		.caches = process_caches_new(map_variables),
		.follows_all = follows_all,
		.retire = retire,
		.context = context,
	};
	return table;
}

static void retire_oldest(struct process_table *table, struct pid_history *history)
{
	struct process *process = g_queue_pop_tail(&history->images);

	table->retire(process, table->context);
	process_unref(process);
}

void process_table_free(struct process_table *table)
{
	FOR_EACH_VALUE (struct pid_history, history, table->histories) {
		while (history->images.length)
			retire_oldest(table, history);
	}
	g_hash_table_unref(table->histories);
	g_hash_table_unref(table->unsettled);
	process_caches_free(table->caches);
	g_free(table);
}

struct file_cache *process_table_files(const struct process_table *table)
{
	return table->caches->files;
}

static struct pid_history *history_of(const struct process_table *table, uint32_t pid)
{
	return g_hash_table_lookup(table->histories, GUINT_TO_POINTER(pid));
}

static void end_image(struct process_table *table, struct process *process, uint64_t time)
{
	process->ended_at = process->ended_at ? process->ended_at : time;
	process->was_replaced = true;
	g_hash_table_add(table->unsettled, GUINT_TO_POINTER(process->pid));
}

static struct process *start_image(struct process_table *table, uint32_t pid, uint64_t time)
{
	struct pid_history *history = history_of(table, pid);
	struct process *process = process_new(pid, table->caches);

	if (history) {
		end_image(table, g_queue_peek_head(&history->images), time);
	} else {
		history = g_new0(struct pid_history, 1);
		g_hash_table_insert(table->histories, GUINT_TO_POINTER(pid), history);
	}
	history->is_in_doubt = false;
	process->born_at = time;
	g_queue_push_head(&history->images, process);
	return process;
}

static struct process *newest_image(struct process_table *table, uint32_t pid, bool create)
{
	struct pid_history *history = history_of(table, pid);

	if (history)
		return g_queue_peek_head(&history->images);
	if (!create)
		return NULL;
	/* The process's exit may have gone by while it was still unknown. */
	g_hash_table_add(table->unsettled, GUINT_TO_POINTER(pid));
	return start_image(table, pid, 0);
}

void process_table_add(struct process_table *table, uint32_t pid)
{
	newest_image(table, pid, true);
}

static void set_parent(struct process *process, struct process *parent)
{
	unsigned int depth = 0;

	for (const struct process *older = parent; older; older = older->parent) {
		if (older == process || ++depth > MAX_FORK_DEPTH)
			return;
	}
	process->parent = process_ref(parent);
}

void process_table_fork(struct process_table *table, uint64_t time, uint32_t parent_pid,
			uint32_t pid)
{
	struct process *parent = newest_image(table, parent_pid, table->follows_all && parent_pid);

	if (!parent) {
		struct process *former = newest_image(table, pid, false);

		if (table->follows_all)
			start_image(table, pid, time);
		else if (former && former->born_at)
			end_image(table, former, time);
		return;
	}

	struct process *process = start_image(table, pid, time);

	set_parent(process, parent);
	history_of(table, pid)->is_in_doubt = history_of(table, parent_pid)->is_in_doubt;
	if (address_space_count(&parent->space) > CROWDED_MAPPINGS)
		return;
	process->needs_scan = parent->needs_scan;
	address_space_inherit(&process->space, &parent->space, time);
}

static bool has_own_generated_code(const struct process *process)
{
	FOR_EACH_MAPPING (mapping, &process->space) {
		if (mapping->created_at >= process->born_at &&
		    (mapping->backing == BACKING_JIT || mapping_is_anonymous(mapping)))
			return true;
	}
	return false;
}

void process_table_exec(struct process_table *table, uint64_t time, uint32_t pid)
{
	const struct process *former = newest_image(table, pid, table->follows_all);

	if (!former || (former->was_replaced && !table->follows_all))
		return;

	struct process *process = start_image(table, pid, time);

	process->needs_scan = false;
	process->follows_a_jit = former->follows_a_jit || has_own_generated_code(former);
}

void process_table_thread_exit(struct process_table *table, uint32_t pid)
{
	if (history_of(table, pid))
		g_hash_table_add(table->unsettled, GUINT_TO_POINTER(pid));
}

static void forget_mappings(struct process *process)
{
	address_space_clear(&process->space);
	address_space_init(&process->space);
	process->needs_scan = true;
}

/* The early ones stay: they are its program's, and it may be gone before it is scanned. */
static void forget_late_mappings(struct process *process)
{
	struct address_space early;

	address_space_init(&early);
	address_space_inherit(&early, &process->space, process->last_uncrowded_at);
	forget_mappings(process);
	if (address_space_count(&early) <= MAX_MAPPINGS / 2)
		address_space_inherit(&process->space, &early, UINT64_MAX);
	address_space_clear(&early);
}

struct process *process_table_map(struct process_table *table, uint32_t pid,
				  const struct mapping *template)
{
	struct process *process = newest_image(table, pid, table->follows_all);

	if (!process || process->was_replaced)
		return NULL;
	if (address_space_count(&process->space) > MAX_MAPPINGS)
		forget_late_mappings(process);

	bool is_crowded = address_space_count(&process->space) > CROWDED_MAPPINGS;

	if (!is_crowded)
		process->last_uncrowded_at = template->created_at;

	struct mapping *mapping = mapping_new(template);

	address_space_map(&process->space, mapping);
	mapping_unref(mapping);
	/* A new version has every mapping searched for runtimes and dumps, which are files. */
	process->mappings_version += !is_crowded || !mapping_is_anonymous(template);
	if (process->space.replaced->len)
		g_hash_table_add(table->unsettled, GUINT_TO_POINTER(pid));
	return process;
}

void process_table_changes_lost(struct process_table *table)
{
	GHashTableIter iterator;
	struct pid_history *history;
	void *pid;

	g_hash_table_iter_init(&iterator, table->histories);
	while (g_hash_table_iter_next(&iterator, &pid, (void **)&history)) {
		history->is_in_doubt = true;
		g_hash_table_add(table->unsettled, pid);
	}
}

static bool is_other_image(const struct process *process, const struct process_facts *facts)
{
	/* The record of an exec can be lost. */
	if (!process->is_identified)
		return process->parent && !facts->never_execed;
	return process->facts.start_time != facts->start_time ||
	       process->facts.exec_id != facts->exec_id;
}

/* A child from before the recording has no fork record, but it has its parent's stack. */
static void find_earlier_parent(struct process_table *table, struct process *process)
{
	uint32_t pid = process->facts.parent_pid;
	struct proc_stat stat;

	if (!process->facts.never_execed || !proc_read_stat(pid, &stat) || !stat.start_stack ||
	    stat.start_stack != process->facts.start_stack)
		return;
	set_parent(process, newest_image(table, pid, true));
}

struct process *process_table_find(struct process_table *table, uint32_t pid, uint64_t time,
				   const struct process_facts *facts)
{
	struct process *process = newest_image(table, pid, true);
	struct pid_history *history = history_of(table, pid);

	for (GList *link = history->images.head->next; link && process->born_at > time;
	     link = link->next)
		process = link->data;
	if (!facts)
		return process;
	if (is_other_image(process, facts))
		process = start_image(table, pid, time);
	if (history->is_in_doubt && !process->ended_at) {
		forget_mappings(process);
		history->is_in_doubt = false;
	}
	/* The stack moves during an exec, and a scan that was made then has found nothing. */
	if (process->is_identified && facts->start_stack &&
	    facts->start_stack != process->facts.start_stack)
		process->needs_scan = true;
	process->facts = *facts;
	if (!process->is_identified && !process->parent)
		find_earlier_parent(table, process);
	process->is_identified = true;
	return process;
}

/* Returns false while the process may still be on its way out. */
static bool check_for_exit(struct process *process)
{
	uint64_t failures = passing_failures();
	struct proc_stat stat;
	bool exists = proc_read_stat(process->pid, &stat);

	if (passing_failures() != failures)
		return false;
	if (!exists || (stat.state == 'Z' && stat.thread_count <= 1) ||
	    (process->is_identified && !proc_started_at(&stat, process->facts.start_time))) {
		process->ended_at = clock_now(CLOCK_MONOTONIC);
		return false;
	}
	return !stat.is_exiting;
}

/* Returns true if the pid needs no further look. */
static bool settle(struct process_table *table, void *pid, uint64_t horizon)
{
	struct pid_history *history = g_hash_table_lookup(table->histories, pid);
	struct process *newest = g_queue_peek_head(&history->images);
	bool is_running = !newest->ended_at && check_for_exit(newest);

	address_space_forget(&newest->space, horizon);
	is_running &= !newest->space.replaced->len;
	for (struct process *oldest; (oldest = g_queue_peek_tail(&history->images)) &&
				     oldest->ended_at && oldest->ended_at < horizon;)
		retire_oldest(table, history);
	if (history->images.length)
		return is_running && history->images.length == 1;
	return g_hash_table_remove(table->histories, pid);
}

void process_table_sweep(struct process_table *table, uint64_t time)
{
	GHashTableIter iterator;
	void *pid;

	g_hash_table_iter_init(&iterator, table->unsettled);
	while (g_hash_table_iter_next(&iterator, &pid, NULL)) {
		if (settle(table, pid, time - RETIREMENT_DELAY))
			g_hash_table_iter_remove(&iterator);
	}
	file_cache_trim(table->caches->files);
}
