/* Known native call chains: native MODE MILLISECONDS [NUMBER]. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static uint64_t milliseconds;
static uint64_t amount;
static char other_stack[65536];

static KEEP_FRAME void wl_leaf(void)
{
	spin_for(milliseconds);
}

static KEEP_FRAME void wl_middle(void)
{
	wl_leaf();
}

static KEEP_FRAME void wl_outer(void)
{
	wl_middle();
}

/* NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point */
static KEEP_FRAME void descend(uint64_t depth)
{
	volatile char locals[40] = { 0 };

	if (depth > 1)
		descend(depth - 1);
	else
		wl_leaf();
	locals[1] = locals[0];
}

static void recurse(void)
{
	descend(amount);
}

static KEEP_FRAME void on_signal(int number __attribute__((unused)))
{
	wl_leaf();
}

static KEEP_FRAME void in_handler(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
}

static void do_nothing(int number __attribute__((unused)))
{
}

static KEEP_FRAME void take_signals(void)
{
	signal(SIGUSR1, do_nothing);
	for (uint64_t end = cpu_time_after(milliseconds); cpu_time_after(0) < end;)
		raise(SIGUSR1);
}

static KEEP_FRAME void read_the_clock(void)
{
	for (uint64_t end = cpu_time_after(milliseconds); cpu_time_after(0) < end;) {
		for (int i = 0; i < 10000; i++)
			read_clock(CLOCK_MONOTONIC);
	}
}

static KEEP_FRAME void read_zeroes(void)
{
	int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	for (uint64_t end = cpu_time_after(milliseconds); cpu_time_after(0) < end;) {
		for (int i = 0; i < 100; i++) {
			if (read(fd, other_stack, sizeof(other_stack)) < 0)
				abort();
		}
	}
}

static KEEP_FRAME void touch_pages(void)
{
	for (uint64_t end = cpu_time_after(milliseconds); cpu_time_after(0) < end;) {
		size_t size = 1 << 20;
		char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (size_t offset = 0; offset < size; offset += 4096)
			pages[offset] = 1;
		munmap(pages, size);
	}
}

static KEEP_FRAME void *worker(void *context)
{
	pthread_setname_np(pthread_self(), "worker");
	wl_outer();
	return context;
}

static void in_two_threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	wl_outer();
	pthread_join(thread, NULL);
}

static void in_fiber(void)
{
	ucontext_t caller;
	ucontext_t fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	fiber.uc_link = &caller;
	makecontext(&fiber, wl_outer, 0);
	swapcontext(&caller, &fiber);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "chain", wl_outer },	       { "recurse", recurse },
		{ "signal", in_handler },      { "clock", read_the_clock },
		{ "kernel", read_zeroes },     { "faults", touch_pages },
		{ "threads", in_two_threads }, { "fiber", in_fiber },
		{ "signals", take_signals },
	};

	if (argc < 3)
		return EXIT_FAILURE;
	milliseconds = strtoull(argv[2], NULL, 10);
	amount = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(modes[i].name, argv[1])) {
			modes[i].run();
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
