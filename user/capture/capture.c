#include "user/capture/capture.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include "sampler.skel.h"
#include "user/capture/drainer.h"
#include "user/capture/host_checks.h"

#define MAX_TOTAL_RING_SIZE (256 * MIB)
#define VERIFIER_LOG_STATISTICS 4

struct capture {
	struct sampler_bpf *programs;
	struct drainer *drainer;
	struct cpu_set *cpus;
	uint64_t wakeup_interval;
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

static bool explain_load_failure(GError **error)
{
	int number = errno;
	struct utsname host;

	uname(&host);
	if (number == EPERM)
		return fail(
			error,
			"no privilege to load BPF programs; run with sudo, outside any user namespace, seccomp filter or kernel lockdown");
	return fail(error,
		    "Linux %s rejected the BPF program: %s; --verbose shows the verifier's log",
		    host.release, g_strerror(number));
}

static uint32_t count_rings(uint32_t ring_size)
{
	uint32_t wanted = (uint32_t)(MAX(libbpf_num_possible_cpus(), 1) - 1) / CPUS_PER_RING + 1;

	return MIN(wanted, CLAMP(MAX_TOTAL_RING_SIZE / ring_size, 1, MAX_RINGS));
}

static bool load_programs(struct capture *capture, const struct capture_options *options,
			  GError **error)
{
	libbpf_set_print(options->verbose ? print_libbpf_message : NULL);

	struct sampler_bpf *programs = capture->programs = sampler_bpf__open();

	if (!programs)
		return explain_load_failure(error);
	programs->rodata->scope = options->scope;
	programs->rodata->frame_pointers_only = options->frame_pointers_only;
	programs->rodata->wakeup_interval = options->wakeup_interval;
	programs->rodata->ring_count = count_rings(options->ring_size);
	bpf_program__set_autoload(programs->progs.follow_exit, options->scope == SCOPE_PROCESSES);
	if (options->verbose)
		bpf_program__set_log_level(programs->progs.take_sample, VERIFIER_LOG_STATISTICS);
	if (sampler_bpf__load(programs) || !run_once(programs->progs.identify_loader, 0) ||
	    sampler_bpf__attach(programs))
		return explain_load_failure(error);
	return true;
}

static bool select_cgroup(struct capture *capture, const char *path, GError **error)
{
	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;
	uint32_t zero = 0;

	if (fd < 0)
		return fail(error,
			    "cannot open the cgroup %s: %s; give its path under /sys/fs/cgroup",
			    path, g_strerror(errno));
	if (fstatfs(fd, &filesystem) || filesystem.f_type != CGROUP2_SUPER_MAGIC ||
	    bpf_map_update_elem(bpf_map__fd(capture->programs->maps.target_cgroup), &zero, &fd, 0))
		return fail(error,
			    "%s is not a version 2 cgroup; give a path under a cgroup2 mount",
			    path);
	return true;
}

static bool set_up(struct capture *capture, const struct capture_options *options, GError **error)
{
	if (!check_privileges(error) || !check_kernel(options->ignore_kernel_bugs, error) ||
	    !check_proc_mount(error) || !load_programs(capture, options, error))
		return false;
	if (options->scope == SCOPE_CGROUP && !select_cgroup(capture, options->cgroup, error))
		return false;
	capture->drainer = drainer_open(bpf_map__fd(capture->programs->maps.rings),
					count_rings(options->ring_size), options->ring_size, error);
	if (!capture->drainer)
		return false;
	capture->cpus = cpu_set_open(options, bpf_program__fd(capture->programs->progs.take_sample),
				     drainer_epoll_fd(capture->drainer), error);
	return capture->cpus;
}

struct capture *capture_open(const struct capture_options *options, GError **error)
{
	struct capture *capture = g_new0(struct capture, 1);

	capture->wakeup_interval = options->wakeup_interval;
	capture->may_name_kernel_code = shows_kernel_addresses(KALLSYMS_PATH);
	if (!set_up(capture, options, error))
		g_clear_pointer(&capture, capture_close);
	return capture;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	drainer_close(capture->drainer);
	cpu_set_close(capture->cpus);
	sampler_bpf__destroy(capture->programs);
	g_free(capture);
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

bool capture_start(struct capture *capture, GError **error)
{
	if (!cpu_set_start_sampling(capture->cpus, error))
		return false;
	drainer_start(capture->drainer, capture->cpus, capture->wakeup_interval);
	return true;
}

void capture_wake(struct capture *capture)
{
	drainer_wake(capture->drainer);
}

void capture_stop(struct capture *capture)
{
	drainer_stop(capture->drainer);
}

int capture_fd(const struct capture *capture)
{
	return drainer_ready_fd(capture->drainer);
}

struct capture_batch *capture_next(struct capture *capture)
{
	return drainer_next(capture->drainer);
}

uint64_t capture_find_inode(struct capture *capture, int fd)
{
	if (!run_once(capture->programs->progs.find_inode, (uint64_t)fd))
		return 0;
	return capture->programs->bss->found_inode;
}

char *capture_name_kernel_code(struct capture *capture, uint64_t address, uint64_t *offset)
{
	const char *answer = capture->programs->bss->kernel_name;

	if (!capture->may_name_kernel_code ||
	    !run_once(capture->programs->progs.name_kernel_code, address))
		return NULL;

	/* It is "name+0x10/0x80 [module]", or the bare address. */
	const char *plus = strchr(answer, '+');

	if (!plus)
		return NULL;
	*offset = g_ascii_strtoull(plus + 1, NULL, 16);
	return g_strndup(answer, (gsize)(plus - answer));
}

void capture_configure(struct capture *capture, const struct process_key *process,
		       const struct process_settings *settings)
{
	/* If the map is full, the process's samples just come without a stamp. */
	bpf_map_update_elem(bpf_map__fd(capture->programs->maps.settings), process, settings,
			    BPF_ANY);
}

void capture_forget(struct capture *capture, const struct process_key *process)
{
	bpf_map_delete_elem(bpf_map__fd(capture->programs->maps.settings), process);
}

struct capture_totals capture_totals(const struct capture *capture)
{
	int cpus = MAX(libbpf_num_possible_cpus(), 1);
	g_autofree struct sample_counters *counters = g_new0(struct sample_counters, cpus);
	struct capture_totals totals = {
		.descendants_missed = capture->programs->bss->descendants_missed,
	};
	uint32_t zero = 0;

	bpf_map_lookup_elem(bpf_map__fd(capture->programs->maps.counters), &zero, counters);
	for (int i = 0; i < cpus; i++) {
		totals.taken += counters[i].taken;
		totals.lost += counters[i].lost;
	}
	return totals;
}
