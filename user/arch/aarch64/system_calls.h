/* The numbers of Linux's system calls on arm64, which go in x8. */
#pragma once

enum system_call {
	CALL_EXIT = 93,
	CALL_EXIT_GROUP = 94,
	CALL_FUTEX = 98,
	CALL_SIGRETURN = 139,
	CALL_CLONE = 220,
	CALL_CLONE3 = 435,
};
