/* The names, fields and methods of classes. Each result is 0 or NULL if there is no such thing. */
#pragma once

#include "user/runtime/hotspot/jvm.h"

/* The name is as the JVM has it, such as java/lang/String or [I. */
char *class_read_name(const struct jvm *jvm, uint64_t class);

/* Looks among the classes that the JVM itself depends on, from JDK 17 on. */
uint64_t class_find_built_in(const struct jvm *jvm, const char *name);

uint32_t class_field_offset(const struct jvm *jvm, uint64_t class, const char *name);
uint64_t class_find_method(const struct jvm *jvm, uint64_t class, const char *name);
