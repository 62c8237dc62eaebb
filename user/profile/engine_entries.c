#include "user/profile/engine_entries.h"

#include <glib.h>

/* An entry matches the start of a function's name. */
static const struct {
	const char *part;
	const char *const *prefixes;
} parts[] = {
	{ "[GC]", (const char *const[]){ "v8::internal::Heap::CollectGarbage",
					 "v8::internal::Heap::CollectAll",
					 "v8::internal::IncrementalMarking::",
					 "v8::internal::ConcurrentMarking::",
					 "v8::internal::Scavenger",
					 "v8::internal::Sweeper::",
					 "v8::internal::MarkCompactCollector::",
					 "v8::internal::PageEvacuationJob::",
					 "v8::internal::PointersUpdatingJob::",
					 "(garbage collector)", /* in a .cpuprofile */
					 "JSC::Heap::",
					 "VM_GC_",
					 "VM_G1",
					 "VM_GenCollect",
					 "VM_Serial",
					 "VM_Parallel",
					 "VM_Z",
					 "GangWorker::",
					 "WorkerThread::run",
					 "ConcurrentGCThread::run",
					 "WKS::gc_heap::garbage_collect",
					 "SVR::gc_heap::garbage_collect",
					 "gc_collect_main",
					 "garbage_collect",
					 "gc_start",
					 "ijl_gc_collect",
					 "zend_gc_collect_cycles",
					 "lj_gc_step",
					 "lj_gc_fullgc",
					 "erts_garbage_collect",
					 "erts_gc_after_bif_call",
					 "runtime.gcBgMarkWorker",
					 NULL } },
	{ "[parser]", (const char *const[]){ "v8::internal::parsing::Parse",
					     "v8::internal::Parser::", "JSC::Parser<",
					     "ClassFileParser::", "_PyPegen_run_parser", "pm_parse",
					     "zendparse", "lj_parse", NULL } },
	{ "[compiler]", (const char *const[]){ "v8::internal::OptimizedCompilationJob::",
					       "v8::internal::Compiler::CompileOptimized",
					       "v8::internal::maglev::",
					       "v8::internal::baseline::",
					       "v8::internal::interpreter::BytecodeGenerator::",
					       "v8::internal::wasm::",
					       "v8::internal::RegExpImpl::Compile",
					       "JSC::JITPlan::",
					       "JSC::DFG::Plan::",
					       "CompileBroker::",
					       "CILJit::compileMethod",
					       "libclrjit.so+",
					       "mono_jit_compile_method",
					       "yjit::",
					       "zjit::",
					       "zend_jit_compile",
					       "lj_trace_hot",
					       "lj_trace_ins",
					       "lj_trace_stitch",
					       "jl_compile_method_internal",
					       "erts_prepare_loading",
					       "llvm_compile_",
					       NULL } },
	{ "[deoptimiser]", (const char *const[]){ "v8::internal::Deoptimizer::", "Deoptimization::",
						  "lj_trace_exit", NULL } },
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !g_str_has_prefix(name, *prefixes))
		prefixes++;
	return *prefixes;
}

const char *engine_part_entered_by(const char *function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (starts_with_any(function, parts[i].prefixes))
			return parts[i].part;
	}
	return NULL;
}

bool is_start_up_function(const char *function)
{
	static const char *const prefixes[] = { "_start",	"__libc_start", "clone", "__clone",
						"start_thread", "libc.so.6+",	NULL };

	return starts_with_any(function, prefixes);
}
