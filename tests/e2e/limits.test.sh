# shellcheck shell=bash
# Each side of the limits in docs/limits.md that take a whole program to reach.

SPINNING='(;spin[a-z_]*)*$'

# cap [GIB]: of address space, and 20 seconds of CPU, for every process that is started from now on.
cap() {
	prlimit --pid $$ --as=$((${1:-1} << 30)) --cpu=20
}

# The ring holds the whole run, so that no stack is cut short because the reader was held up.
record_deep() {
	cap 2
	record -F 499 --buffer 128m "$@"
}

expect_whole() {
	expect_share 95 '^deep;[^[].*;outermost;descend' "bottom$SPINNING"
}

expect_truncated() {
	expect_share 100 '^deep;\[truncated\];' "bottom$SPINNING"
}

test_stack_bytes() {
	record_deep -- deep 240 1000
	expect_whole
	record_deep -- deep 300 1024
	expect_truncated
}

test_stack_frames() {
	record_deep -- deep 4080 0
	expect_whole
	record_deep -- deep 4100 0
	expect_truncated
}

test_fiber_bytes() {
	record_deep -- deep 26 1000 fiber
	expect_whole
	record_deep -- deep 36 1024 fiber
	expect_truncated
}

test_frame_pointer_frames() {
	record_deep --unwind fp -- native_fp recurse 200 1000
	expect_share 95 '^native_fp;[^[].*main;.*descend' "wl_leaf$SPINNING"
	record_deep --unwind fp -- native_fp recurse 200 1030
	expect_share 100 '^native_fp;\[truncated\];' "wl_leaf$SPINNING"
}

test_32_bit_process() {
	cc -m32 -O2 -D_GNU_SOURCE -I "$ROOT" -o deep /tmp/app/deep.c
	./deep 1 0 || skip "this kernel runs no 32-bit programs"
	record_deep -- ./deep 10 0
	expect_share 100 "^deep;\[truncated\];bottom$SPINNING" "bottom$SPINNING"
}

test_full_ring() {
	cap
	start_recording --buffer 64k -F 999 -- native recurse 1000 300
	kill -STOP "$RECORDER"
	sleep 0.5
	kill -CONT "$RECORDER"
	wait "$RECORDER"
	expect "short copies, and then none" "$(counter degraded) > 0 && $(counter lost) > 0"
}

test_options() {
	cap
	expect_refusal 2 'not a frequency' jitprof -F 100001 -- true
	expect_refusal 2 'not a duration' jitprof -d 1000000001 -- true
	expect_refusal 2 'not a buffer size' jitprof --buffer 15k -- true
	expect_refusal 2 'not a buffer size' jitprof --buffer 1025m -- true
	record --buffer 16k -d 1000000000 -- true
}

test_jitdumps_in_a_process() {
	local words=() addresses=() slot
	cap
	for ((slot = 0; slot < 40; slot++)); do
		words+=(dump "/tmp/jit-$slot.dump" compile "$slot" "code$slot")
		addresses+=("$(printf %x $((0x10000000 + slot * 0x100)))")
	done
	fake_jit "${words[@]}" touch ready sleep 60000 &
	await test -e ready
	jitprof resolve $! "${addresses[@]}" >names || true
	expect "32 to be read" "$(grep -c code names) == 32"
}

test_generations_of_forks() {
	local words=() generation
	cap
	for ((generation = 1; generation <= 17; generation++)); do
		words+=(fork rename "child$generation")
		((generation < 16)) || words+=(run 0 150)
	done
	# Each parent goes on at the first "end".
	record -- fake_jit compile 0 inherited "${words[@]}" touch last end await last
	expect_some '^child16;.*;inherited'
	expect_some '^child17;.*\[jit\]'
}

test_nested_inlining_in_dwarf() {
	local level
	cap
	{
		echo '#include "tests/workloads/workload.h"'
		echo '#define level0() spin_for(200)'
		for ((level = 1; level <= 150; level++)); do
			echo "static inline __attribute__((always_inline)) void level$level(void) { level$((level - 1))(); }"
		done
		echo 'int main(void) { level150(); }'
	} | cc -O1 -g -I "$ROOT" -o nested -x c -
	record -- ./nested
	expect_share 95 ';main;level150;.*;level24$' 'level[0-9]+$'
}

test_frames_in_v8() {
	cap 4
	record -F 499 --buffer 128m -- node --no-opt -e '
		function descend(depth) {
			if (depth) return descend(depth - 1) + 1;
			for (const start = process.cpuUsage(); process.cpuUsage(start).user < 500000;);
		}
		descend(1200);'
	expect_some '\[jit\];(descend [^;]*;)+'
	expect "the innermost 1,024 to be named" "$(awk '{ n = gsub(/;descend /, ""); if (n > most) most = n }
		END { print most }' out.folded) == 1024"
}

test_line_in_the_filter() {
	cap
	echo '1000 10 name' >map
	{ head -c 9M /dev/zero | tr '\0' x && echo ' 0x1000'; } >line
	jitprof resolve map <line >named
	expect "all of it, named" "$(wc -c <named) == $(wc -c <line) + 5"
}

test_input_size() {
	cap 3
	truncate -s 1025M huge
	expect_refusal 1 'over the limit of 1 GiB' jitprof report huge
}
