# shellcheck shell=bash
# jitprof agent --otlp and --metrics, with collector.js as the server.

# shellcheck source=tests/e2e/agent_lib.sh
source "$ROOT/tests/e2e/agent_lib.sh"
STAND_IN=collector PUSH=--otlp

# A field that the schema lacks would be printed as a number.
expect_valid_requests() {
	local body
	for body in server/bodies/*; do
		protoc-c --proto_path="$ROOT/user/push/otlp" --decode=otlp.Request otlp.proto <"$body"
	done >decoded
	expect_not_in decoded '^ *[0-9]+[: ]'
	expect_not_in server/requests '^(400|422)'
}

# send_all OPTION...: runs an agent to its end, and another if that had no time to send everything.
send_all() {
	jitprof agent --dir profiles --otlp "$URL" "$@" 2>>messages
	until is_spool_empty; do
		jitprof agent --spool profiles/.spool --otlp "$URL" -F 1 -- true 2>>messages
	done
}

# Prints each stack of the folded files once, with its total, and without the places of functions.
totals() {
	sed -E 's/ [^; ]+:[0-9]+(:[0-9]+)?([; ])/\2/g' "$@" |
		awk '{ n = $NF; sub(/ [0-9]+$/, ""); all[$0] += n } END { for (s in all) printf "%s %.0f\n", s, all[s] }' | sort
}

test_node_arrives_with_the_saved_stacks_and_the_conventions() {
	use_runtime node24
	start_server
	send_all -F 499 --interval 0.5 --label zone=north -- node /tmp/app/chain.js 1
	expect_valid_requests
	merge profiles --split service
	expect_some '^chain.js;.*wl_main [^;]*;wl_outer '
	diff <(totals out.folded) <(totals server/stored/*) || fail "the server has other stacks than the saved profile"
	expect_in server/facts "^resource host.name=$(uname -n) os.type=linux process.executable.name=node process.title=node service.name=chain.js zone=north\$"
	expect_in server/facts "^profile samples/count cpu/nanoseconds $((1000000000 / 499))\$"
	expect_in server/facts '^frame v8js wl_outer'
	expect_in server/facts '^frame native node::Start'
	expect_in server/facts '^mapping /.*/libc.so.6 [0-9a-f]{40}$'
	expect_in server/facts '^sample process.pid=[0-9]+$'
	expect_in server/facts '^sample thread.id=[0-9]+$'
	expect_in server/facts '^sample thread.name=.'
	expect_in server/headers '^content-encoding: gzip'
}

test_wall_time_arrives_with_its_states() {
	start_server
	send_all -e wall -F 100 -- fake_jit compile 0 code run 0 100 sleep 200
	expect_valid_requests
	merge profiles
	expect "all of the time" "$(stored_samples) == $(counter samples) * 10000000"
	expect_in server/facts '^profile wall/nanoseconds wall/nanoseconds 10000000$'
	expect_in server/facts '^sample state=sleeping$'
}

# Prints -1 while there is no such metric, or no server.
metric() {
	{ curl -fs "http://127.0.0.1:$METRICS/metrics" || true; } |
		awk -v name="$1" -v value=-1 '$1 == name { value = $2 } END { print value }'
}

metric_reaches() {
	(($(metric "$1") >= $2))
}

# The stand-in finds a port that is free.
choose_metrics_port() {
	start_server
	METRICS=$(<server/port)
	stop_server
	rm server/port
}

test_nothing_is_lost_through_faults_and_the_metrics_tell() {
	local mode
	choose_metrics_port
	OTEL_EXPORTER_OTLP_TIMEOUT=1000 start_without_server --metrics "$METRICS"
	await metric_reaches jitprof_spool_requests 3
	curl -fsS "http://127.0.0.1:$METRICS/healthz" >health
	expect_in health '^ok$'
	start_server
	for mode in 429 502 503 504 hang; do
		await_requests ^200
		set_mode "$mode"
		await_requests "^$mode"
		set_mode
	done
	await metric_reaches 'jitprof_pushes_total{result="retried"}' 6
	expect "none rejected" "$(metric 'jitprof_pushes_total{result="rejected"}') == 0"
	set_mode 503
	await has_files profiles/.spool 3
	kill_and_replace_agent
	finish_pushing
	expect_all_stored
	expect_not_in messages 'rejected|dropped'
}

