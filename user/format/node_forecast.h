/*
 * Estimates how many nodes a file's stacks will make, from a sample of their hashes. Making
 * millions of nodes takes seconds, which is too long a wait for a refusal.
 */
#pragma once

#include "user/format/input_budget.h"
#include "user/profile/intern_table.h"

struct node_forecast {
	struct input_budget *budget;
	struct intern_table sampled;
};

/* A node takes a byte at least, so most files cannot exceed their budget this way. */
bool node_forecast_is_needed(const struct input_budget *budget, size_t unpacked_size);

void node_forecast_init(struct node_forecast *forecast, struct input_budget *budget);
void node_forecast_clear(struct node_forecast *forecast);

/* Takes the hash of the frames from a root to a node. Spends nothing until there are too many. */
bool node_forecast_add(struct node_forecast *forecast, uint64_t hash);
