#include "user/cli/invoker.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

static bool read_id(const char *variable, uint32_t *id)
{
	const char *text = g_getenv(variable);
	guint64 number;

	if (!text || !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL))
		return false;
	*id = (uint32_t)number;
	return true;
}

bool find_invoker(uid_t *uid, gid_t *gid)
{
	if (!getuid() && read_id("SUDO_UID", uid) && read_id("SUDO_GID", gid) && *uid)
		return true;
	*uid = (uid_t)-1;
	*gid = (gid_t)-1;
	return false;
}

bool become_invoker(void)
{
	uid_t uid;
	gid_t gid;

	if (!find_invoker(&uid, &gid))
		return true;

	const struct passwd *user = getpwuid(uid);

	if (user) {
		g_setenv("HOME", user->pw_dir, TRUE);
		g_setenv("USER", user->pw_name, TRUE);
		g_setenv("LOGNAME", user->pw_name, TRUE);
	}
	return !(user ? initgroups(user->pw_name, gid) : setgroups(1, &gid)) && !setgid(gid) &&
	       !setuid(uid);
}
