#include "user/capture/side_band.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "resolve/base/byte_reader.h"
#include "user/capture/perf_events.h"

#define HEADER_SIZE ((size_t)getpagesize())
/* With its header, what kernel.perf_event_mlock_kb allows for each CPU by default. */
#define DATA_SIZE (512 * KIB)
#define MAX_RECORD_SIZE (8 * KIB)

struct side_band {
	int fd;
	struct perf_event_mmap_page *page;
};

struct side_band *side_band_open(int cpu, bool prompt)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = prompt ? 1 : DATA_SIZE / 8,
	};
	autoclose int fd = perf_event_open_on_cpu(&attributes, cpu);

	if (fd < 0)
		return NULL;

	void *page = mmap(NULL, HEADER_SIZE + DATA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED) {
		/* The kernel's EPERM would pass for a ban on perf events. */
		errno = ENOMEM;
		return NULL;
	}

	struct side_band *band = g_new(struct side_band, 1);

	*band = (struct side_band){ steal_fd(&fd), page };
	return band;
}

void side_band_close(struct side_band *band)
{
	if (!band)
		return;
	munmap(band->page, HEADER_SIZE + DATA_SIZE);
	close(band->fd);
	g_free(band);
}

int side_band_fd(const struct side_band *band)
{
	return band->fd;
}

static void copy_out(const struct side_band *band, uint64_t position, void *buffer, size_t size)
{
	const char *data = (const char *)band->page + HEADER_SIZE;
	size_t offset = position % DATA_SIZE;
	size_t first = MIN(size, DATA_SIZE - offset);

	memcpy(buffer, data + offset, first);
	memcpy((char *)buffer + first, data, size - first);
}

static const char *parse_mapping(struct byte_reader *body, struct process_change *change)
{
	change->start = byte_reader_u64(body);
	change->size = byte_reader_u64(body);
	change->offset = byte_reader_u64(body);
	byte_reader_u64(body); /* device */
	change->inode = byte_reader_u64(body);
	byte_reader_u64(body); /* inode generation */
	byte_reader_u32(body); /* protection */
	change->shared = byte_reader_u32(body) & MAP_SHARED;
	return byte_reader_string(body);
}

static struct process_change *parse_record(const struct perf_event_header *header,
					   struct byte_reader *body)
{
	struct process_change change = { .pid = byte_reader_u32(body) };
	const char *path = "";

	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		change.parent_pid = byte_reader_u32(body);
	change.tid = byte_reader_u32(body);
	if (header->type == PERF_RECORD_MMAP2) {
		change.type = CHANGE_MAPPING;
		path = parse_mapping(body, &change);
	} else if (header->type == PERF_RECORD_FORK && change.pid == change.tid) {
		change.type = CHANGE_FORK;
	} else if (header->type == PERF_RECORD_EXIT) {
		change.type = CHANGE_THREAD_EXIT;
	} else if (header->type == PERF_RECORD_COMM &&
		   (header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		change.type = CHANGE_EXEC;
	} else {
		return NULL;
	}
	/* Tasks outside our PID namespace have the pid 0. */
	if (!change.pid || body->failed)
		return NULL;

	struct process_change *copy = g_malloc(sizeof(change) + strlen(path) + 1);

	*copy = change;
	memcpy(copy->path, path, strlen(path) + 1);
	return copy;
}

bool side_band_drain(struct side_band *band, uint64_t until, GPtrArray *changes)
{
	uint64_t head = __atomic_load_n(&band->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = band->page->data_tail;
	/* The kernel reports a loss only with its next record, which may be a long way off. */
	bool complete = head - tail < DATA_SIZE - MAX_RECORD_SIZE;

	while (tail < head) {
		struct perf_event_header header;
		uint8_t bytes[MAX_RECORD_SIZE];
		uint64_t time;

		copy_out(band, tail, &header, sizeof(header));
		copy_out(band, tail + header.size - sizeof(time), &time, sizeof(time));
		if (time > until)
			break;

		struct byte_reader body = {
			.bytes = bytes,
			.size = MIN(header.size - sizeof(header), sizeof(bytes)),
		};

		copy_out(band, tail + sizeof(header), bytes, body.size);
		tail += header.size;
		complete &= header.type != PERF_RECORD_LOST;

		struct process_change *change = parse_record(&header, &body);

		if (change) {
			change->time = time;
			g_ptr_array_add(changes, change);
		}
	}
	__atomic_store_n(&band->page->data_tail, tail, __ATOMIC_RELEASE);
	return complete;
}
