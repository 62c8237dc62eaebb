# shellcheck shell=bash
# -e wall on HotSpot and Node.

test_threads_have_their_names_and_what_they_wait_for_on_jdk() {
	local worker=java/http-nio-8080-exec
	compile_java Blocked
	start_with_input java Blocked
	record -e wall -d 0.8 -p "$TARGET" --split thread
	kill_target
	expect_share 100 "^$worker-1-[0-9]+;[^[].*;java.lang.Thread.run;.*Blocked.want;Blocked.enter;.waiting for Blocked[$]Account.;.*ObjectMonitor::enter" ObjectMonitor::enter
	expect_share 100 "^$worker-2-.*Unsafe.park;.waiting for java.util.concurrent.locks.ReentrantLock[$]NonfairSync.;" Blocked.lock
	expect_share 100 "^$worker-café-.*Object.wait0?;.waiting for int[[][]][[][]].;" Blocked.await
	expect_share 100 "^$worker-线程-.*Unsafe.park;[^[]" Blocked.idle
	expect_share 100 '^java/main-[0-9]+;[^[].*;Blocked.main;Blocked.hold;java.lang.Thread.sleep;' JVM_Sleep
	expect "99% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 100"
}

test_a_synchronous_read_on_node() {
	local chain='serve /tmp/app/reads.js:6;step /tmp/app/reads.js:7;readByte /tmp/app/reads.js:4;readSync node:fs:'
	start_with_input node /tmp/app/reads.js
	record -e wall -d 0.8 -p "$TARGET"
	expect_share 100 "^[^;]*;_start;.*;$chain" 'node::fs::Read'
	start_recording -e wall -F 499 -p "$TARGET" --state sleeping
	for _ in {1..100}; do
		echo >&3
		sleep 0.01
	done
	finish_recording
	kill_target
	expect_share 97 "^[^;]*;_start;.*;$chain" 'node::fs::Read'
}
