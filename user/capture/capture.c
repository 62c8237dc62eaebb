#include "user/capture/capture.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "sampler.skel.h"
#include "user/capture/host_checks.h"
#include "user/capture/kernel_types.h"
#include "user/capture/ring_reader.h"
#include "user/capture/usercopy_deadlock.h"

#define DRAFTS_FOR_LATE_CPUS 4
#define PREALLOCATED_SETTINGS 8192
#define DETACHING_THREADS 8
#define UPROBE_RETRY_TIME SECOND
#define SYMBOLS_LIFETIME (60 * SECOND)
#define VERIFIER_LOG_STATISTICS 4

struct capture {
	struct sampler_bpf *programs;
	struct ring_reader *reader;
	struct cpu_set *cpus;
	struct bpf_program *source_program; /* or NULL */
	GThreadPool *detacher;		    /* NULL until it is needed */
	struct kernel_features features;
	struct kernel_symbols symbols; /* only read where BPF cannot name kernel code */
	GError *ignored_bug;
	uint64_t wakeup_interval;
	uint64_t uprobes_wait_until;
	bool may_name_kernel_code;
};

static int print_libbpf_message(enum libbpf_print_level level, const char *format,
				va_list arguments)
{
	/* The verifier's log for a program that did load is a debug message. */
	if (level == LIBBPF_DEBUG && !strstr(format, "PROG LOAD LOG"))
		return 0;
	return vfprintf(stderr, format, arguments);
}

static bool run_once(struct bpf_program *program, uint64_t argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	return !bpf_prog_test_run_opts(bpf_program__fd(program), &run);
}

static uint32_t count_cpus(void)
{
	int count = libbpf_num_possible_cpus();

	return count > 0 ? (uint32_t)count : 1;
}

static uint32_t count_rings(uint32_t ring_size)
{
	return ring_reader_count_rings(count_cpus(), ring_size);
}

/* The setting cannot change while a program that takes stacks is loaded. */
static uint64_t max_kernel_depth(void)
{
	int64_t setting = read_kernel_setting("perf_event_max_stack");

	return setting > 0 ? MIN((uint64_t)setting, KERNEL_MAX_FRAMES) : KERNEL_MAX_FRAMES;
}

static void select_programs(struct capture *capture, const struct capture_options *options,
			    const struct capture_plan *plan)
{
	struct sampler_bpf *programs = capture->programs;
	struct bpf_program *program;
	struct bpf_map *map;

	if (plan->program) {
		capture->source_program =
			bpf_object__find_program_by_name(programs->obj, plan->program);
		bpf_program__set_autoload(capture->source_program, true);
	}
	bpf_program__set_autoload(programs->progs.list_signal_actions, plan->reads_signal_actions);
	bpf_program__set_autoload(programs->progs.follow_exit, options->scope == SCOPE_PROCESSES);
	bpf_program__set_autoload(programs->progs.name_kernel_code, capture->features.has_snprintf);
	/* Only the sources' own programs use task storage, which older kernels lack. */
	bpf_object__for_each_map(map, programs->obj)
	{
		if (!plan->program && bpf_map__type(map) == BPF_MAP_TYPE_TASK_STORAGE)
			bpf_map__set_autocreate(map, false);
	}
	/* A draft is large, and a VM may declare hundreds of CPUs that never come online. */
	programs->rodata->cpu_count = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	bpf_map__set_max_entries(
		programs->maps.drafts,
		programs->rodata->cpu_count + plan->spare_drafts +
			(programs->rodata->cpu_count < count_cpus() ? DRAFTS_FOR_LATE_CPUS : 0));
	/* Filling these in advance takes milliseconds, but older kernels insist on it. */
	if (capture->features.allocates_in_samplers) {
		bpf_map__set_map_flags(programs->maps.targets, BPF_F_NO_PREALLOC);
		bpf_map__set_map_flags(programs->maps.settings, BPF_F_NO_PREALLOC);
	} else {
		bpf_map__set_max_entries(programs->maps.settings, PREALLOCATED_SETTINGS);
	}
	bpf_object__for_each_program(program, programs->obj)
	{
		if (options->verbose && bpf_program__type(program) != BPF_PROG_TYPE_RAW_TRACEPOINT)
			bpf_program__set_log_level(program, VERIFIER_LOG_STATISTICS);
	}
}

