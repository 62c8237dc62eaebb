#include "user/capture/drainer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#define MAX_TOTAL_RING_SIZE (256 * MIB)
#define MAX_QUEUED_SIZE (64 * MIB)
#define MAX_DRAIN_SIZE (4 * MIB)
#define FULL_QUEUE_PAUSE_US 2000

/* The first two pages of a ring's mapping. */
struct ring_positions {
	_Alignas(STACK_PAGE_SIZE) _Atomic uint64_t consumer;
	_Alignas(STACK_PAGE_SIZE) _Atomic uint64_t producer;
};

struct ring {
	int fd;
	struct ring_positions *positions;
	struct ring_buffer *buffer;
};

struct drainer {
	struct ring rings[MAX_RINGS];
	uint32_t ring_count;
	struct cpu_set *cpus;
	struct thread_passes *passes;
	bool is_behind; /* the rings still held records after the last drain */
	int epoll_fd;
	int ready_fd;
	int wake_fd;
	int idle_timeout_ms;
	GThread *thread;
	GAsyncQueue *queue;
	atomic_size_t queued_size;
	atomic_bool stopping;
	struct capture_batch *filling;
	size_t drain_limit;
	uint32_t max_kernel_depth;
};

/* Copying is most of this thread's work, and half of a usual record is not in use. */
static size_t add_copy(struct drainer *drainer, const struct sample_event *sample,
		       size_t payload_size)
{
	size_t low_size = MIN(sample->low_pages * STACK_PAGE_SIZE, payload_size);
	size_t used_to = MIN(sample->used_to, low_size);
	size_t used_from = MIN(sample->used_from, used_to);
	size_t in_first_page = MIN(used_to, STACK_PAGE_SIZE) - used_from;
	size_t size = sizeof(*sample) + used_to - used_from + payload_size - low_size;
	size_t cause_size = sample->flags & SAMPLE_IS_ALLOCATION
				    ? CLASS_NAME_SIZE
				    : sample->kernel_depth * sizeof(uint64_t);
	struct sample_event *copy = g_malloc(size);

	memcpy(copy, sample, offsetof(struct sample_event, kernel_frames) + cause_size);
	memcpy(&copy->state, &sample->state,
	       sizeof(*sample) - offsetof(struct sample_event, state));
	copy->used_from = (uint32_t)used_from;
	copy->used_to = (uint32_t)used_to;
	memcpy(copy->payload, sample->payload, in_first_page);
	memcpy(copy->payload + in_first_page, sample->payload + used_from + in_first_page,
	       used_to - used_from - in_first_page);
	memcpy(copy->payload + used_to - used_from, sample->payload + low_size,
	       payload_size - low_size);
	/* The kernel does not tell a stack that just fits from one that it has cut. */
	if (copy->kernel_depth && copy->kernel_depth >= drainer->max_kernel_depth)
		copy->flags |= SAMPLE_KERNEL_STACK_CUT;
	g_ptr_array_add(drainer->filling->samples, copy);
	return size;
}

static int take_sample(void *context, void *record, size_t record_size)
{
	struct drainer *drainer = context;
	const struct sample_event *sample = record;
	size_t size = (sample->low_pages + sample->top_pages) * STACK_PAGE_SIZE +
		      sample->probed_frames * sizeof(struct probed_frame) +
		      sample->chain_depth * sizeof(struct chain_link);

	drainer->filling->size +=
		add_copy(drainer, sample, MIN(size, record_size - sizeof(*sample)));
	/* Under steady load ring_buffer__consume would never return by itself. */
	return drainer->filling->size < drainer->drain_limit ? 0 : -EAGAIN;
}

uint32_t drainer_count_rings(uint32_t cpu_count, uint32_t ring_size)
{
	uint32_t wanted = (cpu_count - 1) / CPUS_PER_RING + 1;

	return MIN(wanted, CLAMP(MAX_TOTAL_RING_SIZE / ring_size, 1, MAX_RINGS));
}

static bool open_ring(struct drainer *drainer, struct ring *ring, uint32_t size)
{
	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "jitprof_ring", 0, 0, size, NULL);
	if (ring->fd < 0)
		return false;

	void *positions = mmap(NULL, sizeof(*ring->positions), PROT_READ, MAP_SHARED, ring->fd, 0);

	if (positions == MAP_FAILED)
		return false;
	ring->positions = positions;
	ring->buffer = ring_buffer__new(ring->fd, take_sample, drainer, NULL);
	return ring->buffer;
}

/* The setting cannot change while a program that takes stacks is loaded. */
static uint32_t read_max_kernel_depth(void)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents("/proc/sys/kernel/perf_event_max_stack", &text, NULL, NULL))
		return KERNEL_MAX_FRAMES;
	return (uint32_t)MIN(g_ascii_strtoull(text, NULL, 10), KERNEL_MAX_FRAMES);
}

struct drainer *drainer_open(int rings_fd, uint32_t ring_count, uint32_t ring_size, GError **error)
{
	struct drainer *drainer = g_new0(struct drainer, 1);

