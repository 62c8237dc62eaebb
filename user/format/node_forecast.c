#include "user/format/node_forecast.h"

#define NODES_PER_SAMPLE 1024

bool node_forecast_is_needed(const struct input_budget *budget, size_t unpacked_size)
{
	return unpacked_size * COST_OF_STACK_NODE > budget_left(budget);
}

void node_forecast_init(struct node_forecast *forecast, struct input_budget *budget)
{
	forecast->budget = budget;
	intern_table_init(&forecast->sampled, sizeof(uint64_t), sizeof(uint64_t));
}

void node_forecast_clear(struct node_forecast *forecast)
{
	intern_table_clear(&forecast->sampled);
}

bool node_forecast_add(struct node_forecast *forecast, uint64_t hash)
{
	if (hash > UINT64_MAX / NODES_PER_SAMPLE)
		return true;
	intern_table_add(&forecast->sampled, &hash);

	uint64_t nodes = (uint64_t)intern_table_count(&forecast->sampled) * NODES_PER_SAMPLE;

	forecast->budget->is_exceeded |= nodes * COST_OF_STACK_NODE > budget_left(forecast->budget);
	return !forecast->budget->is_exceeded;
}
