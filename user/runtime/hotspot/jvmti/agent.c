/*
 * The agent's life. The JVM loads the library once, and calls Agent_OnAttach for each recording.
 * That starts a thread, which undoes everything when the socket closes, however jitprof has ended.
 */
#include <stdatomic.h>
#include <unistd.h>

#include "user/runtime/hotspot/jvmti/collector.h"
#include "user/runtime/hotspot/jvmti/paths.h"
#include "user/runtime/hotspot/jvmti/sampler.h"

#define LOOK_INTERVAL (25 * MILLISECOND)
#define MAX_ATTACH_WAIT (3 * SECOND)
#define MAX_SETTINGS_WAIT (30 * SECOND)
#define MAX_EXIT_DELAY SECOND
#define MAX_EXIT_DELAY_FOR_WALK (2 * AGENT_MAX_WALK_SECONDS * SECOND)
#define LOCAL_REFERENCES 65536 /* one for each class; it is only a hint */

struct session {
	struct agent_settings settings;
	struct agent_order order;
	struct channel channel;
	struct collector collector;
	struct survivors survivors;
};

static const struct capabilities capabilities = {
	.bits = { CAN_GET_SOURCE_FILE_NAME | CAN_GET_LINE_NUMBERS | CAN_GENERATE_COLLECTION_EVENTS |
		  CAN_SAMPLE_ALLOCATIONS },
};

static struct {
	struct java_vm *vm;
	struct jvmti *jvmti; /* kept for the next recording, as events may still be on their way */
	_Atomic bool is_running;
	_Atomic bool is_exiting;
	_Atomic bool wants_retainers;
} agent;

int32_t Agent_OnAttach(struct java_vm *vm, char *path, void *reserved);

/* Without a collection, only the walk itself tells what is garbage. */
static void bury_unreached(struct session *session, const struct graph *graph, uint64_t start)
{
	struct survivors *survivors = &session->survivors;
	struct collection_message collection = { .start = start,
						 .end = time_on(CLOCK_REALTIME),
						 .is_full = true };

	channel_send(&session->channel, MESSAGE_COLLECTION, &collection, sizeof(collection));
	for (size_t i = survivors->count; i-- > 0;) {
		if (!graph->nodes[survivors->all[i].node].depth)
			survivors_bury(survivors, graph->jni, &session->channel, i);
	}
}

static void find_retainers(struct session *session, struct jni *jni)
{
	/* The collector's threads have ended by the time that the JVM tells of its exit. */
	bool has_collected = !agent.is_exiting && collector_force(&session->collector, agent.jvmti);
	uint64_t start = time_on(CLOCK_REALTIME);
	struct graph graph = { .jni = jni, .channel = &session->channel };

	channel_flush(&session->channel);
	if (channel_has_closed(&session->channel) || CALL(jni, PushLocalFrame, LOCAL_REFERENCES)) {
		has_thrown(jni);
		return;
	}

	struct walk_message walk =
		graph_walk(&graph, agent.vm, &session->survivors, session->order.max_nodes);

	if (walk.result == WALK_DONE && !has_collected)
		bury_unreached(session, &graph, start);
	if (walk.result == WALK_DONE && !paths_send(&graph, &session->survivors, &session->channel))
		walk.result = WALK_LACKS_MEMORY;
	channel_send(&session->channel, MESSAGE_WALK, &walk, sizeof(walk));
	graph_clear(&graph);
	CALL(jni, PopLocalFrame, NULL);
}

static void finish(struct session *session, struct jni *jni)
{
	sampler_stop(agent.jvmti);
	collector_look(&session->collector);
	if (session->settings.wants_retainers && session->order.max_nodes)
		find_retainers(session, jni);
	else if (!agent.is_exiting)
		collector_ask_if_due(&session->collector, true);
	channel_send(&session->channel, MESSAGE_END, NULL, 0);
	channel_flush(&session->channel);
}

static void record(struct session *session, struct jni *jni)
{
	struct channel *channel = &session->channel;
	struct version_message version = { .jdk = jdk_version(agent.jvmti) };

	channel_send(channel, MESSAGE_VERSION, &version, sizeof(version));
	while (!channel->is_closed && !session->order.finishes && !agent.is_exiting) {
		collector_look(&session->collector);
		collector_ask_if_due(&session->collector, false);
		sampler_pace(session->survivors.count);
		channel_flush(channel);
		channel_receive(channel, &session->order, sizeof(session->order), LOOK_INTERVAL);
	}
	if (!channel->is_closed)
		finish(session, jni);
}

static void enable_events(bool is_on)
{
	CALL(agent.jvmti, SetEventNotificationMode, is_on, EVENT_VM_DEATH, NULL);
	CALL(agent.jvmti, SetEventNotificationMode, is_on, EVENT_COLLECTION_FINISH, NULL);
}

static void session_free(struct session *session)
{
	CALL(agent.jvmti, RelinquishCapabilities, &capabilities);
	if (session && session->channel.fd >= 0)
		close(session->channel.fd);
	if (session)
		munmap(session, sizeof(*session));
	agent.is_running = false;
}

