/* Keeps a process's list of tables, and has them read. table_lookup.c finds code in them. */
#include "user/process/jit/jit_tables.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/process/attach.h"
#include "user/process/jit/stale_maps.h"
#include "user/process/jit/table_search.h"
#include "user/process/jit/table_uses.h"

/* One huge table must not hold up the other processes. */
#define READ_BUDGET (16 * MIB)
#define SMALL_BACKLOG (256 * KIB)
#define HUGE_BACKLOG (64 * MIB)
#define ROUTINE_READING_DEBT (500 * MILLISECOND)
#define LAST_READING_DEBT (2 * SECOND)
#define YOUNG_PROCESS_AGE SECOND
#define SEARCH_INTERVAL (100 * MILLISECOND)
#define MAX_TABLES 32

static void clear_use(void *use)
{
	live_table_unref(((struct table_use *)use)->live);
}

static void free_tables(void *data)
{
	struct jit_tables *tables = data;

	g_array_unref(tables->uses);
	g_strfreev(tables->map_paths);
	code_table_free(tables->left_over);
	g_free(tables->program_path);
	g_free(tables);
}

static struct jit_tables *tables_of(struct process *process)
{
	if (!process->tables) {
		process->tables = g_new0(struct jit_tables, 1);
		process->tables->uses = g_array_new(FALSE, FALSE, sizeof(struct table_use));
		g_array_set_clear_func(process->tables->uses, clear_use);
		g_datalist_set_data_full(&process->attachments, "jit-tables", process->tables,
					 free_tables);
	}
	return process->tables;
}

size_t jit_tables_count(const struct process *process)
{
	return process->tables ? process->tables->uses->len : 0;
}

const struct live_table *jit_tables_at(const struct process *process, size_t index)
{
	return use_at(process, index)->live;
}

/* Takes over the reference. A map goes before a dump, whose writer may be behind. */
static void add_own(struct process *process, struct live_table *live)
{
	struct table_use use = { .live = live };
	GArray *uses = tables_of(process)->uses;
	guint index = 0;

	while (index < uses->len && !use_at(process, index)->is_inherited &&
	       (format_of(live) == TABLE_JITDUMP ||
		format_of(use_at(process, index)->live) != TABLE_JITDUMP))
		index++;
	g_array_insert_val(uses, index, use);
}

void jit_tables_add(struct process *process, struct live_table *live)
{
	struct table_use use = { .live = g_rc_box_acquire(live), .is_given = true };

	g_array_prepend_val(tables_of(process)->uses, use);
}

void jit_tables_set_fork_stamp(struct process *process, uint64_t table_id, uint64_t size)
{
	tables_of(process)->fork = (struct moment){ .table_id = table_id, .table_size = size };
}

/* A refusal may take over the descriptor. */
static bool refuse_if_left_over(struct process *process, int *fd, const char *path)
{
	struct jit_tables *tables = process->tables;
	struct stat status;

	if (!file_status(*fd, &status))
		return true;
	if (path == tables->left_over_path && timespec_ns(status.st_mtim) == tables->left_over_time)
		return true;
	if (!is_left_over(process, *fd))
		return false;
	tables->left_over_path = path;
	tables->left_over_time = timespec_ns(status.st_mtim);
	remember_length(process, *fd);
	code_table_free(tables->left_over);
	tables->left_over = code_table_new(steal_fd(fd), TABLE_PERF_MAP);
	code_table_skip_contents(tables->left_over, (uint64_t)status.st_size);
	return true;
}

/* Where the old lines end is known only if the map was seen before the process wrote to it. */
static void set_old_lines_apart(struct process *process, struct live_table *map)
{
	struct code_table *seen = g_steal_pointer(&process->tables->left_over);
	int fd = code_table_fd(map->table);

	if (seen && is_same_file(code_table_fd(seen), fd)) {
		code_table_refresh(seen, 0);
		if (code_table_status(seen)->consumed)
			code_table_skip_contents(map->table, code_table_status(seen)->consumed);
	} else {
		uint64_t doubtful = doubtful_length(process, fd);
		/* Only lines that are in doubt are skipped, as the map may have been rewritten. */
		uint64_t old = MIN(doubtful, remembered_length(process, fd));

		if (old)
			code_table_skip_contents(map->table, old);
		map->doubtful_size = old < doubtful ? doubtful : 0;
	}
	code_table_free(seen);
}

