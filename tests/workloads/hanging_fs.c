/*
 * hanging_fs DIRECTORY MOUNT_POINT FLAG: shows a directory's files through FUSE, and has the kernel
 * cache nothing about them. While the file FLAG exists it takes requests and answers none, as
 * sshfs does when its network is down. No signal ends the wait for such a request.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_TRANSFER (128UL << 10)

static int device;

static union {
	struct fuse_in_header header;
	char bytes[2 * MAX_TRANSFER];
} request;

static void reply(int error, const void *body, size_t size)
{
	struct fuse_out_header header = { .len = (uint32_t)(sizeof(header) + (error ? 0 : size)),
					  .error = -error,
					  .unique = request.header.unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };

	if (writev(device, parts, error ? 1 : 2) < 0 && errno != ENOENT)
		perror("reply");
}

/* A node's number is its file's inode. */
static int open_node(int flags)
{
	DIR *directory = opendir(".");
	int fd = request.header.nodeid == FUSE_ROOT_ID ? open(".", O_RDONLY) : -1;

	for (const struct dirent *entry; fd < 0 && (entry = readdir(directory));) {
		if (entry->d_ino == request.header.nodeid)
			fd = open(entry->d_name, flags);
	}
	closedir(directory);
	return fd;
}

static struct fuse_attr attributes_of(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	return (struct fuse_attr){ .ino = status.st_ino,
				   .size = (uint64_t)status.st_size,
				   .mtime = (uint64_t)status.st_mtim.tv_sec,
				   .mtimensec = (uint32_t)status.st_mtim.tv_nsec,
				   .ctime = (uint64_t)status.st_ctim.tv_sec,
				   .ctimensec = (uint32_t)status.st_ctim.tv_nsec,
				   .mode = status.st_mode,
				   .nlink = 1 };
}

static void reply_with_entry(const char *name, bool creates)
{
	int fd = open(name, creates ? O_WRONLY | O_CREAT : O_RDONLY, 0644);
	struct {
		struct fuse_entry_out entry;
		struct fuse_open_out file;
	} out = { .entry.attr = attributes_of(fd) };

	out.entry.nodeid = out.entry.attr.ino;
	reply(fd < 0 ? ENOENT : 0, &out, creates ? sizeof(out) : sizeof(out.entry));
	close(fd);
}

static void answer(void)
{
	static char data[MAX_TRANSFER];
	const char *body = request.bytes + sizeof(request.header);
	const struct fuse_read_in *range = (const void *)body;
	int fd = open_node(request.header.opcode == FUSE_WRITE ? O_WRONLY : O_RDONLY);
	ssize_t size;

	switch (request.header.opcode) {
	case FUSE_INIT:
		reply(0,
		      &(struct fuse_init_out){ .major = FUSE_KERNEL_VERSION,
					       .minor = FUSE_KERNEL_MINOR_VERSION,
					       .max_readahead = MAX_TRANSFER,
					       .max_write = MAX_TRANSFER },
		      sizeof(struct fuse_init_out));
		break;
	case FUSE_LOOKUP:
		reply_with_entry(body, false);
		break;
	case FUSE_CREATE:
		reply_with_entry(body + sizeof(struct fuse_create_in), true);
		break;
	case FUSE_GETATTR:
		reply(0, &(struct fuse_attr_out){ .attr = attributes_of(fd) },
		      sizeof(struct fuse_attr_out));
		break;
	case FUSE_OPEN:
		reply(0, &(struct fuse_open_out){ .open_flags = FOPEN_KEEP_CACHE },
		      sizeof(struct fuse_open_out));
		break;
	case FUSE_READ:
		size = pread(fd, data, range->size, (off_t)range->offset);
		reply(size < 0 ? EIO : 0, data, (size_t)size);
		break;
	case FUSE_WRITE:
		size = pwrite(fd, body + sizeof(struct fuse_write_in), range->size,
			      (off_t)range->offset);
		reply(size < 0 ? EIO : 0, &(struct fuse_write_out){ .size = (uint32_t)size },
		      sizeof(struct fuse_write_out));
		break;
	case FUSE_STATFS:
		reply(0, &(struct fuse_statfs_out){ 0 }, sizeof(struct fuse_statfs_out));
		break;
	case FUSE_FLUSH:
	case FUSE_RELEASE:
		reply(0, NULL, 0);
		break;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		break;
	default:
		reply(ENOSYS, NULL, 0);
	}
	close(fd);
}

int main(int argc, char **argv)
{
	char options[128];

	device = open("/dev/fuse", O_RDWR);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		 device);
	if (argc != 4 || mount("hanging", argv[2], "fuse", 0, options) || chdir(argv[1])) {
		perror("hanging_fs");
		return EXIT_FAILURE;
	}
	signal(SIGCHLD, SIG_IGN);
	while (read(device, &request, sizeof(request)) > 0 || errno == ENOENT) {
		if (access(argv[3], F_OK)) {
			answer();
		} else if (!fork()) {
			while (!access(argv[3], F_OK))
				usleep(20000);
			answer();
			break;
		}
	}
	return EXIT_SUCCESS;
}
