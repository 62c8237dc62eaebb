#include "user/record/record_decoder.h"

#define CODE_SEGMENT_32_BIT 0x23

G_STATIC_ASSERT(STACK_PAGE_SIZE == SNAPSHOT_PAGE_SIZE);

struct process_facts event_facts(const struct sample_event *event)
{
	struct process_facts facts = {
		.start_time = event->process.start_time,
		.start_stack = event->start_stack,
		.root = { event->root_mount, event->root_inode },
		.exec_id = event->process.exec_id,
		.inner_pid = event->inner_pid,
		.parent_pid = event->parent_pid,
		.uid = event->uid,
		.never_execed = event->flags & SAMPLE_NEVER_EXECED,
	};

	memcpy(facts.name, event->process_name, sizeof(facts.name));
	return facts;
}

struct snapshot event_snapshot(const struct sample_event *event)
{
	const struct user_registers *cpu = &event->registers;
	uint64_t low_size = event->used_to - event->used_from;

	return (struct snapshot){
		.moment = { event->time, event->stamp.table_id, event->stamp.size },
		.registers = { cpu->ax, cpu->dx, cpu->cx, cpu->bx, cpu->si, cpu->di, cpu->bp,
			       cpu->sp, cpu->r8, cpu->r9, cpu->r10, cpu->r11, cpu->r12, cpu->r13,
			       cpu->r14, cpu->r15, cpu->ip },
		.is_32_bit = (cpu->cs & 0xffff) == CODE_SEGMENT_32_BIT,
		.is_degraded = event->flags & SAMPLE_DEGRADED,
		.has_woken = event->flags & SAMPLE_HAS_WOKEN,
		.stack = { { event->low_address + event->used_from, low_size, event->payload,
			     event->page_was_read },
			   { event->top_address, event->top_pages * STACK_PAGE_SIZE,
			     event->payload + low_size, event->page_was_read + event->low_pages } },
		.code = { event->code_address, event->code_address ? CODE_WINDOW_SIZE : 0,
			  event->code },
		.tid = event->tid,
		.probed_frames = (const void *)(event->payload + low_size +
						event->top_pages * STACK_PAGE_SIZE),
		.probed_frame_count = event->probed_frames,
		.go = event->go,
		.stack_top = event->stack_top,
		.has_probed_word = event->flags & SAMPLE_HAS_PROBED_WORD,
		.probed_word = event->probed_word,
	};
}
