/* Samples and process changes from the kernel, in batches. The only user of libbpf. */
#pragma once

#include "bpf/events.h"
#include "resolve/base/base.h"
#include "user/capture/perf_events.h"
#include "user/capture/side_band.h"

struct capture_options {
	enum target_scope scope;
	const char *cgroup;
	const struct perf_event_kind *event;
	uint32_t frequency;
	unsigned int states; /* with MODE_WALL: a bit for each thread_state to sample */
	bool frame_pointers_only;
	uint64_t wakeup_interval;
	uint32_t ring_size; /* a power of two */
	bool ignore_kernel_bugs;
	bool verbose;
};

struct capture_batch {
	/* Every change up to this time, which follows every sample, has been handed on. */
	uint64_t time;
	GPtrArray *changes; /* of process_change, by time */
	GPtrArray *samples; /* of sample_event */
	GArray *repeats;    /* of repeat_event, or NULL; they repeat samples of earlier batches */
	struct thread_pass pass; /* that the repeats are from */
	bool changes_were_lost;
	bool is_partial; /* the rings still hold samples from before this time */
	size_t size;
};

struct capture_totals {
	uint64_t taken;
	uint64_t lost;
	uint64_t time_in_bpf;
	uint64_t descendants_missed;
	uint64_t passes; /* over the threads that are off their CPUs */
	uint64_t passes_due;
	bool passes_lack_priority;
	bool hooks_share_stack;		  /* between threads, so that they have done nothing */
	uint32_t pid_with_unfound_buffer; /* of a V8 allocator's; the latest, or 0 */
};

struct capture;
struct hook;

/* Loads the programs and starts to follow process changes, but takes no sample yet. */
struct capture *capture_open(const struct capture_options *options, GError **error);
void capture_close(struct capture *capture);

bool capture_add_target(struct capture *capture, uint32_t pid, enum target_start start,
			GError **error);
bool capture_start(struct capture *capture, GError **error);

/* Has a batch made now. */
void capture_wake(struct capture *capture);

/* Has samples handed over sooner for a while, so that less changes before they are read. */
void capture_hurry(struct capture *capture, uint64_t until);

/* Afterwards capture_next gives what is left. */
void capture_stop(struct capture *capture);

/* Readable while batches are waiting. */
int capture_fd(const struct capture *capture);

/* NULL if none is waiting. */
struct capture_batch *capture_next(struct capture *capture);
void capture_batch_free(struct capture_batch *batch);

/* The kernel's address for an open file's inode, to go into process_settings. */
uint64_t capture_find_inode(struct capture *capture, int fd);

/* The kernel function at an address, or NULL if it is not known or kallsyms hides addresses. */
char *capture_name_kernel_code(struct capture *capture, uint64_t address, uint64_t *offset);

/* False if the map is full or the kernel is short of memory: call it again later. */
bool capture_configure(struct capture *capture, const struct process_key *process,
		       const struct process_settings *settings);
void capture_forget(struct capture *capture, const struct process_key *process);

/* Has the next pass send every thread's stack, and no repeat. */
void capture_refresh_threads(struct capture *capture);

/* Runs the allocation program where one process reaches an offset in a file. NULL on failure. */
struct hook *capture_hook(struct capture *capture, const struct process_key *process, int fd,
			  uint64_t offset, enum hook_kind kind, GError **error);
void capture_unhook(struct capture *capture, struct hook *hook);

/* True for a while after a hook has failed for want of descriptors or memory, which may pass. */
bool capture_hooks_must_wait(const struct capture *capture);

struct capture_totals capture_totals(const struct capture *capture);
