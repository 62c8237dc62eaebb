#include "user/profile/flaws.h"

#include "user/profile/interpreters.h"

struct traits {
	bool is_truncation : 1;
	bool is_unnamed : 1;
	bool is_inexact : 1;
	bool is_of_language : 1;
	/* CPython's frame for a function calls the interpreter loop that runs it. */
	bool names_loop : 1;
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

static struct traits find_traits(const struct profile *profile, uint32_t number)
{
	const struct location *location = profile_location(profile, number);
	const struct function *function = profile_outer_function(profile, number);
	const struct module *module = profile_module(profile, location->module);
	struct traits traits = { 0 };

	if (!function)
		return traits;
	traits.is_truncation = !strcmp(function->name, TRUNCATED_NAME);
	traits.is_unnamed = !strcmp(function->name, UNNAMED_JIT_NAME);
	for (uint32_t i = 0; i < location->line_count; i++) {
		uint32_t inner = profile_lines(profile, location)[i].function;

		traits.is_inexact |= !strcmp(profile_function(profile, inner)->name, INLINED_NAME);
	}
	traits.part = interpreter_part_of(module, function->name);
	if (module->kind == MODULE_JIT) {
		enum tier_level level = module->tier->level;

		traits.is_of_language = level != TIER_STUB && level != TIER_REGEXP &&
					traits.part.role == ROLE_NONE &&
					!g_str_has_prefix(function->name, "BytecodeHandler:");
		traits.names_loop =
			traits.is_of_language && !strcmp(module->tier->runtime, "cpython");
	}
	return traits;
}

static struct traits traits_of(struct flaw_finder *finder, uint32_t location)
{
	while (finder->by_location->len <= location) {
		struct traits traits = find_traits(finder->profile, finder->by_location->len);

		g_array_append_val(finder->by_location, traits);
	}
	return g_array_index(finder->by_location, struct traits, location);
}

static bool is_named_by(struct flaw_finder *finder, uint32_t caller)
{
	return caller != EMPTY_STACK &&
	       traits_of(finder, profile_stack(finder->profile, caller)->location).names_loop;
}

static struct flaws find_flaws(struct flaw_finder *finder, const struct stack_node *node)
{
	struct flaws flaws = g_array_index(finder->by_stack, struct flaws, node->caller);
	struct traits traits = traits_of(finder, node->location);

	flaws.is_truncated |= traits.is_truncation;
	flaws.has_unnamed_code |= traits.is_unnamed;
	flaws.is_inexact |= traits.is_inexact;
	if (traits.is_of_language) {
		flaws.has_language_frame = true;
		flaws.hides_function = false;
	} else if ((traits.part.role == ROLE_ENTRY && !flaws.has_language_frame) ||
		   (traits.part.role == ROLE_LOOP && !is_named_by(finder, node->caller))) {
		flaws.hides_function = true;
		flaws.interpreter = traits.part.interpreter;
	}
	return flaws;
}

struct flaws flaws_of(struct flaw_finder *finder, const struct sample *sample)
{
	/* A caller's node always comes before its callees'. */
	while (finder->by_stack->len <= sample->stack) {
		struct flaws flaws =
			find_flaws(finder, profile_stack(finder->profile, finder->by_stack->len));

		g_array_append_val(finder->by_stack, flaws);
	}

	struct flaws flaws = g_array_index(finder->by_stack, struct flaws, sample->stack);

	/* Folded stacks and other tools' profiles do not tell which frames are the language's. */
	if (!profile_thread(finder->profile, sample->thread)->tid)
		flaws.hides_function = false;
	return flaws;
}
