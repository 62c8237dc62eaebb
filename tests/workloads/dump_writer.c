/* Runs code that only its jitdump's unwind record can step out of, moves it, and runs it again. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#define PAGE 4096UL
#define WRITE(type, value) fwrite(&(type){ value }, sizeof(type), 1, dump)

enum record_type {
	LOAD,
	MOVE,
	LINES,
	CLOSE,
	UNWIND
};

#ifdef __aarch64__
/* mov x9, x30; again: subs x0, x0, #1; b.ne again; br x9 */
static const uint8_t code[16] = "\xe9\x03\x1e\xaa\x00\x04\x00\xf1\xe1\xff\xff\x54\x20\x01\x1f\xd6";
#define LOOP_START 4
#define LOOP_END 12
/* The CFA is sp, and the return address is in x9. */
#define RETURN_COLUMN 30
#define FIRST_ROW 0x0c, 31, 0, 0x09, RETURN_COLUMN, 9
#else
/* pop rax; push 0; dec rdi; jnz to the dec; pop rcx; jmp rax */
static const uint8_t code[16] = "\x58\x6a\x00\x48\xff\xcf\x75\xfb\x59\xff\xe0";
#define LOOP_START 3
#define LOOP_END 8
/* The CFA is rsp + 8, and the return address is in rax. */
#define RETURN_COLUMN 16
#define FIRST_ROW 0x0c, 7, 8, 0x09, RETURN_COLUMN, 0
#endif

static const uint8_t frames[] = {
	/* CIE: relative addresses */
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, RETURN_COLUMN, 1, 0x1b, FIRST_ROW, 0,
	/* FDE: the code lies right before these bytes */
	16, 0, 0, 0, 28, 0, 0, 0, 0xd0, 0xff, 0xff, 0xff, sizeof(code), 0, 0, 0, 0, 0, 0, 0,
	/* The end */
	0, 0, 0, 0
};
static const char name[] = "described";
static const char source[] = "script.src";
static FILE *dump;

static void begin_record(enum record_type type, size_t size)
{
	WRITE(uint32_t, type);
	WRITE(uint32_t, 16 + size);
	WRITE(uint64_t, read_clock(CLOCK_MONOTONIC));
}

static void write_words(const uint64_t *words, size_t count)
{
	fwrite(words, sizeof(*words), count, dump);
}

static void write_line(uint64_t address, uint64_t line)
{
	write_words((uint64_t[]){ address, line }, 2);
	fwrite(source, sizeof(source), 1, dump);
}

static void describe(uint64_t address)
{
	begin_record(LINES, 16 + 3 * (16 + sizeof(source)));
	write_words((uint64_t[]){ address, 3 }, 2);
	write_line(address, 6);
	write_line(address + LOOP_START, 7);
	write_line(address + LOOP_END, 8);

	begin_record(UNWIND, 24 + sizeof(frames));
	write_words((uint64_t[]){ sizeof(frames), 0, 0 }, 3);
	fwrite(frames, sizeof(frames), 1, dump);

	begin_record(LOAD, 40 + sizeof(name) + sizeof(code));
	write_words((uint64_t[]){ 0, address, address, sizeof(code), 1 }, 5);
	fwrite(name, sizeof(name), 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

static inline __attribute__((always_inline)) void run_at(void *place)
{
	void (*function)(uint64_t) = (void (*)(uint64_t))memcpy(place, code, sizeof(code));

	__builtin___clear_cache(place, (char *)place + sizeof(code));
	fflush(dump);
	for (uint64_t end = cpu_time_after(150); cpu_time_after(0) < end;)
		function(400000);
}

static KEEP_FRAME void run_loaded(char *place)
{
	describe((uintptr_t)place);
	run_at(place);
}

static KEEP_FRAME void run_moved(const char *from, char *to)
{
	begin_record(MOVE, 48);
	write_words(
		(uint64_t[]){ 0, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, sizeof(code), 1 },
		6);
	run_at(to);
}

int main(void)
{
	char *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	dump = fopen("any-name", "w+e");
	if (!dump || memory == MAP_FAILED)
		return EXIT_FAILURE;
	fwrite((uint32_t[10]){ 0x4A695444, 1, 40, ELF_MACHINE }, 40, 1, dump);
	fflush(dump);
	if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return EXIT_FAILURE;
	run_loaded(memory);
	run_moved(memory, memory + PAGE / 2);
	begin_record(CLOSE, 0);
	return fclose(dump);
}
