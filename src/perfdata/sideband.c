#include "perfdata/sideband.h"

#include <sys/mman.h>

static void read_file_identity(struct cursor *in, uint16_t misc, struct mmap_record *out)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u8(in);
        cursor_bytes(in, 3);
        const void *bytes = cursor_bytes(in, BUILD_ID_MAX);
        if (bytes)
            out->build_id = build_id_from(bytes, size);
        return;
    }
    out->major = cursor_u32(in);
    out->minor = cursor_u32(in);
    out->inode = cursor_u64(in);
    out->inode_generation = cursor_u64(in);
}

struct error *decode_mmap(const struct record *record, struct mmap_record *out)
{
    struct cursor in = record_body(record);
    *out = (struct mmap_record){.cpumode = record_cpumode(record), .is_mmap2 = record->type == PERF_RECORD_MMAP2};
    out->pid = (int32_t)cursor_u32(&in);
    out->tid = (int32_t)cursor_u32(&in);
    out->start = cursor_u64(&in);
    out->size = cursor_u64(&in);
    out->file_offset = cursor_u64(&in);
    if (out->is_mmap2) {
        read_file_identity(&in, record->misc, out);
        out->protection = cursor_u32(&in);
        out->flags = cursor_u32(&in);
    } else if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
        out->protection = PROT_EXEC;
    }
    out->path = cursor_string(&in);
    return cursor_error(&in, out->is_mmap2 ? "MMAP2 record" : "MMAP record");
}

struct error *decode_comm(const struct record *record, struct comm_record *out)
{
    struct cursor in = record_body(record);
    out->pid = (int32_t)cursor_u32(&in);
    out->tid = (int32_t)cursor_u32(&in);
    out->name = cursor_string(&in);
    out->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    return cursor_error(&in, "COMM record");
}

struct error *decode_task(const struct record *record, struct task_record *out)
{
    struct cursor in = record_body(record);
    bool is_fork = record->type == PERF_RECORD_FORK;
    out->pid = (int32_t)cursor_u32(&in);
    out->parent_pid = (int32_t)cursor_u32(&in);
    out->tid = (int32_t)cursor_u32(&in);
    out->parent_tid = (int32_t)cursor_u32(&in);
    out->time = cursor_u64(&in);
    out->is_synthesized = is_fork && (record->misc & PERF_RECORD_MISC_FORK_EXEC);
    return cursor_error(&in, is_fork ? "FORK record" : "EXIT record");
}

struct error *decode_ksymbol(const struct record *record, struct ksymbol_record *out)
{
    struct cursor in = record_body(record);
    out->address = cursor_u64(&in);
    out->size = cursor_u32(&in);
    out->type = cursor_u16(&in);
    out->flags = cursor_u16(&in);
    out->name = cursor_string(&in);
    cursor_bytes(&in, min_u64(-cursor_offset(&in) % sizeof(uint64_t), cursor_left(&in)));
    out->tail_size = cursor_left(&in);
    out->tail = cursor_bytes(&in, out->tail_size);
    return cursor_error(&in, "KSYMBOL record");
}

struct error *decode_lost(const struct record *record, struct lost_record *out)
{
    struct cursor in = record_body(record);
    bool has_id = record->type == PERF_RECORD_LOST;
    out->id = has_id ? cursor_u64(&in) : 0;
    out->count = cursor_u64(&in);
    return cursor_error(&in, has_id ? "LOST record" : "LOST_SAMPLES record");
}

struct error *decode_deferred_callchain(const struct record *record, struct deferred_callchain_record *out)
{
    struct cursor in = record_body(record);
    out->cookie = cursor_u64(&in);
    uint64_t count = cursor_u64(&in);
    out->callchain = cursor_array(&in, count, sizeof(uint64_t));
    out->callchain_size = (uint32_t)count;
    return cursor_error(&in, "CALLCHAIN_DEFERRED record");
}
