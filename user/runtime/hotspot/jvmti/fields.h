/*
 * A walk tells a field by its index, which counts the fields of a class's interfaces, then those of
 * its superclasses from Object down, and then its own.
 */
#pragma once

#include "user/runtime/hotspot/jvmti/base.h"

/* The result is for Deallocate, or NULL. */
char *field_name(struct jvmti *jvmti, struct jni *jni, struct handle *class, int32_t index);

/* Gives the index of the first field of this name, or -1. */
int32_t field_index(struct jvmti *jvmti, struct jni *jni, struct handle *class, const char *name);
