#include "user/unwind/by_code.h"

#include "user/process/memory.h"
#include "user/unwind/cfi.h"
#include "user/unwind/code_reader.h"

#define MAX_CACHED_PCS 65536
#define FINGERPRINT_SIZE 32

enum method {
	BY_UNWIND_RECORD,
	BY_EPILOGUE,
	BY_PROLOGUE,
	BY_SHIFTED_STACK,
	BY_SIGNAL_FRAME,
	BY_NEAREST_PROLOGUE,
	METHOD_COUNT,
};

/* This is what is known of one pc. The first two members are its key. */
struct cached_rules {
	uint64_t code_id;
	uint64_t offset;
	struct rule *rules[METHOD_COUNT];
	bool tried[METHOD_COUNT];
	enum call_check call_before;
	bool has_traits;
	unsigned int traits;
	uint64_t fingerprint;
};

struct code_stepper {
	GHashTable *cache;
};

/* This is a pc that is being looked at. */
struct place {
	uint64_t pc;
	struct code_reader reader;
	struct cached_rules *cached;
};

static guint hash_key(const void *key)
{
	const struct cached_rules *cached = key;

	return (guint)hash_pair(cached->code_id, cached->offset);
}

static gboolean is_same_key(const void *left, const void *right)
{
	return !memcmp(left, right, offsetof(struct cached_rules, rules));
}

static void free_rules(struct cached_rules *cached)
{
	for (enum method method = 0; method < METHOD_COUNT; method++)
		rule_free(cached->rules[method]);
}

static void free_cached(void *cached)
{
	free_rules(cached);
	g_free(cached);
}

struct code_stepper *code_stepper_new(void)
{
	struct code_stepper *stepper = g_new(struct code_stepper, 1);

	stepper->cache = g_hash_table_new_full(hash_key, is_same_key, free_cached, NULL);
	return stepper;
}

void code_stepper_free(struct code_stepper *stepper)
{
	g_hash_table_unref(stepper->cache);
	g_free(stepper);
}

/* Code that no table vouches for can be replaced at any time, so it is known by its bytes. */
static void forget_if_changed(struct cached_rules *cached, struct code_reader *code)
{
	size_t size;
	const uint8_t *bytes = code_reader_at(code, code->frame->address, FINGERPRINT_SIZE, &size);
	uint64_t fingerprint = hash_bytes((const char *)bytes, MIN(size, FINGERPRINT_SIZE));

	/* A process that has exited has changed nothing. */
	if (!size || fingerprint == cached->fingerprint)
		return;
	free_rules(cached);
	*cached = (struct cached_rules){ .code_id = cached->code_id,
					 .offset = cached->offset,
					 .fingerprint = fingerprint };
}

static struct cached_rules unlisted_key(const struct process *process, uint64_t pc)
{
	return (struct cached_rules){ .code_id = hash_pair(process->pid, process->born_at),
				      .offset = pc };
}

/* A buffered table may list code only as its process exits, when it is too late to read it. */
static void keep_unlisted_rule(struct code_stepper *stepper, struct cached_rules *cached,
			       struct code_reader *code)
{
	struct cached_rules key = unlisted_key(code->process, cached->offset);
	struct cached_rules *unlisted = g_hash_table_lookup(stepper->cache, &key);
	uint8_t byte;

	if (!unlisted || process_read_some(code->process, code->frame->address, &byte, 1))
		return;
	forget_if_changed(unlisted, code);
	cached->rules[BY_EPILOGUE] = g_steal_pointer(&unlisted->rules[BY_EPILOGUE]);
	cached->tried[BY_EPILOGUE] = cached->rules[BY_EPILOGUE];
}

static void place_init(struct place *place, struct code_stepper *stepper,
		       const struct cursor *cursor, const struct frame *frame, uint64_t pc)
{
	struct cached_rules key = unlisted_key(cursor->process, pc);

	place->pc = pc;
	code_reader_init(&place->reader, cursor, frame);
	if (frame_file(frame)) {
		key.code_id = frame_file(frame)->id;
		key.offset = frame->file_address + (pc - frame->address);
	} else if (frame->code) {
		key.code_id = frame->code->id;
	}
	place->cached = g_hash_table_lookup(stepper->cache, &key);
	if (!place->cached) {
		place->cached = g_memdup2(&key, sizeof(key));
		g_hash_table_add(stepper->cache, place->cached);
		if (frame->code && !frame_file(frame))
			keep_unlisted_rule(stepper, place->cached, &place->reader);
	}
	if (!frame_file(frame) && !frame->code)
		forget_if_changed(place->cached, &place->reader);
}

