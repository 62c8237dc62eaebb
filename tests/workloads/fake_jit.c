/*
 * A JIT that does what its arguments say, one word after another; see the table at the end. Its
 * code lies in slots of 0x100 bytes from 0x10000000 on, and times are milliseconds of CPU.
 */
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define CODE_ADDRESS 0x10000000UL
#define SCATTER_ADDRESS 0x400000000000UL
#define CODE_SIZE 0x10000UL
#define SLOT_SIZE 0x100UL
#define GENERATIONS 4
#define FLOODED_ADDRESSES 10000

typedef void generated_function(uint64_t rounds, void (*callee)(uint64_t));

struct shape {
	const char *name;
	const char *bytes;
	size_t size;
};

#define SHAPE(name, bytes)                                                                         \
	{                                                                                          \
		name, bytes, sizeof(bytes) - 1                                                     \
	}
#ifdef __aarch64__
#define COUNT_DOWN "\x00\x04\x00\xf1\xe1\xff\xff\x54" /* subs x0, x0, #1; b.ne to the subs */
#define ENTER "\xfd\x7b\xbe\xa9\xfd\x03\x00\x91"      /* stp x29, x30, [sp, #-32]!; mov x29, sp */
#define LEAVE "\xfd\x7b\xc2\xa8\xc0\x03\x5f\xd6"      /* ldp x29, x30, [sp], #32; ret */
#define CALL "\x20\x00\x3f\xd6"			      /* blr x1 */

static const struct shape shapes[] = {
	SHAPE("framed", ENTER COUNT_DOWN LEAVE),
	SHAPE("framed-caller", ENTER CALL LEAVE),
	/* stp x29, x30, [sp, #-32]!; mov x29, #0 */
	SHAPE("frameless-caller", "\xfd\x7b\xbe\xa9\x1d\x00\x80\xd2" CALL LEAVE),
	/* mov x9, x30; mov x30, #0; count down; br x9: its return address is in no usual place */
	SHAPE("opaque", "\xe9\x03\x1e\xaa\x1e\x00\x80\xd2" COUNT_DOWN "\x20\x01\x1f\xd6"),
};
#else
#define COUNT_DOWN "\x48\xff\xcf\x75\xfb" /* dec rdi; jnz to the dec */

static const struct shape shapes[] = {
	/* push rbp; mov rbp, rsp; count down; pop rbp; ret */
	SHAPE("framed", "\x55\x48\x89\xe5" COUNT_DOWN "\x5d\xc3"),
	/* push rbp; mov rbp, rsp; call rsi; pop rbp; ret */
	SHAPE("framed-caller", "\x55\x48\x89\xe5\xff\xd6\x5d\xc3"),
	/* push rbx; push rbp; sub rsp, 0x28; xor ebp, ebp; call rsi; add rsp, 0x28; pops; ret */
	SHAPE("frameless-caller",
	      "\x53\x55\x48\x83\xec\x28\x31\xed\xff\xd6\x48\x83\xc4\x28\x5d\x5b\xc3"),
	/* pop rax; push 0; count down; pop rcx; jmp rax: its return address is not on the stack */
	SHAPE("opaque", "\x58\x6a\x00" COUNT_DOWN "\x59\xff\xe0"),
};
#endif

static const struct shape *shape = &shapes[0];
static char *executable;
static char *writable;
static FILE *map;
static FILE *dump;
static bool is_buffered;

