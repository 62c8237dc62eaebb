# shellcheck shell=bash
# shellcheck disable=SC2016 # Java's class names have dollars in them.
# Debian's JDK, at rates that an emulated processor can bear:
# tools/vm --arch arm64 --with java vm/arm64_java
# shellcheck source=tests/e2e/java.test.sh
source "$ROOT/tests/e2e/java.test.sh"

# Where the processor has pointer authentication, a newer JDK then signs return addresses.
SIGNING=(-XX:+IgnoreUnrecognizedVMOptions -XX:UseBranchProtection=standard)

test_the_known_chain() {
	compile_java Chain
	record -F 299 -o tiers.pb.gz -- java "${SIGNING[@]}" Chain 1.5
	expect_chain
	expect_share 99 '^java;[^[]'
	jitprof report tiers.pb.gz --split tier -o out.folded 2>messages
	expect_some 'Chain.wl_leaf \[c2\]'
}

test_prologues_adapters_and_stubs() {
	compile_java Calls
	start_with_input java "${SIGNING[@]}" -XX:-Inline -XX:CompileCommand=quiet \
		-XX:CompileCommand=exclude,Calls::tiny2 -XX:CompileCommand=exclude,Calls::passer Calls 1000
	record -F 499 -d 2 -p "$TARGET"
	kill_target
	wrong_calls >wrong
	[[ ! -s wrong ]] || fail "wrong callers in: $(sed 's/^.*JavaMain.*;call_stub;Calls.main/main/' wrong)"
	expect_share 99 "$TO_MAIN;Calls.main" '^java;\[truncated\]|Calls[.$]'
}

test_threads_have_their_names_and_what_they_wait_for() {
	compile_java Blocked
	start_with_input java "${SIGNING[@]}" Blocked
	record -e wall -d 2 -p "$TARGET" --split thread
	kill_target
	expect_share 100 ';java.lang.Thread.run;.*Blocked.want;Blocked.enter;' Blocked.enter
	# Where a thread has its record is learnt from the first samples.
	expect_share 90 '^java/http-nio-8080-exec-1-[0-9]+;[^[].*;Blocked.enter;.waiting for Blocked[$]Account.;' Blocked.enter
	expect "99% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 100"
}

test_allocations() {
	compile_java Allocate
	start_with_input java "${SIGNING[@]}" -Xmx128m Allocate 200
	start_recording -e alloc -p "$TARGET"
	echo >&3
	await grep -q allocated said
	finish_recording
	kill_target
	expect_near "the runtime's own count" "$(count '')" "$(sed -n 's/allocated //p' said)" 10
	expect_share 99 "$TO_MAIN;Allocate.main;Allocate.(arrays;long\[\]|points;Allocate[$]Point)\$" 'Allocate.(arrays|points)'
}
