/*
 * record-fixture STEM SAMPLES [OPTION...] --|--attach COMMAND...
 * Profiles a command until it ends or has that many samples. Writes the fixture STEM.xz, and the
 * result of this live run beside it. With --attach, the recording starts as with -p, once the
 * command has printed something. tools/make-fixtures runs it.
 */
#include <elf.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/replay/calls.h"
#include "tests/replay/live_source.h"
#include "tests/replay/pipeline.h"
#include "tests/replay/records.h"

#define POLL_INTERVAL_MS 100

static pid_t target;
static GHashTable *inodes_by_address;
static GHashTable *inodes_by_table_id;

struct capture_batch *replay_capture_next(struct capture *capture)
{
	struct capture_batch *batch = capture_next(capture);

	if (!batch)
		return NULL;
	host_next_batch();
	live_source_start_batch((uint32_t)target);

	struct item_key key = { .kind = ITEM_BATCH, .path = "", .offset = host_batch() };
	g_autoptr(GByteArray) bytes = batch_encode(batch, inodes_by_table_id);

	fixture_put(host_fixture(), key, bytes->data, bytes->len);
	return batch;
}

/* It drains the rings on this thread, by the real clock. */
void replay_capture_stop(struct capture *capture)
{
	host_pause(true);
	capture_stop(capture);
	host_pause(false);
}

struct capture_totals replay_capture_totals(const struct capture *capture)
{
	struct capture_totals totals = capture_totals(capture);
	uint64_t counts[] = { totals.taken, totals.lost };

	fixture_put_setting(host_fixture(), "totals", counts, sizeof(counts));
	return totals;
}

uint64_t replay_capture_find_inode(struct capture *capture, int fd)
{
	uint64_t address = capture_find_inode(capture, fd);
	struct stat status;

	if (address && !fstat(fd, &status))
		g_hash_table_insert(inodes_by_address, GSIZE_TO_POINTER(address),
				    GSIZE_TO_POINTER(status.st_ino));
	return address;
}

bool replay_capture_configure(struct capture *capture, const struct process_key *process,
			      const struct process_settings *settings)
{
	void *inode = g_hash_table_lookup(inodes_by_address,
					  GSIZE_TO_POINTER(settings_table_inode(settings)));

	if (inode)
		g_hash_table_insert(inodes_by_table_id,
				    GSIZE_TO_POINTER(settings_table_id(settings)), inode);
	return capture_configure(capture, process, settings);
}

char *replay_capture_name_kernel_code(struct capture *capture, uint64_t address, uint64_t *offset)
{
	struct item_key key = { .kind = ITEM_KERNEL_SYMBOL, .path = "", .offset = address };
	char *name = capture_name_kernel_code(capture, address, offset);
	g_autoptr(GString) bytes = g_string_new(NULL);

	if (name)
		g_string_append(g_string_append_len(bytes, (char *)offset, sizeof(*offset)), name);
	fixture_put(host_fixture(), key, bytes->str, bytes->len);
	return name;
}

/* The command waits for SIGCONT, so that sampling starts before its exec. */
static pid_t prepare_command(char **command)
{
	pid_t pid = fork();

	if (!pid) {
		raise(SIGSTOP);
		execvp(command[0], command);
		_exit(EXIT_FAILURE);
	}
	if (pid < 0 || waitpid(pid, NULL, WUNTRACED) != pid)
		g_error("cannot start %s", command[0]);
	return pid;
}

/* The command is held, so that its code is still cold when sampling starts. */
static pid_t start_and_hold(char **command)
{
	GError *error = NULL;
	int output_fd;
	pid_t pid;
	char byte;

	if (!g_spawn_async_with_pipes(NULL, command, NULL,
				      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
				      &pid, NULL, &output_fd, NULL, &error))
		g_error("%s", error->message);
	if (read(output_fd, &byte, 1) != 1 || kill(pid, SIGSTOP))
		g_error("%s printed nothing", command[0]);
	return pid;
}

static void put_settings(struct fixture *fixture, char **arguments)
{
	const Elf64_Ehdr *vdso = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
	g_autofree char *joined = g_strjoinv("\n", arguments);
	g_autofree char *line = g_strconcat("jitprof\n", joined, NULL);

	fixture_put_setting(fixture, "arguments", line, strlen(line));
	fixture_put_setting(fixture, "pid", &target, sizeof(target));
	fixture_put_setting(fixture, "vdso", vdso,
			    vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);
}

static bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static struct result record(struct fixture *fixture, uint64_t samples)
{
	struct pipeline pipeline;

	pipeline_start(&pipeline, fixture, &live_source);

	struct pollfd batches = { .fd = recorder_fd(pipeline.recorder), .events = POLLIN };

	kill(target, SIGCONT);
	while (recorder_sample_count(pipeline.recorder) < samples && !has_ended(target)) {
		poll(&batches, 1, POLL_INTERVAL_MS);
		recorder_work(pipeline.recorder);
	}

	uint32_t batches_before_stop = host_batch();

	fixture_put_setting(fixture, "stop", &batches_before_stop, sizeof(batches_before_stop));
	return pipeline_finish(&pipeline);
}

int main(int argc, char **argv)
{
	int dashes = 3;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0 &&
	       strcmp(argv[dashes], "--attach") != 0)
		dashes++;
	if (dashes + 1 >= argc) {
		fputs("usage: record-fixture STEM SAMPLES [OPTION...] --|--attach COMMAND...\n",
		      stderr);
		return EXIT_FAILURE;
	}

	struct fixture *fixture = fixture_new();
	g_autofree char *path = g_strconcat(argv[1], ".xz", NULL);
	GError *error = NULL;
	char pid_option[16];

	inodes_by_address = g_hash_table_new(NULL, NULL);
	inodes_by_table_id = g_hash_table_new(NULL, NULL);
	if (!strcmp(argv[dashes], "--")) {
		target = prepare_command(argv + dashes + 1);
	} else {
		target = start_and_hold(argv + dashes + 1);
		g_snprintf(pid_option, sizeof(pid_option), "-p%d", target);
		argv[dashes] = pid_option;
		argv[dashes + 1] = NULL;
	}
	put_settings(fixture, argv + 3);

	struct result result = record(fixture, g_ascii_strtoull(argv[2], NULL, 10));

	kill(target, SIGKILL);
	waitpid(target, NULL, 0);
	live_source_finish(fixture);
	if (!fixture_save(fixture, path, &error) || !result_save(&result, argv[1], &error))
		g_error("%s", error->message);
	result_clear(&result);
	fixture_free(fixture);
	return EXIT_SUCCESS;
}
