/*
 * No symbol tells where these objects have their containers, and that differs between builds. So
 * each word is tried against what must be true of one. The containers are those of libstdc++.
 */
#include "user/runtime/v8/wasm_objects.h"

#include "resolve/base/byte_reader.h"

#define MANAGER_WORDS 16
#define MODULE_WORDS 64
#define MAX_CODE_OBJECT_SIZE 128
#define MAX_TREE_DEPTH 64
#define MAX_NEW_CODE 2000000
#define MAGIC "\0asm\1\0\0\0"
#define FINGERPRINTED_SIZE 4096 /* at each end of a binary */
#define FUNCTION_KIND 0
#define TIER_MASK 3
#define LIFTOFF_TIER 1

/* A std::map starts with a node too, whose parent is the root. */
struct map_node {
	uint64_t colour;
	uint64_t parent;
	uint64_t left;
	uint64_t right;
	uint64_t key;
	uint64_t values[2];
};

struct vector {
	uint64_t begin;
	uint64_t end;
	uint64_t capacity;
};

static bool may_be_pointer(uint64_t word)
{
	return word >= UINT16_MAX && !(word % TAGGED_WORD) && !(word >> USER_ADDRESS_BITS);
}

static bool read_through(const struct v8_heap *heap, uint64_t pointer, void *buffer, size_t size)
{
	return may_be_pointer(pointer) && process_read(heap->process, pointer, buffer, size);
}

/* Tells whether a map that is not empty starts at an address, whose next word is `root`. */
static bool read_root(const struct v8_heap *heap, uint64_t map, uint64_t root,
		      struct map_node *node)
{
	return read_through(heap, root, node, sizeof(*node)) && node->parent == map;
}

/* Finds the last node whose key is at or below an address, and the key after that. */
static bool search(const struct v8_heap *heap, uint64_t root, uint64_t address,
		   struct map_node *found, uint64_t *next_key)
{
	struct map_node node;

	*found = (struct map_node){ 0 };
	*next_key = UINT64_MAX;
	for (int depth = 0; root; depth++) {
		if (depth == MAX_TREE_DEPTH || !read_through(heap, root, &node, sizeof(node)))
			return false;
		if (node.key <= address)
			*found = node;
		else
			*next_key = node.key;
		root = node.key <= address ? node.right : node.left;
	}
	return true;
}

bool wasm_region_find(const struct v8_heap *heap, uint64_t manager, uint64_t address,
		      struct wasm_region *region)
{
	uint64_t words[MANAGER_WORDS] = { 0 };
	struct map_node node;
	uint64_t next_key;

	*region = (struct wasm_region){ .end = UINT64_MAX };
	if (!read_through(heap, manager, words, sizeof(words)))
		return false;
	for (size_t i = 0; i + 1 < MANAGER_WORDS; i++) {
		if (!read_root(heap, manager + i * TAGGED_WORD, words[i + 1], &node))
			continue;
		if (!search(heap, words[i + 1], address, &node, &next_key))
			return false;
		if (address >= node.values[0]) {
			*region = (struct wasm_region){ .start = node.values[0], .end = next_key };
			return false;
		}
		*region = (struct wasm_region){ .start = node.key,
						.end = node.values[0],
						.module = node.values[1] };
		return true;
	}
	return false;
}

/* A new module can have the addresses of one that was freed. */
static bool take_fingerprint(const struct v8_heap *heap, struct wasm_module_object *module)
{
	char bytes[2 * FINGERPRINTED_SIZE];
	size_t size = MIN(module->binary_size, FINGERPRINTED_SIZE);

	if (size < sizeof(MAGIC) || !read_through(heap, module->binary, bytes, size) ||
	    memcmp(bytes, MAGIC, sizeof(MAGIC) - 1) != 0 ||
	    !process_read(heap->process, module->binary + module->binary_size - size, bytes + size,
			  size))
		return false;
	module->fingerprint = hash_pair(hash_bytes(bytes, 2 * size), module->binary_size);
	return true;
}

bool wasm_module_read(const struct v8_heap *heap, uint64_t address,
		      struct wasm_module_object *module)
{
	uint64_t words[MODULE_WORDS];

	if (!read_through(heap, address, words, sizeof(words)))
		return false;
	for (size_t i = 0; i + 1 < MODULE_WORDS; i++) {
		uint64_t owned[2];

		/* A shared_ptr from make_shared points just past its counters. */
		if (words[i] != words[i + 1] + 2 * TAGGED_WORD ||
		    !read_through(heap, words[i], owned, sizeof(owned)))
			continue;
		*module = (struct wasm_module_object){ .address = address,
						       .binary = owned[0],
						       .binary_size = owned[1] };
		if (take_fingerprint(heap, module))
			return true;
	}
	return false;
}

