#include "user/process/file_systems.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/process/file_proxy.h"

#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e
#define MOUNT_ID_UNIQUE 0x4000U /* STATX_MNT_ID_UNIQUE, since Linux 6.8 */
/* Older kernels give a mount's numbers to another once it is gone. */
#define VERDICT_LIFETIME (5 * SECOND)
#define MAX_VERDICTS 16384
/* A line of /proc/mounts. The FUSE file systems that are left out hold no image. */
#define REMOTE_MOUNT                                                                               \
	"^\\S+ \\S+ (nfs4?|cifs|smb3|ceph|9p|virtiofs|lustre|afs|fuse(blk)?|fuse\\.(?!lxcfs|portal|gvfsd)\\S+) "

struct verdict {
	uint64_t mount; /* the key */
	uint64_t valid_until;
	enum file_system_kind kind;
};

static GMutex lock;
static GHashTable *verdicts;

static bool has_remote_mount(const char *table_path)
{
	g_autofree char *table = NULL;

	return g_file_get_contents(table_path, &table, NULL, NULL) &&
	       g_regex_match_simple(REMOTE_MOUNT, table, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static enum file_system_kind kind_of_type(uint32_t type)
{
	switch (type) {
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case SECURITYFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
		return FILE_SYSTEM_INTERFACE;
	case EXT4_SUPER_MAGIC:
	case XFS_SUPER_MAGIC:
	case BTRFS_SUPER_MAGIC:
	case ZFS_MAGIC:
	case BCACHEFS_MAGIC:
	case F2FS_SUPER_MAGIC:
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
	case HUGETLBFS_MAGIC:
	case SQUASHFS_MAGIC:
	case EROFS_SUPER_MAGIC_V1:
		return FILE_SYSTEM_LOCAL;
	case OVERLAYFS_SUPER_MAGIC:
		/* An overlay does not tell where its layers are, so any such mount may hold one. */
		return has_remote_mount("/proc/self/mounts") || has_remote_mount("/proc/1/mounts")
			       ? FILE_SYSTEM_REMOTE
			       : FILE_SYSTEM_LOCAL;
	default:
		return FILE_SYSTEM_REMOTE;
	}
}

static enum file_system_kind recall(uint64_t mount)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	const struct verdict *known = verdicts ? g_hash_table_lookup(verdicts, &mount) : NULL;

	if (!known || known->valid_until < clock_now(CLOCK_MONOTONIC))
		return FILE_SYSTEM_UNKNOWN;
	return known->kind;
}

static void remember(const struct verdict *verdict)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	if (!verdicts)
		verdicts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	if (g_hash_table_size(verdicts) >= MAX_VERDICTS)
		g_hash_table_remove_all(verdicts);
	g_hash_table_add(verdicts, g_memdup2(verdict, sizeof(*verdict)));
}

enum file_system_kind file_system_of(int fd)
{
	struct statfs file_system;
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, MOUNT_ID_UNIQUE, &status))
		return FILE_SYSTEM_UNKNOWN;

	uint64_t device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor;
	struct verdict verdict = { .mount = hash_pair(status.stx_mnt_id, device) };

	verdict.kind = recall(verdict.mount);
	if (verdict.kind != FILE_SYSTEM_UNKNOWN || !file_proxy_statfs(fd, &file_system))
		return verdict.kind;
	verdict.kind = kind_of_type((uint32_t)file_system.f_type);
	verdict.valid_until = status.stx_mask & MOUNT_ID_UNIQUE
				      ? UINT64_MAX
				      : clock_now(CLOCK_MONOTONIC) + VERDICT_LIFETIME;
	remember(&verdict);
	return verdict.kind;
}

static int walk(int directory_fd, const char *path, struct open_how how, uint64_t restriction)
{
	how.resolve |= restriction;
	return (int)syscall(SYS_openat2, directory_fd, path, &how, sizeof(how));
}

/* The walk will have to ask the file system of the last directory that the kernel remembers. */
static uint64_t device_to_ask(int directory_fd, const char *path, struct open_how how)
{
	g_autofree char *ancestor = g_strndup(path, PATH_MAX);

	how.flags &= ~(uint64_t)O_NOFOLLOW;
	for (char *slash; (slash = strrchr(ancestor, '/'));) {
		*slash = '\0';

		autoclose int fd = walk(directory_fd, ancestor, how, RESOLVE_CACHED);

		if (fd >= 0)
			return device_of(fd);
	}
	return device_of(directory_fd);
}

int open_without_hanging(int directory_fd, const char *path, struct open_how how)
{
	int fd = walk(directory_fd, path, how, RESOLVE_CACHED);

	/* RESOLVE_CACHED is invalid before Linux 5.12. */
	if (fd >= 0 || (errno != EAGAIN && errno != EINVAL))
		return fd;
	if (file_system_of(directory_fd) == FILE_SYSTEM_LOCAL) {
		fd = walk(directory_fd, path, how, RESOLVE_NO_XDEV);
		if (fd >= 0 || errno != EXDEV)
			return fd;
	}
	return file_proxy_look_up(device_to_ask(directory_fd, path, how), directory_fd, path, &how);
}
