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
#include "user/metrics/metrics.h"
#include "user/push/otlp/otlp.h"
#include "user/push/otlp/variables.h"
#include "user/record/source.h"

#define AGENT_FREQUENCY 19
#define AGENT_WAKEUP_INTERVAL (500 * MILLISECOND)
#define DEFAULT_KEPT_SIZE GIB
#define LOSS_REPORT_INTERVAL (60 * SECOND)
#define LARGE_BLOCK_SIZE (512 * KIB)

struct agent {
	struct agent_options *options;
	struct pusher *pusher;
	struct metrics *metrics;
	bool last_save_failed;
	GError *refusal; /* why the last interval has no profile, or NULL */
	uint64_t unreported_losses;
	uint64_t losses_reported_at;
};

/* The variable for all signals may be meant for a program's traces, so --dir alone ignores it. */
static bool choose_server(struct options *options, GError **error)
{
	struct push_options *push = &options->agent.push;

	if (options_has(options, "push") && options_has(options, "otlp"))
		return fail(error, "an agent sends to one server; give --push or --otlp");
	if (!push->target.url &&
	    (otlp_variable(OTLP_PROFILES_ENDPOINT_VARIABLE) ||
	     (otlp_variable(OTLP_ENDPOINT_VARIABLE) && !options->agent.directory.path))) {
		push->target.protocol = &otlp_protocol;
		push->target.url = URL_FROM_VARIABLES;
	}
	if (!push->target.url && otlp_variable(OTLP_ENDPOINT_VARIABLE))
		say("hint: to send profiles to " OTLP_ENDPOINT_VARIABLE
		    " too, add --otlp " URL_FROM_VARIABLES);
	if (push->target.protocol != &otlp_protocol)
		return true;
	if (!otlp_read_variables(push, error))
		return false;
	options->record.default_service = otlp_default_service(push);
	return true;
}

static bool check_push_options(const struct options *options, GError **error)
{
	static const char *const names[] = { "tenant",	"token-file", "basic-auth-file",
					     "ca-file", "spool",      "spool-size" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (!options->agent.push.target.url && options_has(options, names[i]))
			return fail(error, "--%s is for pushing; give --otlp URL or --push URL too",
				    names[i]);
	}
	return true;
}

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
	if (!choose_server(options, error) || !check_push_options(options, error) ||
	    !session_check_options(options, error))
		return false;
	if (!directory->path && !push->target.url)
		return fail(
			error,
			"the profiles would go nowhere; give --dir DIR, --otlp URL or --push URL");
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

static bool open_metrics(struct agent *agent, GError **error)
{
	const struct agent_options *options = agent->options;

	return !options->metrics_address ||
	       (agent->metrics = metrics_new(options->metrics_address, options->interval, error));
}

static void save(struct agent *agent, uint64_t started_at, const GString *contents)
{
	struct profile_directory *directory = &agent->options->directory;
	bool had_evicted = directory->evicted;
	g_autoptr(GError) error = NULL;

	if (!profile_directory_save(directory, started_at, contents, &error) &&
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

/* The spool comes first, so that a saved sample is sent even if the agent is killed in between. */
static void push_and_save(struct agent *agent, struct profile *profile)
{
	const struct agent_options *options = agent->options;
	g_autoptr(GString) contents = g_string_new(NULL);

	if (options->directory.path)
		pprof_write(profile, &(struct render_options){ .labels = options->labels },
			    contents);
	if (agent->pusher)
		pusher_add(agent->pusher, profile, options->labels);
	if (options->directory.path)
		save(agent, profile->started_at, contents);
}

/* Frees the profile and the notes. */
static void deliver(struct agent *agent, struct profile *profile, GStrv notes)
{
	if (!agent->refusal)
		push_and_save(agent, profile);
	if (agent->metrics)
		metrics_add_interval(
			agent->metrics,
			&(struct interval_outcome){
				.profile = profile,
				.problem = agent->refusal ? agent->refusal->message : NULL,
				.is_unsaved = agent->last_save_failed,
			});
	agent->unreported_losses += profile->quality.lost;
	report_losses(agent, LOSS_REPORT_INTERVAL);
	say_notes(notes);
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
	/* The threads start only now, so that they have the session's signal mask. */
	if (agent->pusher)
		pusher_start(agent->pusher);
	if (agent->metrics)
		metrics_start(agent->metrics, agent->pusher);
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
			(!client || open_pusher(&agent, g_steal_pointer(&client), &error)) &&
			open_metrics(&agent, &error);
	int status = is_ready ? run(&agent, options) : exit_with_failure(error);

	g_clear_error(&agent.refusal);
	g_clear_pointer(&client, push_client_free);
	g_clear_pointer(&agent.metrics, metrics_free);
	g_clear_pointer(&agent.pusher, pusher_free);
	profile_directory_close(directory);
	return status;
}
