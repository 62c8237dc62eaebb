/* Chooses among the answers of a process's tables, and refuses those about other code. */
#include "user/process/jit/jit_tables.h"
#include "user/process/jit/table_uses.h"
#include "user/process/memory.h"

#define COMPARED_BYTES 64

/* A private mapping holds what the parent had at the fork, whatever the parent did later. */
static struct jit_answer find_inherited(const struct process *process, const struct table_use *use,
					const struct mapping *mapping, uint64_t address)
{
	struct live_table *live = use->live;
	struct jit_answer answer = { 0 };

	if (process->born_at && mapping->created_at > process->born_at)
		return answer;
	if (use->fork.table_id != live->id && format_of(live) == TABLE_PERF_MAP)
		return live_table_find_unstamped(live, address, use->fork.time);
	answer = live_table_find(live, address, &use->fork, false);
	if (answer.match == CODE_MATCH_LATER)
		return (struct jit_answer){ .may_change = answer.may_change };
	return answer;
}

static struct jit_answer find_in(const struct process *process, const struct table_use *use,
				 const struct mapping *mapping, uint64_t address,
				 const struct moment *moment, bool is_retry)
{
	if (use->is_inherited && !mapping->shared)
		return find_inherited(process, use, mapping, address);

	struct jit_answer answer = live_table_find(use->live, address, moment, is_retry);

	/* Lines written after an exec, or by the pid's next owner, are about other code. */
	if (answer.match == CODE_MATCH_LATER && process->was_replaced &&
	    (moment->table_id == use->live->id ||
	     use->live->opened_at > process->ended_at + file_time_lag()))
		return (struct jit_answer){ .match = CODE_MATCH_AMBIGUOUS };
	return answer;
}

/* The program and its runtime were mapped before any code was generated. */
static bool is_there_from_start(struct process *process, const struct mapping *mapping)
{
	struct jit_tables *tables = process->tables;

	if (mapping->file && mapping->file->precedes_generated_code)
		return true;
	if (!tables->program_path) {
		g_autofree char *link = g_strdup_printf("/proc/%u/exe", process->pid);
		char *path = g_file_read_link(link, NULL);

		tables->program_path = path ? path : g_strdup("");
	}
	return !strcmp(mapping->path, tables->program_path);
}

static bool has_bytes_of(struct process *process, const struct jit_code *code)
{
	uint8_t bytes[COMPARED_BYTES];
	size_t size = MIN(sizeof(bytes), g_bytes_get_size(code->bytes));

	return process_read(process, code->start, bytes, size) &&
	       !memcmp(bytes, g_bytes_get_data(code->bytes, NULL), size);
}

/* No table says that code is gone, so an entry names a file only if it is the younger one. */
static bool is_about_file(struct process *process, const struct live_table *live,
			  const struct mapping *mapping, const struct jit_code *code)
{
	bool saw_every_mapping = process->born_at && !process->facts.never_execed;

	if (code->start < mapping->start || code->start + code->size > mapping->end)
		return false;
	if (is_there_from_start(process, mapping) || (saw_every_mapping && !mapping->replaces_code))
		return true;
	if (code->bytes)
		return has_bytes_of(process, code);
	return !mapping->replaces_code && format_of(live) == TABLE_PERF_MAP &&
	       code->order > live->opened_size;
}

bool jit_tables_is_current(struct process *process, size_t index, const struct mapping *mapping,
			   const struct jit_code *code)
{
	const struct table_use *use = use_at(process, index);

	if (use->is_given)
		return true;
	if (use->live->doubtful_size && code->order <= use->live->doubtful_size)
		return false;
	/* A JIT may write its code through a second mapping of a shared file. */
	if (!mapping || mapping_is_anonymous(mapping) || (mapping->shared && !mapping->file))
		return true;
	return is_about_file(process, use->live, mapping, code);
}

/* A dump has lines and code bytes, so it is the better source where it means the same code. */
static bool adds_detail(const struct jit_answer *more, const struct jit_answer *best)
{
	return more->code && more->code->bytes && more->code->start == best->code->start &&
	       (!more->may_change || !strcmp(more->code->name, best->code->name));
}

struct jit_answer jit_tables_find(struct process *process, const struct mapping *mapping,
				  uint64_t address, const struct moment *moment, bool is_retry)
{
	struct jit_answer best = { .match = CODE_MATCH_NONE };
	bool may_change = false;

	for (size_t i = 0; i < jit_tables_count(process); i++) {
		const struct table_use *use = use_at(process, i);

		if (best.match != CODE_MATCH_NONE && use->is_inherited)
			break;

		struct jit_answer answer =
			find_in(process, use, mapping, address, moment, is_retry);

		if (answer.code && !jit_tables_is_current(process, i, mapping, answer.code))
			answer = (struct jit_answer){ .match = CODE_MATCH_AMBIGUOUS,
						      .may_change = answer.may_change };
		may_change |= answer.may_change;
		if (best.code && adds_detail(&answer, &best))
			best.code = answer.code;
		else if (!best.code && answer.match != CODE_MATCH_NONE)
			best = answer;
	}
	if (!best.code)
		best.may_change = may_change || best.match == CODE_MATCH_NONE;
	return best;
}

uint64_t jit_tables_version(const struct process *process, const struct moment *moment)
{
	uint64_t version = hash_pair(moment->table_id, 1 + process->was_replaced);

	for (size_t i = 0; i < jit_tables_count(process); i++) {
		const struct live_table *live = use_at(process, i)->live;

		if (moment->time <= live_table_changed_at(live))
			return 0;
		version = hash_pair(version, code_table_status(live->table)->version);
	}
	return version;
}
