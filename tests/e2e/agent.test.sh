# shellcheck shell=bash
# jitprof agent, with pyroscope.js as its server.

# shellcheck source=tests/e2e/agent_lib.sh
source "$ROOT/tests/e2e/agent_lib.sh"

decode() {
	gzip -dc "$1" | protoc-c --proto_path="$ROOT/user/format/pprof" --decode=pprof.Profile profile.proto
}

started_at() {
	decode "$1" | sed -n 's/^time_nanos: //p'
}

test_intervals_have_no_gap() {
	local file end='' gaps=0 samples=0
	jitprof agent --dir profiles "${QUICKLY[@]}" --label zone=north -- fake_jit compile 0 gen_0 spin 200 churn 200 5 2>messages
	for file in $(files_in profiles); do
		[[ -z $end || $end == $(started_at "$file") ]] || gaps=$((gaps + 1))
		end=$(($(started_at "$file") + $(decode "$file" | sed -n 's/^duration_nanos: //p')))
		merge "$file"
		samples=$((samples + $(count .)))
	done
	expect "several intervals, and no gap" "$(files_in profiles | wc -l) >= 4 && $gaps == 0"
	merge profiles -o all.pb.gz
	expect "every sample that the kernel took" "$samples == $(counter taken) && $(count .) == $samples"
	expect_share 95 "$FROM_MAIN;.*call_gen_[0-3];gen_[0-3]\$" 'call_gen_[0-3];(gen_|\[)[^;]*$'
	for file in $(files_in profiles); do decode "$file"; done >decoded
	expect_in decoded '^string_table: "north"'
}

test_defaults_and_exit_status() {
	local status=0
	jitprof agent --dir profiles -- sh -c 'exit 7' 2>messages || status=$?
	expect "the command's status" "$status == 7"
	decode "$(files_in profiles)" >decoded
	expect_in decoded "^period: $((1000000000 / 19))\$"
	start_jit app
	jitprof agent --dir timed -p "$JIT" -d 0.3
	expect "the interval in flight" "$(files_in timed | wc -l) == 1"
}

test_dwarf_is_read_only_if_asked() {
	cc -g -O2 -pthread -D_GNU_SOURCE -I "$ROOT" -o app /tmp/app/native.c
	jitprof agent --dir plain -F 499 -- ./app chain 200 2>messages
	merge plain --split line
	expect_some 'wl_leaf$'
	jitprof agent --dir lines -F 499 --dwarf -- ./app chain 200 2>messages
	merge lines --split line
	expect_some 'wl_leaf \[native.c:'
}

test_keep_bounds_the_directory() {
	local old=profiles/jitprof-20010203T040506.000Z.pb.gz
	start_jit app
	mkdir profiles
	echo mine | tee profiles/other.pb.gz >"$old"
	jitprof agent --dir profiles -p "$JIT" "${QUICKLY[@]}" -d 0.5 --keep 1h
	[[ ! -e $old ]] || fail "the old file is still there"
	files_in profiles >first_run
	expect "the young files" "$(wc -l <first_run) >= 2"
	jitprof agent --dir profiles -p "$JIT" "${QUICKLY[@]}" -d 1.5 --keep 7d,2k
	expect "at most 2 KiB" "$(files_in profiles | xargs cat | wc -c) <= 2048 && $(files_in profiles | wc -l) >= 1"
	[[ ! -e $(head -n 1 first_run) ]] || fail "the oldest file is still there"
	expect_in profiles/other.pb.gz mine
}

