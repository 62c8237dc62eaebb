#include "user/capture/ring_reader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "user/capture/kernel_features.h"

#define MAX_TOTAL_RING_SIZE (256 * MIB)
#define MAX_QUEUED_SIZE (64 * MIB)
#define MAX_DRAIN_SIZE (4 * MIB)
#define FULL_QUEUE_PAUSE_US 2000
/* A ring's mapping starts with a page for the consumer's position, and one for the producer's. */
#define POSITIONS_SIZE (2 * (size_t)getpagesize())

struct ring {
	int fd;
	_Atomic uint64_t *consumer;
	_Atomic uint64_t *producer;
	struct ring_buffer *buffer;
};

struct ring_reader {
	struct ring rings[MAX_RINGS];
	uint32_t ring_count;
	struct cpu_set *cpus;
	struct poller poller;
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
};

static void add_record(struct capture_batch *batch, struct record *record)
{
	g_ptr_array_add(batch->records, record);
	batch->size += record->size;
}

static int take_record(void *context, void *record, size_t size)
{
	struct ring_reader *reader = context;

	add_record(reader->filling, g_memdup2(record, size));
	/* Under steady load ring_buffer__consume would never return by itself. */
	return reader->filling->size < reader->drain_limit ? 0 : -EAGAIN;
}

uint32_t ring_reader_count_rings(uint32_t cpu_count, uint32_t ring_size)
{
	uint32_t wanted = (cpu_count - 1) / CPUS_PER_RING + 1;

	return MIN(wanted, CLAMP(MAX_TOTAL_RING_SIZE / ring_size, 1, MAX_RINGS));
}

static bool open_ring(struct ring_reader *reader, struct ring *ring, uint32_t size)
{
	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "jitprof_ring", 0, 0, size, NULL);
	if (ring->fd < 0)
		return false;

	void *positions = mmap(NULL, POSITIONS_SIZE, PROT_READ, MAP_SHARED, ring->fd, 0);

	if (positions == MAP_FAILED)
		return false;
	ring->consumer = positions;
	ring->producer = (void *)((char *)positions + getpagesize());
	ring->buffer = ring_buffer__new(ring->fd, take_record, reader, NULL);
	return ring->buffer;
}

static void explain_failure(int number, GError **error)
{
	if (number == EPERM)
		fail(error, LOCKED_MEMORY_TEXT);
	else
		fail(error, "cannot create a ring buffer: %s; try a smaller --buffer",
		     g_strerror(number));
}

struct ring_reader *ring_reader_open(int rings_fd, uint32_t ring_count, uint32_t ring_size,
				     GError **error)
{
	struct ring_reader *reader = g_new0(struct ring_reader, 1);

	reader->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	reader->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	reader->wake_fd = eventfd(0, EFD_CLOEXEC);
	reader->queue = g_async_queue_new_full((GDestroyNotify)capture_batch_free);
	watch_for_input(reader->epoll_fd, reader->wake_fd);
	for (uint32_t i = 0; i < ring_count; i++) {
		struct ring *ring = &reader->rings[reader->ring_count++];

		if (!open_ring(reader, ring, ring_size) ||
		    bpf_map_update_elem(rings_fd, &i, &ring->fd, BPF_ANY)) {
			explain_failure(errno, error);
			ring_reader_close(reader);
			return NULL;
		}
		watch_for_input(reader->epoll_fd, ring->fd);
	}
	return reader;
}

void ring_reader_close(struct ring_reader *reader)
{
	if (!reader)
		return;
	ring_reader_stop(reader);
	for (uint32_t i = 0; i < reader->ring_count; i++) {
		ring_buffer__free(reader->rings[i].buffer);
		if (reader->rings[i].consumer)
			munmap(reader->rings[i].consumer, POSITIONS_SIZE);
		close_fd(&reader->rings[i].fd);
	}
	close_fd(&reader->epoll_fd);
	close_fd(&reader->ready_fd);
	close_fd(&reader->wake_fd);
	g_async_queue_unref(reader->queue);
	g_free(reader);
}

