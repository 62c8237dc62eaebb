/* Spins at the end of a deep stack: deep FRAMES BYTES_A_FRAME [fiber]. */
#include <alloca.h>
#include <stdlib.h>
#include <ucontext.h>

#include "tests/workloads/workload.h"

#define FIBER_STACK_SIZE (1 << 20)

static uint64_t frames;
static uint64_t frame_size;

static KEEP_FRAME void bottom(void)
{
	spin_for(200);
}

/* NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point */
static KEEP_FRAME void descend(uint64_t depth)
{
	volatile char *locals = alloca(frame_size + 1);

	locals[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		bottom();
}

static KEEP_FRAME void outermost(void)
{
	descend(frames);
}

int main(int argc, char **argv)
{
	static char fiber_stack[FIBER_STACK_SIZE];
	ucontext_t caller;
	ucontext_t fiber;

	if (argc < 3)
		return EXIT_FAILURE;
	frames = strtoull(argv[1], NULL, 10);
	frame_size = strtoull(argv[2], NULL, 10);
	if (argc == 3) {
		outermost();
		return EXIT_SUCCESS;
	}
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = fiber_stack, .ss_size = sizeof(fiber_stack) };
	fiber.uc_link = &caller;
	makecontext(&fiber, outermost, 0);
	return swapcontext(&caller, &fiber);
}
