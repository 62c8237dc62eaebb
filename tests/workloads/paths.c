/*
 * 50,000 call paths: paths MILLISECONDS. A path is its number's five digits, as functions, and then
 * a check digit that exposes a wrong frame. The 10,000 that start with 0 take half of the time.
 */
#include <stdlib.h>

#include "tests/workloads/workload.h"

#define PATHS 50000
#define DIGITS 5
#define STRIDE 7919 /* a prime, so that a short run spreads over all paths */
#define ROUNDS UINT64_C(20000)

typedef void step_function(const unsigned int *digits, uint64_t rounds);

#define EACH_DIGIT(apply)                                                                          \
	apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7) apply(8) apply(9)

static step_function *const steps[20];

#define DEFINE_STEPS(digit)                                                                        \
	static KEEP_FRAME void digit_##digit(const unsigned int *digits, uint64_t rounds)          \
	{                                                                                          \
		steps[*digits](digits + 1, rounds);                                                \
	}                                                                                          \
	static KEEP_FRAME __attribute__((aligned(64))) void check_##digit(                         \
		const unsigned int *digits __attribute__((unused)), uint64_t rounds)               \
	{                                                                                          \
		spin(rounds);                                                                      \
	}
#define LIST_STEPS(digit) [digit] = digit_##digit, [10 + (digit)] = check_##digit,

EACH_DIGIT(DEFINE_STEPS)

static step_function *const steps[20] = { EACH_DIGIT(LIST_STEPS) };

static KEEP_FRAME void walk(unsigned int path)
{
	unsigned int digits[DIGITS + 1];
	unsigned int sum = 0;

	for (int i = DIGITS - 1; i >= 0; i--, path /= 10) {
		digits[i] = path % 10;
		sum += digits[i];
	}
	digits[DIGITS] = 10 + sum % 10;
	steps[digits[0]](digits + 1, digits[0] ? ROUNDS : 4 * ROUNDS);
}

int main(int argc, char **argv)
{
	unsigned int path = 0;

	if (argc != 2)
		return EXIT_FAILURE;
	for (uint64_t end = cpu_time_after(strtoull(argv[1], NULL, 10)); cpu_time_after(0) < end;) {
		for (int i = 0; i < 100; i++, path = (path + STRIDE) % PATHS)
			walk(path);
	}
	return EXIT_SUCCESS;
}
