/* What the unit tests share. Each file is a suite, and each TEST in it registers itself. */
#pragma once

#include <check.h>
#undef fail /* Check's deprecated macro has the name of a function in base.h. */

#include "user/process/process.h"

void unit_register(const TTest *test, int rounds);

/* Runs once for each `round` from 0 to rounds - 1, each time in a process of its own. */
#define TEST_ROUNDS(name, rounds)                                                                  \
	static void name(int round);                                                               \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		static const TTest test = { #name, name, __FILE__, __LINE__ };                     \
		unit_register(&test, rounds);                                                      \
	}                                                                                          \
	static void name(int round G_GNUC_UNUSED)

#define TEST(name) TEST_ROUNDS(name, 1)

/* For loops: Check's own assertions write to a file each time that they hold. */
#define require(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

#define assert_contains(text, part)                                                                \
	ck_assert_msg(contains(text, part), "no \"%s\" in: %.500s", part, (text) ? (text) : "")

/* False for NULL. */
bool contains(const char *text, const char *part);

/* An unnamed file that holds the text. */
int text_file(const char *text);

void append_bytes(int fd, const void *bytes, size_t size);
void append_text(int fd, const char *text);

/* Writes in place, and moves the file's time on however coarse the file system's clock is. */
void overwrite(int fd, uint64_t offset, const void *bytes, size_t size);

/* Maps a copy of the template into a made-up process. */
void add_mapping(struct process *process, struct mapping template);

/* A copy that lasts as long as the test. */
const char *kept(const char *text);

char *repeated(const char *text, size_t times);

/* A number from 0 to limit - 1. */
uint32_t random_below(GRand *random, size_t limit);

/* Sets a few of the bytes to values that are likely to be at some limit. */
void corrupt(GRand *random, uint8_t *bytes, size_t size);
