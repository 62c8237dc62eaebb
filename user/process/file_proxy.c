#include "user/process/file_proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include "user/process/proc_files.h"

#define MAX_WAIT (300 * MILLISECOND)
#define MAX_PATIENT_WAIT (2 * SECOND)
/* A slow file system gets half of the time, and may run into this much debt. */
#define MAX_DEBT (2 * SECOND)
#define MAX_SERVERS 256

struct proxy {
	struct file_server server;
	uint64_t device; /* of its last request */
	uint64_t debt_until;
	bool has_files; /* so it can hang on its device at any time, and serves no other */
	bool is_busy;
	bool is_overdue;
};

static GMutex lock;
static GQueue proxies;
static _Thread_local bool is_patient;

void file_proxy_be_patient(void)
{
	is_patient = true;
}

uint64_t device_of(int fd)
{
	struct statx status;

	/* FUSE tells another user this much only if nothing else is asked for. */
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status))
		return 0;
	return makedev(status.stx_dev_major, status.stx_dev_minor);
}

static bool has_spoken(const struct proxy *proxy, uint64_t max_wait)
{
	struct pollfd answer = { .fd = proxy->server.socket_fd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&answer, 1, (int)(max_wait / MILLISECOND))) > 0;
}

/* Takes the answers that came too late, and drops the servers that have ended. */
static void catch_up(void)
{
	for (GList *link = proxies.head, *next; link; link = next) {
		struct proxy *proxy = link->data;
		autoclose int fd = -1;

		next = link->next;
		if (proxy->is_busy || !has_spoken(proxy, 0))
			continue;
		proxy->is_overdue = false;
		if (file_server_receive(proxy->server.socket_fd, &fd))
			continue;
		file_server_clear(&proxy->server);
		g_queue_delete_link(&proxies, link);
		g_free(proxy);
	}
}

static struct proxy *add_proxy(void)
{
	struct proxy proxy = { 0 };

	errno = EAGAIN;
	if (proxies.length >= MAX_SERVERS || !file_server_start(&proxy.server))
		return NULL;
	g_queue_push_tail(&proxies, g_memdup2(&proxy, sizeof(proxy)));
	return g_queue_peek_tail(&proxies);
}

static bool is_unresponsive(const struct proxy *proxy)
{
	if (proxy->is_overdue)
		return true;
	return !is_patient && proxy->debt_until > clock_now(CLOCK_MONOTONIC) + MAX_DEBT;
}

static struct proxy *take_proxy(uint64_t device)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	struct proxy *chosen = NULL;

	catch_up();
	for (GList *link = proxies.head; link; link = link->next) {
		struct proxy *proxy = link->data;

		if (proxy->device == device && is_unresponsive(proxy)) {
			errno = ETIMEDOUT;
			return NULL;
		}
		if (proxy->is_busy || proxy->is_overdue)
			continue;
		if (proxy->has_files ? proxy->device == device : !chosen)
			chosen = proxy;
	}
	if (!chosen)
		chosen = add_proxy();
	if (chosen) {
		chosen->device = device;
		chosen->is_busy = true;
	}
	return chosen;
}

/* Time in which the server only lacks a CPU does not count against its file system. */
static bool await_answer(const struct proxy *proxy)
{
	struct proc_stat stat;

	while (!has_spoken(proxy, is_patient ? MAX_PATIENT_WAIT : MAX_WAIT)) {
		if (!proc_read_stat((uint32_t)proxy->server.pid, &stat) || stat.state != 'R')
			return has_spoken(proxy, 0);
	}
	return true;
}

struct call {
	uint64_t device;
	int fd;
	struct file_request request;
	const char *path;
	void *answer; /* gets request.size bytes, or as many as were read */
};

static bool is_read(const struct call *call)
{
	return call->request.operation == FILE_READ || call->request.operation == FILE_READ_MEMORY;
}

