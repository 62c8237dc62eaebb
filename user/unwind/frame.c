#include "user/unwind/frame.h"

#include "user/process/mappings.h"

/* A table can list a precompiled image under this name, which says nothing. */
#define NO_NAME "(null)"

/* What a runtime keeps in a file and lists in its table has no unwind information. */
static bool contradicts_unwind_entry(const struct frame *frame, const struct jit_code *code)
{
	if (!frame_file(frame))
		return false;

	struct native_symbol entry =
		native_names_bounds(frame_file(frame)->names, frame->file_address);

	return entry.size && (entry.size != code->size ||
			      frame->file_address - entry.start != frame->address - code->start);
}

/* A line about a file's code lies within it; any other was about memory that is gone. */
static bool describes_file(const struct frame *frame, const struct jit_code *code)
{
	const struct mapping *mapping = frame->mapping;

	return code->start >= mapping->start && code->start + code->size <= mapping->end &&
	       !contradicts_unwind_entry(frame, code);
}

void frame_consult_tables(struct process *process, struct frame *frame, const struct moment *moment,
			  bool is_retry)
{
	struct jit_answer answer =
		jit_tables_find(process, frame->mapping, frame->address, moment, is_retry);
	bool is_generated = frame->mapping->backing == BACKING_JIT;

	if (answer.code && strcmp(answer.code->name, NO_NAME) != 0 &&
	    (is_generated || describes_file(frame, answer.code))) {
		frame->source = FRAME_TABLE;
		frame->code = answer.code;
	} else if (is_generated) {
		frame->source =
			answer.match == CODE_MATCH_AMBIGUOUS ? FRAME_AMBIGUOUS : FRAME_UNNAMED;
	}
	frame->may_change = is_generated && answer.may_change;
}

struct frame frame_locate(struct process *process, uint64_t address, const struct moment *moment)
{
	struct frame frame = {
		.source = FRAME_UNMAPPED,
		.process = process,
		.address = address,
		.mapping = address_space_find(&process->space, address, moment->time),
	};

	if (!frame.mapping)
		return frame;
	frame.source = FRAME_UNREADABLE;
	if (process_check_backing(process, frame.mapping) == BACKING_ELF &&
	    mapping_file_address(frame.mapping, address, &frame.file_address))
		frame.source = FRAME_NATIVE;
	frame_consult_tables(process, &frame, moment, false);
	return frame;
}

struct inline_chain *inline_chain_new(const struct tier *tier, uint64_t address, size_t depth)
{
	struct inline_chain *site =
		g_malloc0(sizeof(*site) + depth * sizeof(struct source_function));

	*site = (struct inline_chain){
		.id = unique_id(), .address = address, .tier = tier, .depth = depth
	};
	return site;
}
