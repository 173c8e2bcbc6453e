/* Builds records. Each function appends whole records to an output in memory.
 * A name that is too long for a record is cut. */
#pragma once

#include "base/output.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"

/* What ends a kernel record that is no sample. The attribute picks the fields; pid and tid come from the record.
 * As in perf's own recordings, id 0 stands for the first event, and time 0 for "before the recording". */
struct trailer {
    const struct perf_event_attr *attr;
    uint64_t time, id;
    uint32_t cpu;
};

/* MMAP or MMAP2, as is_mmap2 says. An MMAP2 holds the build id if there is one, and else the device and inode. */
void encode_mmap(struct output *out, const struct mmap_record *mmap, const struct trailer *trailer);
void encode_comm(struct output *out, const struct comm_record *comm, const struct trailer *trailer);
void encode_fork(struct output *out, const struct task_record *task, const struct trailer *trailer);
void encode_ksymbol(struct output *out, const struct ksymbol_record *symbol, const struct trailer *trailer);
void encode_bpf_load(struct output *out, uint32_t id, const uint8_t tag[static 8], const struct trailer *trailer);
void encode_namespaces(struct output *out, int32_t pid, int32_t tid,
                       const struct perf_ns_link_info links[static NR_NAMESPACES], const struct trailer *trailer);
void encode_cgroup(struct output *out, uint64_t id, const char *path, const struct trailer *trailer);
void encode_lost(struct output *out, const struct lost_record *lost, const struct trailer *trailer);
void encode_lost_samples(struct output *out, uint64_t count, const struct trailer *trailer);

/* The KSYMBOL records of perfdata/marks.h, which say that the recorder unwinds. They precede every sample. */
void encode_unwinding_marks(struct output *out, const struct trailer *trailer);

/* Those of the marks in the samples of WAITING_EVENT_NAME. They precede every such sample. */
void encode_waiting_marks(struct output *out, const struct trailer *trailer);

void encode_mark(struct output *out, uint64_t address, const char *name, const struct trailer *trailer);

void encode_build_id(struct output *out, const struct build_id_entry *entry);

/* The same, as the build-id feature holds it. */
void encode_build_id_table_entry(struct output *out, const struct build_id_entry *entry);

/* An EVENT_UPDATE. Nothing for an event with no id. */
void encode_event_name(struct output *out, const struct event *event);

void encode_finished_round(struct output *out);
void encode_finished_init(struct output *out);

/* For records of other kinds: begin, append the fields, and end, which pads to eight bytes and fills in the size. */
size_t encode_begin(struct output *out, uint32_t type, uint16_t misc);
void encode_end(struct output *out, size_t start);

/* Ends a record that must not be padded. */
void encode_set_size(struct output *out, size_t start);

static inline void encode_u16(struct output *out, uint16_t value)
{
    output_bytes(out, &value, sizeof value);
}

static inline void encode_u32(struct output *out, uint32_t value)
{
    output_bytes(out, &value, sizeof value);
}

static inline void encode_u64(struct output *out, uint64_t value)
{
    output_bytes(out, &value, sizeof value);
}

/* The text, a zero byte, and more of them up to a multiple of the alignment. */
void encode_string(struct output *out, const char *text, size_t alignment);
