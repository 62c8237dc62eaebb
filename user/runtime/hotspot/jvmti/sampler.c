#include "user/runtime/hotspot/jvmti/sampler.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/runtime/hotspot/jvmti/channel.h"

#define FIRST_EXACT_JDK 25
#define JVM_DEFAULT_INTERVAL (512 * KIB)
#define FIRST_INTERVAL (128 * KIB)
#define MAX_INTERVAL GIB
#define WINDOW (250 * MILLISECOND)
#define MIN_QUOTA 4
#define FRAMES_PER_CHARGE 64 /* a stack with so many costs as much as another sample */
#define MAX_QUEUED_SIZE (16 * MIB)
#define MAX_LINES 32768
#define KNOWN_METHOD_BITS 16
#define KNOWN_METHODS_SIZE (sizeof(uint64_t) << KNOWN_METHOD_BITS)

static struct {
	_Atomic bool is_on;
	_Atomic uint32_t threads_inside;
	struct jni *own_thread;
	/* The methods that have been described. One that is pushed out is described again. */
	_Atomic uint64_t *known_methods;
	struct queued_message *_Atomic newest;
	_Atomic uint64_t queued_size;
	_Atomic uint64_t last_id;
	_Atomic uint64_t losses;

	uint32_t max_rate;
	_Atomic uint32_t jvm_interval;
	uint64_t window_start;
	_Atomic uint32_t interval;
	_Atomic uint32_t quota; /* of charges in a window */
	_Atomic uint32_t charges;
	_Atomic bool was_slowed;
} sampler;

static void set_interval(uint64_t interval)
{
	sampler.interval = (uint32_t)MIN(MAX(interval, sampler.jvm_interval), MAX_INTERVAL);
}

/* A burst must not wait for the agent's thread to notice it. */
static void charge(uint32_t depth)
{
	if (atomic_fetch_add(&sampler.charges, 1 + depth / FRAMES_PER_CHARGE) < sampler.quota)
		return;
	sampler.charges = 0;
	sampler.was_slowed = true;
	set_interval(2 * (uint64_t)sampler.interval);
}

void sampler_pace(size_t followed)
{
	uint64_t now = time_on(CLOCK_MONOTONIC);
	uint64_t quota = sampler.max_rate * WINDOW / SECOND;
	uint64_t room = AGENT_MAX_OBJECTS - followed;

	if (now - sampler.window_start < WINDOW)
		return;
	sampler.window_start = now;
	sampler.quota = (uint32_t)MAX(MIN(quota, quota * room * 2 / AGENT_MAX_OBJECTS), MIN_QUOTA);

	uint32_t charges = atomic_exchange(&sampler.charges, 0);

	if (!atomic_exchange(&sampler.was_slowed, false) && charges * 5 < sampler.quota * 2)
		set_interval(sampler.interval / 2);
}

/* 1 - e^(-size/interval), by squaring. */
static double chance_of_sample(uint64_t size, uint32_t interval)
{
	double power = 1 - 1 / (double)interval;
	double missed = 1;

	if (size / 32 > interval)
		return 1;
	for (; size; size >>= 1) {
		missed *= size & 1 ? power : 1;
		power *= power;
	}
	return 1 - missed;
}

/* The time makes a good seed, and one that threads do not have to share. */
static double random_fraction(uint64_t bits)
{
	for (int i = 0; i < 3; i++)
		bits = (bits ^ bits >> 32) * GOLDEN_RATIO;
	return (double)(bits >> 11) * 0x1p-53;
}

/* What is kept has the chance that the longer interval would have given it. */
static bool is_kept(const struct birth_message *birth, const struct jni *thread)
{
	return random_fraction(birth->time ^ (uintptr_t)thread << 32) *
		       chance_of_sample(birth->size, sampler.jvm_interval) <
	       chance_of_sample(birth->size, birth->interval);
}

static struct queued_message *message_new(enum message_type type, size_t size)
{
	struct queued_message *message = malloc(sizeof(*message) + size);