/* Gives the result, or a negated errno: EPIPE if the server has ended. */
static int64_t exchange(struct proxy *proxy, const struct call *call)
{
	struct file_exchange *shared = proxy->server.exchange;
	int found;

	shared->request = call->request;
	if (call->path && g_strlcpy(shared->path, call->path, PATH_MAX) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (!file_server_send(proxy->server.socket_fd, call->fd))
		return -errno;
	if (!await_answer(proxy))
		return -EINPROGRESS;
	if (!file_server_receive(proxy->server.socket_fd, &found))
		return -EPIPE;
	if (shared->result < 0)
		return shared->result;
	if (call->path)
		return found < 0 ? -EMFILE : found;
	memcpy(call->answer, shared->bytes,
	       is_read(call) ? (size_t)shared->result : call->request.size);
	return shared->result;
}

static int64_t call_once(const struct call *call)
{
	struct proxy *proxy = take_proxy(call->device);

	if (!proxy)
		return -errno;

	uint64_t start = clock_now(CLOCK_MONOTONIC);
	int64_t result = exchange(proxy, call);

	g_mutex_lock(&lock);
	proxy->is_busy = false;
	proxy->is_overdue = result == -EINPROGRESS;
	proxy->has_files |= call->request.operation == FILE_READ;
	if (proxy->has_files && !is_patient)
		proxy->debt_until =
			MAX(proxy->debt_until, start) + 2 * (clock_now(CLOCK_MONOTONIC) - start);
	g_mutex_unlock(&lock);
	return result == -EINPROGRESS ? -ETIMEDOUT : result;
}

static int64_t make_call(const struct call *call)
{
	int64_t result = call_once(call);

	/* An idle server ends by itself, and may have done so just now. */
	if (result == -EPIPE)
		result = call_once(call);
	if (result >= 0)
		return result;
	errno = (int)-result;
	note_failure(errno);
	return -1;
}

int file_proxy_look_up(uint64_t device, int directory_fd, const char *path,
		       const struct open_how *how)
{
	return (int)make_call(&(struct call){ .device = device,
					      .fd = directory_fd,
					      .request = { FILE_LOOK_UP, .how = *how },
					      .path = path });
}

static bool ask_about(int fd, enum file_operation operation, void *answer, size_t size)
{
	return !make_call(&(struct call){ .device = device_of(fd),
					  .fd = fd,
					  .request = { operation, .size = size },
					  .answer = answer });
}

bool file_proxy_statfs(int fd, struct statfs *file_system)
{
	return ask_about(fd, FILE_STATFS, file_system, sizeof(*file_system));
}

static bool stat_file(int fd, struct stat *status)
{
	return ask_about(fd, FILE_STAT, status, sizeof(*status));
}

static ssize_t read_in_parts(enum file_operation operation, uint64_t device, int fd,
			     uint64_t offset, char *buffer, size_t size)
{
	size_t done = 0;

	do {
		size_t part = MIN(size - done, FILE_SERVER_MAX_READ);
		int64_t result = make_call(&(struct call){
			.device = device,
			.fd = fd,
			.request = { operation, .offset = offset + done, .size = part },
			.answer = buffer + done });

		if (result < 0)
			return -1;
		done += (size_t)result;
		if ((uint64_t)result < part)
			break;
	} while (done < size);
	return (ssize_t)done;
}

static ssize_t read_file(int fd, uint64_t offset, void *buffer, size_t size)
{
	return read_in_parts(FILE_READ, device_of(fd), fd, offset, buffer, size);
}

ssize_t file_proxy_read_memory(uint64_t device, int memory_fd, uint64_t address, void *buffer,
			       size_t size)
{
	return read_in_parts(FILE_READ_MEMORY, device, memory_fd, address, buffer, size);
}

void file_proxy_install(void)
{
	static const struct remote_files files = { .read = read_file, .stat = stat_file };

	set_remote_files(&files);
}
