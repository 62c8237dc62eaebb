/* Names the code in one region of a WebAssembly module. V8 never uses an address there twice. */
#pragma once

#include "user/runtime/v8/wasm_objects.h"
#include "user/unwind/frame.h"

struct wasm_module;

struct wasm_module *wasm_module_new(const struct v8_heap *heap,
				    const struct wasm_module_object *object);
void wasm_module_free(struct wasm_module *module);

/* Returns how many bytes it has grown by since the last call. */
size_t wasm_module_take_growth(struct wasm_module *module);

/* Returns NULL if no code is known there. With `may_read`, the process is asked about new code. */
const struct inline_chain *wasm_module_site(struct wasm_module *module, const struct cursor *cursor,
					    uint64_t address, bool may_read);
