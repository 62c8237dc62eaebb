# shellcheck shell=bash
# Each side of the limits that take a whole program to reach. docs/internals/limits.md lists them.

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
	local native
	cap
	start_recording --buffer 64k -F 999 -- native recurse 1000 300
	# Sampling starts before the command does.
	native=$(await pgrep -x native)
	kill -STOP "$RECORDER"
	await_cpu_time "$native" 300
	kill -CONT "$RECORDER"
	wait "$RECORDER"
	expect "short copies, and then none" "$(counter degraded) > 0 && $(counter lost) > 0"
}

test_full_queue() {
	local rings=$((($(nproc --all) + 15) / 16)) whole
	cap 2
	mkfifo gate finished
	sh -c ': <gate; for run in 1 2 3 4 5; do deep 240 1000; done; : >finished' &
	start_recording -F 999 -p $!
	hold_thread "$RECORDER" sh -c ': >gate; : <finished'
	finish_recording
	# Each takes about a quarter of a MiB, and the last batch may have 4 MiB.
	whole=$(count ';outermost;descend;.*;bottom' '^deep;[^[]*$')
	expect "what the queue and the rings hold" "$whole >= 4 * 56 && $whole <= 4.3 * (68 + 8 * $rings)"
	expect "the rings to overflow" "$(counter degraded) + $(counter lost) > 0"
}

