# shellcheck shell=bash
# Completion for jitprof. Where it offers nothing, bash offers files.

_jitprof_options() {
	local sampling='-p --pid -a --all --native --cgroup -d --duration -F --frequency -e --event --state --asm
		--map --no-env --enable-maps --precise --dwarf --debuginfod --unwind --buffer --force -v --verbose'
	local output='-o --output -f --format --split --depth --function --stats'

	case $1 in
	agent) echo "$sampling --interval --dir --keep --push --label --tenant --token-file --basic-auth-file
		--ca-file --spool --spool-size" ;;
	report) echo "$output --state --value --since --until" ;;
	diff) echo "$output --state --value" ;;
	resolve) echo --json ;;
	doctor) echo -p --pid ;;
	*) echo "$sampling $output" ;;
	esac
	echo -h --help -V --version
}

# Fails for what is not an option with a fixed set of values.
_jitprof_values() {
	case $1 in
	-e | --event) echo cpu cpu-clock wall alloc page-faults minor-faults major-faults context-switches \
		cpu-migrations cycles instructions cache-references cache-misses branches branch-misses ;;
	-f | --format) echo text folded html && [[ ${COMP_WORDS[1]} == diff ]] || echo pprof tiers asm ;;
	-p | --pid) (cd /proc && echo [0-9]*) ;;
	--split) echo pid thread tier line kind state ;;
	--state) echo running runnable sleeping io off-cpu ;;
	--unwind) echo copy fp ;;
	--depth) echo all ;;
	*) return 1 ;;
	esac
}

_jitprof() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' listed='' i

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	done
	# Bash makes three words of --option=value.
	[[ $word != = ]] || word=''
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	if words=$(_jitprof_values "$previous"); then
		listed=${word%"${word##*,}"}
	elif [[ $word == -* ]]; then
		words=$(_jitprof_options "${COMP_WORDS[1]}")
	elif ((COMP_CWORD == 1)); then
		words='agent diff doctor report resolve top'
	fi
	mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${word#"$listed"}")
}

complete -o default -F _jitprof jitprof
