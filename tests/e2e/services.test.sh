# shellcheck shell=bash
# Services, and the filters and views that go by labels. vm/kubernetes has pods and units.

test_a_service_is_its_variable_or_its_script_and_nothing_else_is_stored() {
	use_runtime node24
	# shellcheck disable=SC2016 # The inner shell expands these.
	jitprof -o all.pb.gz -- sh -c 'export TOKEN=$1; OTEL_SERVICE_NAME="the shop" node /tmp/app/chain.js "$1" 0.5
		node -r fs /tmp/app/chain.js "$1" 0.5; node -e "for (let i = 0; i < 1e8; i++);" "$1"' sh hunter2 2>messages
	gzip -dc all.pb.gz >unpacked
	expect_not_in unpacked hunter2
	jitprof report all.pb.gz --split service -o out.folded
	expect_some '^the shop;.*wl_main'
	expect_some '^chain.js;.*wl_main'
	expect_some '^node;'
	expect_none '^node;.*wl_main'
	jitprof report all.pb.gz --split service --label 'service_name=the shop' -o out.folded
	expect_share 100 '^the shop;'
	jitprof diff all.pb.gz all.pb.gz --label 'service_name=~^(the|chain)' --label service_name!=chain.js --split service -o out.folded
	expect_not_in out.folded '^(chain|node)'
	expect_in out.folded '^the shop;'
	expect_refusal 2 'is not a label' jitprof report all.pb.gz --label 'service_name!=~^the'
	jitprof report all.pb.gz --label zone=north 2>messages && fail "an unknown label was taken"
	expect_said "no sample has the label 'zone'; choose from .*executable, .*service_name"
}

test_the_labels_of_an_agent_survive_a_merge() {
	local zone
	for zone in north south; do
		jitprof agent --dir "$zone" -F 999 --label "zone=$zone" -- fake_jit compile 0 "in_$zone" run 0 100 2>messages
	done
	jitprof report north south -o both.pb.gz
	jitprof report both.pb.gz --label zone=south -o out.folded
	expect_some in_south
	expect_none in_north
}
