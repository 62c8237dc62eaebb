/* Puts files into the program. The Makefile has to list them as prerequisites of the object. */
#pragma once

/*
 * Defines `name` as the files, one after another, and then a NUL, which `name_end` points to.
 * `files` has commas between their names, and `directory` goes before each.
 */
#define EMBED(name, directory, files)                                                              \
	__asm__(".pushsection .rodata\n" #name ":\n.irp file, " files "\n"                         \
		".incbin \"" directory "\\file\"\n.endr\n" #name "_end:\n.byte 0\n.popsection");   \
	extern const char(name)[] __attribute__((visibility("hidden")));                           \
	extern const char name##_end[] __attribute__((visibility("hidden")))
