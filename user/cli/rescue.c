#include "user/cli/rescue.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "user/cli/invoker.h"
#include "user/files/output_file.h"

/* Only a privileged process can raise the hard limit. */
static void allow_file_size(const struct rlimit *before, size_t size)
{
	if (before->rlim_cur < size)
		setrlimit(RLIMIT_FSIZE,
			  &(struct rlimit){ .rlim_cur = size,
					    .rlim_max = MAX(before->rlim_max, size) });
}

static char *save_in(const char *directory, const GString *contents)
{
	g_autofree char *absolute = realpath(directory, NULL);

	if (!absolute)
		return NULL;

	g_autofree char *template = g_build_filename(absolute, "jitprof-XXXXXX.pb.gz", NULL);
	struct output_file file = { .is_private = true };

	find_invoker(&file.owner, &file.group);
	return output_file_create(&file, template, contents) ? g_steal_pointer(&template) : NULL;
}

char *rescue_pprof(const GString *contents, GError **error)
{
	const char *const directories[] = { g_get_tmp_dir(), "/tmp", "/var/tmp", ".", "/dev/shm" };
	struct rlimit limit;
	char *path = NULL;

	getrlimit(RLIMIT_FSIZE, &limit);
	allow_file_size(&limit, contents->len);
	for (size_t i = 0; !path && i < G_N_ELEMENTS(directories); i++)
		path = save_in(directories[i], contents);
	setrlimit(RLIMIT_FSIZE, &limit);
	if (!path)
		fail(error,
		     "the recording could not be saved in /tmp, /var/tmp, /dev/shm or here either; set TMPDIR to a directory with room%s",
		     limit.rlim_cur < contents->len ? ", and raise ulimit -f" : "");
	return path;
}
