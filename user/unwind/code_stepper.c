#include "user/unwind/code_stepper.h"

#include "user/unwind/cfi.h"
#include "user/unwind/code_rules.h"

#define MAX_CACHED_SITES 65536
#define FINGERPRINT_SIZE 32

enum method {
	BY_UNWIND_RECORD,
	BY_EPILOGUE,
	BY_PROLOGUE,
	BY_SHIFTED_STACK,
	METHOD_COUNT,
};

struct site {
	uint64_t code_id;
	uint64_t offset;
	struct rule *rules[METHOD_COUNT];
	bool tried[METHOD_COUNT];
	enum call_check call_before;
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
	const struct rule *rule = frame_file(&frame)
					  ? cfi_rule_in_file(frame_file(&frame), frame.file_address)
					  : NULL;

	return rule && rule->is_signal_frame;
}

static enum step try_rule(struct code_stepper *stepper, struct cursor *cursor,
			  const struct rule *rule)
{
	struct cursor caller = *cursor;

	if (rule_apply(rule, &caller) != STEP_CALLER || cursor_sp(&caller) < cursor_sp(cursor) ||
	    (!is_return_address(stepper, cursor, cursor_pc(&caller)) && !is_signal_return(&caller)))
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
	find_bounds(frame, &start, &end);
	if (method == BY_EPILOGUE)
		return rule_from_epilogue(code, pc, end, keeps_frame_pointer);
	if (method == BY_SHIFTED_STACK)
		return start && keeps_frame_pointer && frame_file(frame)
			       ? rule_from_shifted_stack(code, start, end, pc)
			       : NULL;
	return start ? rule_from_prologue(code, start, end, pc) : NULL;
}

static enum step step_by_frame_pointer(struct cursor *cursor)
{
	return cursor_follow_frame_pointer(cursor) ? STEP_CALLER : STEP_FAILED;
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
		if (!site->tried[method])
			site->rules[method] =
				derive_rule(method, &code, cursor_pc(cursor), keeps_frame_pointer);
		site->tried[method] = true;
		if (try_rule(stepper, cursor, site->rules[method]) == STEP_CALLER)
			return STEP_CALLER;
	}
	/* With a return address on top of the stack, rbp may well be the caller's still. */
	if (!keeps_frame_pointer || !cursor_read(cursor, cursor_sp(cursor), &top) ||
	    is_return_address(stepper, cursor, top))
		return STEP_FAILED;
	return step_by_frame_pointer(cursor);
}