	drainer->max_kernel_depth = read_max_kernel_depth();
	drainer->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	drainer->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	drainer->wake_fd = eventfd(0, EFD_CLOEXEC);
	drainer->queue = g_async_queue_new_full((GDestroyNotify)capture_batch_free);
	watch_for_input(drainer->epoll_fd, drainer->wake_fd);
	for (uint32_t i = 0; i < ring_count; i++) {
		struct ring *ring = &drainer->rings[drainer->ring_count++];

		if (!open_ring(drainer, ring, ring_size) ||
		    bpf_map_update_elem(rings_fd, &i, &ring->fd, BPF_ANY)) {
			fail(error, "cannot create a ring buffer: %s; try a smaller --buffer",
			     g_strerror(errno));
			drainer_close(drainer);
			return NULL;
		}
		watch_for_input(drainer->epoll_fd, ring->fd);
	}
	return drainer;
}

void drainer_close(struct drainer *drainer)
{
	if (!drainer)
		return;
	drainer_stop(drainer);
	for (uint32_t i = 0; i < drainer->ring_count; i++) {
		ring_buffer__free(drainer->rings[i].buffer);
		if (drainer->rings[i].positions)
			munmap(drainer->rings[i].positions, sizeof(struct ring_positions));
		close_fd(&drainer->rings[i].fd);
	}
	close_fd(&drainer->epoll_fd);
	close_fd(&drainer->ready_fd);
	close_fd(&drainer->wake_fd);
	g_async_queue_unref(drainer->queue);
	g_free(drainer);
}

int drainer_epoll_fd(const struct drainer *drainer)
{
	return drainer->epoll_fd;
}

int drainer_ready_fd(const struct drainer *drainer)
{
	return drainer->ready_fd;
}

void capture_batch_free(struct capture_batch *batch)
{
	g_ptr_array_unref(batch->changes);
	g_ptr_array_unref(batch->samples);
	g_clear_pointer(&batch->repeats, g_array_unref);
	g_free(batch);
}

/* True if there is more to do. The side band goes last, so that it is ahead of every sample. */
static bool drain(struct drainer *drainer)
{
	struct capture_batch *batch = g_new0(struct capture_batch, 1);
	bool was_behind = drainer->is_behind;
	/* Only with the rings drained, so that no repeat overtakes its thread's sample. */
	bool is_in_pass = drainer->passes && !was_behind && !drainer->stopping &&
			  thread_passes_run(drainer->passes, batch);
	bool more = false;

	batch->changes = g_ptr_array_new_with_free_func(g_free);
	batch->samples = g_ptr_array_new_with_free_func(g_free);
	drainer->filling = batch;
	for (uint32_t i = 0; i < drainer->ring_count; i++) {
		const struct ring *ring = &drainer->rings[i];
		uint64_t produced = ring->positions->producer;

		drainer->drain_limit = batch->size + MAX_DRAIN_SIZE / drainer->ring_count;
		more |= ring_buffer__consume(ring->buffer) < 0;
		/* A hook that is preempted in the middle of a record holds up all behind it. */
		batch->is_partial |= ring->positions->consumer < produced;
	}
	batch->time = clock_now(CLOCK_MONOTONIC);
	batch->is_partial |= more;
	drainer->is_behind = more;
	cpu_set_drain(drainer->cpus, batch);
	batch->size += sizeof(*batch) + batch->changes->len * 2 * sizeof(struct process_change);
	drainer->queued_size += batch->size;
	g_async_queue_push(drainer->queue, batch);
	eventfd_write(drainer->ready_fd, 1);
	return more || is_in_pass || (was_behind && drainer->passes && !drainer->stopping);
}

static void *run(void *context)
{
	struct drainer *drainer = context;
	struct epoll_event events[64];
	bool more = false;

	if (drainer->passes)
		watch_for_input(drainer->epoll_fd, thread_passes_start(drainer->passes));
	while (!drainer->stopping) {
		/* The rings then fill up, and the kernel counts what does not fit. */
		if (drainer->queued_size > MAX_QUEUED_SIZE) {
			g_usleep(FULL_QUEUE_PAUSE_US);
			continue;
		}
		epoll_wait(drainer->epoll_fd, events, G_N_ELEMENTS(events),
			   more ? 0 : drainer->idle_timeout_ms);
		more = drain(drainer);
	}
	return NULL;
}

void drainer_start(struct drainer *drainer, struct cpu_set *cpus, struct thread_passes *passes,
		   uint64_t wakeup_interval)
{
	drainer->passes = passes;
	drainer->cpus = cpus;
	drainer->idle_timeout_ms =
		(int)(MAX(DRAINER_IDLE_INTERVAL, 2 * wakeup_interval) / MILLISECOND);
	drainer->thread = g_thread_new("jitprof-drain", run, drainer);
}

void drainer_wake(struct drainer *drainer)
{
	eventfd_write(drainer->wake_fd, 1);
}

void drainer_stop(struct drainer *drainer)
{
	if (!drainer->thread)
		return;
	drainer->stopping = true;
	drainer_wake(drainer);
	g_thread_join(g_steal_pointer(&drainer->thread));
	cpu_set_stop_sampling(drainer->cpus);
	while (drain(drainer))
		continue;
}

struct capture_batch *drainer_next(struct drainer *drainer)
{
	eventfd_t count;

	/* Cleared before the pop and set again after it, so that no push goes unannounced. */
	eventfd_read(drainer->ready_fd, &count);

	struct capture_batch *batch = g_async_queue_try_pop(drainer->queue);

	if (!batch)
		return NULL;
	drainer->queued_size -= batch->size;
	if (drainer->queued_size > 0)
		eventfd_write(drainer->ready_fd, 1);
	return batch;
}