void code_stepper_trim(struct code_stepper *stepper)
{
	if (g_hash_table_size(stepper->cache) > MAX_CACHED_PCS)
		g_hash_table_remove_all(stepper->cache);
}

bool code_stepper_is_return_address(struct code_stepper *stepper, const struct cursor *cursor,
				    uint64_t address)
{
	struct frame frame = frame_locate(cursor->process, address - 1, &cursor->snapshot->moment);
	struct place place;

	if (!frame.mapping)
		return false;
	place_init(&place, stepper, cursor, &frame, address);
	if (place.cached->call_before == CALL_UNREADABLE)
		place.cached->call_before = arch_call_before(&place.reader.code, address);
	/* Once the process has gone, its table's word has to do. */
	return place.cached->call_before == CALL_PRESENT ||
	       (place.cached->call_before == CALL_UNREADABLE && frame.code);
}

static bool is_signal_return(const struct cursor *cursor)
{
	struct frame frame =
		frame_locate(cursor->process, cursor_pc(cursor) - 1, &cursor->snapshot->moment);
	struct code_reader reader;

	code_reader_init(&reader, cursor, &frame);
	return frame_file(&frame) && arch_is_sigreturn(&reader.code, cursor_pc(cursor));
}

enum step code_stepper_try(struct code_stepper *stepper, struct cursor *cursor,
			   const struct rule *rule)
{
	struct cursor caller = *cursor;

	if (rule_apply(rule, &caller) != STEP_CALLER)
		return STEP_FAILED;
	/* A signal interrupts any instruction, on any stack. */
	if (!rule->is_signal_frame &&
	    (cursor_sp(&caller) < cursor_sp(cursor) ||
	     (!code_stepper_is_return_address(stepper, cursor, cursor_pc(&caller)) &&
	      !is_signal_return(&caller))))
		return STEP_FAILED;
	*cursor = caller;
	return STEP_CALLER;
}

/* The bounds of the function are 0 if they are not known. */
static void find_bounds(const struct frame *frame, uint64_t *start, uint64_t *end)
{
	struct native_symbol symbol = { 0 };

	*start = *end = 0;
	if (frame->code) {
		*start = frame->code->start;
		*end = *start + frame->code->size;
	} else if (frame->source == FRAME_NATIVE) {
		native_names_find(frame_file(frame)->names, frame->file_address, &symbol);
		if (symbol.size) {
			*start = frame->address - (frame->file_address - symbol.start);
			*end = *start + symbol.size;
		}
		g_free(symbol.name);
	}
}

/*
 * With no bounds, a path may run through a call that never returns and on to the next function's
 * return, which leaves the stack unaligned.
 */
static struct rule *unbounded_epilogue(struct machine_code *code, uint64_t pc)
{
	struct rule *rule = arch_rule_from_epilogue(code, pc, 0, false);

	if (!rule || arch_rule_is_aligned(rule) || arch_call_before(code, pc) != CALL_PRESENT)
		return rule;

	struct rule *other = arch_rule_from_nearest_prologue(code, pc);

	if (!other)
		return rule;
	rule_free(rule);
	return other;
}

static struct rule *derive_rule(struct place *place, enum method method, bool keeps_frame_pointer)
{
	const struct frame *frame = place->reader.frame;
	struct machine_code *code = &place->reader.code;
	uint64_t pc = place->pc;
	uint64_t start;
	uint64_t end;

	if (method == BY_UNWIND_RECORD)
		return frame->code
			       ? cfi_rule_in_code(frame->code, frame->address - frame->code->start)
			       : NULL;
	if (method == BY_SIGNAL_FRAME)
		return frame_file(frame) ? arch_rule_from_sigreturn(code, pc) : NULL;
	find_bounds(frame, &start, &end);

	bool is_stripped = frame->source == FRAME_NATIVE && !start && !keeps_frame_pointer;

	if (method == BY_NEAREST_PROLOGUE)
		return is_stripped ? arch_rule_from_nearest_prologue(code, pc) : NULL;
	if (method == BY_EPILOGUE && is_stripped)
		return unbounded_epilogue(code, pc);
	if (method == BY_EPILOGUE)
		return arch_rule_from_epilogue(code, pc, end, keeps_frame_pointer);
	if (method == BY_SHIFTED_STACK)
		return start && keeps_frame_pointer && frame_file(frame)
			       ? arch_rule_from_shifted_stack(code, start, end, pc)
			       : NULL;
	return start ? arch_rule_from_prologue(code, start, end, pc) : NULL;
}