test_report_merges_a_span() {
	local name middle
	for name in early middle late; do
		jitprof agent --dir profiles "${QUICKLY[@]}" -- fake_jit compile 0 ${name}_code run 0 200 2>messages
		date -u +%FT%T.%NZ >after_$name
	done
	merge profiles --since "$(<after_early)" --until "$(<after_middle)"
	expect_some ';middle_code'
	expect_none ';(early|late)_code'
	middle=$(count .)
	merge profiles --since "@$(date -d "$(<after_early)" +%s.%N)"
	expect "the last two" "$(count ';late_code') > 0 && $(count ';middle_code') > 0 && $(count .) > $middle"
	expect_none ';early_code'
	merge profiles --since 1h
	expect_some ';early_code'
	expect_refusal 1 'no profile in that span' jitprof report profiles --until 1h
	expect_refusal 2 'is not a time' jitprof report profiles --since soon
	expect_refusal 2 'is not a time' jitprof report profiles --since 1430
}

test_node_and_a_series_for_each_service() {
	use_runtime node24
	start_server
	# shellcheck disable=SC2016 # $0 is the inner shell's.
	start_agent -F 499 --interval 0.5 --label zone='north & west' --tenant team -- sh -c \
		'node /tmp/app/chain.js 1.5; for name in web "a,b}=$0/1"; do fake_jit rename "$name" compile 0 code run 0 200; done' $'\xff'
	wait "$AGENT"
	expect_all_stored
	expect_not_in server/requests '^[^2]'
	expect_in server/requests "^200 team service_name=web host=$(uname -n) process=web zone=north & west\$"
	expect_in server/requests ' process=a_b_=[^ /]+ zone='
	merge server/stored
	expect_share 95 'wl_main [^;]*;wl_outer [^;]*;wl_middle ' 'wl_(leaf|native) '
	expect_some ';code$' 100
}

test_nothing_is_lost_through_faults() {
	local mode
	start_without_server
	start_server
	await_requests ^200
	stop_server
	await_intervals 3
	start_server
	await_requests ^200
	for mode in 429:429 old-429:422 503:503 internal:422 alloy:422 401:401; do
		set_mode "${mode%:*}"
		await_requests "^${mode#*:}" 2
		set_mode
		await_requests ^200
	done
	finish_pushing
	expect_all_stored
	expect_not_in messages 'rejected|dropped'
}

test_a_hung_reply_holds_up_nothing_in_matrix() {
	start_with_server
	set_mode hang
	await_requests ^hang
	await_intervals 5
	expect "five intervals while one request hangs" "$(requests ^hang) == 1"
	set_mode
	finish_pushing
	expect_said 'cannot push'
	expect_all_stored
	expect "no loss" "$(counter lost) == 0 && $(counter taken) == $(count .)"
}

test_the_spool_survives_sigkill() {
	start_with_server
	set_mode 503
	await has_files profiles/.spool 5
	kill_and_replace_agent
	finish_pushing
	expect_all_stored
}

test_the_spool_is_bounded() {
	start_with_server --spool-size 20k
	set_mode 503
	await grep -q 'the spool is full' messages
	await_intervals 5
	kill -STOP "$JIT"
	await_intervals 2
	files_in profiles/.spool >kept
	await_intervals 1
	expect "five requests of a block each" "$(wc -l <kept) == 5"
	expect "the newest of them" "$(basename "$(head -n 1 kept)" .request) > $(started_at "$(files_in profiles | sed -n 3p)")"
	set_mode
	finish_pushing
	expect_said 'oldest profiles were dropped'
}

test_a_rejected_profile_is_logged_and_not_sent_again() {
	start_server
	set_mode reject
	jitprof agent --push "$URL" --spool spool -F 499 -- fake_jit rename app compile 0 code run 0 100 2>messages
	expect_said 'rejected a profile with name=.*process=app.*status 422: .*not to my taste'
	expect "one request each" "$(requests process=app) == 1 && $(files_in spool | wc -l) == 0"
}

test_one_refused_series_holds_up_no_other() {
	local bad
	start_server
	start_jit bad
	bad=$JIT
	start_jit good
	start_agent -p "$bad,$JIT" "${QUICKLY[@]}"
	await_requests process=bad
	set_mode 429 bad
	await_requests '^429.*process=bad'
	await_requests '^200.*process=good' 3
	kill -STOP "$bad"
	set_mode
	finish_pushing
	expect_all_stored
}

