#include "user/unwind/by_code.h"

#include "user/unwind/cfi.h"
#include "user/unwind/code_rules.h"
#include "user/unwind/entry_code.h"

#define MAX_CACHED_SITES 65536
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

struct site {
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
	GHashTable *sites;
};

static guint hash_site(const void *key)
{
	const struct site *site = key;

	return (guint)hash_pair(site->code_id, site->offset);
}

static gboolean is_same_site(const void *left, const void *right)
{
	return !memcmp(left, right, offsetof(struct site, rules));
}

static void clear_site(struct site *site)
{
	for (enum method method = 0; method < METHOD_COUNT; method++)
		rule_free(site->rules[method]);
}

static void free_site(void *site)
{
	clear_site(site);
	g_free(site);
}

struct code_stepper *code_stepper_new(void)
{
	struct code_stepper *stepper = g_new(struct code_stepper, 1);

	stepper->sites = g_hash_table_new_full(hash_site, is_same_site, free_site, NULL);
	return stepper;
}

void code_stepper_free(struct code_stepper *stepper)
{
	g_hash_table_unref(stepper->sites);
	g_free(stepper);
}

/* Code that no table vouches for can be replaced at any time, so it is known by its bytes. */
static void forget_if_changed(struct site *site, struct code_reader *code)
{
	size_t size;
	const uint8_t *bytes = code_reader_at(code, code->frame->address, FINGERPRINT_SIZE, &size);
	uint64_t fingerprint = hash_bytes((const char *)bytes, MIN(size, FINGERPRINT_SIZE));

	/* A process that has exited has changed nothing. */
	if (!size || fingerprint == site->fingerprint)
		return;
	clear_site(site);
	*site = (struct site){ .code_id = site->code_id,
			       .offset = site->offset,
			       .fingerprint = fingerprint };
}

static struct site unlisted_key(const struct process *process, uint64_t pc)
{
	return (struct site){ .code_id = hash_pair(process->pid, process->born_at), .offset = pc };
}

/* A buffered table may list code only as its process exits, when it is too late to read it. */
static void keep_unlisted_rule(struct code_stepper *stepper, struct site *site,
			       struct code_reader *code)
{
	struct site key = unlisted_key(code->process, site->offset);
	struct site *unlisted = g_hash_table_lookup(stepper->sites, &key);
	uint8_t byte;

	if (!unlisted || process_read_some(code->process, code->frame->address, &byte, 1))
		return;
	forget_if_changed(unlisted, code);
	site->rules[BY_EPILOGUE] = g_steal_pointer(&unlisted->rules[BY_EPILOGUE]);
	site->tried[BY_EPILOGUE] = site->rules[BY_EPILOGUE];
}

static struct site *site_of(struct code_stepper *stepper, struct code_reader *code, uint64_t pc)
{
	const struct frame *frame = code->frame;
	struct site key = unlisted_key(code->process, pc);

	if (frame_file(frame)) {
		key.code_id = frame_file(frame)->id;
		key.offset = frame->file_address + (pc - frame->address);
	} else if (frame->code) {
		key.code_id = frame->code->id;
	}

	struct site *site = g_hash_table_lookup(stepper->sites, &key);

	if (!site) {
		site = g_memdup2(&key, sizeof(key));
		g_hash_table_add(stepper->sites, site);
		if (frame->code && !frame_file(frame))
			keep_unlisted_rule(stepper, site, code);
	}
	if (!frame_file(frame) && !frame->code)
		forget_if_changed(site, code);
	return site;
}

/* Only for the entry points: further in, a site or one of its rules may be in use. */
static void limit_cache(struct code_stepper *stepper)
{
	if (g_hash_table_size(stepper->sites) > MAX_CACHED_SITES)
		g_hash_table_remove_all(stepper->sites);
}

