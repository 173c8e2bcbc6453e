/* Facts of the file format that both its readers and its writers need. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2", when little-endian */

/* The magic and the size of the header, which are all the header that the pipe format has. */
#define PREAMBLE_SIZE 16

#define WORD_BYTES sizeof(uint64_t)
#define RECORD_HEADER_SIZE sizeof(struct perf_event_header)
#define LARGEST_ALIGNED_RECORD (UINT16_MAX / WORD_BYTES * WORD_BYTES)

/* From, to and flags. */
#define BRANCH_WORDS 3

/* In the `misc` of a build id's entry: the byte after the id is its size. */
#define BUILD_ID_HAS_SIZE (1 << 15)

/* The name that is stored for a group without one. */
#define ANONYMOUS_GROUP "{anon_group}"

/* The version of the header features that state one. */
#define FEATURE_LAYOUT_VERSION 1

struct file_section {
    uint64_t offset, size;
};