static const struct rule *rule_at(struct place *place, enum method method, bool keeps_frame_pointer)
{
	if (!place->cached->tried[method])
		place->cached->rules[method] = derive_rule(place, method, keeps_frame_pointer);
	place->cached->tried[method] = true;
	return place->cached->rules[method];
}

bool code_stepper_find_return(struct code_stepper *stepper, const struct cursor *cursor,
			      const struct frame *frame, uint64_t callers_sp, struct cursor *caller)
{
	struct place place;

	place_init(&place, stepper, cursor, frame, cursor_pc(cursor));
	for (enum method method = 0; method < METHOD_COUNT; method++) {
		const struct rule *rule = rule_at(&place, method, false);

		*caller = *cursor;
		if (rule_apply(rule, caller) == STEP_CALLER && !rule->is_signal_frame &&
		    (callers_sp ? cursor_sp(caller) == callers_sp : arch_rule_is_aligned(rule)))
			return true;
	}
	return false;
}

unsigned int code_stepper_traits(struct code_stepper *stepper, const struct cursor *cursor,
				 const struct frame *frame)
{
	struct place place;

	place_init(&place, stepper, cursor, frame, cursor_pc(cursor));
	if (place.cached->has_traits)
		return place.cached->traits;

	unsigned int traits = arch_code_traits(&place.reader.code, place.pc);

	/* Code in a function that has a frame is no trampoline. */
	for (enum method method = 0; method < METHOD_COUNT && (traits & CODE_IS_TRAMPOLINE);
	     method++) {
		const struct rule *rule = rule_at(&place, method, false);

		if (rule && arch_rule_is_aligned(rule))
			traits &= ~CODE_IS_TRAMPOLINE;
	}
	place.cached->has_traits = true;
	place.cached->traits = traits;
	return traits;
}

/* With no prologue, return or symbol, only the call that led to a function tells its start. */
static enum step step_out_of_endless_leaf(struct code_stepper *stepper, struct cursor *cursor,
					  struct place *place)
{
	const struct mapping *mapping = place->reader.frame->mapping;
	struct rule **rule = &place->cached->rules[BY_NEAREST_PROLOGUE];
	struct cursor caller = *cursor;

	if (*rule || !cursor->was_interrupted || !cursor_step_frameless(&caller) ||
	    cursor_pc(&caller) <= mapping->start || cursor_pc(&caller) > mapping->end)
		return STEP_FAILED;
	*rule = arch_rule_from_call(&place->reader.code, cursor_pc(&caller), place->pc);
	return code_stepper_try(stepper, cursor, *rule);
}

/* Native code may need the exact sp, which only the code of its callee can give. */
static enum step step_by_frame_pointer(struct code_stepper *stepper, struct cursor *cursor,
				       const struct frame *frame)
{
	struct cursor exact = *cursor;
	struct place place;

	if (!cursor_follow_frame_pointer(cursor))
		return STEP_FAILED;
	if (cursor_knows_sp(cursor) ||
	    frame_locate(cursor->process, cursor_pc(cursor) - 1, &cursor->snapshot->moment)
			    .source != FRAME_NATIVE)
		return STEP_CALLER;
	place_init(&place, stepper, &exact, frame, cursor_pc(&exact));
	if (rule_apply(rule_at(&place, BY_PROLOGUE, true), &exact) == STEP_CALLER &&
	    cursor_pc(&exact) == cursor_pc(cursor))
		*cursor = exact;
	return STEP_CALLER;
}

enum step code_stepper_step(struct code_stepper *stepper, struct cursor *cursor,
			    const struct frame *frame, bool keeps_frame_pointer)
{
	struct place place;

	if (keeps_frame_pointer && !cursor->was_interrupted)
		return step_by_frame_pointer(stepper, cursor, frame);
	place_init(&place, stepper, cursor, frame, cursor_pc(cursor));
	for (enum method method = 0; method < METHOD_COUNT; method++) {
		if (code_stepper_try(stepper, cursor, rule_at(&place, method, keeps_frame_pointer)))
			return STEP_CALLER;
	}
	if (!keeps_frame_pointer)
		return frame->source == FRAME_NATIVE
			       ? step_out_of_endless_leaf(stepper, cursor, &place)
			       : STEP_FAILED;

	struct cursor caller = *cursor;

	/* If the function may have no frame yet, the frame pointer may still be its caller's. */
	if (!cursor_step_frameless(&caller) ||
	    code_stepper_is_return_address(stepper, cursor, cursor_pc(&caller)))
		return STEP_FAILED;
	return cursor_follow_frame_pointer(cursor) ? STEP_CALLER : STEP_FAILED;
}
