# shellcheck shell=bash
# Services and pods, with cgroups and logs laid out as a kubelet and systemd do it.
# shellcheck source=tests/e2e/vm/lib.sh
source "$ROOT/tests/e2e/vm/lib.sh"

# start_in CGROUP FUNCTION [VARIABLE=VALUE]: it is stopped until the agent runs.
start_in() {
	env "${@:3}" fake_jit compile 0 "$2" run 0 1000000 &
	JITS+=("$!")
	await grep -q "$2" /tmp/perf-$!.map
	kill -STOP $!
	mkdir -p "/sys/fs/cgroup/$1"
	echo $! >"/sys/fs/cgroup/$1/cgroup.procs"
}

# start_pod DRIVER NUMBER POD [VARIABLE=VALUE]
start_pod() {
	local uid=0f1e2d3c-0000-4000-8000-00000000000$2 id
	printf -v id '%064d' 0
	id=${id//0/$2}
	if [[ $1 == systemd ]]; then
		start_in "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${uid//-/_}.slice/cri-containerd-$id.scope" "in_$2" "${@:4}"
	else
		start_in "kubepods/pod$uid/$id" "in_$2" "${@:4}"
	fi
	ln -sf "/var/log/pods/shop_$3_$uid/app/0.log" "/var/log/containers/$3_shop_app-$id.log"
}

# Nothing listens in this machine, so the requests stay in the spool.
run_agent() {
	NODE_NAME=node-1 jitprof agent -a -F 499 --dir profiles "$1" http://127.0.0.1:4040 2>messages &
	RECORDER=$!
	await is_sampling "$RECORDER"
	kill -CONT "${JITS[@]}"
	await_cpu_time "${JITS[0]}" 150
	kill -STOP "${JITS[@]}"
	finish_recording
}

expect_replicas_are_one_service() {
	mkdir -p /var/log/containers
	start_pod "$1" 1 web-7d-aaaaa
	start_pod "$1" 2 web-7d-bbbbb
	start_pod "$1" 3 web-7d-ccccc OTEL_SERVICE_NAME=canary
	start_in system.slice/billing@1.service in_unit
	run_agent "$2"
	jitprof report profiles --split service,container -o out.folded 2>messages
	expect_some '^shop/app web-7d-aaaaa/app;.*;in_1$'
	expect_some '^shop/app web-7d-bbbbb/app;.*;in_2$'
	expect_some '^canary web-7d-ccccc/app;.*;in_3$'
	expect_some '^billing \[no container\];.*;in_unit$'
	jitprof report profiles --split service --label namespace=shop --label node=node-1 --label pod!=web-7d-ccccc -o out.folded 2>messages
	expect_share 100 '^shop/app;'
}

test_replicas_under_the_systemd_driver() {
	expect_replicas_are_one_service systemd --push
	cat profiles/.spool/*.request | grep -ao '^name=[^&]*' >series
	expect_in series '^name=shop%2Fapp%7Bcontainer%3Dapp%2C.*namespace%3Dshop%2Cnode%3Dnode-1%2Cpod%3Dweb-7d-aaaaa%2C'
	expect_in series '^name=shop%2Fapp%7B.*pod%3Dweb-7d-bbbbb%2C'
}

test_replicas_under_the_cgroupfs_driver() {
	local pair
	OTEL_EXPORTER_OTLP_COMPRESSION=none expect_replicas_are_one_service cgroupfs --otlp
	cat profiles/.spool/*.request | tr -c '[:print:]' ' ' >decoded
	for pair in service.name=shop/app k8s.pod.name=web-7d-{aaaaa,bbbbb} k8s.namespace.name=shop k8s.container.name=app \
		k8s.node.name=node-1 k8s.pod.uid=0f1e2d3c-0000-4000-8000-000000000002 'container.id=2{64}'; do
		# Two tags and two lengths stand between a key and its value.
		expect_in decoded "${pair%=*}....${pair#*=}"
	done
}
