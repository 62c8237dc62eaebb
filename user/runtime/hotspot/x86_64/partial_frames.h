/* How to leave code that was interrupted at any instruction, which may be outside its frame. */
#pragma once

#include "user/runtime/hotspot/pc_info.h"
#include "user/runtime/hotspot/x86_64/exit_rule.h"
#include "user/unwind/code_reader.h"

/* In these places of the interpreter, rbp is not the running method's frame. */
struct transition {
	uint64_t start;
	uint64_t end;
	struct exit_rule rule;
	bool has_method_in_rbx;
};

/* These return false where the frame is whole. */
bool compiled_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
			struct exit_rule *rule);
bool wrapper_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
		       struct exit_rule *rule);
bool stub_exit_rule(struct code_reader *code, uint64_t pc, struct exit_rule *rule);

/* Adapters never have a frame. */
struct exit_rule adapter_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc);

/* Matches the code at the pc. The pattern starts `before` bytes earlier. */
bool code_matches(struct code_reader *code, uint64_t pc, size_t before, const char *pattern);

/*
 * Some crypto stubs use rbp for data, align sp, and keep the old sp in their frame. This gives the
 * cursor the rbp that their epilogue will restore.
 */
bool recover_frame_pointer(struct code_reader *code, const struct blob *blob, struct pc_info *site,
			   struct cursor *cursor);
