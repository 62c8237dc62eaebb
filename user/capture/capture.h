/* Samples and process changes from the kernel, in batches. The only user of libbpf. */
#pragma once

#include "user/capture/batch.h"
#include "user/capture/kernel_features.h"
#include "user/capture/perf_events.h"
#include "user/capture/thread_iterator.h"

struct capture_options {
	enum target_scope scope;
	const char *cgroup;
	uint32_t frequency;
	bool frame_pointers_only;
	uint64_t wakeup_interval;
	uint32_t ring_size; /* a power of two */
	bool ignore_kernel_bugs;
	bool verbose;
};

/* What an event source needs of the kernel. */
struct capture_plan {
	struct perf_event_spec perf;
	struct source_config config;
	const char *program; /* the name of a BPF program of its own, or NULL */
	bool reads_signal_actions;
	uint32_t spare_drafts;		 /* how many samples that program may be in the middle of */
	const struct kernel_need *needs; /* of that program, or NULL */
	bool (*check_host)(GError **error); /* or NULL */
};

struct capture_totals {
	uint64_t taken;
	uint64_t lost;
	uint64_t passed_over; /* of those taken: another sample counts for them */
	uint64_t time_in_bpf;
	uint64_t descendants_missed;
};

struct capture;
struct uprobe;

/* Loads the programs and starts to follow process changes, but takes no sample yet. */
struct capture *capture_open(const struct capture_options *options, const struct capture_plan *plan,
			     GError **error);
void capture_close(struct capture *capture);

/* The refusal that ignore_kernel_bugs has overridden, or NULL. */
const char *capture_ignored_bug(const struct capture *capture);

bool capture_add_target(struct capture *capture, uint32_t pid, enum target_start start,
			GError **error);
bool capture_start(struct capture *capture, struct poller poller, GError **error);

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

/* The kernel's address for an open file's inode, to go into process_settings. */
uint64_t capture_find_inode(struct capture *capture, int fd);

/* The kernel function at an address, or NULL if it is not known or kallsyms hides addresses. */
char *capture_name_kernel_code(struct capture *capture, uint64_t address, uint64_t *offset);

/* False if the map is full or the kernel is short of memory: call it again later. */
bool capture_configure(struct capture *capture, const struct process_key *process,
		       const struct process_settings *settings);
void capture_forget(struct capture *capture, const struct process_key *process);

/* The memory that the source shares with its BPF program. */
void *capture_source_state(struct capture *capture);

/* These run the source's program: over the targets' threads, or at an offset in a process's file.
 */
struct thread_iterator *capture_iterate_threads(struct capture *capture);
struct uprobe *capture_attach_uprobe(struct capture *capture, uint32_t pid, int fd, uint64_t offset,
				     uint64_t cookie, GError **error);
void capture_detach_uprobe(struct capture *capture, struct uprobe *uprobe);

/* The iterator writes a struct signal_action for each target, if the plan has asked for that. */
struct thread_iterator *capture_iterate_signal_actions(struct capture *capture);

/* True for a while after a uprobe has failed for want of descriptors or memory, which may pass. */
bool capture_uprobes_must_wait(const struct capture *capture);

struct capture_totals capture_totals(const struct capture *capture);
