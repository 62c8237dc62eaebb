/*
 * A sample is put together in a draft, and then copied into the ring in its exact size.
 *
 * The verifier follows every turn of a loop on every path that leads to it, but checks a global
 * function only once. So a draft also holds the state of each loop, and DEFINE_LOOP makes the
 * body a global function. Before Linux 5.12 such a function takes only numbers, so it is given the
 * draft's index.
 */
#pragma once

#include "bpf/abi/records.h"
#include "bpf/arch/arch.bpf.h"

#define MAX_RECORD_SIZE                                                                            \
	((STACK_MAX_PAGES + STACK_TOP_PAGES + 9) * STACK_PAGE_SIZE + PLAN_MAX_OUTPUT_SIZE)
#define MAX_APPEND_SIZE STACK_PAGE_SIZE
#define LOOP_STATE_SIZE 4096

const volatile __u32 cpu_count = 1; /* of those that were online at the start */

struct range {
	__u64 start;
	__u64 end;
};

/* What is to be copied, and afterwards what was. A probe may change it before the copy. */
struct stack_plan {
	struct range ranges[2];
	__u64 offsets[2]; /* of the copies in the draft */
	__u64 top;	  /* 0 on a stack that is not the thread's own */
	__u64 stops_at_fault;
};

#define LACKS_DATA 1 /* that the target has yet to write */
#define LACKS_LOCK 2 /* of the target's mappings */

struct draft {
	__u32 claims;
	__u32 index;
	__u64 is_urgent;   /* user space should read it at once */
	__u64 lacks_reads; /* which may work another time, for these reasons */
	__u64 open_section;
	struct user_registers registers;
	struct probe_configs probes;
	struct stack_plan stack;
	struct range safe_area; /* see is_safe_to_read */
	__u64 loop_state[LOOP_STATE_SIZE / WORD];
	union {
		struct record record;
		__u8 bytes[MAX_RECORD_SIZE + MAX_APPEND_SIZE];
	};
};

/* One for each CPU, and then the spare ones, for programs that can lose their CPU half way. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

static __always_inline struct draft *find_draft(__u32 index)
{
	return bpf_map_lookup_elem(&drafts, &index);
}

#define LOOP_STATE(draft, type)                                                                    \
	({                                                                                         \
		_Static_assert(sizeof(type) <= LOOP_STATE_SIZE, "the state is too large");         \
		(type *)(draft)->loop_state;                                                       \
	})

/* Wherever `remote` is passed, it is the waiting thread to read, or NULL for the current one. */
struct remote_loop {
	struct draft *draft;
	struct task_struct *remote;
};

/*
 * Defines name(draft, remote), which calls step(draft, remote) until that gives false, and at most
 * outer times inner times. The current thread gets two short loops, which need no bpf_loop and cost
 * the verifier their sum, not their product. They are unrolled, since it may reject a loop that
 * falls through to its head. A global function cannot take a task, so a waiting one needs bpf_loop.
 */
#define DEFINE_LOOP(name, step, outer, inner)                                                      \
	__noinline int name##_step(__u32 draft_index)                                              \
	{                                                                                          \
		struct draft *draft = find_draft(draft_index);                                     \
		return draft && step(draft, NULL);                                                 \
	}                                                                                          \
	__noinline int name##_steps(__u32 draft_index)                                             \
	{                                                                                          \
		_Pragma("unroll") for (int i = 0; i < (inner); i++)                                \
		{                                                                                  \
			if (!name##_step(draft_index))                                             \
				return false;                                                      \
		}                                                                                  \
		return true;                                                                       \
	}                                                                                          \
	__noinline int name##_here(__u32 draft_index)                                              \
	{                                                                                          \
		_Pragma("unroll") for (int i = 0; i < (outer); i++)                                \
		{                                                                                  \
			if (!name##_steps(draft_index))                                            \
				break;                                                             \
		}                                                                                  \
		return 0;                                                                          \
	}                                                                                          \
	static long name##_remote_step(__u64 index __attribute__((unused)),                        \
				       struct remote_loop *loop)                                   \
	{                                                                                          \
		return !loop->remote || !step(loop->draft, loop->remote);                          \
	}                                                                                          \
	static __always_inline void name(struct draft *draft, struct task_struct *remote)          \
	{                                                                                          \
		if (remote)                                                                        \
			bpf_loop((outer) * (inner), name##_remote_step,                            \
				 &(struct remote_loop){ draft, remote }, 0);                       \
		else                                                                               \
			name##_here(draft->index);                                                 \
	}

static __always_inline void release_draft(struct draft *draft)
{
	__sync_fetch_and_add(&draft->claims, -1);
}

/*
 * Older kernels have no atomic operation but an addition without a result. Of two programs that
 * both add, at most one then finds that it is alone.
 */
__noinline int try_to_claim(__u32 index)
{
	struct draft *draft = find_draft(index);

	if (!draft)
		return false;
	__sync_fetch_and_add(&draft->claims, 1);
	if (*(volatile __u32 *)&draft->claims != 1) {
		release_draft(draft);
		return false;
	}
	draft->index = index;
	return true;
}

__noinline __u32 claim_spare_index(void)
{
#pragma unroll
	for (__u32 i = 0; i < MAX_SPARE_DRAFTS; i++)
		if (try_to_claim(cpu_count + i))
			return cpu_count + i;
	return ~0U;
}

/* NULL if all are in use. A program that can sleep leaves its CPU's draft to the sampler. */
static __always_inline struct draft *claim_draft(bool may_sleep)
{
	__u32 index = bpf_get_smp_processor_id() % cpu_count;

	if (may_sleep || !try_to_claim(index))
		index = claim_spare_index();
	return find_draft(index);
}

/* It has room for MAX_APPEND_SIZE bytes. */
static __always_inline void *draft_at(struct draft *draft, __u64 offset)
{
	return draft->bytes + AT_MOST(offset, MAX_RECORD_SIZE);
}

static __always_inline void *draft_end(struct draft *draft)
{
	return draft_at(draft, draft->record.size);
}

/* Until close_section, whatever is added to the record's size is in the section. */
static __always_inline void *open_section(struct draft *draft, __u32 kind)
{
	struct section *section = draft_end(draft);

	section->kind = kind;
	draft->open_section = draft->record.size;
	draft->record.size += sizeof(*section);
	return draft_end(draft);
}

static __always_inline void close_section(struct draft *draft)
{
	struct section *section = draft_at(draft, draft->open_section);

	section->size = draft->record.size - draft->open_section - sizeof(*section);
	/* The padding must not keep bytes of an earlier sample. */
	*(__u64 *)draft_end(draft) = 0;
	draft->record.size = (draft->record.size + SECTION_ALIGNMENT - 1) & -SECTION_ALIGNMENT;
}

/* For contents that are put at what this returns, or have been put at next_section. */
static __always_inline void *add_section(struct draft *draft, __u32 kind, __u32 size)
{
	void *contents = open_section(draft, kind);

	draft->record.size += size;
	close_section(draft);
	return contents;
}

static __always_inline void *next_section(struct draft *draft)
{
	return draft_at(draft, draft->record.size + sizeof(struct section));
}