static int extract_kernel_types(void)
{
	struct sampler_bpf *programs = sampler_bpf__open();
	int fd = programs ? kernel_types_extract(bpf_object__btf(programs->obj)) : -1;

	sampler_bpf__destroy(programs);
	return fd;
}

static bool load_programs(struct capture *capture, const struct capture_options *options,
			  const struct capture_plan *plan, GError **error)
{
	libbpf_set_print(options->verbose ? print_libbpf_message : NULL);

	autoclose int types = extract_kernel_types();
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", types);
	LIBBPF_OPTS(bpf_object_open_opts, opening, .btf_custom_path = types < 0 ? NULL : path);
	struct sampler_bpf *programs = capture->programs = sampler_bpf__open_opts(&opening);

	if (!programs)
		return explain_load_failure(errno, plan->perf.name, plan->needs, error);
	capture->features = probe_kernel_features();
	programs->rodata->scope = options->scope;
	programs->rodata->has_task_helpers = capture->features.has_task_helpers;
	programs->rodata->frame_pointers_only = options->frame_pointers_only;
	programs->rodata->wakeup_interval = options->wakeup_interval;
	programs->rodata->waits_for_timer = options->wakeup_interval < RING_READER_IDLE_INTERVAL;
	programs->rodata->ring_size = options->ring_size;
	programs->rodata->ring_count = count_rings(options->ring_size);
	programs->rodata->max_kernel_depth = max_kernel_depth();
	programs->rodata->source = plan->config;
	select_programs(capture, options, plan);
	if (sampler_bpf__load(programs) ||
	    !run_once(programs->progs.identify_loader, (uintptr_t)__builtin_frame_address(0)) ||
	    sampler_bpf__attach(programs))
		return explain_load_failure(errno, plan->perf.name, plan->needs, error);
	return capture->features.has_task_helpers || programs->bss->registers_offset ||
	       fail(error,
		    "cannot find where this kernel keeps a thread's registers, and it lacks bpf_task_pt_regs; upgrade to Linux 5.15 or later");
}

static uint64_t read_kernel_word(void *context, uint64_t address)
{
	const struct sampler_bpf *programs = context;

	return run_once(programs->progs.read_kernel_word, address) ? programs->bss->kernel_word : 0;
}

/* No program that reads user memory has been attached yet. */
static bool check_kernel_bugs(struct capture *capture, bool ignores_them, GError **error)
{
	struct kernel_memory memory = {
		.read_word = read_kernel_word,
		.context = capture->programs,
		.pagefault_disabled_offset = capture->programs->bss->pagefault_disabled_offset,
	};
	bool is_safe = check_usercopy(&capture->symbols, &memory,
				      ignores_them ? &capture->ignored_bug : error);

	/* Reading them anew at the first sample would hold up the look at a short-lived process. */
	if (capture->features.has_snprintf || !capture->may_name_kernel_code)
		kernel_symbols_clear(&capture->symbols);
	return is_safe || ignores_them;
}

static bool select_cgroup(struct capture *capture, const char *path, GError **error)
{
	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;
	struct stat status;
	uint32_t zero = 0;

	if (fd < 0)
		return fail(error,
			    "cannot open the cgroup %s: %s; give its path under /sys/fs/cgroup",
			    path, g_strerror(errno));
	if (fstat(fd, &status) || fstatfs(fd, &filesystem) ||
	    filesystem.f_type != CGROUP2_SUPER_MAGIC ||
	    bpf_map_update_elem(bpf_map__fd(capture->programs->maps.target_cgroup), &zero, &fd, 0))
		return fail(error,
			    "%s is not a version 2 cgroup; give a path under a cgroup2 mount",
			    path);
	capture->programs->bss->target_cgroup_id = status.st_ino;
	return true;
}

