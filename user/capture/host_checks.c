#include "user/capture/host_checks.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "user/capture/kernel_types.h"
#include "user/capture/seccomp.h"

#define INITIAL_USER_NAMESPACE 0xeffffffdU /* its inode's number */
#define VERSION(major, minor, patch) ((uint64_t)(major) << 32 | (uint64_t)(minor) << 16 | (patch))

static uint64_t parse_version(const char *text)
{
	uint64_t version = 0;

	for (int part = 0; part < 3; part++) {
		char *end = (char *)text;

		version = version << 16 |
			  (g_ascii_isdigit(*text) ? g_ascii_strtoull(text, &end, 10) & 0xffff : 0);
		text = *end == '.' ? end + 1 : "";
	}
	return version;
}

bool is_released_with_usercopy_fix(const char *release, const char *version)
{
	const char *debian = strstr(version, "Debian ");
	uint64_t number = parse_version(release);

	/* Debian's release says 6.1.0 at every patch level. */
	if (debian && number == VERSION(6, 1, 0))
		number = parse_version(debian + strlen("Debian "));
	return (number >= VERSION(6, 1, 36) && number < VERSION(6, 2, 0)) ||
	       number >= VERSION(6, 3, 10);
}

bool is_reported_to_crash(const char *release, const char *version)
{
	return g_str_has_prefix(release, "6.11.") && strstr(version, "Ubuntu");
}

bool check_kernel_types(GError **error)
{
	struct utsname host;

	uname(&host);
	if (access(BTF_PATH, R_OK))
		return fail(error,
			    "Linux %s has no BTF at " BTF_PATH
			    "; mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y",
			    host.release);
	return true;
}

const char *kernel_warning(void)
{
	struct utsname host;

	uname(&host);
	if (!is_reported_to_crash(host.release, host.version))
		return NULL;
	return "hosts with Ubuntu's Linux 6.11 are reported to crash after hours of BPF profiling; keep recordings short, or upgrade to 6.14";
}

bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

static bool is_in_user_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/user", &status) && status.st_ino != INITIAL_USER_NAMESPACE;
}

bool check_privileges(GError **error)
{
	bool has_bpf = has_capability(CAP_BPF);
	bool has_perfmon = has_capability(CAP_PERFMON);

	if (!has_capability(CAP_SYS_ADMIN) && !(has_bpf && has_perfmon))
		return fail(error, "no privilege to sample: missing %s%s%s; run with sudo",
			    has_bpf ? "" : "CAP_BPF", has_bpf || has_perfmon ? "" : " and ",
			    has_perfmon ? "" : "CAP_PERFMON");
	if (is_in_user_namespace())
		return fail(
			error,
			"no privilege to load BPF programs in a user namespace; run with sudo, outside it");
	return check_seccomp(error);
}

bool check_proc_mount(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	if (self && g_ascii_strtoll(self, NULL, 10) == getpid())
		return true;
	return fail(
		error,
		"/proc does not belong to this PID namespace; mount it, as unshare --mount-proc does");
}

bool shows_kernel_addresses(const char *kallsyms_path)
{
	FILE *file = fopen(kallsyms_path, "re");
	bool has_function = false;
	char line[1024] = "";

	if (!file)
		return false;
	while (!has_function && fgets(line, sizeof(line), file))
		has_function = strstr(line, " T ");
	fclose(file);
	return has_function && g_ascii_strtoull(line, NULL, 16);
}

int64_t read_kernel_setting(const char *name)
{
	g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
}
