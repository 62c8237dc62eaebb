/* The names of an assembly's types and methods, as .NET itself writes them. */
#pragma once

#include "resolve/dotnet/metadata.h"

/* These return NULL if the row cannot be read. A type is written as Namespace.Outer+Inner. */
char *metadata_type_name(const struct metadata *metadata, uint32_t row);
char *metadata_method_name(const struct metadata *metadata, uint32_t row);

/* Returns Type[First,Second]. The arguments, which may be NULL, end with a NULL. */
char *instantiated_name(const char *type, char *const *arguments);

/*
 * The C# compiler moves the body of an async method or an iterator into the MoveNext of a nested
 * type. This returns Type::Method for the method that was written, or NULL for any other method.
 */
char *state_machine_source_name(const char *type, char *const *arguments, const char *method);