with_bpftool() {
	local on_ubuntu=(/usr/lib/linux-tools/*/bpftool)
	PATH=${on_ubuntu[0]%/*}:$PATH bpftool "$@"
}

# Describes the recorder's map of that name, on one line.
recorder_map() {
	local id
	while read -r id; do
		with_bpftool map show id "$id"
	done < <(sed -n 's/^map_id:\t//p' /proc/"$RECORDER"/fdinfo/*) | grep -A 1 " name $1 " | xargs
}

# fill_map NAME COUNT: adds keys that no process has to one of the recorder's BPF maps.
fill_map() {
	local id
	id=$(recorder_map "$1" | cut -d : -f 1)
	# A target that has had no sample yet has an entry under its pid alone.
	[[ $1 != settings ]] ||
		with_bpftool map delete id "$id" key 0 0 0 0 0 0 0 0 $((TARGET % 256)) $((TARGET / 256)) 0 0 0 0 0 0 || true
	recorder_map "$1" |
		awk -v count="$2" '
			function zeroes(size, text) { while (size-- > 0) text = text " 0"; return text }
			{ for (i = 1; i < NF; i++) field[$i] = $(i + 1) }
			END {
				rest = zeroes(field["key"] - 4) " value" zeroes(field["value"] + 0)
				for (i = 0; i < count; i++)
					print "map update id", $1 + 0, "key", i % 256, int(i / 256), "0 127" rest
			}' | with_bpftool batch file - >/dev/null
}

# record_with_filled_map NAME COUNT WORD...: fake_jit does the words once the keys are in the map.
record_with_filled_map() {
	mkfifo gate
	fake_jit touch ready touch gate "${@:3}" &
	TARGET=$!
	await test -e ready
	start_recording -F 999 -p "$TARGET"
	fill_map "$1" "$2"
	: <gate
	wait "$RECORDER"
}

test_processes_to_follow() {
	cap
	record_with_filled_map targets 65534 fork rename last spin 100 await spun end \
		fork rename missed spin 100 touch spun end wait
	expect_some '^last;'
	expect_none '^missed;'
	expect_said 'warning: .*too many descendants'
}

test_processes_with_stamps() {
	cap
	record_with_filled_map settings 16384 churn 150 2
	expect_none 'call_gen_0;gen_[123]|call_gen_1;gen_[023]|call_gen_2;gen_[013]|call_gen_3;gen_[012]'
	expect "most to be ambiguous" "$(counter ambiguous) > $(counter samples) / 2"
}

test_process_gets_its_stamps_once_there_is_room() {
	local id
	mkfifo gate
	fake_jit touch ready touch gate churn 100 2 touch full await room rename later churn 300 2 &
	TARGET=$!
	await test -e ready
	start_recording -F 999 -p "$TARGET"
	fill_map settings 16384
	: <gate
	await test -e full
	id=$(recorder_map settings | cut -d : -f 1)
	with_bpftool map delete id "$id" key 0 0 0 127 0 0 0 0 0 0 0 0 0 0 0 0
	touch room
	wait "$RECORDER"
	expect_none 'call_gen_0;gen_[123]|call_gen_1;gen_[023]|call_gen_2;gen_[013]|call_gen_3;gen_[012]'
	expect_share 50 'call_gen_[0-3];gen_[0-3]' '^later;'
}

# No machine can look at this many threads this often.
test_passes_over_waiting_threads() {
	cap 2
	start_with_input waits 3000
	start_recording -e wall --unwind fp -F 1999 -p "$TARGET"
	await_cpu_time "$RECORDER" 600
	finish_recording
	expect_said 'hint: waiting threads could be looked at only [0-9]+ times a second'
}

has_saved_leaf() {
	jitprof report profiles -o out.folded && grep -q ";$1 " out.folded
}

test_class_name_of_an_allocation() {
	local whole cut
	cap 4
	whole=$(printf 'W%.0s' {1..1015})
	cut=$(printf 'C%.0s' {1..1015})
	# No file could have these names, and a program that is run from its source needs none.
	cat >Names.java <<-EOF
		class Names {
			static Object sink;
			public static void main(String[] arguments) throws Exception {
				System.out.println("started");
				for (;;) sink = Math.random() < 0.5 ? new $whole() : new ${cut}x();
			}
		}
		class $whole {}
		class ${cut}x {}
	EOF
	use_jdk 17
	MALLOC_ARENA_MAX=2 start_with_input java -Xmx32m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 Names.java
	jitprof agent -e alloc -p "$TARGET" --interval 0.2 --dir profiles 2>messages &
	await has_saved_leaf "$whole"
	await has_saved_leaf "$cut"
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
	cap 2
	# Each line is a comment of 1,000 bytes.
	expect_refusal 1 'over the limit of 1 GiB' jitprof report - < <(yes "#$(printf %998s '')")
}

test_endless_inputs() {
	cap 2
	expect_refusal 1 'cannot read /dev/zero: .*neither pprof nor folded' jitprof report /dev/zero
	expect_refusal 1 'cannot read /dev/urandom: ' jitprof report /dev/urandom
	expect_refusal 1 'cannot read -: .*neither pprof nor folded' jitprof report - </dev/zero
	expect_refusal 1 '64 million lines' jitprof report - < <(yes '')
	expect_refusal 1 'a line over the limit' jitprof report - < <(tr '\0' x </dev/zero)
	expect_refusal 1 'expands far more' jitprof report - < <(yes '' | gzip -1)
	expect_refusal 1 'cannot use /dev/zero' jitprof resolve /dev/zero 1000
	expect_refusal 1 'a line of over 16 MiB' jitprof resolve <(cat /dev/zero) 1000
	expect_refusal 1 'no usable line' jitprof resolve <(yes) 1000
	expect_refusal 1 'cannot read /dev/zero' jitprof --map /dev/zero -- true
}

test_packed_nothing() {
	cap 2
	head -c 16M /dev/zero | gzip >zeros.gz
	head -c 1M /dev/zero | tr '\0' '\n' | gzip >newlines.gz
	printf '\n# nothing\n' >blank.folded
	gzip </dev/null >empty.gz
	for _ in {1..20}; do
		cat empty.gz empty.gz >twice && mv twice empty.gz
	done
	expect_refusal 1 'cannot read zeros.gz: .*neither pprof nor folded' jitprof report zeros.gz
	expect_refusal 1 'cannot read newlines.gz: it expands far more' jitprof report newlines.gz
	expect_refusal 1 'cannot read blank.folded: it has no stacks' jitprof report blank.folded
	expect_refusal 1 'cannot read empty.gz: .*unpack to almost nothing' jitprof report empty.gz
}

test_sums_of_counts() {
	seq -f "app;f%g $((1 << 48))" 20000 >half.folded
	cat half.folded half.folded half.folded half.folded >over.folded
	jitprof diff half.folded half.folded >/dev/null
	expect_refusal 1 'cannot read over.folded: .*add up past' jitprof report over.folded
	expect_refusal 1 'cannot read over.folded: .*add up past' jitprof diff half.folded over.folded
	expect_refusal 1 'files before it add up past' jitprof report half.folded half.folded
}

test_memory_for_a_report() {
	seq -f 'app;%.0f;a;b;c;d;e;f;g;h 1' 1000000 >large.folded
	expect_refusal 1 'cannot (read|show) large.folded: out of memory' \
		prlimit --as=$((100 << 20)) jitprof report large.folded
}

test_functions_on_a_terminal() {
	cap
	seq -f 'process;function_%g 1' 31 >many.folded
	script -qec 'jitprof report many.folded' screen >/dev/null
	jitprof report many.folded 2>messages | cat >piped
	expect "30 on a terminal" "$(grep -c function_ screen) == 30"
	expect_in screen 'and 1 more'
	expect "all in a pipe" "$(grep -c function_ piped) == 31"
}