	if (message)
		*message = (struct queued_message){ .header = { .size = (uint32_t)size,
								.type = type } };
	return message;
}

static void push(struct queued_message *message)
{
	struct queued_message *newest = sampler.newest;

	sampler.queued_size += message->header.size;
	do
		message->next = newest;
	while (!atomic_compare_exchange_weak(&sampler.newest, &newest, message));
}

static bool push_method(uint64_t method, const struct line_entry *lines, size_t line_count,
			char *const names[3])
{
	struct method_message head = { .method = method, .line_count = line_count };
	struct queued_message *message = message_new(
		MESSAGE_METHOD, sizeof(head) + line_count * sizeof(struct method_line_entry) +
					name_size(names[0]) + name_size(names[1]) +
					name_size(names[2]));

	if (!message)
		return false;

	struct method_line_entry *out = mempcpy(message->body, &head, sizeof(head));

	for (size_t i = 0; i < line_count; i++)
		*out++ = (struct method_line_entry){ .bytecode_index =
							     (uint32_t)lines[i].bytecode_index,
						     .line = (uint32_t)lines[i].line };
	put_name(put_name(put_name((char *)out, names[0]), names[1]), names[2]);
	push(message);
	return true;
}

/* The method is on this thread's stack, so its class cannot be unloaded meanwhile. */
static void describe_method(struct jvmti *jvmti, struct jni *jni, uint64_t method)
{
	_Atomic uint64_t *known =
		&sampler.known_methods[method * GOLDEN_RATIO >> (64 - KNOWN_METHOD_BITS)];
	struct method_id *id = (struct method_id *)method;
	struct handle *class = NULL;
	struct line_entry *lines = NULL;
	int32_t line_count = 0;
	char *names[3] = { NULL };

	if (*known == method || CALL(jvmti, GetMethodDeclaringClass, id, &class))
		return;
	CALL(jvmti, GetClassSignature, class, &names[0], NULL);
	CALL(jvmti, GetMethodName, id, &names[1], NULL, NULL);
	CALL(jvmti, GetSourceFileName, class, &names[2]);
	CALL(jvmti, GetLineNumberTable, id, &line_count, &lines);
	if (push_method(method, lines, lines ? (size_t)MIN(line_count, MAX_LINES) : 0, names))
		*known = method;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		CALL(jvmti, Deallocate, names[i]);
	CALL(jvmti, Deallocate, lines);
	CALL(jni, DeleteLocalRef, class);
}

static struct queued_message *describe_birth(struct jvmti *jvmti, struct handle *class,
					     const struct birth_message *head,
					     const struct java_frame *frames)
{
	struct thread_info thread = { 0 };
	char *signature = NULL;
	size_t stack_size = head->depth * sizeof(*frames);

	CALL(jvmti, GetClassSignature, class, &signature, NULL);
	CALL(jvmti, GetThreadInfo, NULL, &thread);

	struct queued_message *message =
		message_new(MESSAGE_BIRTH, sizeof(*head) + stack_size + name_size(signature) +
						   name_size(thread.name));

	if (message) {
		char *out =
			mempcpy(mempcpy(message->body, head, sizeof(*head)), frames, stack_size);

		put_name(put_name(out, signature), thread.name);
	}
	CALL(jvmti, Deallocate, signature);
	CALL(jvmti, Deallocate, thread.name);
	return message;
}

static bool push_birth(struct jvmti *jvmti, struct jni *jni, struct handle *object,
		       struct handle *class, struct birth_message *head, struct java_frame *frames)
{
	int32_t depth = 0;

	if (CALL(jvmti, GetStackTrace, NULL, 0, AGENT_MAX_DEPTH + 1, frames, &depth))
		return false;
	head->is_truncated = depth > AGENT_MAX_DEPTH;
	head->depth = (uint32_t)MIN(depth, AGENT_MAX_DEPTH);
	for (uint32_t i = 0; i < head->depth; i++)
		describe_method(jvmti, jni, frames[i].method);

