/* Moves its code into anonymous memory, as for huge pages, and spins there: remapped all|part */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#define PAGE 4096UL

extern char text_end[] __asm__("etext");
extern char text_start[] __asm__("_init");

static KEEP_FRAME __attribute__((aligned(PAGE))) void moved_leaf(void)
{
	spin_for(100000);
}

static KEEP_FRAME __attribute__((aligned(PAGE))) void moved_caller(void)
{
	moved_leaf();
}

int main(int argc, char **argv)
{
	bool moves_all = argc > 1 && !strcmp(argv[1], "all");
	char *start = moves_all ? text_start - (uintptr_t)text_start % PAGE : (char *)moved_leaf;
	size_t size = moves_all ? (size_t)(text_end - start) : PAGE;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED ||
	    mprotect(memcpy(copy, start, size), size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
		return EXIT_FAILURE;
	moved_caller();
	return EXIT_SUCCESS;
}
