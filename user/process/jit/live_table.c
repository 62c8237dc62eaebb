#include "user/process/jit/live_table.h"

#include <sys/stat.h>

/* stdio holds this much back before it writes. */
#define WRITER_BUFFER_SIZE 4096

int64_t file_time_to_monotonic(struct timespec time)
{
	return (int64_t)(timespec_ns(time) - clock_now(CLOCK_REALTIME) +
			 clock_now(CLOCK_MONOTONIC));
}

/* Files get the time of the last tick, and an idle kernel can be another tick behind. */
uint64_t file_time_lag(void)
{
	struct timespec tick;

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return 2 * timespec_ns(tick);
}

/* The latest time at which the file can have been changed. */
static uint64_t last_change(const struct stat *status)
{
	int64_t time = file_time_to_monotonic(status->st_ctim) + (int64_t)file_time_lag();

	return MIN((uint64_t)MAX(time, 0), clock_now(CLOCK_MONOTONIC));
}

static struct stat status_of(const struct live_table *live)
{
	struct stat status = { 0 };

	file_status(code_table_fd(live->table), &status);
	return status;
}

static void open_table(struct live_table *live, int fd, enum table_format format)
{
	live->table = code_table_new(fd, format);
	live->id = unique_id();

	struct stat status = status_of(live);

	live->opened_size = (uint64_t)status.st_size;
	live->least_early_size = live->opened_size - MIN(live->opened_size, WRITER_BUFFER_SIZE);
	live->opened_at = last_change(&status);
}

struct live_table *live_table_new(int fd, enum table_format format, const char *path,
				  bool was_absent)
{
	struct live_table *live = g_rc_box_new0(struct live_table);

	live->path = g_strdup(path);
	open_table(live, fd, format);
	if (was_absent)
		live->least_early_size = 0;
	/* No sample is older than this, so lines that had been replaced by then need no room. */
	if (format == TABLE_PERF_MAP)
		code_table_forget(live->table, live->least_early_size);
	return live;
}

static void clear_live_table(void *data)
{
	struct live_table *live = data;

	code_table_free(live->table);
	g_free(live->path);
}

void live_table_unref(struct live_table *live)
{
	g_rc_box_release_full(live, clear_live_table);
}

static void note_rewrite(struct live_table *live)
{
	struct stat status = status_of(live);

	live->rewritten_after = live->checked_at;
	live->rewritten_before = last_change(&status);
	live->opened_size = (uint64_t)status.st_size;
	live->doubtful_size = 0;
}

void live_table_replace(struct live_table *live, int fd)
{
	struct code_table *old = live->table;

	open_table(live, fd, code_table_status(old)->format);
	note_rewrite(live);
	code_table_free(old);
}

void live_table_refresh(struct live_table *live, uint64_t budget)
{
	struct table_status before = *code_table_status(live->table);
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	code_table_refresh(live->table, budget);

	const struct table_status *after = code_table_status(live->table);

	/* Where nothing had been read, no sample can have been named from the old contents. */
	if (after->generation != before.generation && before.entries)
		note_rewrite(live);
	if (after->generation != before.generation || after->consumed != before.consumed)
		live->grown_at = now;
	live->checked_at = now;
}

uint64_t live_table_changed_at(const struct live_table *live)
{
	const struct table_status *status = code_table_status(live->table);

	return MAX(MAX(live->opened_at, live->rewritten_before),
		   status->timed ? status->newest_order : 0);
}

static struct jit_answer find_between(struct live_table *live, uint64_t address, uint64_t earliest,
				      uint64_t latest)
{
	struct jit_answer answer = { 0 };

	answer.match = code_table_find(live->table, address, earliest, latest, &answer.code);
	return answer;
}

/* Lines that have not been read may be about the same address. */
static struct jit_answer mind_unread_lines(const struct live_table *live, struct jit_answer answer,
					   uint64_t latest)
{
	const struct table_status *status = code_table_status(live->table);

	if (status->consumed >= latest)
		return answer;
	if (status->problem && answer.code)
		return (struct jit_answer){ .match = CODE_MATCH_AMBIGUOUS };
	answer.may_change |= status->behind;
	return answer;
}

/* A stamp inside a line, at a multiple of the buffer's size, gives a buffered writer away. */
static bool is_buffered_at(const struct live_table *live, uint64_t size)
{
	char last = '\n';

	if (size && size % WRITER_BUFFER_SIZE == 0)
		read_at(code_table_fd(live->table), size - 1, &last, 1);
	return last != '\n';
}

static struct jit_answer find_in_map(struct live_table *live, uint64_t address,
				     const struct moment *moment)
{
	const struct table_status *status = code_table_status(live->table);
	uint64_t earliest = moment->table_size;
	uint64_t latest = moment->table_size;

	if (moment->table_id != live->id) {
		bool is_early = moment->time < live->opened_at;

		earliest = is_early ? live->least_early_size : live->opened_size;
		latest = is_early ? live->opened_size : status->size;
	}

	bool is_buffered = is_buffered_at(live, latest);
	struct jit_answer answer = find_between(live, address, earliest,
						latest + (is_buffered ? WRITER_BUFFER_SIZE : 0));

	/* The line came late, and so may others for the same address have. */
	if (answer.match == CODE_MATCH_LATER && !is_buffered)
		answer = find_between(live, address, earliest, latest + WRITER_BUFFER_SIZE);
	answer.may_change = is_buffered && status->size == latest;
	return mind_unread_lines(live, answer, latest);
}

struct jit_answer live_table_find_unstamped(struct live_table *live, uint64_t address,
					    uint64_t time)
{
	struct jit_answer answer = find_between(
		live, address, time > live->opened_at ? live->opened_size : 0, CODE_TABLE_NEWEST);

	if (answer.code && time < live->rewritten_before)
		return (struct jit_answer){ .match = CODE_MATCH_AMBIGUOUS };
	return mind_unread_lines(live, answer, code_table_status(live->table)->size);
}

static struct jit_answer find_in_dump(struct live_table *live, uint64_t address, uint64_t time)
{
	const struct table_status *status = code_table_status(live->table);
	/* Without usable times, only an address that was never reused has a certain name. */
	struct jit_answer answer = status->timed
					   ? find_between(live, address, time, time)
					   : find_between(live, address, 0, CODE_TABLE_NEWEST);

	answer.may_change = !status->timed || status->newest_order <= time;
	return answer;
}

struct jit_answer live_table_find(struct live_table *live, uint64_t address,
				  const struct moment *moment, bool is_retry)
{
	enum table_format format = code_table_status(live->table)->format;

	if (format == TABLE_ORC)
		return find_between(live, address, CODE_TABLE_NEWEST, CODE_TABLE_NEWEST);
	if (moment->time < live->rewritten_before) {
		/* Only a sample that the old contents could not name looks to the new ones. */
		struct jit_answer answer = find_between(live, address, 0, live->opened_size);

		if (answer.code && (!is_retry || moment->time > live->rewritten_after))
			return (struct jit_answer){ .match = CODE_MATCH_AMBIGUOUS };
		return answer;
	}
	if (format == TABLE_JITDUMP)
		return find_in_dump(live, address, moment->time);
	return find_in_map(live, address, moment);
}