static enum wasm_kind kind_in(const struct wasm_layout *layout, uint32_t flags)
{
	uint32_t kind = flags & ((1U << layout->kind_bits) - 1);

	if (kind == layout->jump_table_kind)
		return WASM_JUMP_TABLE;
	if (kind != FUNCTION_KIND)
		return WASM_WRAPPER;
	return (flags >> layout->kind_bits & TIER_MASK) == LIFTOFF_TIER ? WASM_LIFTOFF
									: WASM_TURBOFAN;
}

static uint32_t number_at(struct byte_reader *object, uint32_t offset)
{
	byte_reader_seek(object, offset);
	return byte_reader_u32(object);
}

static bool read_code(const struct v8_heap *heap, const struct wasm_module_object *module,
		      uint64_t address, struct wasm_code *code)
{
	const struct wasm_layout *layout = &heap->layout->wasm;
	uint8_t bytes[MAX_CODE_OBJECT_SIZE];
	struct byte_reader object = { .bytes = bytes, .size = sizeof(bytes) };

	if (!read_through(heap, address, bytes, sizeof(bytes)) ||
	    byte_reader_u64(&object) != module->address)
		return false;
	*code = (struct wasm_code){ .start = byte_reader_u64(&object) };
	/* The tables are one after the other, and the sizes follow their address. */
	byte_reader_seek(&object, layout->tables);
	code->positions = byte_reader_u64(&object);
	code->size = byte_reader_u32(&object);
	code->positions += byte_reader_u32(&object);
	code->positions_size = byte_reader_u32(&object);
	code->inlinings_size = layout->inlining_size ? byte_reader_u32(&object) : 0;
	code->positions += number_at(&object, layout->index - sizeof(uint32_t));
	code->index = number_at(&object, layout->index);
	code->kind = kind_in(layout, number_at(&object, layout->flags));
	return true;
}

static uint64_t find_code_map(const struct v8_heap *heap, const struct wasm_module_object *module)
{
	uint64_t words[MODULE_WORDS];
	struct map_node node;
	struct wasm_code code;

	if (!read_through(heap, module->address, words, sizeof(words)))
		return 0;
	for (size_t i = 0; i + 1 < MODULE_WORDS; i++) {
		uint64_t map = module->address + i * TAGGED_WORD;

		if (read_root(heap, map, words[i + 1], &node) &&
		    read_code(heap, module, node.values[0], &code) && code.start == node.key)
			return map;
	}
	return 0;
}

bool wasm_code_find_sorted(const struct v8_heap *heap, struct wasm_module_object *module,
			   uint64_t address, struct wasm_code *code)
{
	struct map_node node;
	uint64_t next_key;

	if (!module->code_map)
		module->code_map = find_code_map(heap, module);
	return read_through(heap, module->code_map, &node, sizeof(node)) &&
	       search(heap, node.parent, address, &node, &next_key) &&
	       read_code(heap, module, node.values[0], code) && code->start == node.key &&
	       address - code->start < code->size;
}

static bool read_element(const struct v8_heap *heap, const struct wasm_module_object *module,
			 uint64_t slot, struct wasm_code *code)
{
	uint64_t address;

	return read_through(heap, slot, &address, sizeof(address)) &&
	       read_code(heap, module, address, code);
}

void wasm_code_visit_new(const struct v8_heap *heap, const struct wasm_module_object *module,
			 wasm_code_visitor *visit, void *context)
{
	uint64_t words[MODULE_WORDS];
	struct wasm_code code;

	if (!read_through(heap, module->address, words, sizeof(words)))
		return;
	for (size_t i = 0; i + 2 < MODULE_WORDS; i++) {
		struct vector list = { .begin = words[i],
				       .end = words[i + 1],
				       .capacity = words[i + 2] };

		if (list.begin >= list.end || list.end > list.capacity ||
		    list.capacity - list.begin > MAX_NEW_CODE * TAGGED_WORD ||
		    !read_element(heap, module, list.begin, &code))
			continue;
		for (uint64_t slot = list.end - TAGGED_WORD; slot >= list.begin;
		     slot -= TAGGED_WORD) {
			if (!read_element(heap, module, slot, &code) || !visit(&code, context))
				break;
		}
		return;
	}
}