static bool set_up(struct capture *capture, const struct capture_options *options,
		   const struct capture_plan *plan, GError **error)
{
	if (!check_privileges(error) || !check_kernel_types(error) || !check_proc_mount(error) ||
	    (plan->check_host && !plan->check_host(error)) ||
	    !load_programs(capture, options, plan, error) ||
	    !check_kernel_bugs(capture, options->ignore_kernel_bugs, error))
		return false;
	if (options->scope == SCOPE_CGROUP && !select_cgroup(capture, options->cgroup, error))
		return false;
	capture->reader =
		ring_reader_open(bpf_map__fd(capture->programs->maps.rings),
				 count_rings(options->ring_size), options->ring_size, error);
	if (!capture->reader)
		return false;

	struct perf_event_spec event = plan->perf;

	event.takes_every_event = plan->config.thins_events;
	/* An ignored process can turn into a JIT process with its next mapping. */
	capture->cpus = cpu_set_open(&event, options->scope != SCOPE_PROCESSES,
				     bpf_program__fd(capture->programs->progs.take_sample),
				     ring_reader_epoll_fd(capture->reader), error);
	return capture->cpus;
}

struct capture *capture_open(const struct capture_options *options, const struct capture_plan *plan,
			     GError **error)
{
	struct capture *capture = g_new0(struct capture, 1);

	capture->wakeup_interval = options->wakeup_interval;
	capture->may_name_kernel_code = shows_kernel_addresses(KALLSYMS_PATH);
	if (!set_up(capture, options, plan, error))
		g_clear_pointer(&capture, capture_close);
	return capture;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	ring_reader_close(capture->reader);
	cpu_set_close(capture->cpus);
	if (capture->detacher)
		g_thread_pool_free(capture->detacher, FALSE, TRUE);
	sampler_bpf__destroy(capture->programs);
	kernel_symbols_clear(&capture->symbols);
	g_clear_error(&capture->ignored_bug);
	g_free(capture);
}

const char *capture_ignored_bug(const struct capture *capture)
{
	return capture->ignored_bug ? capture->ignored_bug->message : NULL;
}

bool capture_add_target(struct capture *capture, uint32_t pid, enum target_start start,
			GError **error)
{
	if (bpf_map_update_elem(bpf_map__fd(capture->programs->maps.targets), &pid, &start,
				BPF_ANY))
		return fail(error, "cannot follow over %u processes; use --cgroup or -a",
			    bpf_map__max_entries(capture->programs->maps.targets));
	return true;
}

bool capture_start(struct capture *capture, struct poller poller, GError **error)
{
	if (!cpu_set_start_sampling(capture->cpus, error))
		return false;
	capture->programs->bss->is_sampling = true;
	ring_reader_start(capture->reader, capture->cpus, poller, capture->wakeup_interval);
	return true;
}

void capture_wake(struct capture *capture)
{
	ring_reader_wake(capture->reader);
}

void capture_hurry(struct capture *capture, uint64_t until)
{
	capture->programs->bss->hurry_until = until;
}

void capture_stop(struct capture *capture)
{
	capture->programs->bss->is_sampling = false;
	ring_reader_stop(capture->reader);
}

int capture_fd(const struct capture *capture)
{
	return ring_reader_ready_fd(capture->reader);
}

struct capture_batch *capture_next(struct capture *capture)
{
	return ring_reader_next(capture->reader);
}

uint64_t capture_find_inode(struct capture *capture, int fd)
{
	if (!run_once(capture->programs->progs.find_inode, (uint64_t)fd))
		return 0;
	return capture->programs->bss->found_inode;
}

static char *name_from_symbols(struct kernel_symbols *symbols, uint64_t address, uint64_t *offset)
{
	const struct kernel_symbol *function =
		symbols->sorted ? kernel_function_at(symbols, address) : NULL;
	bool is_old = !symbols->sorted ||
		      clock_now(CLOCK_MONOTONIC) - symbols->read_at > SYMBOLS_LIFETIME;

	/* Modules and BPF programs come and go. */
	if (is_old && (!function || *function->module)) {
		kernel_symbols_clear(symbols);
		*symbols = kernel_symbols_read(KALLSYMS_PATH);
		function = kernel_function_at(symbols, address);
	}
	if (!function)
		return NULL;
	*offset = address - function->address;
	return g_strdup(function->name);
}

