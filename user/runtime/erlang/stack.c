#include "user/runtime/erlang/stack.h"

#include "user/process/mappings.h"
#include "user/runtime/erlang/reads.h"

#define RETRY_TIME (SECOND / 10)
/* Erlang's own calls leave return addresses whose low bits are 0, which no term has. */
#define RETURN_ALIGNMENT 4

#define SCHEDULER_LOOP "global::process_main"
#define NIF_CALL "global::call_nif_shared"
#define BIF_CALL "global::call_bif_shared"
#define PROCESS_END "erts_beamasm:normal_exit/0"

struct walk {
	struct erlang *erlang;
	struct unwinder *unwinder;
	const struct cursor *cursor;
	struct copies copies;
	struct bytes process; /* the Erlang process's structure; empty if there is none */
	uint64_t epoch;
	uint64_t stack;
	uint64_t piece_start;
	struct bytes piece;
};

/* Where an address is. For code that was purged, `is_code` is all that is known. */
struct place {
	bool is_code;
	struct beam_module *module;
	struct beam_function *function;
};

static bool is_generated(const struct walk *walk, uint64_t address)
{
	struct process *process = walk->erlang->emulator.process;
	struct mapping *mapping =
		address_space_find(&process->space, address, walk->cursor->snapshot->moment.time);

	return mapping && process_check_backing(process, mapping) == BACKING_JIT;
}

static struct place locate(struct walk *walk, uint64_t address)
{
	struct erlang *erlang = walk->erlang;
	struct beam_module *module = beam_cache_find(&erlang->modules, &erlang->emulator,
						     &walk->copies, walk->epoch, address);

	if (!module && beam_module_bytes_from(erlang->stubs.shared, address).size)
		module = erlang->stubs.shared;
	if (!module && beam_module_bytes_from(erlang->stubs.glue, address).size)
		module = erlang->stubs.glue;
	if (!module && !is_generated(walk, address))
		return (struct place){ 0 };
	if (!module && walk->process.size)
		module = beam_cache_load(&erlang->modules, &erlang->emulator, &walk->copies,
					 walk->epoch, address);
	return (struct place){ .is_code = true,
			       .module = module,
			       .function =
				       module ? beam_module_function_at(module, address) : NULL };
}

static bool is_stub(struct place place, const char *name)
{
	return place.function && place.function->is_stub &&
	       (!name || !g_strcmp0(place.function->name, name));
}

static void add_site(struct walk *walk, const struct inline_chain *site, uint64_t address)
{
	struct frame frame = {
		.source = FRAME_RUNTIME,
		.process = walk->erlang->emulator.process,
		.address = address,
		.site = site ? site : marker_site(tier_find(ERLANG_NAME, "beamasm"), UNREAD_NAME),
	};

	unwinder_add_frame(walk->unwinder, &frame);
}

static void add_place(struct walk *walk, struct place place, uint64_t address)
{
	add_site(walk,
		 place.function ? beam_module_site(place.module, &walk->erlang->emulator,
						   place.function, address)
				: NULL,
		 address);
}

/* A NIF or a BIF is jumped to, so only the process's structure tells which one runs. */
static void add_native_function(struct walk *walk)
{
	struct erlang *erlang = walk->erlang;
	struct bytes mfa = copied_at(&walk->copies,
				     word_in(walk->process, erlang->emulator.layout->process_mfa));
	uint64_t identity = hash_bytes(mfa.data, MIN(mfa.size, MFA_SIZE));
	struct interpreted_function *function = function_table_find(erlang->natives, identity);
	g_autofree char *raw_name = NULL;
	g_autofree char *name = function ? NULL : beam_mfa_name(&erlang->emulator, mfa, &raw_name);

	if (name)
		function = function_table_add(erlang->natives, identity,
					      &(struct function_facts){ .name = name });
	add_site(walk, function ? function_site(function, tier_find(ERLANG_NAME, "stub"), 0) : NULL,
		 0);
}

static struct stack_state state_at(const struct walk *walk, struct place place, uint64_t address)
{
	if (!place.function)
		return (struct stack_state){ .frame_size = UNKNOWN_FRAME_SIZE };
	return beam_module_state_at(place.module, place.function, address,
				    walk->erlang->stubs.has_frame_pointers);
}

static bool read_stack(struct walk *walk, uint64_t address, uint64_t *word)
{
	if (address - walk->piece_start >= walk->piece.size) {
		walk->piece_start = address - (address - walk->stack) % PLAN_MAX_COPY_SIZE;
		walk->piece = address >= walk->stack ? copied_at(&walk->copies, walk->piece_start)
						     : (struct bytes){ 0 };
	}
	*word = word_in(walk->piece, address - walk->piece_start);
	return address - walk->piece_start + WORD_SIZE <= walk->piece.size;
}