static void require(bool condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static void use_memory(char **words)
{
	bool is_memfd = !strcmp(words[0], "memfd");
	int fd = is_memfd ? memfd_create("doublemapper", 0) : -1;
	int sharing = strcmp(words[0], "private") ? MAP_SHARED : MAP_PRIVATE;

	require(!is_memfd || !ftruncate(fd, CODE_SIZE), "memfd");
	executable = mmap((void *)CODE_ADDRESS, CODE_SIZE,
			  PROT_READ | PROT_EXEC | (is_memfd ? 0 : PROT_WRITE),
			  MAP_FIXED | sharing | (is_memfd ? 0 : MAP_ANONYMOUS), fd, 0);
	writable = is_memfd ? mmap(NULL, CODE_SIZE, PROT_WRITE, MAP_SHARED, fd, 0) : executable;
	require(executable != MAP_FAILED && writable != MAP_FAILED, "mmap");
}

static void use_file(char **words)
{
	int fd = open(words[0], O_RDONLY | O_CLOEXEC);

	executable = writable =
		mmap((void *)CODE_ADDRESS, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_FIXED | MAP_PRIVATE, fd, 0);
	require(executable != MAP_FAILED && !close(fd), words[0]);
}

static void scatter(char **words)
{
	for (uint64_t i = 0; i < number(words[0]); i++) {
		void *page =
			mmap((char *)SCATTER_ADDRESS - i * 2 * (uint64_t)getpagesize(), 4096,
			     PROT_READ | PROT_EXEC, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		require(page != MAP_FAILED && !munmap(page, 4096), "scatter");
	}
}

static void use_shape(char **words)
{
	for (shape = shapes; strcmp(shape->name, words[0]) != 0; shape++)
		require(shape + 1 < shapes + sizeof(shapes) / sizeof(*shapes), "shape");
}

static void use_buffering(char **words __attribute__((unused)))
{
	is_buffered = true;
}

static void open_map(char **words)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/perf-%d.map", words[0], getpid());
	map = fopen(path, "ae");
	require(map, path);
}

static void pad_map(char **words)
{
	for (uint64_t i = 0; i < number(words[0]); i++) {
		require(!fseek(map, 0, SEEK_END) &&
				!ftruncate(fileno(map), ftell(map) + (off_t)number(words[1])),
			"pad");
		fputc('\n', map);
	}
	fflush(map);
}

static void open_dump(char **words)
{
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header = { 0x4A695444, 1, sizeof(header), ELF_MACHINE, 0, (uint32_t)getpid(), 0, 0 };

	dump = fopen(words[0], "w+e");
	require(dump && fwrite(&header, sizeof(header), 1, dump) && !fflush(dump), words[0]);
	require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED,
		"mmap");
}

static void emit_slot(uint64_t slot)
{
	if (!executable)
		use_memory((char *[]){ "private" });
	memcpy(writable + slot * SLOT_SIZE, shape->bytes, shape->size);
	__builtin___clear_cache(executable + slot * SLOT_SIZE, executable + (slot + 1) * SLOT_SIZE);
}

static void dump_load(uint64_t address, const char *name)
{
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t vma, address, code_size, index;
	} load = { .size = (uint32_t)(sizeof(load) + strlen(name) + 1 + shape->size),
		   .time = read_clock(CLOCK_MONOTONIC),
		   .vma = address,
		   .address = address,
		   .code_size = shape->size };

	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(shape->bytes, shape->size, 1, dump);
}

static void compile_slot(uint64_t slot, const char *name)
{
	uint64_t address = CODE_ADDRESS + slot * SLOT_SIZE;

	emit_slot(slot);
	if (!map && !dump)
		open_map((char *[]){ "/tmp" });
	if (dump)
		dump_load(address, name);
	else
		fprintf(map, "%lx %zx %s\n", address, shape->size, name);
	if (!is_buffered)
		fflush(NULL);
}

static void emit(char **words)
{
	emit_slot(number(words[0]));
}

static void compile(char **words)
{
	compile_slot(number(words[0]), words[1]);
}

static KEEP_FRAME void native_leaf(uint64_t rounds)
{
	spin(rounds / 4);
}

static inline __attribute__((always_inline)) void run_slot(uint64_t slot, uint64_t milliseconds)
{
	generated_function *function = (generated_function *)(executable + slot * SLOT_SIZE);

	for (uint64_t end = cpu_time_after(milliseconds); cpu_time_after(0) < end;)
		function(400000, native_leaf);
}

static KEEP_FRAME void run(char **words)
{
	run_slot(number(words[0]), number(words[1]));
}

/* The caller's name says which code was running, whatever the profiler makes of its address. */
#define DEFINE_CALLER(generation)                                                                  \
	static KEEP_FRAME void call_gen_##generation(uint64_t milliseconds)                        \
	{                                                                                          \
		run_slot(0, milliseconds);                                                         \
	}

DEFINE_CALLER(0)
DEFINE_CALLER(1)
DEFINE_CALLER(2)
DEFINE_CALLER(3)

static inline __attribute__((always_inline)) void run_generation(uint64_t round,
								 uint64_t milliseconds)
{
	static void (*const callers[GENERATIONS])(uint64_t) = { call_gen_0, call_gen_1, call_gen_2,
								call_gen_3 };
	char name[16];

	snprintf(name, sizeof(name), "gen_%lu", round % GENERATIONS);
	compile_slot(0, name);
	callers[round % GENERATIONS](milliseconds);
}

