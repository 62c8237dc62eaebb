/* The fields that jitprof needs, whatever a JDK calls them. Which ones exist tells JDKs apart. */
#pragma once

#include "user/runtime/hotspot/vm_structs.h"

/* X(member, is_required, the names that it has had, with spaces between) */
#define HOTSPOT_FIELDS(X)                                                                                                                         \
	X(only_heap, false, "CodeCache::_heap")                                                                                                   \
	X(heaps, false, "CodeCache::_heaps")                                                                                                      \
	X(array_length, true, "GrowableArrayBase::_len GenericGrowableArray::_len")                                                               \
	X(array_data, true, "GrowableArray<int>::_data")                                                                                          \
	X(heap_memory, true, "CodeHeap::_memory")                                                                                                 \
	X(heap_segment_map, true, "CodeHeap::_segmap")                                                                                            \
	X(heap_segment_shift, true, "CodeHeap::_log2_segment_size")                                                                               \
	X(space_low, true, "VirtualSpace::_low_boundary")                                                                                         \
	X(space_high, true, "VirtualSpace::_high_boundary")                                                                                       \
	X(block_size, true, "HeapBlock")                                                                                                          \
	X(block_is_used, true, "HeapBlock::Header::_used")                                                                                        \
	X(blob_name, true, "CodeBlob::_name")                                                                                                     \
	X(blob_size, true, "CodeBlob::_size")                                                                                                     \
	X(frame_words, true, "CodeBlob::_frame_size")                                                                                             \
	X(frame_complete, true, "CodeBlob::_frame_complete_offset")                                                                               \
	X(code_begin, true, "CodeBlob::_code_begin CodeBlob::_code_offset")                                                                       \
	X(method, true, "nmethod::_method CompiledMethod::_method")                                                                               \
	X(compile_id, true, "nmethod::_compile_id")                                                                                               \
	X(compile_level, true, "nmethod::_comp_level")                                                                                            \
	X(verified_entry, true, "nmethod::_verified_entry_point nmethod::_verified_entry_offset")                                                 \
	X(osr_entry, true, "nmethod::_osr_entry_point")                                                                                           \
	X(stub_section, true, "nmethod::_stub_offset")                                                                                            \
	X(deopt_handler, true,                                                                                                                    \
	  "CompiledMethod::_deopt_handler_begin nmethod::_deopt_handler_offset nmethod::_deoptimize_offset nmethod::_deopt_handler_entry_offset") \
	X(deopt_handle_handler, false,                                                                                                            \
	  "CompiledMethod::_deopt_mh_handler_begin nmethod::_deopt_mh_handler_offset nmethod::_deoptimize_mh_offset")                             \
	X(original_pc_slot, true, "nmethod::_orig_pc_offset")                                                                                     \
	X(immutable_data, false, "nmethod::_immutable_data")                                                                                      \
	X(mutable_data, false, "CodeBlob::_mutable_data")                                                                                         \
	X(pc_table, true, "nmethod::_scopes_pcs_offset")                                                                                          \
	X(pc_table_end, false, "nmethod::_dependencies_offset")                                                                                   \
	X(scopes, true, "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset")                                                        \
	X(metadata, true, "nmethod::_metadata_offset CodeBlob::_relocation_size")                                                                 \
	X(blob_data, false, "CodeBlob::_data_offset")                                                                                             \
	X(oop_maps, false, "CodeBlob::_oop_maps")                                                                                                 \
	X(oop_map_count, false, "ImmutableOopMapSet::_count OopMapSet::_om_count")                                                                \
	X(pc_entry_size, true, "PcDesc")                                                                                                          \
	X(pc_entry_offset, true, "PcDesc::_pc_offset")                                                                                            \
	X(pc_entry_scope, true, "PcDesc::_scope_decode_offset")                                                                                   \
	X(method_body, true, "Method::_constMethod")                                                                                              \
	X(body_size, true, "ConstMethod")                                                                                                         \
	X(body_pool, true, "ConstMethod::_constants")                                                                                             \
	X(body_name, true, "ConstMethod::_name_index")                                                                                            \
	X(body_code_size, true, "ConstMethod::_code_size")                                                                                        \
	X(body_words, true, "ConstMethod::_constMethod_size")                                                                                     \
	X(body_flags, true, "ConstMethod::_flags._flags ConstMethod::_flags")                                                                     \
	X(has_biased_numbers, false, "ConstMethod::_flags._flags")                                                                                \
	X(pool_size, true, "ConstantPool")                                                                                                        \
	X(pool_class, true, "ConstantPool::_pool_holder")                                                                                         \
	X(pool_length, false, "ConstantPool::_length")                                                                                            \
	X(pool_source_file, false, "ConstantPool::_source_file_name_index")                                                                       \
	X(class_source_file, false, "InstanceKlass::_source_file_name_index")                                                                     \
	X(class_pool, false, "InstanceKlass::_constants")                                                                                         \
	X(class_name, true, "Klass::_name")                                                                                                       \
	X(symbol_length, true, "Symbol::_length")                                                                                                 \
	X(symbol_hash, false, "Symbol::_hash_and_refcount")                                                                                       \
	X(symbol_text, true, "Symbol::_body")                                                                                                     \
	X(call_stub_return, true, "StubRoutines::_call_stub_return_address")                                                                      \
	X(interpreter, true, "AbstractInterpreter::_code")                                                                                        \
	X(queue_buffer, true, "StubQueue::_stub_buffer")                                                                                          \
	X(queue_end, true, "StubQueue::_queue_end")                                                                                               \
	X(codelet_size, true, "InterpreterCodelet::_size")                                                                                        \
	X(codelet_description, true, "InterpreterCodelet::_description")                                                                          \
	X(flags, false, "JVMFlag::flags Flag::flags")                                                                                             \
	X(flag_count, false, "JVMFlag::numFlags Flag::numFlags")                                                                                  \
	X(flag_size, false, "JVMFlag Flag")                                                                                                       \
	X(flag_name, false, "JVMFlag::_name Flag::_name")                                                                                         \
	X(flag_address, false, "JVMFlag::_addr Flag::_addr")                                                                                      \
	X(flag_origin, false, "JVMFlag::_flags Flag::_flags")                                                                                     \
	X(can_redefine, false, "JvmtiExport::_can_hotswap_or_post_breakpoint")                                                                    \
	X(counters, false, "PerfMemory::_start")                                                                                                  \
	X(java_heap, false, "Universe::_collectedHeap")                                                                                           \
	X(collections, false, "CollectedHeap::_total_collections")                                                                                \
	X(is_collecting, false, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active")                                                  \
	X(reference_base, false,                                                                                                                  \
	  "CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base")                                                  \
	X(reference_shift, false,                                                                                                                 \
	  "CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift")                                               \
	X(class_base, false,                                                                                                                      \
	  "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base Universe::_narrow_klass._base")                            \
	X(class_shift, false,                                                                                                                     \
	  "CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift Universe::_narrow_klass._shift")                         \
	X(z_globals, false, "ZGlobalsForVMStructs::_instance_p")                                                                                  \
	X(z_stale_bits, false, "ZGlobalsForVMStructs::_ZPointerLoadBadMask")                                                                      \
	X(z_shift, false, "ZGlobalsForVMStructs::_ZPointerLoadShift")                                                                             \
	X(old_z_globals, false,                                                                                                                   \
	  "XGlobalsForVMStructs::_instance_p ZGlobalsForVMStructs::_instance_p")                                                                  \
	X(old_z_stale_bits, false,                                                                                                                \
	  "XGlobalsForVMStructs::_XAddressBadMask ZGlobalsForVMStructs::_ZAddressBadMask")                                                        \
	X(built_in_classes, false,                                                                                                                \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]")                                                                  \
	X(thread_class, false,                                                                                                                    \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)] "                                                                  \
	  "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]")                                                           \
	X(string_class, false,                                                                                                                    \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)] "                                                                  \
	  "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]")                                                           \
	X(allocated_bytes, false, "Thread::_allocated_bytes")                                                                                     \
	X(tlab, false, "Thread::_tlab")                                                                                                           \
	X(tlab_start, false, "ThreadLocalAllocBuffer::_start")                                                                                    \
	X(tlab_top, false, "ThreadLocalAllocBuffer::_top")                                                                                        \
	X(tlab_end, false, "ThreadLocalAllocBuffer::_end")                                                                                        \
	X(class_layout, false, "Klass::_layout_helper")                                                                                           \
	X(class_fields, false, "InstanceKlass::_fields")                                                                                          \
	X(class_field_stream, false, "InstanceKlass::_fieldinfo_stream")                                                                          \
	X(class_methods, false, "InstanceKlass::_methods")                                                                                        \
	X(method_entry, false, "Method::_from_compiled_entry")                                                                                    \
	X(thread_list, false, "ThreadsSMRSupport::_java_thread_list")                                                                             \
	X(thread_count, false, "ThreadsList::_length")                                                                                            \
	X(thread_array, false, "ThreadsList::_threads")                                                                                           \
	X(newest_thread, false, "Threads::_thread_list")                                                                                          \
	X(older_thread, false, "JavaThread::_next")                                                                                               \
	X(native_thread, false, "Thread::_osthread JavaThread::_osthread")                                                                        \
	X(pthread, false, "OSThread::_pthread_id")                                                                                                \
	X(thread_object, false, "JavaThread::_threadObj")                                                                                         \
	X(mounted_thread, false, "JavaThread::_vthread")                                                                                          \
	X(thread_activity, false, "JavaThread::_thread_state")                                                                                    \
	X(entered_monitor, false,                                                                                                                 \
	  "JavaThread::_current_pending_monitor Thread::_current_pending_monitor")                                                                \
	X(awaited_monitor, false,                                                                                                                 \
	  "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor")                                                                \
	X(monitor_object, false, "ObjectMonitor::_object")

#define HOTSPOT_MEMBER(member, is_required, names) struct vm_field member;

struct hotspot_layout {
	HOTSPOT_FIELDS(HOTSPOT_MEMBER)
};

/* Returns NULL on success, or else the names of a field that this JVM lacks. */
const char *hotspot_layout_fill(struct hotspot_layout *layout, GHashTable *vm_structs);

/*
 * The address of a number that changes before the memory of any class is reused, or 0. Only its
 * low 32 bits count.
 */
uint64_t hotspot_find_unload_counter(struct process *process, const struct hotspot_layout *layout);