/* Until a function calls another, its frame can hold the return addresses of earlier calls. */
static uint64_t skip_frame(struct walk *walk, uint64_t slot, struct place place, uint64_t address)
{
	int32_t size = state_at(walk, place, address).frame_size;
	uint64_t word;

	if (size > 0 && read_stack(walk, slot + (uint64_t)size, &word) &&
	    !(word % RETURN_ALIGNMENT) && locate(walk, word).is_code)
		return slot + (uint64_t)size;
	return slot;
}

/* Tracing leaves pointers to the starts of functions on the stack, and returns through glue. */
static bool is_frame(const struct walk *walk, struct place place, uint64_t word, bool is_in_stub)
{
	if (!place.function)
		return place.is_code && !(word % RETURN_ALIGNMENT);
	if (place.module == walk->erlang->stubs.glue)
		return false;
	if (place.function->is_stub)
		return word > place.function->start && is_in_stub;
	return word > place.function->start + (is_in_stub ? 0 : FUNCTION_ENTRY);
}

static enum cause why_cut(const struct walk *walk, uint64_t slot)
{
	if (walk->cursor->snapshot->has_woken)
		return TRUNCATED_THREAD_WOKE;
	if (walk->cursor->snapshot->is_degraded)
		return TRUNCATED_RING_FULL;
	return slot == walk->stack + ERLANG_MAX_STACK_SIZE ? TRUNCATED_TOO_DEEP
							   : TRUNCATED_IN_RUNTIME;
}

/* A call of a stub can leave any address. Once a function's frame is found, there is no such. */
static enum cause add_callers(struct walk *walk, uint64_t slot, bool is_in_stub)
{
	uint64_t end = word_in(walk->process, walk->erlang->emulator.layout->process_heap_end);
	uint64_t word;

	while (slot != end && read_stack(walk, slot, &word)) {
		slot += WORD_SIZE;
		if (word % RETURN_ALIGNMENT && !is_in_stub)
			continue;

		struct place place = locate(walk, word);

		if (is_stub(place, PROCESS_END))
			return CAUSE_NONE;
		if (!is_frame(walk, place, word, is_in_stub))
			continue;
		if (unwinder_frames(walk->unwinder)->len == MAX_STACK_DEPTH)
			return TRUNCATED_TOO_DEEP;
		add_place(walk, place, word - 1);
		if (is_in_stub && !is_stub(place, NULL)) {
			slot = skip_frame(walk, slot, place, word - 1);
			is_in_stub = false;
		}
	}
	/* A process that is ending has returned from its first function. */
	return slot == end && is_in_stub ? CAUSE_NONE : why_cut(walk, slot);
}

static bool is_in_heap(const struct walk *walk, uint64_t address)
{
	const struct erlang_layout *layout = walk->erlang->emulator.layout;

	return address >= word_in(walk->process, layout->process_heap) &&
	       address <= word_in(walk->process, layout->process_heap_end);
}

static bool find_stack_pointer(const struct walk *walk, struct place place, uint64_t address,
			       uint64_t *pointer)
{
	*pointer = cursor_sp(walk->cursor);
	if (is_in_heap(walk, *pointer))
		return true;

	struct stack_state state = state_at(walk, place, address);
	bool is_kept = state.is_kept_in_register &&
		       cursor_get(walk->cursor, erlang_processor.kept_register, pointer);

	/* A stub can be jumped to after the stack has moved, and before it has loaded the register.
	 */
	if (is_kept && (erlang_processor.runs_on_erlang_stack || is_in_heap(walk, *pointer)))
		return true;
	*pointer = word_in(walk->process, PROCESS_STACK_TOP);
	return state.is_on_native_stack && state.is_kept_in_register == is_kept;
}

/* Returns a return address that need not be on the Erlang stack, or 0. */
static uint64_t find_link(const struct walk *walk, struct place place, uint64_t address)
{
	uint64_t link = 0;
	uint64_t base;

	if (erlang_processor.runs_on_erlang_stack)
		return 0;
	if (!is_stub(place, NULL) && !state_at(walk, place, address).is_return_in_register)
		return 0;
	/* The outermost stub has saved the register in the first word of its native frame. */
	if (cursor_get(walk->cursor, erlang_processor.base_register, &base) &&
	    cursor_sp(walk->cursor) < base)
		cursor_read(walk->cursor, base - WORD_SIZE, &link);
	else
		cursor_get(walk->cursor, erlang_processor.link_register, &link);
	return link;
}

static uint64_t next_return_address(struct walk *walk, uint64_t slot)
{
	uint64_t word;

	for (; read_stack(walk, slot, &word); slot += WORD_SIZE) {
		if (!(word % RETURN_ALIGNMENT) && locate(walk, word).is_code)
			return word;
	}
	return 0;
}

/* A stub that was jumped to may have a link that its function has pushed already. */
static enum cause add_linked_callers(struct walk *walk, uint64_t link, uint64_t slot,
				     bool is_in_stub)
{
	struct place place = locate(walk, link);

	if (is_stub(place, PROCESS_END))
		return CAUSE_NONE;
	if (!is_frame(walk, place, link, false) ||
	    (is_in_stub && next_return_address(walk, slot) == link))
		return add_callers(walk, slot, is_in_stub);
	add_place(walk, place, link - 1);
	return add_callers(walk, skip_frame(walk, slot, place, link - 1), false);
}