	struct queued_message *message = describe_birth(jvmti, class, head, frames);

	if (!message)
		return false;
	message->object = CALL(jni, NewWeakGlobalRef, object);
	if (!message->object) {
		/* The program must not get an OutOfMemoryError that is the agent's. */
		has_thrown(jni);
		free(message);
		return false;
	}
	message->address = address_of(message->object);
	push(message);
	return true;
}

static void take_sample(struct jvmti *jvmti, struct jni *jni, struct handle *object,
			struct handle *class, struct birth_message head)
{
	head.id = ++sampler.last_id;
	head.tid = (uint32_t)syscall(SYS_gettid);

	/* The thread's own stack may be nearly full. */
	struct java_frame *frames = sampler.queued_size < MAX_QUEUED_SIZE
					    ? malloc((AGENT_MAX_DEPTH + 1) * sizeof(*frames))
					    : NULL;

	if (!frames || !push_birth(jvmti, jni, object, class, &head, frames))
		sampler.losses++;
	free(frames);
	charge(head.depth);
}

void sampler_on_allocation(struct jvmti *jvmti, struct jni *jni,
			   struct handle *thread __attribute__((unused)), struct handle *object,
			   struct handle *class, int64_t size)
{
	struct birth_message head = { .time = time_on(CLOCK_REALTIME),
				      .size = (uint64_t)size,
				      .interval = sampler.interval };

	if (!is_kept(&head, jni))
		return;
	sampler.threads_inside++;
	if (sampler.is_on && jni != sampler.own_thread)
		take_sample(jvmti, jni, object, class, head);
	sampler.threads_inside--;
}

/*
 * Before JDK 25, the JVM miscounts near the end of each allocation buffer, which shifts a share of
 * about its interval over the buffer's size. So it samples often, and the agent thins that out.
 */
static uint32_t choose_jvm_interval(struct jvmti *jvmti, enum collector_kind collector)
{
	bool has_large_buffers = collector == COLLECTOR_G1 || collector == COLLECTOR_STOPPING;

	if (jdk_version(jvmti) >= FIRST_EXACT_JDK)
		return 64 * KIB;
	return has_large_buffers ? 32 * KIB : 16 * KIB;
}

bool sampler_start(struct jvmti *jvmti, struct jni *jni, const struct agent_settings *settings)
{
	sampler.known_methods = map_zeros(KNOWN_METHODS_SIZE);
	if (!sampler.known_methods)
		return false;
	sampler.own_thread = jni;
	sampler.max_rate = settings->max_rate;
	sampler.jvm_interval = choose_jvm_interval(jvmti, settings->collector);
	sampler.losses = 0;
	sampler.window_start = 0;
	sampler.was_slowed = true;
	sampler_pace(0);
	set_interval(FIRST_INTERVAL);
	CALL(jvmti, SetHeapSamplingInterval, (int32_t)sampler.jvm_interval);
	sampler.is_on = true;
	return !CALL(jvmti, SetEventNotificationMode, true, EVENT_SAMPLED_ALLOCATION, NULL);
}

struct queued_message *sampler_take(void)
{
	struct queued_message *oldest = NULL;

	for (struct queued_message *rest = atomic_exchange(&sampler.newest, NULL); rest;) {
		struct queued_message *message = rest;

		rest = message->next;
		message->next = oldest;
		oldest = message;
		sampler.queued_size -= message->header.size;
	}
	return oldest;
}

uint64_t sampler_take_losses(void)
{
	return atomic_exchange(&sampler.losses, 0);
}

void sampler_stop(struct jvmti *jvmti)
{
	if (!atomic_exchange(&sampler.is_on, false))
		return;
	CALL(jvmti, SetEventNotificationMode, false, EVENT_SAMPLED_ALLOCATION, NULL);
	while (sampler.threads_inside)
		nap();
	CALL(jvmti, SetHeapSamplingInterval, JVM_DEFAULT_INTERVAL);
	munmap((void *)sampler.known_methods, KNOWN_METHODS_SIZE);
}
