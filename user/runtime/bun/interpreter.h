/* JavaScriptCore's interpreter. Each of its frames is a function's, but no table says whose. */
#pragma once

#include "user/unwind/frame.h"

/* The state that a runtime's attach gives. */
void *bun_interpreter_attach(struct process *process, const struct mapping *mapping);
void bun_interpreter_detach(void *state);

/* Names a frame in Bun's own file [interpreted] if it is the interpreter's. */
void bun_interpreter_mark(void *state, const struct cursor *cursor, struct frame *frame);
