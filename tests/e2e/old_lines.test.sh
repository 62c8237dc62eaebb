# shellcheck shell=bash
# shellcheck disable=SC2016 # $$ is for the shell that a test starts.
# A line of a perf map that was about other code names nothing.

# Starts TARGET with an earlier process's map, which covers the first two slots.
start_on_old_map() {
	printf '10000000 40 old_code\n10000100 40 old_code\n' >/tmp/old.map
	sleep 0.1
	sh -c 'mv /tmp/old.map /tmp/perf-$$.map && exec "$@"' sh "$@" &
	TARGET=$!
	await test -e ready
}

record_for() {
	start_recording -F 999 -p "$TARGET"
	touch go
	await_cpu_time "$TARGET" "$1"
	finish_recording
}

# Its function has no unwind information, and lies where slot 16 was.
build_library() {
	echo 'void in_library(long rounds) { do __asm__(""); while (--rounds); }' >library.c
	gcc -Os -shared -nostdlib -fno-asynchronous-unwind-tables -o library.so library.c
}

test_attaching_after_an_append_marks_what_only_old_lines_cover() {
	start_on_old_map fake_jit compile 0 new_code emit 1 touch ready await go run 0 150 run 1 60000
	record_for 300
	expect_none old_code
	expect_some ';run;new_code' 50
	expect_some ';run;\[jit\]' 50
	expect "them to count as ambiguous" "$(counter ambiguous) >= $(count ';\[jit\]')"
	jitprof resolve "$TARGET" 10000000 10000100 >names 2>messages && fail "it named both"
	expect_in names new_code
	expect_in names '^0x10000100  unknown'
}

test_map_that_is_seen_before_the_append_loses_only_its_old_lines() {
	start_on_old_map fake_jit emit 1 touch ready await go run 1 100 compile 0 new_code compile 2 last_code run 0 60000
	record_for 300
	expect_none old_code
	expect_some ';run;new_code' 50
	expect_not_in messages 'cannot be told'
}

test_file_in_place_of_generated_code_has_its_own_names() {
	build_library
	record -F 999 -- fake_jit compile 16 stale file library.so run 16 200
	expect_none stale
	expect_some in_library 100

	fake_jit compile 16 stale file library.so touch ready run 16 60000 &
	TARGET=$!
	await test -e ready
	record_for 200
	expect_none stale
	expect_some in_library 100
	jitprof resolve "$TARGET" 10001000 >names 2>messages
	expect_in names 'in_library$'
	expect_said '0x10001000 has had several names'
}

test_file_that_is_no_elf_in_place_of_generated_code_is_ambiguous() {
	build_library
	printf 'MZ' | dd of=library.so conv=notrunc status=none
	record -F 999 -- fake_jit compile 16 stale file library.so run 16 200
	expect_none stale
	expect "ambiguous samples" "$(counter ambiguous) >= 100"
}

test_resolve_tells_of_an_address_with_several_names() {
	local source
	fake_jit compile 0 first compile 0 second compile 1 only compile 1 only touch ready await never &
	await test -e ready
	for source in $! /tmp/perf-$!.map; do
		jitprof resolve "$source" 10000000 10000100 --json >names 2>messages
		expect_in names '"second".*"reused": true'
		expect_not_in names '"only".*reused'
		expect "one warning" "$(wc -l <messages) == 1"
		printf '#0 0x10000001 in ?? ()\n#1 0x10000001 in ?? ()\n' | jitprof resolve "$source" >names 2>messages
		expect_in names '^#1 0x10000001 in second \(\)$'
		expect_said '0x10000001 has had several names'
		expect "one warning" "$(wc -l <messages) == 1"
	done
}
