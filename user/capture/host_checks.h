/* Whether this kernel and these privileges allow sampling. */
#pragma once

#include <linux/capability.h>

#include "resolve/base/base.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define HIDDEN_KERNEL_ADVICE "they take CAP_SYSLOG, and kernel.kptr_restrict below 2"

enum kernel_verdict {
	KERNEL_FINE,
	KERNEL_TOO_OLD,
	KERNEL_CAN_DEADLOCK,
	KERNEL_REPORTED_TO_CRASH,
};

/* Takes the release and the version as uname gives them. */
enum kernel_verdict judge_kernel(const char *release, const char *version);

bool has_capability(unsigned int capability);
bool kernel_is_at_least(unsigned int major, unsigned int minor);

/* Each fails with the cause and the fix. */
bool check_kernel(bool ignore_bugs, GError **error);
bool check_privileges(GError **error);
bool check_proc_mount(GError **error);

/* A sentence about a kernel that works but is not trusted, or NULL. */
const char *kernel_warning(void);

/* Where the host hides them, kernel frames get no names. */
bool shows_kernel_addresses(const char *kallsyms_path);

/* A number from /proc/sys/kernel, or 0. */
int64_t read_kernel_setting(const char *name);
