# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # tools/vm has the variables.
# What `tools/vm --arch arm64` does in another way. Programs come from Debian's packages.

declare -rA ARM64_KERNELS=([6.1]=linux-image-cloud-arm64 [6.12]=linux-image-6.12-cloud-arm64
	[6.12-16k]=linux-image-6.12-arm64-16k [newest]=linux-image-cloud-arm64@trixie-backports
	[5.10]=linux-image-cloud-arm64@bullseye)
declare -rA ARM64_PACKAGES=([node]=nodejs [java]=openjdk-17-jdk-headless [php]=php-cli [erl]=erlang-base [go]=golang-go)

built=build/arm64 console_port=ttyAMA0
roots=()
((${#kernels[@]})) || kernels=(6.1 6.12-16k)
default_suites=(vm/arm64 native_stacks perf_maps 'roots:threads|fibers|false_roots|signal_stack' processes containers wall)
# The board has one port, which is the console. The guest numbers the others from 0.
emulator=(qemu-system-aarch64 -M virt -m 3G -cpu neoverse-n1)
[[ ! $pac ]] || emulator+=(-cpu 'max,pauth-impdef=on,sve-max-vq=2')

serial_ports() {
	ports=(-serial "file:$1" -chardev 'null,id=port0' -chardev 'stdio,id=port1'
		-chardev "file,id=port2,path=$2" -chardev "file,id=port3,path=$3")
	ports+=('-device' 'pci-serial,chardev=port0' '-device' 'pci-serial,chardev=port1'
		'-device' 'pci-serial,chardev=port2' '-device' 'pci-serial,chardev=port3')
}

build_programs() {
	build ARCH=aarch64 SYSROOT="$(tools/arm64-root build)" BUILD=$built "$@"
}

fetch_kernel() {
	local folder
	[[ -v ARM64_KERNELS[$1] ]] && folder=$(tools/arm64-root "${ARM64_KERNELS[$1]}") && ln -s "$folder" "$work/$1"
}

# build_go FOLDER: compiling Go under emulation would take many minutes.
build_go() (
	export GOARCH=arm64 GOTOOLCHAIN=local GOFLAGS=-buildvcs=false GOCACHE=$CACHE/go-cache CGO_ENABLED=1
	CC="clang --target=aarch64-linux-gnu --sysroot=$(tools/arm64-root build) -fuse-ld=lld -Qunused-arguments"
	export CC
	cd tests/workloads/cgo || exit
	/usr/bin/go build -o "$1/switches-old" .
	"$CACHE/go/bin/go" build -o "$1/switches-new" -buildmode=pie -ldflags='-s -w' .
	CGO_ENABLED=0 "$CACHE/go/bin/go" build -o "$1/pure" -ldflags='-s -w' ../pure.go
)

add_programs() {
	local name
	[[ ${selected[*]} != *vm/go* ]] || build_go "$1/usr/bin"
	for name in base "${extra_programs[@]}"; do
		roots+=("$(tools/arm64-root "${ARM64_PACKAGES[$name]-$name}")")
	done
	for name in $(busybox --list); do
		[[ $(ls -d "${roots[@]/%//usr/bin/$name}" 2>/dev/null) ]] || ln -s busybox "$1/usr/bin/$name"
	done
}
