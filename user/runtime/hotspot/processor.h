/* What HotSpot needs from the folder of each processor, besides hotspot_frames. */
#pragma once

#include "user/runtime/hotspot/exit_rule.h"

struct blob;
struct code_reader;
struct walk;

/* These serve code that was interrupted, and return false where its frame is whole. */
bool compiled_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
			struct exit_rule *rule);
bool wrapper_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
		       struct exit_rule *rule);

struct exit_rule adapter_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc);
struct exit_rule frameless_exit_rule(void);

bool starts_epilogue(struct code_reader *code, uint64_t pc);
bool starts_return_barrier(struct code_reader *code, uint64_t pc);

/* These move the cursor to the caller. The pc is the method's own, as before deoptimization. */
bool leave_compiled_body(struct walk *walk, uint64_t pc, bool is_at_safepoint);
bool leave_stub(struct walk *walk);
bool leave_call_stub(struct cursor *cursor);

/* Finds where a thread's record has its continuation's entry, in the code of the stubs, or 0. */
uint32_t continuation_entry_field(const uint8_t *stubs, size_t size);

/* Returns the target of the direct call that returns to the pc, or 0. */
uint64_t direct_call_target(struct process *process, uint64_t pc);

/* The thread pointer is the pthread_t, and does not lie at some distance above it. */
extern const bool thread_pointer_is_pthread;

/* In these places of the interpreter, the frame pointer is not the running method's. */
struct transition {
	uint64_t start;
	uint64_t end;
	struct exit_rule rule;
	bool has_method;      /* in its register */
	bool has_inner_frame; /* There is no rule: the frame pointer points to the method's. */
};

/* One piece of the template interpreter. */
struct codelet {
	uint64_t address;
	const uint8_t *code;
	size_t size;
	GArray *transitions;
};

void transitions_find(const struct codelet *codelet, const char *description);
