# shellcheck shell=bash
# The real programs that jitprof is measured on. Their drivers are in tests/real: each prints a
# line after a round of work, and ends once the file "stop" exists. If a child does the work, its
# pid is in the file "worker".

readonly RUNTIMES=${JITPROF_RUNTIMES:-/var/cache/jitprof-tests}
readonly NODE=$RUNTIMES/${NODE_RUNTIME:-node24}/bin/node
readonly MODULES=$RUNTIMES/npm/node_modules
readonly JDK=$RUNTIMES/${JAVA_RUNTIME:-jdk25}/bin
readonly DOTNET=$RUNTIMES/dotnet/lib/dotnet
readonly ERLANG=$RUNTIMES/${ERLANG_RUNTIME:-erlang29}/bin
readonly RUBY=$RUNTIMES/${RUBY_RUNTIME:-ruby}/bin/ruby
# shellcheck disable=SC2034 # The tools use it.
readonly PY_SPY=$RUNTIMES/py-spy/bin/py-spy
# shellcheck disable=SC2034 # The tools use it.
declare -rA RUNTIME_OF=([tsc]=node [express]=node [tsx]=typescript [esbuild]=typescript [webpack]=typescript
	[javac]=java [h2]=java [django]=python [rdoc]=ruby [rdoc-yjit]=ruby
	[csc]=dotnet [erlc]=erlang [twig]=php [twig-jit]=php)
declare -rA WARM_ROUNDS=([tsc]=3 [express]=20 [tsx]=20 [esbuild]=20 [webpack]=20
	[javac]=3 [h2]=10 [django]=5 [rdoc]=1 [rdoc-yjit]=2
	[csc]=3 [erlc]=1 [twig]=20 [twig-jit]=200)

readonly PHP_JIT=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0 -d opcache.jit=tracing -d opcache.jit_buffer_size=64M)

# csc_command [VARIABLE=VALUE...]: builds the driver, which then has the compiler build it again.
csc_command() {
	local compiler=("$DOTNET"/sdk/*/Roslyn/bincore/csc.dll) framework=("$DOTNET"/shared/Microsoft.NETCore.App/*)
	local job=("${compiler[0]}" -nologo -noconfig -optimize -r:"${framework[0]}"/System.{Private.CoreLib,Runtime,Console}.dll "$DRIVERS/Csc.cs")
	[[ -e driver.dll ]] || "$DOTNET/dotnet" "${job[@]}" -out:driver.dll
	command=(env "$@" "$DOTNET/dotnet" exec --runtimeconfig "${compiler[0]%.dll}.runtimeconfig.json" driver.dll "${job[@]}" -out:again.dll)
}

# start_program NAME [RUNTIME OPTION...]: sets TARGET, and returns when the program is warm.
start_program() {
	local command
	case $1 in
	tsc | express) command=("$NODE" "${@:2}" "$DRIVERS/$1.js") ;;
	tsx) command=("$NODE" "${@:2}" --import "$MODULES/tsx/dist/loader.mjs" streams/streams.ts) ;;&
	esbuild) command=("$NODE" "${@:2}" streams/dist/esbuild.mjs) ;;&
	webpack) command=("$NODE" "${@:2}" streams/dist/webpack.js) ;;&
	tsx | esbuild | webpack) NODE_PATH=$MODULES "$NODE" "$DRIVERS/build_streams.js" "$1" ;;
	javac) command=("$JDK/java" "${@:2}" "$DRIVERS/Javac.java") ;;
	h2) command=("$JDK/java" "${@:2}" -cp /usr/share/java/h2.jar "$DRIVERS/H2.java") ;;
	django) command=(/usr/bin/python3 -B "${@:2}" "$DRIVERS/django_site.py") ;;
	rdoc) command=("$RUBY" "${@:2}" "$DRIVERS/rdoc.rb") ;;
	rdoc-yjit) command=("$RUBY" --yjit "${@:2}" "$DRIVERS/rdoc.rb") ;;
	csc) csc_command "${@:2}" ;;
	erlc) command=(env ERL_FLAGS="${*:2}" "$ERLANG/escript" "$DRIVERS/erlc.escript") ;;
	twig) command=(env LD_PRELOAD="${PRELOADED-}" php "${@:2}" "$DRIVERS/twig.php") ;;
	twig-jit) command=(env LD_PRELOAD="${PRELOADED-}" php "${PHP_JIT[@]}" "${@:2}" "$DRIVERS/twig.php") ;;
	esac
	rm -f stop worker
	: >rounds
	NODE_PATH=$MODULES "${command[@]}" >>rounds &
	PROGRAM=$! TARGET=$!
	until (($(grep -c round rounds) >= ${WARM:-${WARM_ROUNDS[$1]}})); do
		if ! kill -0 "$TARGET" 2>/dev/null; then
			echo "$1 ended before it was warm" >&2
			exit 1
		fi
		sleep 0.1
	done
	[[ ! -e worker ]] || TARGET=$(<worker)
}

stop_program() {
	touch stop
	wait "$PROGRAM"
}
