/* How to leave code that was interrupted at any instruction, which may be outside its frame. */
#pragma once

#include "user/runtime/hotspot/pc_info.h"
#include "user/runtime/hotspot/processor.h"
#include "user/unwind/code_reader.h"

/* Returns false where the frame is whole. */
bool stub_exit_rule(struct code_reader *code, uint64_t pc, struct exit_rule *rule);

/* A pattern is lower-case hex bytes, with "??" for any byte. Returns how many matched, or 0. */
size_t match_code(const uint8_t *code, size_t size, const char *pattern);

/* Returns the offset of the first match at or after `from`, or size. */
size_t search_code(const uint8_t *code, size_t size, size_t from, const char *pattern);

/* Matches the code at the pc. The pattern starts `before` bytes earlier. */
bool code_matches(struct code_reader *code, uint64_t pc, size_t before, const char *pattern);

/*
 * Some crypto stubs use rbp for data, align sp, and keep the old sp in their frame. This gives the
 * cursor the rbp that their epilogue will restore.
 */
bool recover_frame_pointer(struct code_reader *code, const struct blob *blob, struct pc_info *site,
			   struct cursor *cursor);
