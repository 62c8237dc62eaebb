/*
 * Linked into the static program only. For iconv, users and host names, static glibc would load the
 * host's modules, which can crash unless they are of its own version. It then does without them.
 */
#include <stddef.h>

void *refuse_module(const char *name, int mode) __asm__("__wrap___libc_dlopen_mode");

void *refuse_module(const char *name __attribute__((unused)), int mode __attribute__((unused)))
{
	return NULL;
}
