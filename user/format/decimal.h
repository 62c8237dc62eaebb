/* Writes numbers in decimal. A view can have millions, and printf would be most of its time. */
#pragma once

#include "resolve/base/base.h"

#define MAX_DECIMAL_SIZE sizeof("18446744073709551615")

/* Writes the number and the character after it, and gives the place after those. */
static inline char *put_decimal(char *next, uint64_t number, char after)
{
	char *end = next + 1;

	for (uint64_t rest = number; rest >= 10; rest /= 10)
		end++;
	for (char *digit = end; digit > next; number /= 10)
		*--digit = (char)('0' + number % 10);
	*end = after;
	return end + 1;
}
