#include "user/capture/cpu_set.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
	HOTPLUG_NONE_LEFT = -1,
	HOTPLUG_OVERFLOWED = -2, /* any CPU may have come online */
};

struct cpu {
	struct side_band *side_band; /* NULL while it has never been online */
	int event_fd;
};

struct cpu_set {
	struct perf_event_spec event;
	bool is_prompt;
	int program_fd;
	int epoll_fd;
	int hotplug_fd;
	int count;
	bool has_just_reopened;
	struct cpu cpus[];
};

/* A socket that is readable when the kernel announces a device, or -1. */
static int cpu_hotplug_open(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	autoclose int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				  NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return -1;
	return steal_fd(&fd);
}

/* The next CPU that has come online, or one of the values above. */
static int cpu_hotplug_next(int socket_fd)
{
	static const char prefix[] = "online@/devices/system/cpu/cpu";
	char message[256];
	ssize_t size;

	while ((size = recv(socket_fd, message, sizeof(message) - 1, 0)) > 0) {
		message[size] = '\0';
		if (g_str_has_prefix(message, prefix))
			return (int)g_ascii_strtoll(message + strlen(prefix), NULL, 10);
	}
	return size < 0 && errno == ENOBUFS ? HOTPLUG_OVERFLOWED : HOTPLUG_NONE_LEFT;
}

/* An offline CPU is no failure: it is opened when it comes online. */
static bool explain(const struct cpu_set *set, GError **error)
{
	return errno == ENODEV || perf_event_explain(&set->event, errno, error);
}

static bool open_side_band(struct cpu_set *set, int number, GError **error)
{
	struct cpu *cpu = &set->cpus[number];

	side_band_close(cpu->side_band);
	cpu->side_band = side_band_open(number, set->is_prompt);
	if (!cpu->side_band && errno == ENOMEM)
		return fail(
			error,
			"cannot lock memory for perf's buffers; raise ulimit -l, or run with sudo or CAP_IPC_LOCK");
	if (!cpu->side_band)
		return explain(set, error);
	watch_for_input(set->epoll_fd, side_band_fd(cpu->side_band));
	return true;
}

static bool open_event(struct cpu_set *set, int number, GError **error)
{
	struct cpu *cpu = &set->cpus[number];

	close_fd(&cpu->event_fd);
	cpu->event_fd = perf_event_open_sampling(&set->event, number);
	if (cpu->event_fd < 0 || ioctl(cpu->event_fd, PERF_EVENT_IOC_SET_BPF, set->program_fd) ||
	    ioctl(cpu->event_fd, PERF_EVENT_IOC_ENABLE, 0))
		return explain(set, error);
	return true;
}

struct cpu_set *cpu_set_open(const struct perf_event_spec *event, bool is_prompt, int program_fd,
			     int epoll_fd, GError **error)
{
	int count = MAX(libbpf_num_possible_cpus(), 1);
	struct cpu_set *set = g_malloc(sizeof(*set) + (size_t)count * sizeof(struct cpu));

	*set = (struct cpu_set){ .event = *event,
				 .is_prompt = is_prompt,
				 .program_fd = program_fd,
				 .epoll_fd = epoll_fd,
				 .hotplug_fd = cpu_hotplug_open(),
				 .count = count };
	watch_for_input(set->epoll_fd, set->hotplug_fd);
	for (int i = 0; i < count; i++)
		set->cpus[i] = (struct cpu){ .event_fd = -1 };
	for (int i = 0; i < count; i++) {
		if (!open_side_band(set, i, error)) {
			cpu_set_close(set);
			return NULL;
		}
	}
	return set;
}

void cpu_set_close(struct cpu_set *set)
{
	if (!set)
		return;
	cpu_set_stop_sampling(set);
	for (int i = 0; i < set->count; i++)
		side_band_close(set->cpus[i].side_band);
	g_free(set);
}

bool cpu_set_start_sampling(struct cpu_set *set, GError **error)
{
	bool is_sampling = false;

	for (int i = 0; i < set->count; i++) {
		if (!open_event(set, i, error))
			return false;
		is_sampling |= set->cpus[i].event_fd >= 0;
	}
	/* ENODEV is also the answer for an event that needs a feature which the CPUs lack. */
	return is_sampling || perf_event_explain(&set->event, EOPNOTSUPP, error);
}

void cpu_set_stop_sampling(struct cpu_set *set)
{
	close_fd(&set->hotplug_fd);
	for (int i = 0; i < set->count; i++)
		close_fd(&set->cpus[i].event_fd);
}

static int compare_times(const void *left, const void *right)
{
	return compare_leading_u64(*(void *const *)left, *(void *const *)right);
}

/* Events do not survive their CPU's going offline. True if any CPU may have come online. */
static bool reopen_new_cpus(struct cpu_set *set)
{
	bool reopened = false;
	int number;

	while ((number = cpu_hotplug_next(set->hotplug_fd)) != HOTPLUG_NONE_LEFT) {
		for (int i = 0; i < set->count; i++) {
			if (i != number && number != HOTPLUG_OVERFLOWED)
				continue;
			open_side_band(set, i, NULL);
			open_event(set, i, NULL);
			reopened = true;
		}
	}
	return reopened;
}

void cpu_set_drain(struct cpu_set *set, struct capture_batch *batch)
{
	for (int i = 0; i < set->count; i++) {
		struct side_band *band = set->cpus[i].side_band;

		if (band && !side_band_drain(band, batch->time, batch->changes))
			batch->changes_were_lost = true;
	}
	g_ptr_array_sort(batch->changes, compare_times);
	/* The loss goes on until the last CPU is open again, and so reaches into the next batch. */
	batch->changes_were_lost |= set->has_just_reopened;
	set->has_just_reopened = reopen_new_cpus(set);
	batch->changes_were_lost |= set->has_just_reopened;
}
