# shellcheck shell=bash
# The agent's directory and spool: locks, full disks and removals.

# shellcheck source=tests/e2e/agent_lib.sh
source "$ROOT/tests/e2e/agent_lib.sh"

test_a_full_disk_is_said_once() {
	mkdir profiles
	mount -t tmpfs -o size=16k small profiles
	head -c 16k /dev/zero >profiles/filler
	start_jit app
	jitprof agent -p "$JIT" "${QUICKLY[@]}" --dir profiles 2>messages &
	AGENT=$!
	await grep -q 'profiles are being lost.*No space' messages
	sleep 0.3
	expect "one warning" "$(grep -c 'being lost' messages) == 1"
	mount -o remount,size=1m profiles
	await_intervals 2
	stop_agent
}

start_saving() {
	start_jit app
	jitprof agent -p "$JIT" "${QUICKLY[@]}" --dir profiles 2>messages &
	AGENT=$!
	await is_sampling "$AGENT"
}

is_gone() {
	[[ ! -e $1 ]]
}

test_a_full_disk_loses_the_oldest_files() {
	local limit newest
	mkdir profiles
	for limit in size=20k nr_inodes=6; do
		mount -t tmpfs -o "$limit" small profiles
		start_saving
		await grep -q 'the disk is full, so the oldest' messages
		newest=$(files_in profiles | tail -n 1)
		await is_gone "$newest"
		stop_agent
		expect "newer files in its place" "$(files_in profiles | wc -l) >= 3"
		expect "one warning" "$(grep -c 'the disk is full' messages) == 1"
		expect_not_in messages 'being lost'
		merge profiles
		expect_some code_of_app 1
		kill "$JIT"
		umount profiles
	done
}

# The links stand in for a snapshot.
test_deleting_stops_when_it_frees_nothing() {
	local kept
	mkdir profiles
	mount -t tmpfs -o size=80k small profiles
	mkdir profiles/snapshot
	echo old | tee profiles/jitprof-200102{01..20}T040506.000Z.pb.gz >/dev/null
	ln profiles/*.pb.gz profiles/snapshot
	start_saving
	await grep -q 'profiles are being lost' messages
	sleep 0.5
	kept=$(files_in profiles | wc -l)
	expect "nearly all files" "$kept >= 16"
	rm -r profiles/snapshot
	await has_files profiles $((kept + 1))
	stop_agent
}

test_one_agent_to_a_directory_until_it_is_killed() {
	jitprof agent --dir profiles "${QUICKLY[@]}" -- sh -c 'touch started; exec sleep 100' 2>first_messages &
	AGENT=$!
	await test -e started
	ln -s profiles link
	expect_refusal 1 'another agent uses link; stop it' jitprof agent --dir link -- touch ran
	kill -KILL "$AGENT"
	wait "$AGENT" 2>/dev/null || true
	touch profiles/.jitprof-Ab12Cd
	jitprof agent --dir profiles -- true 2>messages
	[[ ! -e ran && ! -e profiles/.jitprof-Ab12Cd ]]
}

test_files_are_synced_before_the_oldest_goes() {
	mkdir profiles
	echo old >profiles/jitprof-20010203T040506.000Z.pb.gz
	cc -shared -fPIC -D_GNU_SOURCE -o call_log.so "$ROOT/tests/e2e/call_log.c"
	LD_PRELOAD=$PWD/call_log.so jitprof agent --dir profiles --keep 1h -- true 2>messages
	tr '\n' ' ' <calls >sequence
	expect_in sequence 'fsync [^ ]*/\.jitprof-[^ ]* rename profiles/jitprof-[^ ]* fsync [^ ]*/profiles unlink profiles/jitprof-2001'
}

test_a_full_disk_stops_no_push() {
	local limit
	start_server
	start_jit app
	mkdir profiles
	for limit in size=4k nr_inodes=2; do
		mount -t tmpfs -o "$limit,mode=755" small profiles
		echo full >profiles/filler
		: >messages
		start_agent -p "$JIT" "${QUICKLY[@]}"
		await_requests ^200 3
		expect_said 'wait for the server in memory.*No space'
		set_mode 503
		await_requests ^503
		mount -o remount,size=1m,nr_inodes=1000 profiles
		await has_files profiles/.spool 2
		set_mode
		await_intervals 1
		stop_agent
		expect_not_in messages 'dropped|rejected'
		umount profiles
	done
}

test_a_full_spool_disk_keeps_the_newest_at_the_end() {
	start_server
	set_mode 503
	echo 100 >server/retry-after
	mkdir spool
	mount -t tmpfs -o size=16k,mode=700 small spool
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}" --spool spool
	await grep -q 'wait for the server in memory' messages
	files_in spool >before
	await_intervals 2
	stop_agent
	expect_said 'oldest profiles were dropped'
	is_gone "$(head -n 1 before)"
	[[ $(files_in spool | tail -n 1) > $(tail -n 1 before) ]]
}

test_removed_directories_are_made_and_locked_again() {
	start_with_server
	await_requests ^200
	mv profiles removed
	rm -rf removed || true
	await_intervals 2
	set_mode 503
	await has_files profiles/.spool 1
	set_mode
	await_requests ^200 2
	expect "a private spool" "$(stat -c %a profiles/.spool) == 700"
	expect_refusal 1 'another agent uses profiles;' jitprof agent --dir profiles -- true
	expect_refusal 1 'another agent uses the spool' jitprof agent --push "$URL" --spool profiles/.spool -- true
	stop_agent
}

test_the_spool_may_be_the_directory() {
	start_server
	jitprof agent --dir profiles --spool profiles --push "$URL" -F 499 -- fake_jit spin 100 2>messages
	expect_all_stored
}

test_a_remade_directory_is_as_private_as_before() {
	install -d -m 750 -o "$NOBODY" profiles
	start_jit app
	jitprof agent --dir profiles -p "$JIT" "${QUICKLY[@]}" 2>messages &
	AGENT=$!
	await has_files profiles 1
	await rm -r profiles
	await has_files profiles 1
	stop_agent
	[[ $(stat -c '%a %u' profiles) == "750 $NOBODY" ]] || fail "it is now $(stat -c '%a %u' profiles)"
}

test_the_spool_outlasts_a_lack_of_descriptors() {
	start_server
	set_mode 503
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}"
	await has_files profiles/.spool 3
	files_in profiles/.spool >before
	prlimit --pid "$AGENT" --nofile=3:
	await grep -q 'profiles are being lost' messages
	sleep 2
	prlimit --pid "$AGENT" --nofile=1024:
	xargs ls <before >/dev/null
	expect_not_in messages 'spool (has gone|was removed)'
}

test_pushing_in_a_time_namespace() {
	start_server
	set_mode 503
	start_jit app
	timeout 30 unshare --time --fork --kill-child --monotonic -40 \
		jitprof agent --dir profiles --push "$URL" -p "$JIT" "${QUICKLY[@]}" -d 0.5 2>messages
	expect "tries after a wait" "$(requests 503) >= 3"
}
