# shellcheck shell=bash
# A stack is whole if it reaches its true root, whatever started it, and only then.

CUT='\[truncated\]'

# build COMPILER OPTION...: makes ./roots, which then stands in for the usual one.
build() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
	"$@" -D_GNU_SOURCE -I"$ROOT" -O2 -pthread -o roots /tmp/app/roots.c
	PATH=$PWD:$PATH
}

# One recording of several kinds, each in a process of its name.
record_kinds() {
	local kind script=
	for kind; do
		ln -s "$(command -v roots)" "$kind"
		# About one sample in a hundred is truncated in a stripped library, so that needs more.
		script+="./$kind $kind $([[ $kind == library ]] && echo 500 || echo 80); "
	done
	record -F 999 -- sh -c "$script"
}

# expect_frames KIND COUNT: the stacks are whole, and have no fewer frames, for lack of names.
expect_frames() {
	local i pattern=^$1
	for ((i = 0; i < $2; i++)); do
		pattern+=';[^[;][^;]*'
	done
	expect_share 90 "$pattern" "^$1;"
}

test_threads_and_processes() {
	record_kinds thread clone raw-clone vfork
	expect_share 95 '^thread;([_a-z]*clone3?|thread_start);[^;]*;wl_thread;wl_entry;wl_leaf' '^thread;.*wl_leaf'
	expect_share 95 '^clone;([_a-z]*clone|thread_start);wl_cloned;wl_entry;wl_leaf' '^clone;.*wl_leaf'
	expect_share 95 '^raw-clone;in_raw_clone;wl_entry;wl_leaf' '^raw-clone;.*wl_leaf'
	expect_share 95 "^vfork;$FROM_MAIN;in_vfork;wl_entry;wl_leaf" '^vfork;.*wl_leaf'
}

test_fibers() {
	record_kinds context boost null guard trampoline
	expect_share 95 '^context;__start_?context;wl_entry;wl_leaf' '^context;.*wl_leaf'
	expect_share 95 '^boost;finish;wl_entry;wl_leaf' '^boost;.*wl_leaf'
	expect_share 95 '^null;wl_entry;wl_leaf' '^null;.*wl_leaf'
	expect_share 95 '^guard;wl_entry;wl_leaf' '^guard;.*wl_leaf'
	expect_share 95 '^trampoline;[^[;]*;wl_entry;wl_leaf' '^trampoline;.*wl_leaf'
}

test_false_roots_are_marked() {
	local kind kinds=(wrong-cfi wrong-cfi-fiber hidden hidden-thread)
	record_kinds "${kinds[@]}"
	for kind in "${kinds[@]}"; do
		expect_share 100 "^$kind;$CUT;call_with_[a-z_]*;wl_entry;wl_leaf" "^$kind;.*wl_leaf"
	done
}

test_alternate_signal_stack() {
	local handler='wl_raise;raise;.*;wl_handler;wl_leaf'
	record_kinds altstack altstack-local altstack-thread
	expect_share 95 "^altstack;$FROM_MAIN;$handler" '^altstack;.*wl_leaf'
	expect_share 95 "^altstack-local;$FROM_MAIN;on_local_signal_stack;$handler" '^altstack-local;.*wl_leaf'
	expect_share 95 "^altstack-thread;[^[]*;wl_thread;$handler" '^altstack-thread;.*wl_leaf'
}

test_musl() {
	build musl-gcc
	record_kinds main library thread clone altstack
	expect_share 95 '^main;[^[;]*;[^[;]*;main;wl_entry;wl_leaf' '^main;.*wl_leaf'
	expect_share 95 '^library;[^[;]*;[^[;]*;main;wl_library' '^library;'
	expect_share 95 '^thread;[^[;]*;[^[;]*;wl_thread;wl_entry;wl_leaf' '^thread;.*wl_leaf'
	expect_share 95 '^clone;[^[;]*;wl_cloned;wl_entry;wl_leaf' '^clone;.*wl_leaf'
	expect_share 95 '^altstack;[^[]*;main;wl_raise;raise;.*;wl_handler;wl_leaf' '^altstack;.*wl_leaf'
}

test_static_musl_with_no_symbols_or_unwind_information() {
	build musl-gcc -static -s -fno-asynchronous-unwind-tables
	record_kinds main library thread handler boost
	expect_frames main 5
	expect_frames library 4
	expect_frames thread 5
	expect_frames handler 9
	expect_frames boost 2
}

test_static_glibc_with_no_symbols() {
	build gcc -static -s
	record_kinds main thread context
	expect_frames main 6
	expect_frames thread 5
	expect_frames context 3
}

test_busybox() {
	command -v busybox >/dev/null || skip "busybox is not installed"
	record -F 999 -- busybox awk 'BEGIN { for (i = 0; i < 1000000; i++) sum += i }'
	expect_frames busybox 5
}

test_loader_before_main() {
	echo '#include "tests/workloads/workload.h"
		__attribute__((constructor)) void early(void) { spin_for(150); }' >early.c
	gcc -I"$ROOT" -O2 -shared -fPIC -o early.so early.c
	record -F 999 -- env LD_PRELOAD="$PWD/early.so" true
	expect_share 99 '^true;[^[]*;early' ';early'
}

# Only jitprof sees the lower limit here. vm/host has the kernel cut the stacks.
test_kernel_stack_at_its_limit() {
	echo 3 >limit
	mount --bind limit /proc/sys/kernel/perf_event_max_stack
	record -- native kernel 300
	expect_share 99 "^native;$FROM_MAIN;read_zeroes;.*;$CUT;entry_SYSCALL" vfs_read
	expect "a count" "$(counter truncated_kernel) >= $(count vfs_read)"
}
