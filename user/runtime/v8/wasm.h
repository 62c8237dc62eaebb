/* Names WebAssembly's frames, and keeps track of which module has which addresses. */
#pragma once

#include "user/runtime/v8/code_cache.h"
#include "user/runtime/v8/wasm_objects.h"

#define WASM_GAPS 4

struct wasm_gap {
	struct wasm_region region;
	uint64_t checked_at;
};

struct wasm {
	const struct code_cache *clock;	  /* has the heap, and the times of the sample */
	const struct mapped_file *engine; /* only for comparing */
	uint64_t slot_in_file;		  /* of the variable that points to the manager, or 0 */
	uint64_t manager_slot;		  /* in the process, once that is known */
	GTree *regions;			  /* by start; no two overlap */
	GPtrArray *all;			  /* also those that have been replaced */
	size_t size;			  /* in bytes */
	struct wasm_gap gaps[WASM_GAPS];
	size_t gap_count;
	struct inline_chain *wrapper;
};

/* Returns the address in the engine's file for slot_in_file, or 0. */
uint64_t wasm_find_manager_slot(const struct elf_file *file);

void wasm_init(struct wasm *wasm, const struct code_cache *clock, const struct mapped_file *engine,
	       uint64_t slot_in_file);
void wasm_destroy(struct wasm *wasm);
void wasm_clear(struct wasm *wasm);
bool wasm_is_full(const struct wasm *wasm);

/* Tells whether any frame has been in WebAssembly since it was cleared. */
bool wasm_is_in_use(const struct wasm *wasm);

/* False if the frame is not in WebAssembly. *site is NULL if it is, but cannot be named. */
bool wasm_find_site(struct wasm *wasm, const struct cursor *cursor, const struct frame *frame,
		    const struct inline_chain **site);
