/*
 * Java objects, which the collector moves. So the read plan copies them at the sample, and user
 * space follows the same references through the copies, and checks each.
 */
#pragma once

#include "user/runtime/hotspot/jvm.h"
#include "user/runtime/interpreter/plan.h"

/* What the parts of HotSpot's plan share. */
enum hotspot_variable {
	VARIABLE_SCRATCH = PLAN_FIRST_VARIABLE,
	VARIABLE_OBJECT,
	VARIABLE_ENCODING, /* the base of compressed references, or ZGC's shift */
	VARIABLE_COLLECTIONS,
	VARIABLE_THREAD,
	VARIABLE_STATE,
	VARIABLE_ENTRY, /* of the continuation that the thread runs */
	VARIABLE_FROM,
	VARIABLE_END,
};

enum hotspot_label {
	LABEL_RETRY = PLAN_FIRST_LABEL,
	LABEL_HEAP_IS_STILL,
	LABEL_HEAP_STAYED_STILL,
	LABEL_AFTER_NAME,
	LABEL_MONITOR,
	LABEL_AWAITED,
	LABEL_AFTER_WAIT,
	LABEL_CHUNK,
	LABEL_PIECE,
	LABEL_AFTER_CHUNKS,
};

enum hotspot_note {
	NOTE_THREAD,
	NOTE_CONTINUATION,
	NOTE_SETTLED, /* no collection has stopped the world while the objects were copied */
};

enum thread_activity {
	ACTIVITY_IN_NATIVE = 4,
	ACTIVITY_IN_JAVA = 8,
	ACTIVITY_BLOCKED = 10,
	ACTIVITY_LIMIT = 12,
};

/* An object that may have moved has no bytes. */
struct object {
	bool is_null;
	uint64_t address;
	struct bytes bytes;
};

void heap_learn(struct heap *heap, const struct jvm *jvm);

/* The steps that copy objects go between these two. They need VARIABLE_STATE. */
void heap_plan_begin(const struct jvm *jvm, struct plan_builder *plan);
void heap_plan_end(const struct jvm *jvm, struct plan_builder *plan);

/* Copies VARIABLE_OBJECT's header, and its fields up to the reference or number at that offset. */
void heap_plan_copy(const struct heap *heap, struct plan_builder *plan, uint32_t last_field);

/* These set VARIABLE_OBJECT: from a field of the latest copy, or from the handle that it holds. */
void heap_plan_field(const struct heap *heap, struct plan_builder *plan, uint32_t offset,
		     uint8_t label_if_null);
void heap_plan_handle(const struct heap *heap, struct plan_builder *plan);

/* Clear its copies when done. */
struct heap_reader heap_reader_open(const struct heap *heap, const struct snapshot *snapshot);

struct object heap_object_at(const struct heap_reader *reader, uint64_t address);
struct object heap_follow(const struct heap_reader *reader, uint64_t reference);
struct object heap_field(const struct heap_reader *reader, struct object object, uint32_t offset);
struct object heap_handle(const struct heap_reader *reader, uint64_t handle);

/* Returns 0 for an object with no bytes. */
uint64_t heap_class_of(const struct heap *heap, struct object object);

/* An array has its length right after the header. */
uint32_t heap_header_size(const struct heap *heap);