static enum cause walk_from_code(struct walk *walk, struct place place, uint64_t address)
{
	bool has_called = unwinder_frames(walk->unwinder)->len > 1;
	bool is_in_stub = is_stub(place, NULL);
	uint64_t slot;

	add_place(walk, place, address);
	if (is_stub(place, SCHEDULER_LOOP))
		return CAUSE_NONE;
	if (!walk->process.size)
		return is_in_stub && copied_note(&walk->copies, ERLANG_NAME, NOTE_PROCESS, &slot)
			       ? CAUSE_NONE
			       : TRUNCATED_OTHER_STACK;
	if (!find_stack_pointer(walk, place, address, &slot))
		return TRUNCATED_IN_RUNTIME;
	/* Until the emulator's wrapper has made a call, the MFA may be an earlier one. */
	if (has_called && (is_stub(place, BIF_CALL) || is_stub(place, NIF_CALL)))
		add_native_function(walk);

	uint64_t link = find_link(walk, place, address);

	if (link)
		return add_linked_callers(walk, link, slot, is_in_stub);
	return add_callers(walk, is_in_stub ? slot : skip_frame(walk, slot, place, address),
			   is_in_stub);
}

static bool is_within(const struct erlang *erlang, const struct function_parts *function,
		      const struct frame *frame)
{
	return frame_file(frame) == erlang->build.file &&
	       function_parts_contain(function, frame->file_address);
}

/* A dirty scheduler runs only native code, for a process that has been scheduled out. */
static enum cause walk_from_dirty_loop(struct walk *walk)
{
	const struct erlang *erlang = walk->erlang;
	const GArray *frames = unwinder_frames(walk->unwinder);
	uint64_t pc = word_in(walk->process, erlang->emulator.layout->process_pc);
	struct place place = locate(walk, pc);

	if (frames->len > 1 && is_within(erlang, &erlang->build.dirty_calls,
					 &g_array_index(frames, struct frame, frames->len - 2)))
		add_native_function(walk);
	else if (place.is_code && !is_stub(place, NULL))
		add_place(walk, place, pc);
	return add_callers(walk, word_in(walk->process, PROCESS_STACK_TOP), false);
}

static bool has_stubs(struct erlang *erlang, uint64_t now)
{
	if (erlang->stubs.shared)
		return true;
	if (erlang->stubs_tried_at && now < erlang->stubs_tried_at + RETRY_TIME)
		return false;
	erlang->stubs_tried_at = now;
	return erlang_stubs_read(&erlang->stubs, &erlang->emulator);
}

static void open_copies(struct walk *walk)
{
	uint64_t process;

	walk->copies = copies_open(walk->cursor->snapshot);
	copied_note(&walk->copies, ERLANG_NAME, NOTE_PROCESS, &process);
	copied_note(&walk->copies, ERLANG_NAME, NOTE_STACK, &walk->stack);
	if (copied_note(&walk->copies, ERLANG_NAME, NOTE_EPOCH, &walk->epoch))
		walk->process = copied_at(&walk->copies, process);
	else
		walk->epoch = NO_EPOCH;
}

/* A NIF may have a JIT of its own. */
static bool is_foreign(const struct walk *walk, struct place place)
{
	return !place.module && emulator_epoch(&walk->erlang->emulator) == walk->epoch;
}

static bool take_frame(struct walk *walk, const struct frame *frame, enum cause *truncation)
{
	if (frame->mapping->backing != BACKING_JIT) {
		if (!walk->process.size)
			return false;
		unwinder_add_frame(walk->unwinder, frame);
		*truncation = walk_from_dirty_loop(walk);
		return true;
	}

	struct place place = locate(walk, frame->address);

	if (is_foreign(walk, place))
		return false;
	*truncation = walk_from_code(walk, place, frame->address);
	return true;
}

bool erlang_step(struct erlang *erlang, struct unwinder *unwinder, struct cursor *cursor,
		 struct frame *frame, enum step *step)
{
	if (frame->mapping->backing != BACKING_JIT &&
	    !is_within(erlang, &erlang->build.dirty_loop, frame))
		return false;
	if (!has_stubs(erlang, cursor->snapshot->moment.time))
		return false;

	struct walk walk = { .erlang = erlang, .unwinder = unwinder, .cursor = cursor };
	enum cause truncation = CAUSE_NONE;

	open_copies(&walk);

	bool is_taken = take_frame(&walk, frame, &truncation);

	copies_clear(&walk.copies);
	if (!is_taken)
		return false;
	frame->source = FRAME_HIDDEN;
	unwinder_set_truncation(unwinder, truncation);
	*step = truncation ? STEP_FAILED : STEP_ROOT;
	return true;
}
