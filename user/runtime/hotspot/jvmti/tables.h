/*
 * The few parts of JNI and JVMTI that the agent uses, by the numbers that their specifications give
 * them. Each interface is a pointer to a table of functions.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "user/runtime/hotspot/jvmti/protocol.h"

typedef void any_function(void);

struct java_vm {
	any_function *const *functions;
};

struct jni {
	any_function *const *functions;
};

struct jvmti {
	any_function *const *functions;
};

/* A reference to an object or a class, and the ids of a method and a field. */
struct handle;
struct method_id;
struct field_id;

#define JNI_VERSION 0x00010008
#define JNI_NO_SUCH_VERSION (-3)
#define JVMTI_VERSION_11 0x300b0000
#define NORMAL_PRIORITY 5
#define VISIT_OBJECT 0x100
#define ABORT_WALK 0x8000

#define CAN_TAG_OBJECTS (UINT64_C(1) << 0)
#define CAN_GET_SOURCE_FILE_NAME (UINT64_C(1) << 11)
#define CAN_GET_LINE_NUMBERS (UINT64_C(1) << 12)
#define CAN_GENERATE_COLLECTION_EVENTS (UINT64_C(1) << 31)
#define CAN_SAMPLE_ALLOCATIONS (UINT64_C(1) << 43)

struct capabilities {
	uint64_t bits[2];
};

enum jvmti_event {
	FIRST_EVENT = 50,
	EVENT_VM_DEATH = 51,
	EVENT_COLLECTION_FINISH = 82,
	EVENT_SAMPLED_ALLOCATION = 86,
	EVENT_LIMIT,
};

enum reference_kind {
	REFERENCE_CLASS = 1,
	REFERENCE_FIELD = 2,
	REFERENCE_ELEMENT = 3,
	REFERENCE_STATIC_FIELD = 8,
	REFERENCE_JNI_GLOBAL = 21,
	REFERENCE_SYSTEM_CLASS = 22,
	REFERENCE_MONITOR = 23,
	REFERENCE_STACK_LOCAL = 24,
	REFERENCE_JNI_LOCAL = 25,
	REFERENCE_THREAD = 26,
	REFERENCE_OTHER = 27,
};

union reference_info {
	int32_t index; /* of a field */
	struct {
		int64_t thread_tag;
		int64_t thread_id;
		int32_t depth;
		struct method_id *method;
	} local;
};

struct heap_callbacks {
	any_function *on_object;
	int32_t (*on_reference)(enum reference_kind kind, const union reference_info *info,
				int64_t class_tag, int64_t holder_class_tag, int64_t size,
				int64_t *tag, const int64_t *holder_tag, int32_t length,
				void *context);
	any_function *others[14];
};

struct thread_info {
	char *name;
	int32_t priority;
	uint8_t is_daemon;
	struct handle *group;
	struct handle *loader;
};

struct line_entry {
	int64_t bytecode_index;
	int32_t line;
};

#define SLOT(name, slot, result, ...)                                                              \
	typedef result name##_function(__VA_ARGS__);                                               \
	enum {                                                                                     \
		name##_slot = (slot)                                                               \
	}
#define JNI(name, slot, result, ...) SLOT(name, slot, result, struct jni *, ##__VA_ARGS__)
/* JVMTI numbers its functions from 1, and each returns 0 or an error. */
#define JVMTI(name, number, ...) SLOT(name, (number)-1, int32_t, struct jvmti *, ##__VA_ARGS__)

#define CALL(interface, name, ...)                                                                 \
	((name##_function *)(interface)->functions[name##_slot])(interface, ##__VA_ARGS__)

SLOT(GetEnv, 6, int32_t, struct java_vm *, void *, int32_t);

JNI(FindClass, 6, struct handle *, const char *);
JNI(GetSuperclass, 10, struct handle *, struct handle *);
JNI(IsAssignableFrom, 11, uint8_t, struct handle *, struct handle *);
JNI(ExceptionClear, 17, void);
JNI(PushLocalFrame, 19, int32_t, int32_t);
JNI(PopLocalFrame, 20, struct handle *, struct handle *);
JNI(NewGlobalRef, 21, struct handle *, struct handle *);
JNI(DeleteGlobalRef, 22, void, struct handle *);
JNI(DeleteLocalRef, 23, void, struct handle *);
JNI(IsSameObject, 24, uint8_t, struct handle *, struct handle *);
JNI(NewLocalRef, 25, struct handle *, struct handle *);
JNI(AllocObject, 27, struct handle *, struct handle *);
JNI(NewObject, 28, struct handle *, struct handle *, struct method_id *, ...);
JNI(GetMethodID, 33, struct method_id *, struct handle *, const char *, const char *);
JNI(CallLongMethod, 52, int64_t, struct handle *, struct method_id *, ...);
JNI(CallVoidMethod, 61, void, struct handle *, struct method_id *, ...);
JNI(GetStaticMethodID, 113, struct method_id *, struct handle *, const char *, const char *);
JNI(CallStaticObjectMethod, 114, struct handle *, struct handle *, struct method_id *, ...);
JNI(NewStringUTF, 167, struct handle *, const char *);
JNI(NewWeakGlobalRef, 226, struct handle *, struct handle *);
JNI(DeleteWeakGlobalRef, 227, void, struct handle *);
JNI(ExceptionCheck, 228, uint8_t);

JVMTI(SetEventNotificationMode, 2, int32_t, enum jvmti_event, struct handle *, ...);
JVMTI(GetThreadInfo, 9, struct handle *, struct thread_info *);
JVMTI(RunAgentThread, 12, struct handle *, void (*)(struct jvmti *, struct jni *, void *),
      const void *, int32_t);
JVMTI(Deallocate, 47, void *);
JVMTI(GetClassSignature, 48, struct handle *, char **, char **);
JVMTI(GetSourceFileName, 50, struct handle *, char **);
JVMTI(GetClassFields, 53, struct handle *, int32_t *, struct field_id ***);
JVMTI(GetImplementedInterfaces, 54, struct handle *, int32_t *, struct handle ***);
JVMTI(GetFieldName, 60, struct handle *, struct field_id *, char **, char **, char **);
JVMTI(GetMethodName, 64, struct method_id *, char **, char **, char **);
JVMTI(GetMethodDeclaringClass, 65, struct method_id *, struct handle **);
JVMTI(GetLineNumberTable, 70, struct method_id *, int32_t *, struct line_entry **);
JVMTI(GetLoadedClasses, 78, int32_t *, struct handle ***);
JVMTI(GetVersionNumber, 88, int32_t *);
JVMTI(GetStackTrace, 104, struct handle *, int32_t, int32_t, struct java_frame *, int32_t *);
JVMTI(GetTag, 106, struct handle *, int64_t *);
JVMTI(SetTag, 107, struct handle *, int64_t);
JVMTI(ForceGarbageCollection, 108);
JVMTI(FollowReferences, 115, int32_t, struct handle *, struct handle *,
      const struct heap_callbacks *, const void *);
JVMTI(SetEventCallbacks, 122, any_function *const *, int32_t);
JVMTI(DisposeEnvironment, 127);
JVMTI(AddCapabilities, 142, const struct capabilities *);
JVMTI(RelinquishCapabilities, 143, const struct capabilities *);
JVMTI(SetHeapSamplingInterval, 156, int32_t);
