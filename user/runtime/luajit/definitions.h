/* Finds the names that a function's code gives to the functions that it defines. */
#pragma once

#include "user/runtime/luajit/protos.h"

/* The variable may be NULL, and the key is the address of a string or 0. They give "variable.key".
 */
typedef void definition_visitor(void *context, uint64_t proto, const char *variable, uint64_t key);

/* Needs all the bytes of the prototype. */
void lua_visit_definitions(const struct lua_proto *proto, definition_visitor *visit, void *context);
