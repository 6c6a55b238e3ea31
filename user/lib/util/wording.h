/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of messages that name an option: as rtit and rtitd say them, and as librtit does, whose
 * callers have no command line. A source file that uses one is compiled a second time for librtit,
 * so no header may use one.
 */
#ifndef RTIT_UTIL_WORDING_H
#define RTIT_UTIL_WORDING_H

#ifdef IN_LIBRTIT
#define FOR_PROGRAMS(...)
#define FOR_LIBRARY(text) text
#else
#define FOR_PROGRAMS(text) text
#define FOR_LIBRARY(...)
#endif

#define WORDING(programs, library) FOR_PROGRAMS(programs) FOR_LIBRARY(library)

/* Sources and their code. */
#define SAY_SYMFS	 WORDING("--symfs", "rtit_options.symfs")
#define SAY_RAW_CODE	 WORDING("a raw trace its --raw or --elf", "bare packets their code")
#define SAY_ADD_RAW	 WORDING("--raw", "rtit_source__add_code()")
#define SAY_OFFSETS	 WORDING("FROM and TO are offsets", "the offset is a position")
#define SAY_OPEN_FILE	 WORDING("read it with -i", "use rtit_source__open_file()")
#define SAY_OPEN_RAW	 WORDING("read it with --pt", "use rtit_source__open_raw()")
#define SAY_WITH_INPUT	 WORDING(", with -i", "")
#define SAY_WITH_OUTPUT	 WORDING(" with -o", "")
#define SAY_WITH_OBJECT	 WORDING(" with --object", "")
#define SAY_NEEDS_OBJECT WORDING("needs --object", "must be named")

/* A capture. */
#define SAY_BUFFERS    WORDING("--backlog or -m", "rtit_capture.backlog or aux_size")
#define SAY_LOSSLESS   WORDING("--lossless", "RTIT_CAPTURE_LOSSLESS")
#define SAY_PER_THREAD WORDING("--per-thread", "RTIT_CAPTURE_PER_THREAD")
#define SAY_FILTER     WORDING("--filter", "rtit_capture.filter")
#define SAY_AUX_SIZE   WORDING("-m", "rtit_capture.aux_size")
#define SAY_EVENT      WORDING("-e", "the event")
#define SAY_A_PROCESS  WORDING("-p PID or a CMD", "rtit_capture.pids")
#define SAY_NOT_LOSSLESS \
	WORDING("--snapshot, -a, -C and --cgroup", "RTIT_CAPTURE_SNAPSHOT, cpus and cgroup")
#define SAY_BY_CPUS WORDING("with -a or --cgroup", "by its CPUs or cgroup")
#define SAY_BY_PID  WORDING("with -p", "by its ID")

/* How a file should have been recorded. */
#define SAY_LOSSLESSLY	      WORDING("with --lossless", "in lossless mode")
#define SAY_RECORDED_BUFFERS  WORDING("--backlog or -m", "backlog or buffer")
#define SAY_RECORDED_AUX_SIZE WORDING("-m", "buffer")
#define SAY_PERF_RECORD	      WORDING("'perf record -e intel_pt//u'", "perf's intel_pt event")
#define SAY_PERF_KCORE	      WORDING("perf record --kcore", "perf's kcore option")

/* The compiler and the shell. */
#define SAY_DEBUG_INFO	      WORDING("-g", "debug information")
#define SAY_BUILD_ID	      WORDING("--build-id", "a build ID")
#define SAY_LIMIT_AS	      WORDING("ulimit -v", "RLIMIT_AS")
#define SAY_LIMIT_FSIZE	      WORDING("ulimit -f", "RLIMIT_FSIZE")
#define SAY_LIMIT_MEMLOCK     WORDING("'ulimit -l'", "RLIMIT_MEMLOCK")
#define SAY_HARD_LIMIT_NOFILE WORDING("ulimit -Hn", "RLIMIT_NOFILE")
#define SAY_LIMIT_NOFILE      WORDING("ulimit -n", "RLIMIT_NOFILE")
#define SAY_LIMIT_NPROC	      WORDING("ulimit -u", "RLIMIT_NPROC")

#endif
