#include "user/arch/paths.h"

#define MAX_INSTRUCTIONS 8192

static bool is_inside(const struct exploration *search, uint64_t pc)
{
	return !search->end || (search->start <= pc && pc < search->end);
}

static struct rule *follow_path(struct exploration *search, struct machine *machine,
				goal_function *goal, uint64_t argument)
{
	while (g_hash_table_size(search->visited) < MAX_INSTRUCTIONS &&
	       g_hash_table_add(search->visited, GSIZE_TO_POINTER(machine->pc))) {
		struct machine before = *machine;
		uint64_t target = 0;
		enum flow flow = machine_step(machine, search->code, &target);
		struct rule *rule = goal(&before, machine, flow, argument);
		bool follows_jump = target && (search->may_jump_out || is_inside(search, target));

		if (rule || flow == FLOW_RETURN || flow == FLOW_UNKNOWN)
			return rule;
		if (follows_jump) {
			struct machine *branch = g_memdup2(machine, sizeof(*machine));

			branch->pc = target;
			g_queue_push_head(&search->paths, branch);
		}
		if (flow == FLOW_JUMP || (machine->pc == search->end && search->may_jump_out) ||
		    (machine->pc > search->end && !search->may_jump_out))
			return NULL;
		if (flow == FLOW_CALL) {
			g_queue_push_tail(&search->paths, g_memdup2(machine, sizeof(*machine)));
			return NULL;
		}
	}
	return NULL;
}

struct rule *explore(struct exploration *search, uint64_t pc, goal_function *goal,
		     uint64_t argument)
{
	struct machine first = machine_start(pc);
	struct rule *rule = NULL;

	search->visited = g_hash_table_new(NULL, NULL);
	g_queue_push_head(&search->paths, g_memdup2(&first, sizeof(first)));
	while (!rule && search->paths.length) {
		g_autofree struct machine *machine = g_queue_pop_head(&search->paths);

		rule = follow_path(search, machine, goal, argument);
	}
	g_queue_clear_full(&search->paths, g_free);
	g_hash_table_unref(search->visited);
	return rule;
}
