#include "perfdata/encode.h"

#include <sys/mman.h>

#include "perfdata/describe.h"
#include "perfdata/format.h"
#include "perfdata/marks.h"

enum {
    RECORD_ALIGNMENT = 8,
    NAME_LIMIT = 8192,
    BUILD_ID_NAME_ALIGNMENT = 64,
};

size_t encode_begin(struct output *out, uint32_t type, uint16_t misc)
{
    size_t start = out->size;
    output_bytes(out, &(struct perf_event_header){.type = type, .misc = misc}, sizeof(struct perf_event_header));
    return start;
}

static void pad_from(struct output *out, size_t start, size_t alignment)
{
    size_t size = out->size - start;
    output_repeat(out, 0, (long)(align_up(size, alignment) - size));
}

void encode_set_size(struct output *out, size_t start)
{
    uint16_t size = (uint16_t)(out->size - start);
    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

void encode_end(struct output *out, size_t start)
{
    pad_from(out, start, RECORD_ALIGNMENT);
    encode_set_size(out, start);
}

void encode_string(struct output *out, const char *text, size_t alignment)
{
    size_t start = out->size;
    output_bytes(out, text, strnlen(text, NAME_LIMIT));
    output_char(out, 0);
    pad_from(out, start, alignment);
}

static void encode_task_ids(struct output *out, int32_t first, int32_t second)
{
    encode_u32(out, (uint32_t)first);
    encode_u32(out, (uint32_t)second);
}

static void end_with_trailer(struct output *out, size_t start, const struct trailer *trailer, int32_t pid, int32_t tid)
{
    uint64_t fields = trailer->attr->sample_id_all ? trailer->attr->sample_type : 0;
    if (fields & PERF_SAMPLE_TID)
        encode_task_ids(out, pid, tid);
    if (fields & PERF_SAMPLE_TIME)
        encode_u64(out, trailer->time);
    if (fields & PERF_SAMPLE_ID)
        encode_u64(out, trailer->id);
    if (fields & PERF_SAMPLE_STREAM_ID)
        encode_u64(out, trailer->id);
    if (fields & PERF_SAMPLE_CPU) {
        encode_u32(out, trailer->cpu);
        encode_u32(out, 0);
    }
    if (fields & PERF_SAMPLE_IDENTIFIER)
        encode_u64(out, trailer->id);
    encode_end(out, start);
}

static void encode_build_id_size(struct output *out, const struct build_id *id)
{
    const uint8_t size_and_padding[4] = {id->size};
    output_bytes(out, size_and_padding, sizeof size_and_padding);
}

static void encode_file_identity(struct output *out, const struct mmap_record *mmap)
{
    if (mmap->build_id.size) {
        encode_build_id_size(out, &mmap->build_id);
        output_bytes(out, mmap->build_id.bytes, BUILD_ID_MAX);
        return;
    }
    encode_u32(out, mmap->major);
    encode_u32(out, mmap->minor);
    encode_u64(out, mmap->inode);
    encode_u64(out, mmap->inode_generation);
}

void encode_mmap(struct output *out, const struct mmap_record *mmap, const struct trailer *trailer)
{
    uint16_t misc = mmap->cpumode;
    if (!(mmap->protection & PROT_EXEC))
        misc |= PERF_RECORD_MISC_MMAP_DATA;
    if (mmap->is_mmap2 && mmap->build_id.size)
        misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;

    size_t start = encode_begin(out, mmap->is_mmap2 ? PERF_RECORD_MMAP2 : PERF_RECORD_MMAP, misc);
    encode_task_ids(out, mmap->pid, mmap->tid);
    encode_u64(out, mmap->start);
    encode_u64(out, mmap->size);
    encode_u64(out, mmap->file_offset);
    if (mmap->is_mmap2) {
        encode_file_identity(out, mmap);
        encode_u32(out, mmap->protection);
        encode_u32(out, mmap->flags);
    }
    encode_string(out, mmap->path, RECORD_ALIGNMENT);
    end_with_trailer(out, start, trailer, mmap->pid, mmap->tid);
}

void encode_comm(struct output *out, const struct comm_record *comm, const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_COMM, comm->is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    encode_task_ids(out, comm->pid, comm->tid);
    encode_string(out, comm->name, RECORD_ALIGNMENT);
    end_with_trailer(out, start, trailer, comm->pid, comm->tid);
}

void encode_fork(struct output *out, const struct task_record *task, const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_FORK, task->is_synthesized ? PERF_RECORD_MISC_FORK_EXEC : 0);
    encode_task_ids(out, task->pid, task->parent_pid);
    encode_task_ids(out, task->tid, task->parent_tid);
    encode_u64(out, task->time);
    end_with_trailer(out, start, trailer, task->pid, task->tid);
}

