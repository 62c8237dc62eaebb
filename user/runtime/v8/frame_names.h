/* Names a frame of V8's from what BPF has noted of it, and from the code that it is in. */
#pragma once

#include "user/runtime/v8/state.h"

const struct v8_frame *v8_probed_at(struct v8 *v8, const struct snapshot *snapshot,
				    uint64_t address);
struct js_function *v8_function_in(struct v8 *v8, const struct v8_frame *probed);
const struct inline_chain *v8_site_in_tier(struct inline_chain **site,
					   const struct js_function *function, const char *tier);
bool v8_is_still_there(struct v8 *v8, struct compiled_pc *site, const struct frame *frame);
struct js_function *v8_function_with_frame(struct v8 *v8, const struct cursor *cursor,
					   const struct frame *frame, uint64_t fp);
void v8_give_site(struct frame *frame, const struct inline_chain *site);
void v8_name_in_builtin(struct v8 *v8, const struct cursor *cursor, struct frame *frame,
			uint64_t fp);
void v8_name_in_compiled_code(struct v8 *v8, const struct cursor *cursor,
			      const struct cursor *caller, struct frame *frame, uint64_t fp);

/* Returns the function, with a marker for whatever it has inlined. */
const struct inline_chain *v8_inexact_site(struct js_function *function);
