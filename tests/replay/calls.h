/*
 * What the product calls in place of the system. replay.mk finds each replay_NAME in this file,
 * and renames NAME to it in a copy of the product's objects.
 */
#pragma once

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "user/capture/capture.h"
#include "user/process/file_proxy.h"

/* In calls.c. */
typeof(open) replay_open;
typeof(syscall) replay_syscall;
typeof(close) replay_close;
typeof(fcntl) replay_fcntl;
typeof(read) replay_read;
typeof(pread) replay_pread;
typeof(fstat) replay_fstat;
typeof(statx) replay_statx;
typeof(clock_gettime) replay_clock_gettime;
typeof(clock_getres) replay_clock_getres;
typeof(getauxval) replay_getauxval;
typeof(getpid) replay_getpid;
typeof(g_file_get_contents) replay_g_file_get_contents;
typeof(g_file_read_link) replay_g_file_read_link;
typeof(g_dir_open) replay_g_dir_open;
typeof(g_dir_read_name) replay_g_dir_read_name;
typeof(g_dir_close) replay_g_dir_close;
typeof(g_thread_pool_push) replay_g_thread_pool_push;
typeof(file_proxy_statfs) replay_file_proxy_statfs;

/* In record.c while recording, and in capture_stand_in.c in a replay. */
typeof(capture_next) replay_capture_next;
typeof(capture_stop) replay_capture_stop;
typeof(capture_totals) replay_capture_totals;
typeof(capture_find_inode) replay_capture_find_inode;
typeof(capture_configure) replay_capture_configure;
typeof(capture_name_kernel_code) replay_capture_name_kernel_code;