void encode_ksymbol(struct output *out, const struct ksymbol_record *symbol, const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_KSYMBOL, 0);
    encode_u64(out, symbol->address);
    encode_u32(out, symbol->size);
    encode_u16(out, symbol->type);
    encode_u16(out, symbol->flags);
    encode_string(out, symbol->name, RECORD_ALIGNMENT);
    output_bytes(out, symbol->tail, symbol->tail_size);
    pad_from(out, start, RECORD_ALIGNMENT);
    end_with_trailer(out, start, trailer, 0, 0);
}

void encode_bpf_load(struct output *out, uint32_t id, const uint8_t tag[static 8], const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_BPF_EVENT, 0);
    encode_u16(out, PERF_BPF_EVENT_PROG_LOAD);
    encode_u16(out, 0);
    encode_u32(out, id);
    output_bytes(out, tag, 8);
    end_with_trailer(out, start, trailer, 0, 0);
}

void encode_namespaces(struct output *out, int32_t pid, int32_t tid,
                       const struct perf_ns_link_info links[static NR_NAMESPACES], const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_NAMESPACES, 0);
    encode_task_ids(out, pid, tid);
    encode_u64(out, NR_NAMESPACES);
    output_bytes(out, links, NR_NAMESPACES * sizeof *links);
    end_with_trailer(out, start, trailer, pid, tid);
}

void encode_cgroup(struct output *out, uint64_t id, const char *path, const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_CGROUP, 0);
    encode_u64(out, id);
    encode_string(out, path, RECORD_ALIGNMENT);
    end_with_trailer(out, start, trailer, 0, 0);
}

void encode_lost(struct output *out, const struct lost_record *lost, const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_LOST, 0);
    encode_u64(out, lost->id);
    encode_u64(out, lost->count);
    end_with_trailer(out, start, trailer, 0, 0);
}

void encode_lost_samples(struct output *out, uint64_t count, const struct trailer *trailer)
{
    size_t start = encode_begin(out, PERF_RECORD_LOST_SAMPLES, 0);
    encode_u64(out, count);
    end_with_trailer(out, start, trailer, 0, 0);
}

void encode_mark(struct output *out, uint64_t address, const char *name, const struct trailer *trailer)
{
    encode_ksymbol(out, &(struct ksymbol_record){address, MARK_SIZE, PERF_RECORD_KSYMBOL_TYPE_OOL, 0, name}, trailer);
}

void encode_unwinding_marks(struct output *out, const struct trailer *trailer)
{
    encode_mark(out, MARK_UNWOUND, MARK_UNWOUND_NAME, trailer);
    encode_mark(out, MARK_TRUNCATED, MARK_TRUNCATED_NAME, trailer);
}

void encode_waiting_marks(struct output *out, const struct trailer *trailer)
{
    encode_mark(out, MARK_BLOCKED, MARK_BLOCKED_NAME, trailer);
    encode_mark(out, MARK_RUNNABLE, MARK_RUNNABLE_NAME, trailer);
    encode_mark(out, MARK_STACK_UNKNOWN, MARK_STACK_UNKNOWN_NAME, trailer);
    encode_mark(out, MARK_KERNEL_UNSAMPLED, MARK_KERNEL_UNSAMPLED_NAME, trailer);
}

static void encode_build_id_as(struct output *out, uint32_t type, const struct build_id_entry *entry)
{
    size_t start = encode_begin(out, type, entry->cpumode | BUILD_ID_HAS_SIZE);
    encode_u32(out, (uint32_t)entry->pid);
    output_bytes(out, entry->id.bytes, BUILD_ID_MAX);
    encode_build_id_size(out, &entry->id);
    encode_string(out, entry->path, BUILD_ID_NAME_ALIGNMENT);
    if (type == RECORD_BUILD_ID)
        encode_end(out, start);
    else
        encode_set_size(out, start);
}

void encode_build_id(struct output *out, const struct build_id_entry *entry)
{
    encode_build_id_as(out, RECORD_BUILD_ID, entry);
}

void encode_build_id_table_entry(struct output *out, const struct build_id_entry *entry)
{
    encode_build_id_as(out, 0, entry);
}

void encode_event_name(struct output *out, const struct event *event)
{
    if (!event->ids.count)
        return;
    size_t start = encode_begin(out, RECORD_EVENT_UPDATE, 0);
    encode_u64(out, UPDATE_NAME);
    encode_u64(out, event->ids.items[0]);
    encode_string(out, event->name, RECORD_ALIGNMENT);
    encode_end(out, start);
}

void encode_finished_round(struct output *out)
{
    encode_end(out, encode_begin(out, RECORD_FINISHED_ROUND, 0));
}

void encode_finished_init(struct output *out)
{
    encode_end(out, encode_begin(out, RECORD_FINISHED_INIT, 0));
}