static void run(struct jvmti *jvmti, struct jni *jni, void *context)
{
	struct session *session = context;

	session->collector = (struct collector){ .jni = jni,
						 .settings = &session->settings,
						 .survivors = &session->survivors,
						 .channel = &session->channel };
	enable_events(true);
	if (channel_receive(&session->channel, &session->settings, sizeof(session->settings),
			    MAX_SETTINGS_WAIT) &&
	    collector_init(&session->collector) && sampler_start(jvmti, jni, &session->settings)) {
		agent.wants_retainers = session->settings.wants_retainers;
		record(session, jni);
	}
	sampler_stop(jvmti);
	enable_events(false);
	session->channel.is_closed = true;
	survivors_take_samples(&session->survivors, jni, &session->channel);
	survivors_clear(&session->survivors, jni);
	collector_clear(&session->collector);
	session_free(session);
}

/* The exit waits for the last news. A collection that has been asked for would never end now. */
static void on_exit_of_jvm(struct jvmti *jvmti __attribute__((unused)),
			   struct jni *jni __attribute__((unused)))
{
	uint64_t deadline = time_on(CLOCK_MONOTONIC) +
			    (agent.wants_retainers ? MAX_EXIT_DELAY_FOR_WALK : MAX_EXIT_DELAY);
	uint64_t deadline_if_asking = time_on(CLOCK_MONOTONIC) + MAX_EXIT_DELAY;

	agent.is_exiting = true;
	while (agent.is_running &&
	       time_on(CLOCK_MONOTONIC) < (collector_is_asking() ? deadline_if_asking : deadline))
		nap();
}

/* The attach listener answers before the JVM has finished starting. */
static bool open_jvmti(struct java_vm *vm, uint64_t deadline)
{
	static any_function *const callbacks[EVENT_LIMIT - FIRST_EVENT] = {
		[EVENT_VM_DEATH - FIRST_EVENT] = (any_function *)on_exit_of_jvm,
		[EVENT_COLLECTION_FINISH - FIRST_EVENT] = (any_function *)collector_on_pause,
		[EVENT_SAMPLED_ALLOCATION - FIRST_EVENT] = (any_function *)sampler_on_allocation,
	};

	while (!agent.jvmti && time_on(CLOCK_MONOTONIC) < deadline) {
		if (CALL(vm, GetEnv, &agent.jvmti, JVMTI_VERSION_11) == JNI_NO_SUCH_VERSION)
			return false;
		if (!agent.jvmti)
			nap();
	}
	agent.vm = vm;
	return agent.jvmti && !CALL(agent.jvmti, SetEventCallbacks, callbacks, sizeof(callbacks));
}

static struct handle *new_thread(struct jni *jni)
{
	struct handle *class = CALL(jni, FindClass, "java/lang/Thread");

	if (has_thrown(jni))
		return NULL;

	struct method_id *constructor =
		CALL(jni, GetMethodID, class, "<init>", "(Ljava/lang/String;)V");
	struct handle *name = has_thrown(jni) ? NULL : CALL(jni, NewStringUTF, "jitprof");

	if (has_thrown(jni) || !name)
		return NULL;

	struct handle *thread = CALL(jni, NewObject, class, constructor, name);

	return has_thrown(jni) ? NULL : thread;
}

static bool start_thread(struct session *session)
{
	struct jni *jni = NULL;

	if (CALL(agent.vm, GetEnv, &jni, JNI_VERSION))
		return false;
	if (CALL(jni, PushLocalFrame, 4)) {
		has_thrown(jni);
		return false;
	}

	struct handle *thread = new_thread(jni);
	bool has_started =
		thread && !CALL(agent.jvmti, RunAgentThread, thread, run, session, NORMAL_PRIORITY);

	CALL(jni, PopLocalFrame, NULL);
	return has_started;
}

static enum agent_status start(struct session *session, const char *path)
{
	if (!session)
		return AGENT_LACKS_RESOURCES;
	if (!channel_connect(&session->channel, path))
		return AGENT_CANNOT_CONNECT;
	if (CALL(agent.jvmti, AddCapabilities, &capabilities))
		return AGENT_CANNOT_SAMPLE;
	return start_thread(session) ? AGENT_STARTED : AGENT_LACKS_RESOURCES;
}

__attribute__((visibility("default"))) int32_t
Agent_OnAttach(struct java_vm *vm, char *path, void *reserved __attribute__((unused)))
{
	uint64_t deadline = time_on(CLOCK_MONOTONIC) + MAX_ATTACH_WAIT;

	if (!open_jvmti(vm, deadline))
		return AGENT_HAS_NO_JVMTI;
	/* The last recording's thread may still be clearing up. */
	while (atomic_exchange(&agent.is_running, true)) {
		if (time_on(CLOCK_MONOTONIC) > deadline)
			return AGENT_IS_BUSY;
		nap();
	}

	struct session *session = map_zeros(sizeof(*session));
	enum agent_status status = start(session, path);

	if (status != AGENT_STARTED)
		session_free(session);
	return (int32_t)status;
}
