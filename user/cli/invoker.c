#include "user/cli/invoker.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "resolve/bridge/bridge.h"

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

/* Only the host's own C library can ask a directory, such as LDAP. */
static bool ask_host(struct invoker *invoker)
{
	g_autoptr(bridge_t) bridge = bridge_open(BRIDGE_USER, NULL);

	if (!bridge)
		return false;
	bridge_write(bridge, &invoker->uid, sizeof(invoker->uid));
	bridge_write(bridge, &invoker->gid, sizeof(invoker->gid));
	invoker->name = bridge_read(bridge);
	invoker->home = bridge_read(bridge);
	invoker->groups = bridge_read(bridge);
	return true;
}

struct invoker *invoker_look_up(void)
{
	struct invoker invoker;

	if (!find_invoker(&invoker.uid, &invoker.gid))
		return NULL;
	if (!ask_host(&invoker)) {
		const struct passwd *user = getpwuid(invoker.uid);

		invoker.name = g_string_new(user ? user->pw_name : "");
		invoker.home = g_string_new(user ? user->pw_dir : "");
		invoker.groups = g_string_new(NULL);
	}
	return g_memdup2(&invoker, sizeof(invoker));
}

void invoker_free(struct invoker *invoker)
{
	g_string_free(invoker->name, TRUE);
	g_string_free(invoker->home, TRUE);
	g_string_free(invoker->groups, TRUE);
	g_free(invoker);
}

static bool take_groups(const struct invoker *invoker)
{
	if (invoker->groups->len)
		return !setgroups(invoker->groups->len / sizeof(gid_t),
				  (gid_t *)invoker->groups->str);
	return !(invoker->name->len ? initgroups(invoker->name->str, invoker->gid)
				    : setgroups(1, &invoker->gid));
}

bool become_invoker(const struct invoker *invoker)
{
	if (invoker->name->len) {
		g_setenv("HOME", invoker->home->str, TRUE);
		g_setenv("USER", invoker->name->str, TRUE);
		g_setenv("LOGNAME", invoker->name->str, TRUE);
	}
	return take_groups(invoker) && !setgid(invoker->gid) && !setuid(invoker->uid);
}
