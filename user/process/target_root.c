#include "user/process/target_root.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "user/process/file_systems.h"
#include "user/process/proc_files.h"

#define TMP_PREFIX "/tmp/"
#define MAX_OPEN_ATTEMPTS 8

struct target_root {
	struct root_identity identity;
	GHashTable *roots;
	unsigned int references;
	int fd;
	/* When a mount namespace dies, its /tmp is cut off from its root. */
	int tmp_fd;
};

static guint hash_identity(const void *key)
{
	const struct root_identity *identity = key;

	return (guint)hash_pair(identity->mount, identity->inode);
}

static gboolean is_same_identity(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct root_identity));
}

GHashTable *target_roots_new(void)
{
	return g_hash_table_new(hash_identity, is_same_identity);
}

static int pin(int directory_fd, const char *path, uint64_t flags, uint64_t resolve)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve,
	};
	int fd = -1;

	/* A rename or a mount anywhere makes a walk through ".." ask for another try. */
	for (int attempt = 0; attempt < MAX_OPEN_ATTEMPTS; attempt++) {
		fd = open_without_hanging(directory_fd, path, how);
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	if (fd < 0)
		note_failure(errno);
	return fd;
}

struct target_root *target_root_find(GHashTable *roots, struct root_identity identity)
{
	struct target_root *root = g_hash_table_lookup(roots, &identity);

	if (root)
		root->references++;
	return root;
}

static bool identify(int fd, struct root_identity *identity)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return false;

	/* RHEL 8's statx does not give the mount. */
	int mount = status.stx_mask & STATX_MNT_ID ? (int)status.stx_mnt_id
						   : proc_read_mount_id((uint32_t)getpid(), fd);

	*identity = (struct root_identity){ .mount = (uint64_t)mount, .inode = status.stx_ino };
	return mount >= 0;
}

struct target_root *target_root_adopt(GHashTable *roots, int path_fd)
{
	autoclose int fd = path_fd;
	struct root_identity identity;

	if (!identify(fd, &identity))
		return NULL;

	struct target_root *root = target_root_find(roots, identity);

	if (!root) {
		root = g_new(struct target_root, 1);
		*root = (struct target_root){ .identity = identity,
					      .roots = roots,
					      .references = 1,
					      .fd = steal_fd(&fd),
					      .tmp_fd = -1 };
		root->tmp_fd = pin(root->fd, TMP_PREFIX, O_DIRECTORY, 0);
		g_hash_table_add(roots, root);
	}
	return root;
}

void target_root_unref(struct target_root *root)
{
	if (--root->references)
		return;
	g_hash_table_remove(root->roots, root);
	close_fd(&root->fd);
	close_fd(&root->tmp_fd);
	g_free(root);
}

struct root_identity target_root_identity(const struct target_root *root)
{
	return root->identity;
}

static bool is_regular(int path_fd, enum file_system_kind kind)
{
	struct stat status;

	if (kind == FILE_SYSTEM_UNKNOWN)
		return false;
	if (kind == FILE_SYSTEM_REMOTE ? !file_status(path_fd, &status) : fstat(path_fd, &status))
		return false;
	errno = EMEDIUMTYPE;
	return S_ISREG(status.st_mode) && kind != FILE_SYSTEM_INTERFACE;
}

static int reopen(int path_fd)
{
	char path[32];

	g_snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);

	/* Without O_NONBLOCK, a lease on the file would hold the open up. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		note_failure(errno);
	return fd;
}

int open_pinned_file(int pinned_fd)
{
	autoclose int path_fd = pinned_fd;
	char nothing;

	if (path_fd < 0)
		return -1;

	enum file_system_kind kind = file_system_of(path_fd);

	if (!is_regular(path_fd, kind))
		return -1;
	if (kind == FILE_SYSTEM_LOCAL)
		return reopen(path_fd);
	/* Even closing a remote file can hang, so only a file server opens it. */
	return read_at(path_fd, 0, &nothing, 0) ? steal_fd(&path_fd) : -1;
}

static bool is_on_root_mount(const struct target_root *root, int fd)
{
	struct root_identity identity;

	return identify(fd, &identity) && identity.mount == root->identity.mount;
}

/* There may be another /tmp by now. But the directory that a mount leaves bare is not one. */
static void follow_tmp(struct target_root *root)
{
	autoclose int fd = pin(root->fd, TMP_PREFIX, O_DIRECTORY, 0);

	if (fd < 0 || (root->tmp_fd >= 0 && is_on_root_mount(root, fd) &&
		       !is_on_root_mount(root, root->tmp_fd)))
		return;
	close_fd(&root->tmp_fd);
	root->tmp_fd = steal_fd(&fd);
}

int target_root_open(struct target_root *root, const char *path, bool follow_last_link)
{
	uint64_t flags = follow_last_link ? 0 : O_NOFOLLOW;

	if (g_str_has_prefix(path, TMP_PREFIX) && !strstr(path, "/../")) {
		follow_tmp(root);

		int fd = pin(root->tmp_fd, path + strlen(TMP_PREFIX), 0, RESOLVE_NO_SYMLINKS);

		if (fd >= 0 || (errno == ENOENT && root->tmp_fd >= 0))
			return open_pinned_file(fd);
	}
	return open_pinned_file(pin(root->fd, path, flags, 0));
}

int target_root_dup(const struct target_root *root)
{
	return root ? fcntl(root->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

int open_in_root(int root_fd, const char *path)
{
	return open_pinned_file(pin(root_fd, path, 0, 0));
}

int target_root_connect(const struct target_root *root, const char *path)
{
	autoclose int path_fd = pin(root->fd, path, O_NOFOLLOW, 0);
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", path_fd);
	if (path_fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return -1;
	return steal_fd(&fd);
}

const char *open_failure_text(int number)
{
	if (number == EMEDIUMTYPE)
		return "it is not a regular file";
	if (number == EACCES || number == EPERM)
		return "permission denied; run with sudo or CAP_DAC_READ_SEARCH";
	if (number == ETIMEDOUT)
		return "its file system did not answer in time; check the mount";
	if (number == EMFILE)
		return "jitprof is out of descriptors; raise the hard limit with ulimit -n";
	return g_strerror(number);
}
