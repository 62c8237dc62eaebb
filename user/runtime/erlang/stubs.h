/* The emulator generates its stubs as it starts, and names them in its list for debuggers. */
#pragma once

#include "user/runtime/erlang/module.h"

struct erlang_stubs {
	struct beam_module *shared; /* which functions call, such as global::garbage_collect */
	struct beam_module *glue;   /* which they return to, as when a process ends */
	bool has_frame_pointers;
};

/* Returns false, with nothing to clear, if they cannot be read yet. */
bool erlang_stubs_read(struct erlang_stubs *stubs, const struct emulator *emulator);
void erlang_stubs_clear(struct erlang_stubs *stubs);
