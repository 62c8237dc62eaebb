/* Whether this kernel and these privileges allow sampling. */
#pragma once

#include <linux/capability.h>

#include "user/capture/kernel_symbols.h"

#define HIDDEN_KERNEL_ADVICE "they take CAP_SYSLOG, and kernel.kptr_restrict below 2"

/* These take the release and the version as uname gives them. */
bool is_released_with_usercopy_fix(const char *release, const char *version);
bool is_reported_to_crash(const char *release, const char *version);

bool has_capability(unsigned int capability);

/* Each fails with the cause and the fix. */
bool check_kernel_types(GError **error);
bool check_privileges(GError **error);
bool check_proc_mount(GError **error);

/* A sentence about a kernel that works but is not trusted, or NULL. */
const char *kernel_warning(void);

/* Where the host hides them, kernel frames get no names. */
bool shows_kernel_addresses(const char *kallsyms_path);

/* A number from /proc/sys/kernel, or 0. */
int64_t read_kernel_setting(const char *name);