static void churn(char **words)
{
	for (uint64_t i = 0; i < number(words[0]); i++)
		run_generation(i, number(words[1]));
}

static void flood(char **words)
{
	for (uint64_t i = 0; i < number(words[0]); i++) {
		run_generation(i, number(words[1]));
		for (uint64_t j = 1; j < FLOODED_ADDRESSES; j++)
			fprintf(map, "%lx 4 cold_%lu_%lu\n", CODE_ADDRESS + SLOT_SIZE + 4 * j, i,
				j);
		fflush(map);
		usleep((useconds_t)number(words[2]) * 1000);
	}
}

static void run_shell(char **words)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(execl("/bin/sh", "sh", "-c", words[0], (char *)NULL));
	require(waitpid(child, &status, 0) == child && !status, words[0]);
}

static void rename_thread(char **words)
{
	pthread_setname_np(pthread_self(), words[0]);
}

static KEEP_FRAME void spin_natively(char **words)
{
	spin_for(number(words[0]));
}

static void pause_for(char **words)
{
	usleep((useconds_t)number(words[0]) * 1000);
}

static void create_file(char **words)
{
	require(!close(open(words[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0644)), words[0]);
}

static void await_file(char **words)
{
	while (access(words[0], F_OK))
		usleep(10000);
}

static void execute(char **words)
{
	require(execv(words[0], words) == 0, words[0]);
}

static void wait_for_children(char **words __attribute__((unused)))
{
	while (wait(NULL) > 0)
		continue;
}

static const struct verb {
	const char *name;
	int operands;
	void (*act)(char **words);
} verbs[] = {
	{ "memory", 1, use_memory },	  /* private, shared or memfd */
	{ "file", 1, use_file },	  /* PATH to map as the memory */
	{ "scatter", 1, scatter },	  /* COUNT pages, each mapped somewhere new and unmapped */
	{ "shape", 1, use_shape },	  /* of the code that is emitted from now on */
	{ "buffered", 0, use_buffering }, /* leave flushing the table to stdio */
	{ "map", 1, open_map },		  /* DIRECTORY of the perf map; /tmp if not given */
	{ "pad", 2, pad_map },		  /* COUNT SIZE: lines in the map that are holes */
	{ "dump", 1, open_dump },	  /* PATH of a jitdump to write in its place */
	{ "emit", 1, emit },		  /* SLOT: code that no table lists */
	{ "compile", 2, compile },	  /* SLOT NAME */
	{ "run", 2, run },		  /* SLOT TIME */
	{ "churn", 2, churn },		  /* COUNT TIME: new code in slot 0, again and again */
	{ "flood", 3, flood },		  /* COUNT TIME PAUSE: the same, at 10,000 addresses */
	{ "sh", 1, run_shell },		  /* COMMAND, in which $PPID is this process */
	{ "rename", 1, rename_thread },	  /* NAME */
	{ "spin", 1, spin_natively },	  /* TIME */
	{ "sleep", 1, pause_for },	  /* TIME */
	{ "touch", 1, create_file },	  /* PATH */
	{ "await", 1, await_file },	  /* PATH */
	{ "wait", 0, wait_for_children },
	{ "exec", 1, execute }, /* PROGRAM and all the words that are left */
};

/* "fork WORDS... end" has a child do those words, and "thread" leaves the rest to a new thread. */
static void *interpret(void *context)
{
	for (char **words = context; *words && strcmp(*words, "end") != 0; words++) {
		const struct verb *verb = verbs;
		pthread_t thread;

		if (!strcmp(*words, "thread")) {
			require(!pthread_create(&thread, NULL, interpret, words + 1), "thread");
			pthread_exit(NULL);
		}
		if (!strcmp(*words, "fork")) {
			fflush(NULL);
			if (!fork())
				map = dump = NULL;
			else
				while (words[1] && strcmp(*words, "end") != 0)
					words++;
			continue;
		}
		for (; strcmp(verb->name, *words) != 0; verb++)
			require(verb + 1 < verbs + sizeof(verbs) / sizeof(*verbs), *words);
		verb->act(words + 1);
		words += verb->operands;
	}
	exit(EXIT_SUCCESS);
}

int main(int argc __attribute__((unused)), char **argv)
{
	interpret(argv + 1);
}
