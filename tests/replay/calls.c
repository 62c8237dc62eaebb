#include "tests/replay/calls.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "tests/replay/host.h"

/* These come in registers, so reading more than the caller gave is harmless. */
#define MAX_SYSCALL_ARGUMENTS 5

struct listing {
	GStrv names;
	size_t next;
};

/* The product creates no file while it records, so there is no mode to pass on. */
int replay_open(const char *path, int flags, ...)
{
	return host_is_running() ? host_open(path, flags) : open(path, flags, 0600);
}

/* NULL if it starts from a descriptor that is not the fixture's. */
static char *path_at(int directory_fd, const char *path)
{
	const struct open_file *directory = host_file(directory_fd);

	if (directory)
		return g_build_filename(directory->path, path, NULL);
	return directory_fd == AT_FDCWD && host_is_running() ? g_strdup(path) : NULL;
}

long replay_syscall(long number, ...)
{
	long words[MAX_SYSCALL_ARGUMENTS];
	va_list arguments;

	va_start(arguments, number);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);

	g_autofree char *path =
		number == SYS_openat2 ? path_at((int)words[0], (const char *)words[1]) : NULL;

	if (path)
		return host_open(path, (int)((const struct open_how *)words[2])->flags);
	return syscall(number, words[0], words[1], words[2], words[3], words[4]);
}

int replay_close(int fd)
{
	host_forget_file(fd);
	return close(fd);
}

int replay_fcntl(int fd, int command, ...)
{
	va_list arguments;

	va_start(arguments, command);

	long argument = va_arg(arguments, long);

	va_end(arguments);
	if (command == F_GETFL && host_file(fd))
		return host_file(fd)->flags;

	int result = fcntl(fd, command, argument);

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		host_copy_file(fd, result);
	return result;
}

ssize_t replay_read(int fd, void *buffer, size_t size)
{
	struct open_file *file = host_file(fd);

	if (!file)
		return read(fd, buffer, size);

	ssize_t result = host_read_at(fd, buffer, size, file->position);

	file->position += (uint64_t)MAX(result, 0);
	return result;
}

ssize_t replay_pread(int fd, void *buffer, size_t size, off_t offset)
{
	if (!host_file(fd))
		return pread(fd, buffer, size, offset);
	return host_read_at(fd, buffer, size, (uint64_t)offset);
}

static struct timespec file_time(struct statx_timestamp time)
{
	return (struct timespec){ .tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec };
}

int replay_fstat(int fd, struct stat *status)
{
	struct statx saved;

	if (!host_file(fd))
		return fstat(fd, status);
	if (!host_status(host_file(fd)->path, &saved))
		return -1;
	*status = (struct stat){
		.st_dev = makedev(saved.stx_dev_major, saved.stx_dev_minor),
		.st_ino = saved.stx_ino,
		.st_mode = saved.stx_mode,
		.st_nlink = saved.stx_nlink,
		.st_uid = saved.stx_uid,
		.st_gid = saved.stx_gid,
		.st_size = (off_t)saved.stx_size,
		.st_mtim = file_time(saved.stx_mtime),
		.st_ctim = file_time(saved.stx_ctime),
	};
	return 0;
}

int replay_statx(int directory_fd, const char *name, int flags, unsigned int mask,
		 struct statx *status)
{
	g_autofree char *path = path_at(directory_fd, name);

	if (!path)
		return statx(directory_fd, name, flags, mask, status);
	return host_status(path, status) ? 0 : -1;
}

static struct clocks saved_clocks(void)
{
	struct clocks clocks;

	memcpy(&clocks, host_item(ITEM_CLOCKS, "", 0)->bytes, sizeof(clocks));
	return clocks;
}

static struct timespec from_nanoseconds(uint64_t time)
{
	return (struct timespec){ .tv_sec = (time_t)(time / SECOND),
				  .tv_nsec = (long)(time % SECOND) };
}

/* Work takes no time, so no budget runs out sooner on a slower machine. */
int replay_clock_gettime(clockid_t clock, struct timespec *now)
{
	if (!host_is_running())
		return clock_gettime(clock, now);
	switch (clock) {
	case CLOCK_THREAD_CPUTIME_ID:
	case CLOCK_PROCESS_CPUTIME_ID:
		*now = from_nanoseconds(0);
		break;
	case CLOCK_REALTIME:
	case CLOCK_REALTIME_COARSE:
		*now = from_nanoseconds(saved_clocks().realtime);
		break;
	case CLOCK_BOOTTIME:
		*now = from_nanoseconds(saved_clocks().boottime);
		break;
	default:
		*now = from_nanoseconds(saved_clocks().monotonic);
	}
	return 0;
}

int replay_clock_getres(clockid_t clock, struct timespec *resolution)
{
	if (!host_is_running())
		return clock_getres(clock, resolution);
	*resolution = from_nanoseconds(saved_clocks().tick);
	return 0;
}

unsigned long replay_getauxval(unsigned long type)
{
	if (!host_is_running() || type != AT_SYSINFO_EHDR)
		return getauxval(type);
	return (uintptr_t)fixture_setting(host_fixture(), "vdso")->bytes;
}

/* No target can have it, whichever pid the replay has. */
pid_t replay_getpid(void)
{
	return host_is_running() ? INT32_MAX : getpid();
}

static const char *saved_text(enum item_kind kind, const char *path, size_t *size, GError **error)
{
	const struct item *item = host_item(kind, path, 0);

	if (!item || !item->size) {
		fail(error, "%s is not in the fixture", path);
		return NULL;
	}
	if (size)
		*size = item->size;
	return (const char *)item->bytes;
}

gboolean replay_g_file_get_contents(const char *path, char **contents, gsize *length,
				    GError **error)
{
	size_t size = 0;

	if (!host_is_running())
		return g_file_get_contents(path, contents, length, error);

	const char *text = saved_text(ITEM_CONTENTS, path, &size, error);

	*contents = g_memdup2(text, size + 1);
	if (length)
		*length = size;
	return text != NULL;
}

char *replay_g_file_read_link(const char *path, GError **error)
{
	if (!host_is_running())
		return g_file_read_link(path, error);
	return g_strdup(saved_text(ITEM_LINK, path, NULL, error));
}

GDir *replay_g_dir_open(const char *path, guint flags, GError **error)
{
	if (!host_is_running())
		return g_dir_open(path, flags, error);

	const char *names = saved_text(ITEM_DIRECTORY, path, NULL, error);

	if (!names)
		return NULL;

	struct listing listing = { .names = g_strsplit(names, "/", -1) };

	return g_memdup2(&listing, sizeof(listing));
}

const char *replay_g_dir_read_name(GDir *directory)
{
	struct listing *listing = (struct listing *)directory;

	if (!host_is_running())
		return g_dir_read_name(directory);

	const char *name = listing->names[listing->next];

	if (!name || !*name)
		return NULL;
	listing->next++;
	return name;
}

void replay_g_dir_close(GDir *directory)
{
	if (!host_is_running()) {
		g_dir_close(directory);
		return;
	}
	g_strfreev(((struct listing *)directory)->names);
	g_free(directory);
}

/* The work is done at once, so that the result does not depend on a race. */
gboolean replay_g_thread_pool_push(GThreadPool *pool, void *data, GError **error G_GNUC_UNUSED)
{
	pool->func(data, pool->user_data);
	return TRUE;
}

/* Every file is local. The product would ask another process, and wait for it in real time. */
bool replay_file_proxy_statfs(int fd G_GNUC_UNUSED, struct statfs *file_system)
{
	*file_system = (struct statfs){ .f_type = TMPFS_MAGIC };
	return true;
}
