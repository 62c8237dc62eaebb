/* A burst of page faults between two trickles. */
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096L
#define TRICKLE 300
#define BURST 40000

static volatile char *next;

static inline __attribute__((always_inline)) void touch(int pages, useconds_t pause)
{
	for (int i = 0; i < pages; i++, next += PAGE) {
		*next = 1;
		if (pause)
			usleep(pause);
	}
}

static __attribute__((noinline)) void before(void)
{
	touch(TRICKLE, 1000);
}

static __attribute__((noinline)) void burst(void)
{
	touch(BURST, 0);
}

/* Just after a burst, a rare sample has a large weight: right on average, but not in each run. */
static __attribute__((noinline)) void after(void)
{
	usleep(20000);
	touch(TRICKLE, 1000);
}

int main(void)
{
	size_t size = (BURST + 2 * TRICKLE) * PAGE;
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	madvise(pages, size, MADV_NOHUGEPAGE);
	next = pages;
	before();
	burst();
	after();
	return 0;
}