char *capture_name_kernel_code(struct capture *capture, uint64_t address, uint64_t *offset)
{
	const char *answer = capture->programs->bss->kernel_name;

	if (!capture->may_name_kernel_code)
		return NULL;
	if (!capture->features.has_snprintf)
		return name_from_symbols(&capture->symbols, address, offset);
	if (!run_once(capture->programs->progs.name_kernel_code, address))
		return NULL;

	/* It is "name+0x10/0x80 [module]", or the bare address. */
	const char *plus = strchr(answer, '+');

	if (!plus)
		return NULL;
	*offset = g_ascii_strtoull(plus + 1, NULL, 16);
	return g_strndup(answer, (gsize)(plus - answer));
}

bool capture_configure(struct capture *capture, const struct process_key *process,
		       const struct process_settings *settings)
{
	return !bpf_map_update_elem(bpf_map__fd(capture->programs->maps.settings), process,
				    settings, BPF_ANY);
}

void capture_forget(struct capture *capture, const struct process_key *process)
{
	bpf_map_delete_elem(bpf_map__fd(capture->programs->maps.settings), process);
}

void *capture_source_state(struct capture *capture)
{
	return &capture->programs->bss->source_state;
}

struct thread_iterator *capture_iterate_threads(struct capture *capture)
{
	struct sampler_bpf *programs = capture->programs;

	return thread_iterator_open(
		capture->source_program,
		programs->rodata->scope == SCOPE_PROCESSES ? programs->maps.targets : NULL,
		&programs->bss->target_changes);
}

struct thread_iterator *capture_iterate_signal_actions(struct capture *capture)
{
	struct sampler_bpf *programs = capture->programs;

	return thread_iterator_open(programs->progs.list_signal_actions, NULL,
				    &programs->bss->target_changes);
}

struct uprobe *capture_attach_uprobe(struct capture *capture, uint32_t pid, int fd, uint64_t offset,
				     uint64_t cookie, GError **error)
{
	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	struct bpf_link *link = bpf_program__attach_uprobe_opts(capture->source_program, (pid_t)pid,
								path, offset, &options);
	int number = errno;

	if (link)
		return (struct uprobe *)link;
	if (number == EMFILE || number == ENFILE || number == ENOMEM)
		capture->uprobes_wait_until = clock_now(CLOCK_MONOTONIC) + UPROBE_RETRY_TIME;
	fail(error, "the kernel refused a uprobe: %s", g_strerror(number));
	return NULL;
}

bool capture_uprobes_must_wait(const struct capture *capture)
{
	return clock_now(CLOCK_MONOTONIC) < capture->uprobes_wait_until;
}

static void destroy_link(void *link, void *context G_GNUC_UNUSED)
{
	bpf_link__destroy(link);
}

/* The kernel takes tens of milliseconds for each. */
void capture_detach_uprobe(struct capture *capture, struct uprobe *uprobe)
{
	if (!capture->detacher)
		capture->detacher =
			g_thread_pool_new(destroy_link, NULL, DETACHING_THREADS, FALSE, NULL);
	g_thread_pool_push(capture->detacher, uprobe, NULL);
}

struct capture_totals capture_totals(const struct capture *capture)
{
	uint32_t cpus = count_cpus();
	g_autofree struct sample_counters *counters = g_new0(struct sample_counters, cpus);
	struct capture_totals totals = {
		.descendants_missed = capture->programs->bss->descendants_missed,
	};
	uint32_t zero = 0;

	bpf_map_lookup_elem(bpf_map__fd(capture->programs->maps.counters), &zero, counters);
	for (uint32_t i = 0; i < cpus; i++) {
		totals.taken += counters[i].taken;
		totals.lost += counters[i].lost;
		totals.passed_over += counters[i].passed_over;
		totals.time_in_bpf += counters[i].time_spent;
	}
	return totals;
}
