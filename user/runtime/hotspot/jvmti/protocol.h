/*
 * What jitprof and its agent in a JVM say to each other, over a Unix stream socket. Both come from
 * one build, so there is no version. Times are CLOCK_REALTIME, in nanoseconds.
 *
 * The agent's option is the path to connect to. jitprof sends the settings, and then orders. The
 * agent sends messages, and stops by itself when the socket closes.
 */
#pragma once

#include <stdint.h>

#define AGENT_MAX_DEPTH 4096
#define AGENT_MAX_OBJECTS 131072 /* that are followed at one time */
#define AGENT_MAX_STEPS 262144
#define AGENT_MAX_PATH_LENGTH 128
#define AGENT_MAX_NAME 1024
#define AGENT_MAX_MESSAGE (512 * 1024)
#define AGENT_MAX_WALK_SECONDS 30
#define AGENT_BYTES_PER_OBJECT 128 /* that the JVM and the agent need during a walk, at most */

/* What loading the agent returns. */
enum agent_status {
	AGENT_STARTED,
	AGENT_HAS_NO_JVMTI,
	AGENT_IS_BUSY,
	AGENT_CANNOT_SAMPLE,
	AGENT_CANNOT_CONNECT,
	AGENT_LACKS_RESOURCES,
};

enum collector_kind {
	COLLECTOR_OTHER,
	COLLECTOR_STOPPING,   /* Serial and Parallel: each collection is one pause */
	COLLECTOR_G1,	      /* it copies in pauses, and marks the old objects concurrently */
	COLLECTOR_CONCURRENT, /* each cycle that clears weak references covers the whole heap */
};

/* A -XX flag's lowest byte, which has this value while the agent asks for a collection. */
struct flag_override {
	uint64_t address; /* or 0 */
	uint64_t value;
};

struct agent_settings {
	uint32_t max_rate;
	uint32_t collector;
	uint32_t may_collect;
	uint32_t wants_retainers;
	struct flag_override overrides[2];
};

struct agent_order {
	uint64_t max_nodes; /* the objects that a walk has the memory for */
	uint64_t finishes;
};

enum message_type {
	MESSAGE_METHOD,
	MESSAGE_BIRTH,
	MESSAGE_COLLECTION,
	MESSAGE_DEATH,
	MESSAGE_LOSS,
	MESSAGE_WALK,
	MESSAGE_STEP,
	MESSAGE_HELD,
	MESSAGE_END,
	MESSAGE_VERSION,
};

struct message_header {
	uint32_t size; /* of what follows */
	uint32_t type;
};

/* The lines follow, and then three strings: the class's signature, the name and the file. */
struct method_message {
	uint64_t method;
	uint64_t line_count;
};

struct method_line_entry {
	uint32_t bytecode_index;
	uint32_t line;
};

/* The frames follow, the leaf first, and then the class's signature and the thread's name. */
struct birth_message {
	uint64_t id;
	uint64_t time;
	uint64_t size;
	uint32_t interval; /* the mean, in bytes, that was in force for this sample */
	uint32_t tid;	   /* in the JVM's PID namespace */
	uint32_t depth;
	uint32_t is_truncated;
};

struct java_frame {
	uint64_t method;
	int64_t bytecode_index;
};

/* The deaths that it has shown follow it. */
struct collection_message {
	uint64_t start;
	uint64_t end;
	uint32_t is_full;
	uint32_t was_asked_for;
};

struct death_message {
	uint64_t id;
	uint64_t alive_at; /* or 0 */
};

struct version_message {
	uint32_t jdk;
};

struct loss_message {
	uint64_t samples;
};

enum walk_result {
	WALK_DONE,
	WALK_LACKS_MEMORY,
	WALK_TOOK_TOO_LONG,
	WALK_FAILED,
};

struct walk_message {
	uint64_t pause;
	uint64_t nodes;
	uint64_t result;
};

/* Steps count from 1. The holder follows, as a signature if `is_class`, and then the field. */
struct step_message {
	uint32_t parent; /* 0 at a root */
	uint32_t is_class;
};

struct held_message {
	uint64_t id;
	uint64_t step; /* 0 if the walk did not reach it */
};