int ring_reader_epoll_fd(const struct ring_reader *reader)
{
	return reader->epoll_fd;
}

int ring_reader_ready_fd(const struct ring_reader *reader)
{
	return reader->ready_fd;
}

/* True if there is more to do. The side band goes last, so that it is ahead of every sample. */
static bool drain(struct ring_reader *reader)
{
	struct capture_batch *batch = g_new0(struct capture_batch, 1);
	bool was_behind = reader->is_behind;
	bool may_poll = reader->poller.run && !reader->stopping;
	struct record *polled = NULL;
	/* Only with the rings drained, so that the poller's record overtakes no other. */
	bool is_polling =
		may_poll && !was_behind && reader->poller.run(reader->poller.context, &polled);
	bool more = false;

	batch->changes = g_ptr_array_new_with_free_func(g_free);
	batch->records = g_ptr_array_new_with_free_func(g_free);
	reader->filling = batch;
	for (uint32_t i = 0; i < reader->ring_count; i++) {
		const struct ring *ring = &reader->rings[i];
		uint64_t produced = *ring->producer;

		reader->drain_limit = batch->size + MAX_DRAIN_SIZE / reader->ring_count;
		more |= ring_buffer__consume(ring->buffer) < 0;
		/* A program that is preempted in the middle of a record holds up all behind it. */
		batch->is_partial |= *ring->consumer < produced;
	}
	if (polled)
		add_record(batch, polled);
	batch->time = clock_now(CLOCK_MONOTONIC);
	batch->is_partial |= more;
	reader->is_behind = more;
	cpu_set_drain(reader->cpus, batch);
	batch->size += sizeof(*batch) + batch->changes->len * 2 * sizeof(struct process_change);
	reader->queued_size += batch->size;
	g_async_queue_push(reader->queue, batch);
	eventfd_write(reader->ready_fd, 1);
	return more || is_polling || (was_behind && may_poll);
}

static void *run(void *context)
{
	struct ring_reader *reader = context;
	struct epoll_event events[64];
	bool more = false;

	if (reader->poller.start)
		watch_for_input(reader->epoll_fd, reader->poller.start(reader->poller.context));
	while (!reader->stopping) {
		/* The rings then fill up, and the kernel counts what does not fit. */
		if (reader->queued_size > MAX_QUEUED_SIZE) {
			g_usleep(FULL_QUEUE_PAUSE_US);
			continue;
		}
		epoll_wait(reader->epoll_fd, events, G_N_ELEMENTS(events),
			   more ? 0 : reader->idle_timeout_ms);
		more = drain(reader);
	}
	return NULL;
}

void ring_reader_start(struct ring_reader *reader, struct cpu_set *cpus, struct poller poller,
		       uint64_t wakeup_interval)
{
	reader->poller = poller;
	reader->cpus = cpus;
	reader->idle_timeout_ms =
		(int)(MAX(RING_READER_IDLE_INTERVAL, 2 * wakeup_interval) / MILLISECOND);
	reader->thread = g_thread_new("jitprof-drain", run, reader);
}

void ring_reader_wake(struct ring_reader *reader)
{
	eventfd_write(reader->wake_fd, 1);
}

void ring_reader_stop(struct ring_reader *reader)
{
	if (!reader->thread)
		return;
	reader->stopping = true;
	ring_reader_wake(reader);
	g_thread_join(g_steal_pointer(&reader->thread));
	cpu_set_stop_sampling(reader->cpus);
	while (drain(reader))
		continue;
}

struct capture_batch *ring_reader_next(struct ring_reader *reader)
{
	eventfd_t count;

	/* Cleared before the pop and set again after it, so that no push goes unannounced. */
	eventfd_read(reader->ready_fd, &count);

	struct capture_batch *batch = g_async_queue_try_pop(reader->queue);

	if (!batch)
		return NULL;
	reader->queued_size -= batch->size;
	if (reader->queued_size > 0)
		eventfd_write(reader->ready_fd, 1);
	return batch;
}