static void follow_replacement(struct process *process, struct live_table *map)
{
	uint64_t failures = passing_failures();
	autoclose int fd = open_perf_map(process, map->path);

	if (fd >= 0 && !is_same_file(code_table_fd(map->table), fd) &&
	    passing_failures() == failures)
		live_table_replace(map, steal_fd(&fd));
}

static void search_for_map(struct process *process)
{
	struct jit_tables *tables = process->tables;

	if (tables->own_map) {
		follow_replacement(process, tables->own_map);
		return;
	}
	if (!tables->map_paths)
		tables->map_paths = perf_map_paths(process);
	for (char **path = tables->map_paths; path && *path && !tables->own_map; path++) {
		autoclose int fd = open_perf_map(process, *path);

		if (fd < 0 || refuse_if_left_over(process, &fd, *path))
			continue;
		tables->own_map = live_table_new(steal_fd(&fd), TABLE_PERF_MAP, *path,
						 process->born_at || tables->searched_at);
		set_old_lines_apart(process, tables->own_map);
		add_own(process, tables->own_map);
	}
}

static bool is_in_use(const struct process *process, int fd)
{
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		if (is_same_file(code_table_fd(use_at(process, i)->live->table), fd))
			return true;
	}
	return false;
}

static void search_for_dumps(struct process *process)
{
	FOR_EACH_MAPPING (mapping, &process->space) {
		autoclose int fd = open_mapped_jitdump(process, mapping);

		if (fd < 0 || jit_tables_count(process) >= MAX_TABLES || is_in_use(process, fd))
			continue;

		struct live_table *dump =
			live_table_new(steal_fd(&fd), TABLE_JITDUMP, mapping->path, false);

		code_table_set_clock_offset(dump->table, process_clock_offsets(process).monotonic);
		add_own(process, dump);
	}
}

/* A parent that was never sampled, and may have gone, lived where its child does. */
static bool describe_parent(const struct process *child, struct process *parent)
{
	if (parent->is_identified)
		return true;
	if (!process_identify(parent) || parent->facts.start_stack != child->facts.start_stack) {
		if (child->facts.inner_pid != child->pid)
			return false;
		parent->facts = child->facts;
		parent->facts.inner_pid = parent->pid;
		parent->facts.start_time = parent->born_at;
	}
	process_attach(parent);
	return true;
}

static bool uses_table(const struct process *process, const struct live_table *live)
{
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		if (use_at(process, i)->live == live)
			return true;
	}
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): the chain of parents is bounded */
static void inherit_tables(struct process *process, enum refresh_mode mode)
{
	struct process *parent = process->parent;

	if (!parent || !describe_parent(process, parent))
		return;
	jit_tables_search(parent, mode);
	for (size_t i = 0; i < jit_tables_count(parent); i++) {
		struct table_use use = *use_at(parent, i);

		if (uses_table(process, use.live) || jit_tables_count(process) >= MAX_TABLES)
			continue;
		if (!use.is_inherited) {
			use.is_inherited = true;
			use.fork = process->tables->fork;
			use.fork.time = (uint64_t)process_started_at(process);
		}
		g_rc_box_acquire(use.live);
		g_array_append_val(process->tables->uses, use);
	}
}

static bool is_search_due(const struct process *process, uint64_t now)
{
	const struct jit_tables *tables = process->tables;
	struct stat map;

	if (tables->searched_version != process->mappings_version ||
	    now - tables->searched_at >= SEARCH_INTERVAL)
		return true;
	if (tables->own_map)
		return file_status(code_table_fd(tables->own_map->table), &map) && !map.st_nlink;
	/* Until a child's own map is found, its new code would get its parent's names. */
	return now - process->born_at < YOUNG_PROCESS_AGE || (process->parent && tables->uses->len);
}

/* NOLINTNEXTLINE(misc-no-recursion): the chain of parents is bounded */
void jit_tables_search(struct process *process, enum refresh_mode mode)
{
	struct jit_tables *tables = tables_of(process);
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (mode == REFRESH_ROUTINE && !is_search_due(process, now))
		return;
	/* The map of a replaced process's pid may be its successor's by now. */
	if (!process->was_replaced || !tables->searched_at)
		search_for_map(process);
	inherit_tables(process, mode);
	search_for_dumps(process);
	tables->searched_version = process->mappings_version;
	tables->searched_at = now;
}

