#include "user/runtime/dotnet/stepper.h"

#include "resolve/names/jit_names.h"
#include "user/runtime/dotnet/code.h"
#include "user/runtime/dotnet/processor.h"
#include "user/runtime/interpreter/functions.h"
#include "user/unwind/code_reader.h"

#define MAX_EPILOGUE_SIZE 24
#define SITE_SIZE 384
#define OWN_MEMORY "/memfd:doublemapper"

/* This is a pc at which code was interrupted, or a call in it. */
struct code_site {
	const struct managed_code *code;
	struct rule *rule;	    /* or NULL */
	struct inline_chain *chain; /* or NULL */
};

void code_site_free(struct code_site *site)
{
	rule_free(site->rule);
	g_free(site->chain);
	g_free(site);
}

static struct inline_chain *chain_new(const struct managed_code *code, const struct frame *frame)
{
	uint64_t address = frame->address;
	const struct code_place *place = &code->place;
	const char *name = place->size	      ? code->names.shown
			   : place->stub_name ? place->stub_name
					      : "stub";

	if (!name)
		return NULL;

	/* A perf map that the user has turned on tells the tier in every version. */
	bool takes_listed_tier = code->tier->level == TIER_UNKNOWN && frame->code &&
				 frame->code->start == place->method_start;
	struct inline_chain *chain = inline_chain_new(
		takes_listed_tier ? jit_name_tier(frame->code) : code->tier, address, 1);

	chain->code_start = place->method_start;
	chain->code_size = place->method_size;
	chain->functions[0] = (struct source_function){
		.name = name,
		.raw_name = code->names.raw,
		.file = code->source.file,
		.start_line = code->source.first_line,
		.line = code_line_at(code, address),
	};
	return chain;
}

static struct rule *derive_rule(const struct managed_code *code, const struct cursor *cursor,
				const struct frame *frame)
{
	const struct code_place *place = &code->place;
	uint64_t pc = cursor_pc(cursor);
	struct rule *rule = NULL;

	if (cursor->was_interrupted) {
		struct code_reader reader;
		struct bytes next;

		code_reader_init(&reader, cursor, &(struct frame){ .address = frame->address });
		next.data = code_reader_at(&reader, pc, MAX_EPILOGUE_SIZE, &next.size);
		if (!next.size)
			return NULL;
		rule = dotnet_rule_in_epilogue(next, pc, place->start, place->start + place->size);
	}
	return rule ? rule : dotnet_rule_in_body(code->unwind_info, pc - place->start);
}

/*
 * The runtime does not list its write barriers, which are in memory of its own. No stub calls, so a
 * caller that seems to be one was in code that has been freed.
 */
static bool was_in_stub(const struct code_place *place, const struct cursor *cursor,
			const struct frame *frame)
{
	return (place->kind == CODE_STUB || g_str_has_prefix(frame->mapping->path, OWN_MEMORY)) &&
	       cursor->was_interrupted && code_is_as_sampled(cursor);
}

static const struct code_site *find_site(struct clr *clr, const struct cursor *cursor,
					 const struct frame *frame)
{
	void *key = GSIZE_TO_POINTER(frame->address * 2 + cursor->was_interrupted);
	struct code_site *site = g_hash_table_lookup(clr->site_at, key);

	if (site && code_has_lasted(clr, site->code))
		return site;

	const struct managed_code *code = code_find(clr, frame->address);

	if (!code || (!code->place.size && !was_in_stub(&code->place, cursor, frame)))
		return NULL;
	site = g_new(struct code_site, 1);
	*site = (struct code_site){
		.code = code,
		.rule = code->place.size ? derive_rule(code, cursor, frame) : NULL,
		.chain = chain_new(code, frame),
	};
	clr->cached_size += SITE_SIZE;
	g_ptr_array_add(clr->sites, site);
	/* A stub that may be freed has no lease, and a rule may come from newer code's bytes. */
	if (code->lease ? !code_may_be_newer(clr, code) : !code->place.may_be_freed)
		g_hash_table_insert(clr->site_at, key, site);
	return site;
}

static void give_name(const struct clr *clr, const struct code_site *site,
		      const struct managed_code *callee, struct frame *frame)
{
	const struct code_place *place = &site->code->place;
	bool is_known = site->chain && !code_may_be_newer(clr, site->code);

	/* A table has more exact names for stubs, and knows when code came. */
	if (frame->source == FRAME_TABLE && (!is_known || !place->size))
		return;
	frame->source = FRAME_RUNTIME;
	frame->site = is_known ? site->chain : marker_site(site->code->tier, UNREAD_NAME);
	frame->code = NULL;
	frame->may_change = false;
	/* A method calls its own finally block, which has already stood for it. */
	if (callee && callee->place.start != callee->place.method_start && place->method &&
	    callee->place.method_start == place->method_start)
		frame->source = FRAME_HIDDEN;
}

static enum step leave(const struct clr *clr, const struct code_site *site,
		       struct unwinder *unwinder, struct cursor *cursor)
{
	struct code_stepper *stepper = unwinder_code_stepper(unwinder);

	if (!site->code->place.size)
		return dotnet_leave_stub(stepper, cursor);
	if (!code_may_be_newer(clr, site->code))
		return rule_apply(site->rule, cursor);
	if (cursor->was_interrupted && !code_is_as_sampled(cursor))
		return STEP_FAILED;
	return code_stepper_try(stepper, cursor, site->rule);
}

bool clr_step(void *state, struct unwinder *unwinder, struct cursor *cursor, struct frame *frame,
	      enum step *step)
{
	struct clr *clr = state;
	const struct managed_code *callee =
		clr->callers_sp == cursor_sp(cursor) ? clr->callee : NULL;

	if (!clr->range_map)
		return false;
	if (frame->source == FRAME_NATIVE) {
		/* To stop a thread, the collector replaces a return address with a function's
		 * start. */
		if (!callee || code_stepper_is_return_address(unwinder_code_stepper(unwinder),
							      cursor, cursor_pc(cursor)))
			return false;
		frame->source = FRAME_HIDDEN;
		unwinder_set_truncation(unwinder, TRUNCATED_IN_RUNTIME);
		*step = STEP_FAILED;
		return true;
	}

	const struct code_site *site = find_site(clr, cursor, frame);

	if (!site)
		return false;
	*step = leave(clr, site, unwinder, cursor);
	give_name(clr, site, callee, frame);
	clr->has_run_managed_code = true;
	clr->callee = site->code;
	clr->callers_sp = cursor_sp(cursor);
	return true;
}