test_a_profile_that_keeps_failing_is_dropped() {
	start_server
	set_mode internal bad
	jitprof agent --dir profiles --push "$URL" -F 499 -- fake_jit rename bad spin 50 2>first_messages &
	await has_requests '^422.*process=bad' 1
	kill -KILL $!
	wait $! 2>/dev/null || true
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}"
	await grep -q 'rejected a profile.*process=bad.*something broke' messages
	expect "several tries" "$(requests process=bad) >= 5"
	finish_pushing
}

test_a_large_profile_is_split() {
	start_server
	start_agent -F 19999 --buffer 16m --interval 1h -- sh -c 'paths 2500; deep 1500 16'
	wait "$AGENT"
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}"
	finish_pushing
	expect_all_stored
	expect "more stacks than a request may have" "$(grep -c ^paths out.folded) > 16000"
	expect_not_in server/requests '^4[^2]|^422'
	merge server/stored
	expect_share 95 '^[^;]*;\[truncated\];descend;' ';descend;descend'
}

# push_once STATUS OPTION...: what the server answers.
push_once() {
	: >server/requests
	jitprof agent --push "$URL" --spool spool -F 499 "${@:2}" -- sh -c 'env >environment; exec fake_jit spin 50' 2>messages
	expect_in server/requests "^$1 "
	expect_not_in environment secret
	expect_not_in messages secret
}

test_credentials() {
	start_server
	echo 'Bearer secret' >server/authorization
	printf '\xef\xbb\xbfsecret\r\n' >token
	push_once 200 --token-file token
	expect_said 'sent in the clear'
	JITPROF_TOKEN=secret push_once 200
	echo "Basic $(printf me:secret | base64)" >server/authorization
	echo me:secret >basic
	push_once 200 --basic-auth-file basic
	JITPROF_BASIC_AUTH=me:secret push_once 200
}

test_a_rotated_token_is_read_again() {
	echo old >token
	start_with_server --token-file token
	await_requests ^401
	await grep -q 'status 401: authentication error' messages
	echo new >token
	echo 'Bearer new' >server/authorization
	finish_pushing
	expect_all_stored
}

test_https() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem \
		-subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	start_server certificate.pem key.pem
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}"
	await grep -q 'cannot push.*certificate' messages
	stop_agent
	expect_said 'wait in the spool for the next start'
	expect "no request to an unknown server" "$(wc -l <server/requests) == 0"
	start_agent -p "$JIT" "${QUICKLY[@]}" --ca-file certificate.pem
	finish_pushing
	expect_all_stored
}

# As in tools/soak, but with a tenth of the entries.
test_a_growing_map_is_read_once() {
	fake_jit compile 0 gen_0 await sampling spin 100 touch known await go flood 50 20 20 touch flooded await never &
	JIT=$!
	jitprof agent -p "$JIT" -F 499 --interval 0.5 --dir profiles 2>messages &
	AGENT=$!
	await is_sampling "$AGENT"
	touch sampling
	await test -e known
	await_intervals 2
	local before
	before=$(field "$AGENT" io rchar)
	touch go
	await test -e flooded
	await_intervals 2
	expect "only new bytes" "$(field "$AGENT" io rchar) - $before < 2 * $(stat -c %s "/tmp/perf-$JIT.map")"
	stop_agent
	merge profiles
	expect_right_generations
}

