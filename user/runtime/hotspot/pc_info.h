/* What a pc in a blob stands for: in a compiled method, a line in each of its inlined methods. */
#pragma once

#include "user/runtime/hotspot/blobs.h"

struct pc_info {
	bool is_safepoint; /* the method's own table lists this very pc */
	bool is_looked_up;
	bool table_was_read;
	uint64_t scope;
	bool is_checked_for_call;
	bool follows_call;
	bool is_searched_for_restore;
	uint64_t call_target; /* of the direct call that returns here, or 0; the JVM patches it */
	uint64_t call_read_at;
	uint64_t sp_restore; /* in a stub that aligns sp, where it takes the old one back */
	struct site_name {
		struct inline_chain *site;
		uint32_t epoch;
	} names[2]; /* the second for a return address */
};

enum pc_kind {
	PC_IN_BODY, /* of the next instruction to run */
	PC_IN_PROLOGUE_OR_EPILOGUE,
	PC_RETURN_ADDRESS,
};

/* Looks the pc up in the method's table the first time. */
struct pc_info *pc_info_at(struct jvm *jvm, struct blob *blob, uint64_t pc);

/* Returns NULL if the compiled method is in doubt. Doubtful inlined ones become [inlined]. */
const struct inline_chain *pc_info_name(struct jvm *jvm, struct blob *blob, uint64_t pc,
					enum pc_kind kind);