static bool is_return_address(struct code_stepper *stepper, const struct cursor *cursor,
			      uint64_t address)
{
	struct frame frame = frame_locate(cursor->process, address - 1, &cursor->snapshot->moment);
	struct code_reader code;

	if (!frame.mapping)
		return false;
	code_reader_init(&code, cursor, &frame);

	struct site *site = site_of(stepper, &code, address);

	if (site->call_before == CALL_UNREADABLE)
		site->call_before = check_for_call(&code, address);
	/* Once the process has gone, its table's word has to do. */
	return site->call_before == CALL_PRESENT ||
	       (site->call_before == CALL_UNREADABLE && frame.code);
}

static bool is_signal_return(const struct cursor *cursor)
{
	struct frame frame =
		frame_locate(cursor->process, cursor_pc(cursor) - 1, &cursor->snapshot->moment);
	struct code_reader code;

	if (!frame_file(&frame))
		return false;
	code_reader_init(&code, cursor, &frame);
	return code_is_sigreturn(&code, cursor_pc(cursor));
}

static enum step try_rule(struct code_stepper *stepper, struct cursor *cursor,
			  const struct rule *rule)
{
	struct cursor caller = *cursor;

	if (rule_apply(rule, &caller) != STEP_CALLER)
		return STEP_FAILED;
	/* A signal interrupts any instruction, on any stack. */
	if (!rule->is_signal_frame && (cursor_sp(&caller) < cursor_sp(cursor) ||
				       (!is_return_address(stepper, cursor, cursor_pc(&caller)) &&
					!is_signal_return(&caller))))
		return STEP_FAILED;
	*cursor = caller;
	return STEP_CALLER;
}

bool code_stepper_is_return_address(struct code_stepper *stepper, const struct cursor *cursor,
				    uint64_t address)
{
	limit_cache(stepper);
	return is_return_address(stepper, cursor, address);
}

enum step code_stepper_try(struct code_stepper *stepper, struct cursor *cursor,
			   const struct rule *rule)
{
	limit_cache(stepper);
	return try_rule(stepper, cursor, rule);
}

/* Both are 0 if they are not known. */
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
static struct rule *unbounded_epilogue(struct code_reader *code, uint64_t pc)
{
	struct rule *rule = rule_from_epilogue(code, pc, 0, false);

	if (!rule || rule_is_aligned(rule) || check_for_call(code, pc) != CALL_PRESENT)
		return rule;

	struct rule *other = rule_from_nearest_prologue(code, pc);

	if (!other)
		return rule;
	rule_free(rule);
	return other;
}

static struct rule *derive_rule(enum method method, struct code_reader *code, uint64_t pc,
				bool keeps_frame_pointer)
{
	const struct frame *frame = code->frame;
	uint64_t start;
	uint64_t end;

	if (method == BY_UNWIND_RECORD)
		return frame->code
			       ? cfi_rule_in_code(frame->code, frame->address - frame->code->start)
			       : NULL;
	if (method == BY_SIGNAL_FRAME)
		return frame_file(frame) ? rule_from_sigreturn(code, pc) : NULL;
	find_bounds(frame, &start, &end);

	bool is_stripped = frame->source == FRAME_NATIVE && !start && !keeps_frame_pointer;

	if (method == BY_NEAREST_PROLOGUE)
		return is_stripped ? rule_from_nearest_prologue(code, pc) : NULL;
	if (method == BY_EPILOGUE && is_stripped)
		return unbounded_epilogue(code, pc);
	if (method == BY_EPILOGUE)
		return rule_from_epilogue(code, pc, end, keeps_frame_pointer);
	if (method == BY_SHIFTED_STACK)
		return start && keeps_frame_pointer && frame_file(frame)
			       ? rule_from_shifted_stack(code, start, end, pc)
			       : NULL;
	return start ? rule_from_prologue(code, start, end, pc) : NULL;
}

static const struct rule *rule_at(struct site *site, enum method method, struct code_reader *code,
				  uint64_t pc, bool keeps_frame_pointer)
{
	if (!site->tried[method])
		site->rules[method] = derive_rule(method, code, pc, keeps_frame_pointer);
	site->tried[method] = true;
	return site->rules[method];
}

