/*
 * For tools/bench: steady DEPTH ENTRIES. Under that many frames it runs generated functions, of
 * which its perf map lists that many. It works for ever, and writes a byte after each round.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define ENTRY_SIZE 64
#define MAX_HOT_ENTRIES 500
#define ROUND 4000000

#ifdef __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, sp; again: subs x0, x0, #1; b.ne again; ldp; ret */
static const uint32_t counting_down[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
					  0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#else
/* push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret */
static const uint8_t counting_down[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#endif

static uint8_t *code;
static uint64_t hot_entries;
static uint64_t stride;

static KEEP_FRAME void wl_middle(void)
{
	for (uint64_t i = 0;; i++) {
		((void (*)(uint64_t))(code + i % hot_entries * stride))(ROUND);
		if (write(STDOUT_FILENO, ".", 1) != 1)
			return;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP_FRAME void wl_outer(uint64_t depth)
{
	volatile char locals[96] = "";

	if (depth)
		wl_outer(depth - 1);
	else
		wl_middle();
	locals[0]++;
}

static void write_map(uint64_t entries)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "we");

	/* Each line has 83 bytes. */
	for (uint64_t i = 0; map && i < entries; i++)
		fprintf(map,
			"%012" PRIxPTR " 40 JS:*wl_leaf_%08" PRIu64
			" /srv/application/lib/generated/handler.js:1:1\n",
			(uintptr_t)code + i * ENTRY_SIZE, i);
	if (!map || fclose(map))
		exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	uint64_t entries = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;

	code = mmap(NULL, entries * ENTRY_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (!entries || code == MAP_FAILED)
		return EXIT_FAILURE;
	hot_entries = entries < MAX_HOT_ENTRIES ? entries : MAX_HOT_ENTRIES;
	stride = entries / hot_entries * ENTRY_SIZE;
	for (uint64_t i = 0; i < hot_entries; i++)
		memcpy(code + i * stride, counting_down, sizeof(counting_down));
	write_map(entries);
	wl_outer(strtoull(argv[1], NULL, 10));
	return EXIT_SUCCESS;
}
