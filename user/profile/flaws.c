#include "user/profile/flaws.h"

#include "user/profile/interpreters.h"

/* What a frame does to the flaws of its callers. */
struct traits {
	struct flaws adds;
	struct flaws clears;
	/* CPython's frame for a function calls the interpreter loop that runs it. */
	bool names_loop;
	struct interpreter_part part;
};

void flaw_finder_init(struct flaw_finder *finder, const struct profile *profile)
{
	*finder = (struct flaw_finder){
		.profile = profile,
		.by_stack = g_array_new(FALSE, TRUE, sizeof(struct flaws)),
		.by_location = g_array_new(FALSE, FALSE, sizeof(struct traits)),
	};
	g_array_set_size(finder->by_stack, EMPTY_STACK + 1);
}

void flaw_finder_clear(struct flaw_finder *finder)
{
	g_clear_pointer(&finder->by_stack, g_array_unref);
	g_clear_pointer(&finder->by_location, g_array_unref);
}

const char *rare_stacks_name(struct flaws flaws)
{
	static const char *const names[] = {
		RARE_STACKS_PREFIX "]",
		RARE_STACKS_PREFIX ", truncated]",
		RARE_STACKS_PREFIX ", unnamed]",
		RARE_STACKS_PREFIX ", truncated, unnamed]",
		RARE_STACKS_PREFIX ", inexact]",
		RARE_STACKS_PREFIX ", truncated, inexact]",
		RARE_STACKS_PREFIX ", unnamed, inexact]",
		RARE_STACKS_PREFIX ", truncated, unnamed, inexact]",
	};

	return names[flaws.is_truncated + 2 * (flaws.has_unnamed_code || flaws.hides_function) +
		     4 * flaws.is_inexact];
}

/* The marker says all that is to be said of the frames that it stands for. */
static struct traits traits_of_merge(const char *name)
{
	struct traits traits = { .names_loop = true };

	traits.adds.is_truncated = strstr(name, "truncated");
	traits.adds.has_unnamed_code = strstr(name, "unnamed");
	traits.adds.is_inexact = strstr(name, "inexact");
	traits.adds.is_merged = true;
	traits.adds.has_language_frame = true;
	traits.clears.hides_function = true;
	return traits;
}

static bool is_marker(const struct function *function, const char *name)
{
	return *function->name == *name && !strcmp(function->name, name);
}

static struct traits find_traits(const struct profile *profile, uint32_t number)
{
	const struct location *location = profile_location(profile, number);
	const struct function *function = profile_outer_function(profile, number);
	const struct module *module = profile_module(profile, location->module);
	struct traits traits = { 0 };

	if (!function)
		return traits;
	if (g_str_has_prefix(function->name, RARE_STACKS_PREFIX))
		return traits_of_merge(function->name);
	traits.adds.is_truncated = is_marker(function, TRUNCATED_NAME);
	traits.adds.has_unnamed_code = is_marker(function, UNNAMED_JIT_NAME) ||
				       is_marker(function, UNREAD_NAME) ||
				       is_marker(function, UNREAD_WAIT_NAME);
	for (uint32_t i = 0; i < location->line_count; i++) {
		uint32_t inner = profile_lines(profile, location)[i].function;

		traits.adds.is_inexact |= is_marker(profile_function(profile, inner), INLINED_NAME);
	}
	traits.part = interpreter_part_of(module, function->name);
	if (module->kind == MODULE_JIT) {
		enum tier_level level = module->tier->level;

		/* A runtime has seen that this call of its loop runs no function yet. */
		if (level == TIER_STUB && traits.part.role == ROLE_LOOP && *function->name != '[')
			traits.part.role = ROLE_NONE;

		bool is_of_language = level != TIER_STUB && level != TIER_REGEXP &&
				      traits.part.role == ROLE_NONE &&
				      !g_str_has_prefix(function->name, "BytecodeHandler:");

		traits.adds.has_language_frame = is_of_language;
		traits.clears.hides_function = is_of_language;
		traits.names_loop = is_of_language && !strcmp(module->tier->runtime, "cpython");
	}
	return traits;
}

static void find_new_traits(struct flaw_finder *finder, uint32_t location)
{
	while (finder->by_location->len <= location) {
		struct traits traits = find_traits(finder->profile, finder->by_location->len);

		g_array_append_val(finder->by_location, traits);
	}
}

static inline const struct traits *traits_of(struct flaw_finder *finder, uint32_t location)
{
	if (location >= finder->by_location->len)
		find_new_traits(finder, location);
	return &g_array_index(finder->by_location, struct traits, location);
}

static bool is_named_by(struct flaw_finder *finder, uint32_t caller)
{
	return caller != EMPTY_STACK &&
	       traits_of(finder, profile_stack(finder->profile, caller)->location)->names_loop;
}

static struct flaws enter_interpreter(struct flaw_finder *finder, struct flaws flaws,
				      const struct stack_node *node, struct interpreter_part part)
{
	if ((part.role == ROLE_ENTRY && !flaws.has_language_frame) ||
	    (part.role == ROLE_LOOP && !is_named_by(finder, node->caller))) {
		flaws.hides_function = true;
		flaws.interpreter = part.interpreter;
	}
	return flaws;
}

/* A caller's node always comes before its callees'. */
static void find_new_flaws(struct flaw_finder *finder, uint32_t last)
{
	uint32_t first = finder->by_stack->len;
	struct flaws *all = (struct flaws *)g_array_set_size(finder->by_stack, last + 1)->data;

	for (uint32_t i = first; i <= last; i++) {
		const struct stack_node *node = profile_stack(finder->profile, i);
		const struct traits *traits = traits_of(finder, node->location);

		all[i].bits = (all[node->caller].bits | traits->adds.bits) &
			      (uint16_t)~traits->clears.bits;
		if (traits->part.role != ROLE_NONE)
			all[i] = enter_interpreter(finder, all[i], node, traits->part);
	}
}

struct flaws flaws_of(struct flaw_finder *finder, const struct sample *sample)
{
	if (finder->by_stack->len <= sample->stack)
		find_new_flaws(finder, sample->stack);

	struct flaws flaws = g_array_index(finder->by_stack, struct flaws, sample->stack);
	const struct thread *thread = profile_thread(finder->profile, sample->thread);

	/* Folded stacks and other tools' profiles do not tell which frames are the language's. */
	if (flaws.hides_function && !thread->tid && strcmp(thread->name, RARE_THREADS_NAME) != 0)
		flaws.hides_function = false;
	return flaws;
}
