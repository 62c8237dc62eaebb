/*
 * Records a fixture for tests/unit/runtime/hotspot.c, and prints the stack of every sample that it
 * took. With Calls.class in the working directory, after make build/record-jvm:
 *
 *   record-jvm jdk21.xz java -XX:-UsePerfData -XX:CompileCommand=quiet \
 *     -XX:CompileCommand=exclude,Calls::tiny2 -XX:CompileCommand=dontinline,Calls::tiny3 \
 *     -XX:CompileCommand=dontinline,Calls::math -XX:CompileCommand=dontinline,Calls::digest \
 *     -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints Calls 100 >stacks
 */
#include <fcntl.h>
#include <lzma.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/runtime/jvm_replay.h"
#include "user/process/attach.h"
#include "user/process/memory.h"
#include "user/process/proc_files.h"
#include "user/runtime/hotspot/blobs.h"
#include "user/runtime/runtime_set.h"

#define WARM_UP_SECONDS 4
#define BURSTS 300
#define STEPS_IN_BURST 40

static GByteArray *pieces; /* NULL while reads are not being kept */
static GHashTable *seen_pieces;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
ssize_t __real_pread(int fd, void *buffer, size_t size, off_t offset);
ssize_t __wrap_pread(int fd, void *buffer, size_t size, off_t offset);

ssize_t __wrap_pread(int fd, void *buffer, size_t size, off_t offset)
{
	ssize_t result = __real_pread(fd, buffer, size, offset);
	struct replay_piece piece = { (uint64_t)offset, (uint64_t)result };

	if (pieces && result > 0 &&
	    g_hash_table_add(seen_pieces, GSIZE_TO_POINTER(hash_pair(piece.address, piece.size)))) {
		g_byte_array_append(pieces, (const uint8_t *)&piece, sizeof(piece));
		g_byte_array_append(pieces, buffer, (guint)result);
	}
	return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The JVM takes signals in ordinary running, so they are passed on. */
static void await_stop(pid_t thread)
{
	int status;

	while (waitpid(thread, &status, __WALL) == thread && WIFSTOPPED(status) &&
	       WSTOPSIG(status) != SIGTRAP)
		ptrace(PTRACE_SINGLESTEP, thread, 0, WSTOPSIG(status));
}

static void take_sample(struct jvm *jvm, pid_t thread, GArray *samples)
{
	struct user_regs_struct r = { 0 };

	ptrace(PTRACE_GETREGS, thread, 0, &r);

	struct replay_sample sample = { .registers = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi,
						       r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
						       r.r12, r.r13, r.r14, r.r15, r.rip } };

	sample.stack_size = process_read_some(jvm->process, r.rsp, sample.stack, REPLAY_STACK_SIZE);
	process_read(jvm->process, r.rip - REPLAY_CODE_SIZE / 2, sample.code, REPLAY_CODE_SIZE);
	if (is_in_code_cache(jvm, r.rip))
		g_array_append_val(samples, sample);
}

/* Single steps reach the instructions at which a timer rarely stops. */
static GArray *take_samples(struct jvm *jvm)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/task", jvm->process->pid);
	g_autoptr(GArray) threads = proc_list(directory);
	pid_t thread = (pid_t)g_array_index(threads, uint32_t, 1); /* the first only waits for it */
	GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct replay_sample));

	ptrace(PTRACE_SEIZE, thread, 0, 0);
	for (int burst = 0; burst < BURSTS; burst++) {
		ptrace(PTRACE_INTERRUPT, thread, 0, 0);
		await_stop(thread);
		for (int step = 0; step < STEPS_IN_BURST; step++) {
			take_sample(jvm, thread, samples);
			ptrace(PTRACE_SINGLESTEP, thread, 0, 0);
			await_stop(thread);
		}
		ptrace(PTRACE_CONT, thread, 0, 0);
		g_usleep(1000);
	}
	return samples;
}

/* One for each stack, and for each stack pointer that it was seen with. */
static GArray *choose_samples(struct jvm *jvm, GArray *samples)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *chosen = g_array_new(FALSE, FALSE, sizeof(struct replay_sample));

	for (guint i = 0; i < samples->len; i++) {
		struct replay_sample *sample = &g_array_index(samples, struct replay_sample, i);
		struct snapshot snapshot = replay_snapshot(sample, i + 1);
		uint64_t sp = sample->registers[CPU_SP];
		uint64_t end;
		g_autofree char *stack = replay_walk(jvm, &snapshot, &end);

		printf("%s %#lx\n", stack, sample->registers[CPU_PC]);
		sample->stack_size = MIN(end - sp, sample->stack_size);
		memset(sample->stack + sample->stack_size, 0,
		       REPLAY_STACK_SIZE - sample->stack_size);
		if (g_hash_table_add(seen, GSIZE_TO_POINTER(hash_pair(g_str_hash(stack), sp))))
			g_array_append_vals(chosen, sample, 1);
	}
	return chosen;
}

static bool write_fixture(const char *path, struct jvm *jvm, GArray *samples)
{
	struct replay_header header = { .exports = jvm->exports, .sample_count = samples->len };

	pieces = g_byte_array_new();
	seen_pieces = g_hash_table_new(NULL, NULL);
	jvm_prepare(jvm);
	header.setup_pieces = g_hash_table_size(seen_pieces);
	for (guint i = 0; i < samples->len; i++) {
		struct snapshot snapshot =
			replay_snapshot(&g_array_index(samples, struct replay_sample, i), i + 1);

		g_free(replay_walk(jvm, &snapshot, NULL));
	}
	g_byte_array_prepend(pieces, (uint8_t *)samples->data,
			     samples->len * sizeof(struct replay_sample));
	g_byte_array_prepend(pieces, (uint8_t *)&header, sizeof(header));

	g_autofree uint8_t *packed = g_malloc(pieces->len);
	size_t size = 0;

	return lzma_easy_buffer_encode(LZMA_PRESET_DEFAULT, LZMA_CHECK_CRC32, NULL, pieces->data,
				       pieces->len, packed, &size, pieces->len) == LZMA_OK &&
	       g_file_set_contents(path, (char *)packed, (gssize)size, NULL);
}

static bool record(const char *path, GPid pid)
{
	struct process *process = process_new((uint32_t)pid, process_caches_new(NULL));
	struct runtime_set runtimes = { 0 };

	process_identify(process);
	process_attach(process);
	runtime_set_detect(&runtimes, process);
	if (!runtime_set_reads_names(&runtimes))
		return false;

	struct jvm *jvm = runtimes.instances[0].state;
	g_autoptr(GArray) samples = take_samples(jvm);

	kill(pid, SIGSTOP);
	g_usleep(G_USEC_PER_SEC / 10);

	g_autoptr(GArray) chosen = choose_samples(jvm, samples);

	return write_fixture(path, jvm_new(process, &jvm->exports), chosen);
}

int main(int count, char **arguments)
{
	GPid pid;

	if (count < 3 || !g_spawn_async(NULL, arguments + 2, NULL,
					G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
						G_SPAWN_STDOUT_TO_DEV_NULL,
					NULL, NULL, &pid, NULL)) {
		g_printerr("usage: record-jvm FILE java ARGUMENT...\n");
		return 2;
	}
	sleep(WARM_UP_SECONDS);

	bool is_done = record(arguments[1], pid);

	kill(pid, SIGKILL);
	return !is_done;
}
