#include "user/record/record_decoder.h"

G_STATIC_ASSERT(STACK_PAGE_SIZE == SNAPSHOT_PAGE_SIZE);

struct process_facts record_facts(const struct record *record)
{
	struct process_facts facts = {
		.start_time = record->process.start_time,
		.start_stack = record->start_stack,
		.root = { record->root_mount, record->root_inode },
		.exec_id = record->process.exec_id,
		.inner_pid = record->inner_pid,
		.parent_pid = record->parent_pid,
		.uid = record->uid,
		.never_execed = record->flags & RECORD_NEVER_EXECED,
	};

	memcpy(facts.name, record->process_name, sizeof(facts.name));
	return facts;
}

void record_split(const struct record *record, struct sections *sections)
{
	*sections = (struct sections){ 0 };
	for (size_t at = sizeof(*record); at < record->size;) {
		const struct section *section = (const void *)((const char *)record + at);

		sections->of[section->kind] = (struct bytes){ section + 1, section->size };
		at += sizeof(*section) + section->size + -section->size % SECTION_ALIGNMENT;
	}
}

static struct copied_range stack_in(struct bytes section)
{
	const struct stack_section *stack = section.data;

	if (!stack)
		return (struct copied_range){ 0 };
	return (struct copied_range){ .address = stack->address,
				      .size = section.size - sizeof(*stack),
				      .bytes = stack->bytes,
				      .page_was_read = stack->page_was_read };
}

void record_snapshot(const struct record *record, const struct sections *sections,
		     struct snapshot *snapshot)
{
	const struct thread_section *thread = sections->of[SECTION_REGISTERS].data;
	const struct code_section *code = sections->of[SECTION_CODE].data;

	*snapshot = (struct snapshot){
		.moment = { record->time, record->stamp.table_id, record->stamp.size },
		.is_degraded = record->flags & RECORD_DEGRADED,
		.has_woken = record->flags & RECORD_HAS_WOKEN,
		.tid = record->tid,
		.stack = { stack_in(sections->of[SECTION_STACK]),
			   stack_in(sections->of[SECTION_OTHER_STACK]) },
	};
	memcpy(snapshot->probed, &sections->of[SECTION_FIRST_PROBE], sizeof(snapshot->probed));
	if (thread) {
		snapshot->is_32_bit = !arch_load_registers(thread->registers, snapshot->registers);
		snapshot->futex = arch_awaited_futex(thread->registers);
		snapshot->stack_top = thread->stack_top;
	}
	if (code)
		snapshot->code = (struct copied_range){ .address = code->address,
							.size = sizeof(code->bytes),
							.bytes = code->bytes };
}