/*
 * Large backlogs share half of the time, and may run into debt for a while. Huge ones reach their
 * limit first, so they cannot use up the time of the others. False if it got no further.
 */
static bool read_backlog(struct process_caches *caches, struct live_table *live,
			 enum refresh_mode mode)
{
	const struct table_status *status = code_table_status(live->table);
	uint64_t consumed = status->consumed;
	uint64_t backlog = status->size - consumed;
	uint64_t limit = (mode == REFRESH_LAST ? LAST_READING_DEBT : ROUTINE_READING_DEBT) +
			 (backlog < HUGE_BACKLOG ? SECOND : 0);

	if (backlog > SMALL_BACKLOG && !cpu_budget_begin(&caches->table_reading, limit))
		return false;
	live_table_refresh(live, READ_BUDGET);
	if (backlog > SMALL_BACKLOG)
		cpu_budget_end(&caches->table_reading);
	return status->consumed != consumed;
}

static bool is_behind(const struct live_table *live)
{
	return code_table_status(live->table)->behind;
}

void jit_tables_refresh(struct process *process, enum refresh_mode mode)
{
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		struct live_table *live = use_at(process, i)->live;

		/* This only notices what has changed. */
		live_table_refresh(live, 0);
		if (!is_behind(live))
			continue;
		while (read_backlog(process->caches, live, mode) && mode == REFRESH_LAST &&
		       is_behind(live))
			continue;
		if (live == process->tables->own_map && !process->was_replaced)
			remember_length(process, code_table_fd(live->table));
	}
}

bool jit_tables_are_behind(const struct process *process)
{
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		if (is_behind(use_at(process, i)->live))
			return true;
	}
	return false;
}

void jit_tables_forget(struct process *process, const struct moment *moment)
{
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		const struct table_use *use = use_at(process, i);
		const struct table_status *status = code_table_status(use->live->table);

		if (use->is_inherited)
			continue;
		if (status->timed)
			code_table_forget(use->live->table, moment->time);
		else if (moment->table_id == use->live->id &&
			 moment->time > use->live->rewritten_before)
			code_table_forget(use->live->table, moment->table_size);
	}
}

const struct live_table *jit_tables_watched(const struct process *process)
{
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		if (format_of(use_at(process, i)->live) == TABLE_PERF_MAP)
			return use_at(process, i)->live;
	}
	return NULL;
}

uint64_t jit_tables_grown_at(const struct process *process)
{
	uint64_t time = 0;

	for (size_t i = 0; i < jit_tables_count(process); i++)
		time = MAX(time, use_at(process, i)->live->grown_at);
	return time;
}

uint64_t jit_tables_skipped(const struct process *process)
{
	uint64_t skipped = 0;

	for (size_t i = 0; i < jit_tables_count(process); i++) {
		if (!use_at(process, i)->is_inherited)
			skipped += code_table_status(use_at(process, i)->live->table)->skipped;
	}
	return skipped;
}

void jit_tables_warn(struct process *process)
{
	const struct jit_tables *tables = process->tables;

	if (tables && tables->left_over_path && !tables->own_map)
		process_warn(process, "ignored %s: it is older than the process",
			     tables->left_over_path);
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		const struct live_table *live = use_at(process, i)->live;
		const struct table_status *status = code_table_status(live->table);
		const char *unit = status->format == TABLE_JITDUMP ? "record" : "line";

		if (live->doubtful_size)
			process_warn(
				process,
				"%s may be older than the process, and old lines in it cannot be told from new ones, so code that only they cover is [jit]; delete it before the next start",
				live->path);
		if (use_at(process, i)->is_inherited)
			continue;
		if (status->problem)
			process_warn(process, "stopped reading %s: %s", live->path,
				     status->problem);
		else if (!status->entries && status->skipped)
			process_warn(process, "%s has no usable %s%s", live->path, unit,
				     status->format == TABLE_PERF_MAP
					     ? "; each should be \"START SIZE name\", in hex"
					     : "");
		else if (status->behind)
			process_warn(process, "did not finish reading %s: %s", live->path,
				     is_remote_file(code_table_fd(live->table))
					     ? open_failure_text(ETIMEDOUT)
					     : "it is too long");
		else if (status->skipped)
			process_warn(process, "skipped %" PRIu64 " unusable %s%s of %s",
				     status->skipped, unit, status->skipped == 1 ? "" : "s",
				     live->path);
	}
}