bool code_stepper_find_return(struct code_stepper *stepper, const struct cursor *cursor,
			      const struct frame *frame, uint64_t callers_sp, struct cursor *caller)
{
	struct code_reader code;

	limit_cache(stepper);
	code_reader_init(&code, cursor, frame);

	struct site *site = site_of(stepper, &code, cursor_pc(cursor));

	for (enum method method = 0; method < METHOD_COUNT; method++) {
		const struct rule *rule = rule_at(site, method, &code, cursor_pc(cursor), false);

		*caller = *cursor;
		if (rule_apply(rule, caller) == STEP_CALLER && !rule->is_signal_frame &&
		    (callers_sp ? cursor_sp(caller) == callers_sp : rule_is_aligned(rule)))
			return true;
	}
	return false;
}

static bool has_frame(struct site *site, struct code_reader *code, uint64_t pc)
{
	for (enum method method = 0; method < METHOD_COUNT; method++) {
		const struct rule *rule = rule_at(site, method, code, pc, false);

		if (rule && rule_is_aligned(rule))
			return true;
	}
	return false;
}

unsigned int code_stepper_traits(struct code_stepper *stepper, const struct cursor *cursor,
				 const struct frame *frame)
{
	uint64_t pc = cursor_pc(cursor);
	struct code_reader code;

	limit_cache(stepper);
	code_reader_init(&code, cursor, frame);

	struct site *site = site_of(stepper, &code, pc);

	if (site->has_traits)
		return site->traits;
	site->has_traits = true;
	if (check_for_call(&code, pc) == CALL_ABSENT && code_follows_function(&code, pc) &&
	    !code_is_sigreturn(&code, pc))
		site->traits |= CODE_IS_ENTRY;
	if (code_ends_in_trap(&code, pc))
		site->traits |= CODE_ENDS_IN_TRAP;
	if (code_is_thread_start(&code, pc))
		site->traits |= CODE_STARTS_THREAD;
	if (code_follows_clone(&code, pc))
		site->traits |= CODE_FOLLOWS_CLONE;
	if (code_is_trampoline(&code, pc) && !has_frame(site, &code, pc))
		site->traits |= CODE_IS_TRAMPOLINE;
	return site->traits;
}

static enum step step_by_frame_pointer(struct cursor *cursor)
{
	return cursor_follow_frame_pointer(cursor) ? STEP_CALLER : STEP_FAILED;
}

/* With no prologue, return or symbol, only the call on top of the stack tells where it starts. */
static enum step step_out_of_endless_leaf(struct code_stepper *stepper, struct cursor *cursor,
					  struct site *site, struct code_reader *code)
{
	const struct mapping *mapping = code->frame->mapping;
	struct rule **rule = &site->rules[BY_NEAREST_PROLOGUE];
	uint64_t top;

	if (*rule || !cursor->was_interrupted || !cursor_read(cursor, cursor_sp(cursor), &top) ||
	    top <= mapping->start || top > mapping->end)
		return STEP_FAILED;
	*rule = rule_from_call(code, top, cursor_pc(cursor));
	return try_rule(stepper, cursor, *rule);
}

enum step code_stepper_step(struct code_stepper *stepper, struct cursor *cursor,
			    const struct frame *frame, bool keeps_frame_pointer)
{
	struct code_reader code;
	uint64_t top;

	if (keeps_frame_pointer && !cursor->was_interrupted)
		return step_by_frame_pointer(cursor);
	limit_cache(stepper);
	code_reader_init(&code, cursor, frame);

	struct site *site = site_of(stepper, &code, cursor_pc(cursor));

	for (enum method method = 0; method < METHOD_COUNT; method++) {
		const struct rule *rule =
			rule_at(site, method, &code, cursor_pc(cursor), keeps_frame_pointer);

		if (try_rule(stepper, cursor, rule) == STEP_CALLER)
			return STEP_CALLER;
	}
	if (frame->source == FRAME_NATIVE && !keeps_frame_pointer)
		return step_out_of_endless_leaf(stepper, cursor, site, &code);
	/* With a return address on top of the stack, rbp may well be the caller's still. */
	if (!keeps_frame_pointer || !cursor_read(cursor, cursor_sp(cursor), &top) ||
	    is_return_address(stepper, cursor, top))
		return STEP_FAILED;
	return step_by_frame_pointer(cursor);
}