test_the_metrics_count_what_was_saved() {
	choose_metrics_port
	start_jit app
	jitprof agent -p "$JIT" --dir profiles "${QUICKLY[@]}" --metrics ":$METRICS" 2>messages &
	AGENT=$!
	await metric_reaches 'jitprof_samples_total{runtime="jit"}' 50
	expect_in /proc/net/tcp " 0100007F:$(printf %04X "$METRICS") 00000000:0000 0A"
	expect_refusal 1 'cannot serve metrics.*in use' jitprof agent --dir other --metrics "$METRICS" -- true
	expect_refusal 1 'is not an address' jitprof agent --dir other --metrics example.invalid:1 -- true
	kill -STOP "$JIT"
	await_intervals 10
	# Clients that never speak shut nobody out.
	for _ in {1..20}; do exec {silent}<>"/dev/tcp/127.0.0.1/$METRICS"; done
	head -c 9000 /dev/urandom >&"$silent"
	curl -fsS "http://127.0.0.1:$METRICS/metrics" >page
	expect "no other page" "$(curl -s -o /dev/null -w '%{http_code}' "http://127.0.0.1:$METRICS/x") == 404"
	stop_agent
	merge profiles
	expect "every sample" "$(awk '/^jitprof_samples_total/ { n += $2 } END { print n }' page) == $(counter samples)"
	expect_in page '^jitprof_lost_samples_total 0$'
	expect_in page '^jitprof_unnamed_ratio\{runtime="jit"\} 0$'
	expect_in page '^process_resident_memory_bytes [0-9]{7,}$'
	expect_in page '^process_cpu_seconds_total [0-9]'
}

send_once() {
	: >server/requests
	jitprof agent --spool spool -F 999 "$@" -- fake_jit spin 30 2>messages
	expect "one request, and none left" "$(requests .) == 1 && $(files_in spool | wc -l) == 0"
}

test_refusals_and_partial_successes_are_logged_and_not_sent_again() {
	start_server
	set_mode partial
	send_once --otlp "$URL"
	expect_said "rejected 1 of a request's profiles: one was too old"
	set_mode 500
	send_once --otlp "$URL"
	expect_said 'rejected a profile: status 500: as the test wishes$'
}

test_the_variables_are_obeyed() {
	start_server
	echo 'Basic a b,c' >server/authorization
	export OTEL_EXPORTER_OTLP_HEADERS=' Authorization = Basic%20a%20b%2Cc,x-team=red'
	export OTEL_RESOURCE_ATTRIBUTES='deployment.environment.name=qa%201,host.name=north,service.name=second'
	OTEL_EXPORTER_OTLP_ENDPOINT=$URL/ OTEL_EXPORTER_OTLP_COMPRESSION=none send_once
	expect_in server/requests ^200
	expect_in server/headers '^x-team: red'
	expect_not_in server/headers content-encoding
	expect_in server/facts '^resource deployment.environment.name=qa 1 host.name=north .* service.name=second$'
	echo /elsewhere >server/path
	OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=$URL/elsewhere OTEL_SERVICE_NAME=first send_once --dir profiles --label host=south
	expect_in server/facts ' host.name=south .* service.name=first$'
	: >server/requests
	OTEL_EXPORTER_OTLP_ENDPOINT=$URL jitprof agent --dir profiles -F 999 -- fake_jit spin 30 2>messages
	expect "nothing sent unasked" "$(requests .) == 0"
	expect_said 'add --otlp env'
	OTEL_EXPORTER_OTLP_ENDPOINT=$URL OTEL_EXPORTER_OTLP_PROTOCOL=grpc expect_refusal 2 'as grpc' jitprof agent -- true
	OTEL_EXPORTER_OTLP_HEADERS=secret expect_refusal 2 'item 1 of' jitprof agent --otlp "$URL" -- true
	expect_not_in messages secret
	OTEL_EXPORTER_OTLP_HEADERS=a=b%0D%0Ac:d expect_refusal 2 'one line' jitprof agent --otlp "$URL" -- true
	expect_refusal 2 'one server' jitprof agent --otlp "$URL" --push "$URL" -- true
}

test_a_client_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem \
		-subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	start_server certificate.pem key.pem certificate.pem
	OTEL_EXPORTER_OTLP_CERTIFICATE=certificate.pem OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=certificate.pem \
		OTEL_EXPORTER_OTLP_CLIENT_KEY=key.pem send_once --otlp "$URL"
	expect_in server/requests ^200
}

# With a proxy variable, libcurl sends it. The server says 100 Continue before it hangs.
test_a_reply_that_breaks_off_after_an_interim_one_loses_nothing() {
	start_server
	set_mode hang
	http_proxy=$URL OTEL_EXPORTER_OTLP_HEADERS=Expect=100-continue OTEL_EXPORTER_OTLP_TIMEOUT=500 \
		start_agent -F 999 --interval 0.1 -- fake_jit spin 30 await go
	await has_requests ^hang 1
	await grep -qE 'cannot push|rejected' messages
	set_mode
	touch go
	wait "$AGENT"
	expect_not_in messages rejected
}

test_a_request_that_is_too_large_is_halved() {
	start_server
	echo 3000 >server/max-body
	send_all -F 4999 --interval 1h -- paths 200
	expect "halves of halves" "$(requests ^413) >= 3"
	expect_valid_requests
	expect_all_stored
}

test_a_request_waits_for_its_own_kind_of_server() {
	start_server
	mkdir -m 700 spool
	printf 'name=app%%7B%%7D\0body' >spool/1.request
	jitprof agent --spool spool --otlp "$URL" -F 999 -- fake_jit spin 30 2>messages
	expect_said '1 profiles in the spool are for another kind of server'
	expect "only its own" "$(requests ^200) == 1 && $(requests .) == 1 && $(files_in spool | wc -l) == 1"
}
