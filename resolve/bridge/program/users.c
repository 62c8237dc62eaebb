#include <grp.h>
#include <pwd.h>
#include <stdlib.h>

#include "resolve/bridge/program/services.h"

void serve_users(void)
{
	static gid_t groups[MAX_BRIDGE_ANSWER_SIZE / sizeof(gid_t)];

	write_text("");
	for (;;) {
		uid_t *uid = (uid_t *)read_field(NULL);
		gid_t *gid = (gid_t *)read_field(NULL);
		const struct passwd *user = getpwuid(*uid);
		int count = sizeof(groups) / sizeof(*groups);

		write_text(user ? user->pw_name : "");
		write_text(user ? user->pw_dir : "");
		if (!user || getgrouplist(user->pw_name, *gid, groups, &count) < 0)
			count = 0;
		write_field(groups, (size_t)count * sizeof(*groups));
		free(uid);
		free(gid);
	}
}
