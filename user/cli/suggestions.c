#include "user/cli/suggestions.h"

#define MAX_WORD_LENGTH 32
#define LETTERS_PER_MISTAKE 3

/* Counts the letters that have to be added, removed or changed, and the pairs to be swapped. */
static size_t edit_distance(const char *first, const char *second)
{
	size_t costs[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1];
	size_t rows = strnlen(first, MAX_WORD_LENGTH);
	size_t columns = strnlen(second, MAX_WORD_LENGTH);

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t cost = i + j;

			if (i && j)
				cost = MIN(MIN(costs[i - 1][j], costs[i][j - 1]) + 1,
					   costs[i - 1][j - 1] + (first[i - 1] != second[j - 1]));
			if (i > 1 && j > 1 && first[i - 1] == second[j - 2] &&
			    first[i - 2] == second[j - 1])
				cost = MIN(cost, costs[i - 2][j - 2] + 1);
			costs[i][j] = cost;
		}
	}
	return costs[rows][columns];
}

const char *nearest_word(const char *typed, const GPtrArray *words)
{
	g_autofree char *lower = g_ascii_strdown(typed, -1);
	size_t least = strlen(typed) / LETTERS_PER_MISTAKE + 1;
	const char *nearest = NULL;

	for (guint i = 0; i < words->len; i++) {
		size_t distance = edit_distance(lower, words->pdata[i]);

		if (distance < least) {
			least = distance;
			nearest = words->pdata[i];
		}
	}
	return nearest;
}
