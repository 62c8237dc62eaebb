/*
 * WebAssembly's code is not in V8's heap. One WasmCodeManager has a map of the regions of code and
 * their NativeModules, and each of those owns its WasmCodes. These C++ objects never move.
 */
#pragma once

#include "user/runtime/v8/heap.h"

struct wasm_region {
	uint64_t start;
	uint64_t end;
	uint64_t module; /* 0 for the wrappers that all modules share */
};

/* What has been found of a NativeModule. */
struct wasm_module_object {
	uint64_t address;
	uint64_t binary;
	uint64_t binary_size;
	uint64_t fingerprint;
	uint64_t code_map; /* 0 until the module has put code in it */
};

enum wasm_kind {
	WASM_LIFTOFF,
	WASM_TURBOFAN,
	WASM_WRAPPER,
	WASM_JUMP_TABLE,
};

struct wasm_code {
	uint64_t start;
	uint32_t size;
	uint32_t index; /* of its function */
	enum wasm_kind kind;
	uint64_t positions; /* the table of inlined calls follows this one */
	uint32_t positions_size;
	uint32_t inlinings_size;
};

/* If there is none, the result is false and *region is the gap that the address is in. */
bool wasm_region_find(const struct v8_heap *heap, uint64_t manager, uint64_t address,
		      struct wasm_region *region);

bool wasm_module_read(const struct v8_heap *heap, uint64_t address,
		      struct wasm_module_object *module);

/* A module sorts its new code into a map only when it has to look something up. */
bool wasm_code_find_sorted(const struct v8_heap *heap, struct wasm_module_object *module,
			   uint64_t address, struct wasm_code *code);

/* Visits the rest, from the newest, until the visitor returns false. */
typedef bool wasm_code_visitor(const struct wasm_code *code, void *context);
void wasm_code_visit_new(const struct v8_heap *heap, const struct wasm_module_object *module,
			 wasm_code_visitor *visit, void *context);
