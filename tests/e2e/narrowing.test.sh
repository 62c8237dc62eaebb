# shellcheck shell=bash
# --own, --focus, --ignore, --thread and --callers, and -p NAME.

test_a_node_is_found_by_its_names_and_its_own_code_leads() {
	local name
	use_node 24
	node /tmp/app/chain.js 100 &
	await_cpu_time $! 300
	for name in node chain.js chain /tmp/app/chain.js; do
		jitprof doctor -p $name >report 2>messages
		expect_said "^jitprof: $name is pid $!\$"
		expect_in report "^process +node, pid $! "
	done

	record -p chain.js -F 999 -d 1 --own --focus wl_native -o all.pb.gz
	expect_said "^jitprof: --focus 'wl_native' kept [0-9.]+% \($(count '') of $(counter samples) samples\)"
	expect_share 100 ';wl_native [^;]*$'
	expect_none 'memset|Builtin|v8::'
	jitprof report all.pb.gz -o out.folded -o view.txt 2>messages
	expect "every sample in the pprof" "$(count '') == $(counter samples)"
	expect_some 'wl_native.*memset'
	grep -m1 -A1 'Self  *Total' view.txt >first
	expect_in first '%  wl_(leaf|native) '
}

test_a_name_is_never_jitprof_or_what_started_it() {
	cp "$(command -v sleep)" a_name_of_over_15_letters
	cp "$(command -v bash)" starter
	./a_name_of_over_15_letters 100 &
	await grep -q a_name /proc/$!/comm
	jitprof -p a_name_of_over_15_letters -d 0.1 2>messages >view
	expect_said "is pid $!\$"
	expect_refusal 1 "no process is called 'jitprof'" jitprof -p jitprof
	expect_refusal 1 "no process is called 'a_name'" jitprof -p $!,a_name
	expect_refusal 1 "only process called 'starter' is one that started jitprof" ./starter -c 'jitprof -p starter; exit'
}

test_a_failed_view_loses_no_recording() {
	local status=0
	cp /tmp/bin/native a_program_with_a_long_name
	jitprof --focus '((\w*)*)*\W{9}' -o view.txt -- ./a_program_with_a_long_name chain 100 2>messages || status=$?
	expect "a failure" "$status == 1"
	expect_said "takes too long to match"
	expect_said 'saved the recording as'
	[[ ! -e view.txt ]]
}

test_narrowing_that_cannot_apply_is_refused() {
	printf 'app;main;a 3\napp;main;b 1\n' >in.folded
	expect_refusal 2 "a recording's pprof keeps everything" jitprof --focus a -o out.pb.gz -- true
	expect_refusal 2 '--callers is for -f text' jitprof report in.folded --callers a -f folded
	expect_refusal 2 "--ignore '\(' is not a regular expression" jitprof report in.folded --ignore '('
	jitprof report in.folded --thread a 2>messages && fail "it found threads"
	expect_said '--thread needs a profile that names its threads'
	jitprof report in.folded --ignore '^b$' -o part.pb.gz 2>messages
	expect_said 'kept 75.0% \(3 of 4 samples\)'
	jitprof diff part.pb.gz in.folded --focus '^a$' >table 2>messages
	expect_in table 'kept 100.0% \(3 of 3 samples\) before and 75.0% \(3 of 4 samples\) after'
}
