/* How to leave code that was interrupted at any instruction, which may be outside its frame. */
#pragma once

#include "user/runtime/hotspot/sites.h"
#include "user/runtime/hotspot/way_out.h"
#include "user/unwind/code_reader.h"

/* Each gives false where the frame is whole. */
bool compiled_way_out(struct code_reader *code, const struct blob *blob, uint64_t pc,
		      struct way_out *way);
bool wrapper_way_out(struct code_reader *code, const struct blob *blob, uint64_t pc,
		     struct way_out *way);
bool stub_way_out(struct code_reader *code, uint64_t pc, struct way_out *way);

/* Adapters never have a frame. */
struct way_out adapter_way_out(struct code_reader *code, const struct blob *blob, uint64_t pc);

/* Of the call that returns to the pc, or 0. */
uint64_t direct_call_target(struct process *process, uint64_t pc);

/* Whether the code at the pc matches; `before` bytes of the pattern come before it. */
bool code_matches(struct code_reader *code, uint64_t pc, size_t before, const char *pattern);

/*
 * Some crypto stubs use rbp for data, align sp, and keep the old sp in their frame. This gives the
 * cursor the rbp that their epilogue will restore.
 */
bool recover_frame_pointer(struct code_reader *code, const struct blob *blob,
			   struct code_site *site, struct cursor *cursor);
