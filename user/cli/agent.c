/* jitprof agent: a profile for each interval, into a directory or to a server. */
#include <inttypes.h>
#include <malloc.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "user/cli/commands.h"
#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/cli/session.h"
#include "user/format/pprof/pprof.h"
#include "user/record/source.h"

#define AGENT_FREQUENCY 19
#define AGENT_WAKEUP_INTERVAL (500 * MILLISECOND)
#define DEFAULT_KEPT_SIZE GIB
#define LOSS_REPORT_INTERVAL (60 * SECOND)
#define LARGE_BLOCK_SIZE (512 * KIB)

struct agent {
	struct agent_options *options;
	struct pusher *pusher;
	bool last_save_failed;
	GError *refusal; /* why the last interval has no profile, or NULL */
	uint64_t unreported_losses;
	uint64_t losses_reported_at;
};

static bool check_options(struct options *options, GError **error)
{
	struct capture_options *capture = &options->record.capture;
	struct profile_directory *directory = &options->agent.directory;
	const struct push_options *push = &options->agent.push;

	if (options->record.event->source->enters_targets)
		return fail(
			error,
			"-e %s runs code inside its targets, so the agent does not use it; record with -p PID",
			options->record.event->name);
	if (!capture->frequency && !options->record.event->source->default_frequency)
		capture->frequency = AGENT_FREQUENCY;
	capture->wakeup_interval = AGENT_WAKEUP_INTERVAL;
	/* libdw keeps all that it has read, which is tens of megabytes for a few libraries. */
	options->record.dwarf = DWARF_OF_NONE;
	if (!session_check_options(options, error))
		return false;
	if (!directory->path && !push->target.url)
		return fail(error,
			    "the profiles would go nowhere; give --dir DIR, --push URL or both");
	if (!directory->path && (directory->max_age || directory->max_size))
		return fail(error, "--keep bounds a directory; give --dir DIR too");
	if (!directory->max_age && !directory->max_size)
		directory->max_size = DEFAULT_KEPT_SIZE;
	return true;
}

/* Without a directory, the server and the tenant tell one agent of a user from another. */
static char *default_spool(const struct agent_options *options)
{
	const struct push_target *target = &options->push.target;
	g_autofree char *whom = g_strconcat(target->url, " ", target->tenant, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whom, -1);

	if (options->directory.path)
		return g_build_filename(options->directory.path, ".spool", NULL);

	/* In a root with no users, GLib would choose the same directory, but with two warnings. */
	bool has_home = g_getenv("XDG_STATE_HOME") || g_getenv("HOME") || getpwuid(getuid());

	return g_strdup_printf("%s/jitprof/spool-%.12s",
			       has_home ? g_get_user_state_dir() : "/.local/state", hash);
}

static bool open_directory(struct agent_options *options, GError **error)
{
	struct profile_directory *directory = &options->directory;
	g_autoptr(GError) failure = NULL;

	find_invoker(&directory->owner, &directory->group);
	if (profile_directory_open(directory, &failure))
		return true;
	/* A full disk stops no agent that can push, or that has old files to delete. */
	if (is_disk_full(failure) && (options->push.target.url || directory->files->len))
		return true;
	g_propagate_error(error, g_steal_pointer(&failure));
	return false;
}

/* Takes over the client. */
static bool open_pusher(struct agent *agent, struct push_client *client, GError **error)
{
	struct push_options push = agent->options->push;
	g_autofree char *spool = default_spool(agent->options);

	if (push_client_is_exposed(client))
		say("warning: the credentials are sent in the clear; use https");
	push.spool = push.spool ? push.spool : spool;
	agent->pusher = pusher_new(client, &push, say, error);
	return agent->pusher;
}

static void save(struct agent *agent, const struct profile *profile)
{
	struct profile_directory *directory = &agent->options->directory;
	bool had_evicted = directory->evicted;
	g_autoptr(GString) contents = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	pprof_write(profile, &(struct render_options){ .labels = agent->options->labels },
		    contents);
	if (!profile_directory_save(directory, profile->started_at, contents, &error) &&
	    !agent->last_save_failed)
		say("warning: profiles are being lost: %s", error->message);
	agent->last_save_failed = error;
	if (directory->evicted && !had_evicted)
		say("warning: the disk is full, so the oldest profiles in %s are deleted to make room; free some space, or lower --keep",
		    directory->path);
}

static void check(struct agent *agent, const struct recorder *recorder)
{
	g_autoptr(GError) before = g_steal_pointer(&agent->refusal);

	if (!recorder_check(recorder, &agent->refusal) && !before)
		say("%s", agent->refusal->message);
}

/* A pushed profile has no counters, so this is all that tells a loss from a lull. */
static void report_losses(struct agent *agent, uint64_t interval)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (!agent->unreported_losses || now - agent->losses_reported_at < interval)
		return;
	say("warning: %" PRIu64 " samples were lost", agent->unreported_losses);
	agent->unreported_losses = 0;
	agent->losses_reported_at = now;
}

/* Frees the profile and the notes. */
static void deliver(struct agent *agent, struct profile *profile, GStrv notes)
{
	if (agent->options->directory.path && !agent->refusal)
		save(agent, profile);
	if (agent->pusher && !agent->refusal)
		pusher_add(agent->pusher, profile, agent->options->labels);
	agent->unreported_losses += profile->quality.lost;
	report_losses(agent, LOSS_REPORT_INTERVAL);
	say_each(notes);
	g_strfreev(notes);
	profile_free(profile);
}

static int run(struct agent *agent, struct options *options)
{
	uint64_t interval = agent->options->interval;
	struct session session;
	GStrv notes = NULL;
	struct profile *profile;

	/* These let malloc_trim give back what a thread, or a large block, once needed. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_SIZE);
	if (!session_start(&session, options, false))
		return session.failure_status;
	/* The thread starts only now, so that it has the session's signal mask. */
	if (agent->pusher)
		pusher_start(agent->pusher);
	while (session_run_for(&session,
			       interval - (clock_now(CLOCK_MONOTONIC) - session.started_at) %
						  interval)) {
		profile = recorder_rotate(session.recorder, &notes);
		check(agent, session.recorder);
		deliver(agent, profile, notes);
		/* The memory for a burst of work would otherwise stay resident. */
		malloc_trim(0);
	}

	int status = session_end(&session);

	check(agent, session.recorder);
	profile = recorder_finish(session.recorder, &notes);
	deliver(agent, profile, notes);
	session_close(&session);
	report_losses(agent, 0);
	return agent->last_save_failed || agent->refusal ? EXIT_FAILURE : status;
}

int agent_command(struct options *options)
{
	struct agent agent = { .options = &options->agent };
	struct profile_directory *directory = &options->agent.directory;
	const struct push_target *target = &options->agent.push.target;
	struct push_client *client = NULL;
	GError *error = NULL;

	if (!check_options(options, &error) ||
	    (target->url && !(client = push_client_new(target, &error))))
		return exit_with_usage(error);

	bool is_ready = (!directory->path || open_directory(&options->agent, &error)) &&
			(!client || open_pusher(&agent, g_steal_pointer(&client), &error));
	int status = is_ready ? run(&agent, options) : exit_with_failure(error);

	g_clear_error(&agent.refusal);
	g_clear_pointer(&client, push_client_free);
	g_clear_pointer(&agent.pusher, pusher_free);
	profile_directory_close(directory);
	return status;
}
