#include "user/capture/thread_iterator.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

/* With more processes, it is cheaper to visit every thread and drop the others'. */
#define MAX_SEPARATE_VISITS 32

struct visit {
	uint32_t pid; /* 0 for all */
	struct bpf_link *link;
};

struct thread_iterator {
	const struct bpf_program *program;
	const struct bpf_map *targets;
	const volatile __u64 *changes;
	uint64_t listed_changes;
	struct bpf_link *everyone; /* stands in for a link that could not be made */
	struct visit visits[MAX_SEPARATE_VISITS];
	size_t visit_count;
	size_t next_visit;
	int fd;
};

struct thread_iterator *thread_iterator_open(const struct bpf_program *program,
					     const struct bpf_map *targets,
					     const volatile __u64 *changes)
{
	struct thread_iterator iterator = { .program = program,
					    .targets = targets,
					    .changes = changes,
					    .everyone = bpf_program__attach_iter(program, NULL),
					    .fd = -1 };

	return g_memdup2(&iterator, sizeof(iterator));
}

void thread_iterator_close(struct thread_iterator *iterator)
{
	if (!iterator)
		return;
	for (size_t i = 0; i < iterator->visit_count; i++)
		bpf_link__destroy(iterator->visits[i].link);
	bpf_link__destroy(iterator->everyone);
	close_fd(&iterator->fd);
	g_free(iterator);
}

static struct bpf_link *link_to(struct thread_iterator *iterator, uint32_t pid)
{
	union bpf_iter_link_info scope = { .task.pid = pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &scope,
		    .link_info_len = sizeof(scope));

	for (size_t i = 0; i < iterator->visit_count; i++) {
		if (iterator->visits[i].pid == pid)
			return g_steal_pointer(&iterator->visits[i].link);
	}
	return bpf_program__attach_iter(iterator->program, &options);
}

/* How many pids it has listed, or SIZE_MAX if there are too many. */
static size_t list_targets(const struct bpf_map *targets, struct visit *visits)
{
	size_t count = 0;
	uint32_t pid = 0;

	for (size_t steps = 0; !bpf_map_get_next_key(bpf_map__fd(targets), &pid, &pid); steps++) {
		size_t place = 0;

		if (steps == MAX_SEPARATE_VISITS)
			return SIZE_MAX;
		/* The listing starts again if a target exits at the wrong moment. */
		while (place < count && visits[place].pid != pid)
			place++;
		visits[place].pid = pid;
		count = MAX(count, place + 1);
	}
	return count;
}

void thread_iterator_start(struct thread_iterator *iterator)
{
	iterator->next_visit = 0;
	if (iterator->visit_count && iterator->listed_changes == *iterator->changes)
		return;
	iterator->listed_changes = *iterator->changes;

	struct visit visits[MAX_SEPARATE_VISITS] = { 0 };
	size_t count = iterator->targets ? list_targets(iterator->targets, visits) : SIZE_MAX;

	if (count == SIZE_MAX) {
		count = 1;
		visits[0].pid = 0;
	}
	for (size_t i = 0; i < count; i++)
		visits[i].link = link_to(iterator, visits[i].pid);
	for (size_t i = 0; i < iterator->visit_count; i++)
		bpf_link__destroy(iterator->visits[i].link);
	memcpy(iterator->visits, visits, sizeof(visits));
	iterator->visit_count = count;
}

bool thread_iterator_is_done(const struct thread_iterator *iterator)
{
	return iterator->next_visit == iterator->visit_count;
}

bool thread_iterator_run(struct thread_iterator *iterator, uint32_t *pid, GByteArray *output)
{
	bool has_failed = false;

	for (; !thread_iterator_is_done(iterator); iterator->next_visit++) {
		const struct visit *visit = &iterator->visits[iterator->next_visit];
		const struct bpf_link *link = visit->link ? visit->link : iterator->everyone;
		uint8_t some[32 * KIB];
		ssize_t size;

		*pid = visit->pid;
		if (iterator->fd < 0 && link)
			iterator->fd = bpf_iter_create(bpf_link__fd(link));
		while ((size = read(iterator->fd, some, sizeof(some))) > 0)
			g_byte_array_append(output, some, (guint)size);
		if (size < 0 && errno == EAGAIN)
			break;
		has_failed |= size < 0;
		close_fd(&iterator->fd);
	}
	return !has_failed;
}