has_descriptors_at_most() {
	local all=(/proc/"$AGENT"/fd/*)
	((${#all[@]} <= $1))
}

test_dead_processes_are_released() {
	local number before
	start_jit app
	jitprof agent -a "${QUICKLY[@]}" --dir profiles 2>messages &
	AGENT=$!
	await_intervals 5
	before=(/proc/"$AGENT"/fd/*)
	for number in {1..40}; do
		cp /tmp/bin/fake_jit "jit$number"
		"./jit$number" compile 0 brief run 0 20
	done
	await has_descriptors_at_most ${#before[@]}
	stop_agent
	merge profiles
	expect_some ';brief$' 100
}

test_bad_options() {
	local pattern options
	start_server
	echo 'no colon' >basic
	while IFS='|' read -r pattern options; do
		read -ra options <<<"$options"
		expect_refusal 2 "$pattern" jitprof agent "${options[@]}" -- true
	done <<-EOF
		would go nowhere|--interval 1
		too short|--dir d --interval 0.01
		not a duration|--dir d --interval soon
		cannot keep|--dir d --keep 30
		bounds a directory|--push $URL --keep 1h
		not a label;|--dir d --label zone
		not a label's key|--dir d --label a-b=c
		sets the label pid|--dir d --label pid=1
		no comma|--dir d --label a=b,c
		needs a value of up to|--dir d --label a=$(printf %01025d 0)
		over 20 labels|--dir d $(printf -- '--label k%d=v ' {1..20})
		server's address|--push ${URL#http://}
		server's address|--push $URL/?name=x
		password in a URL|--push http://me:secret@${URL#http://}
		cannot read absent|--push $URL --token-file absent
		cannot read absent|--push $URL --ca-file absent
		over 16 KiB|--push $URL --token-file /tmp/bin/fake_jit
		USER:PASSWORD|--push $URL --basic-auth-file basic
		not both|--push $URL --basic-auth-file basic --token-file basic
		not a size|--push $URL --spool-size 0
		unknown option|--dir d -o file
	EOF
	expect_refusal 2 'no target' jitprof agent --dir d
	expect_refusal 1 'cannot create basic/d' jitprof agent --dir basic/d -- true
	expect_refusal 1 'other users can write' jitprof agent --push "$URL" --spool . -- true
	start_jit app
	start_agent -p "$JIT"
	expect_refusal 1 'another agent' jitprof agent --dir profiles --push "$URL" -- true
}

# A busy machine only makes the wait longer, and without the header it is under 250 ms.
test_retry_after_is_obeyed() {
	local value
	start_server
	start_jit app
	for value in 1 'date 2'; do
		echo "$value" >server/retry-after
		: >server/times
		set_mode 429
		start_agent -p "$JIT" "${QUICKLY[@]}"
		await test -s server/times
		set_mode
		await_requests ^200
		stop_agent
		expect "a second's wait" "$(sed -n 2p server/times) - $(sed -n 1p server/times) >= 900"
	done
	echo 999999999999 >server/retry-after
	: >server/times
	set_mode 503
	start_agent -p "$JIT" "${QUICKLY[@]}"
	await test -s server/times
	stop_agent
	expect "no request as it stops" "$(wc -l <server/times) == 1"
	set_mode
	start_agent -p "$JIT" "${QUICKLY[@]}"
	finish_pushing
	expect_all_stored
}

test_a_profile_that_is_too_large_is_halved_until_it_fits() {
	start_server
	echo 2000 >server/max-body
	jitprof agent --dir profiles --push "$URL" -F 4999 --interval 1h -- paths 500 2>messages
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}"
	finish_pushing
	expect_all_stored
	expect "halves of halves" "$(requests ^413) >= 3"
	expect_not_in messages 'rejected|dropped'
	expect_not_in server/requests '^(400|422)'
}

test_a_sample_that_never_fits_is_logged() {
	start_server
	echo 1 >server/max-body
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}"
	await grep -q 'rejected a profile.*process=app.*status 413' messages
	rm server/max-body
	finish_pushing
}

test_a_422_without_a_reason_is_tried_again_but_not_for_ever() {
	start_server
	set_mode alloy bad
	jitprof agent --dir profiles --push "$URL" -F 499 -- fake_jit rename bad spin 50 2>first_messages &
	await has_requests '^422.*process=bad' 2
	kill -KILL $!
	wait $! 2>/dev/null || true
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}"
	await grep -q 'rejected a profile.*process=bad.*Unprocessable' messages
	expect "several tries" "$(requests process=bad) >= 5"
	finish_pushing
}
