#include "view/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/text.h"
#include "perfdata/sideband.h"

static void write_name(struct output *out, const char *name)
{
    AUTO_FREE char *copy = xstrdup(name);
    text_disarm(copy);
    output_text(out, copy);
}

static struct cursor body_of(const struct record *record)
{
    struct cursor in = cursor_over(record->bytes, record->size);
    cursor_bytes(&in, sizeof(struct perf_event_header));
    return in;
}

static void write_mmap2_details(struct output *out, const struct record *record, const struct mmap_record *map)
{
    char id[BUILD_ID_TEXT_SIZE];
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        output_printf(out, " <%s>", build_id_format(&map->build_id, id));
    else
        output_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, map->major, map->minor, map->inode,
                      map->inode_generation);
    output_printf(out, "]: %c%c%c%c ", map->protection & PROT_READ ? 'r' : '-',
                  map->protection & PROT_WRITE ? 'w' : '-', map->protection & PROT_EXEC ? 'x' : '-',
                  map->flags & MAP_SHARED ? 's' : 'p');
}

static struct error *write_mmap(struct output *out, const struct record *record)
{
    struct mmap_record map;
    TRY(decode_mmap(record, &map));
    output_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, map.pid, map.tid, map.start, map.size,
                  map.file_offset);
    if (map.is_mmap2)
        write_mmap2_details(out, record, &map);
    else
        output_text(out, record->misc & PERF_RECORD_MISC_MMAP_DATA ? "]: r " : "]: x ");
    write_name(out, map.path);
    return NULL;
}

static struct error *write_comm(struct output *out, const struct record *record)
{
    struct comm_record comm;
    TRY(decode_comm(record, &comm));
    output_text(out, comm.is_exec ? " exec: " : ": ");
    write_name(out, comm.name);
    output_printf(out, ":%d/%d", comm.pid, comm.tid);
    return NULL;
}

static struct error *write_task(struct output *out, const struct record *record)
{
    struct task_record task;
    TRY(decode_task(record, &task));
    output_printf(out, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid, task.parent_tid);
    return NULL;
}

static struct error *write_lost(struct output *out, const struct record *record)
{
    struct lost_record lost;
    TRY(decode_lost(record, &lost));
    output_printf(out, " lost %" PRIu64, lost.count);
    return NULL;
}

static struct error *write_ksymbol(struct output *out, const struct record *record)
{
    struct ksymbol_record symbol;
    TRY(decode_ksymbol(record, &symbol));
    output_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ", symbol.address, symbol.size, symbol.type,
                  symbol.flags);
    write_name(out, symbol.name);
    return NULL;
}

static struct error *write_bpf_event(struct output *out, const struct record *record)
{
    struct cursor in = body_of(record);
    uint16_t type = cursor_u16(&in);
    uint16_t flags = cursor_u16(&in);
    uint32_t id = cursor_u32(&in);
    TRY(cursor_error(&in, "BPF_EVENT record"));
    output_printf(out, " type %u, flags %u, id %u", type, flags, id);
    return NULL;
}

static struct error *write_switch(struct output *out, const struct record *record)
{
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    output_printf(out, " %-11s", !is_out ? "IN" : is_preempted ? "OUT preempt" : "OUT");
    if (record->type == PERF_RECORD_SWITCH)
        return NULL;

    struct cursor in = body_of(record);
    int32_t pid = (int32_t)cursor_u32(&in);
    int32_t tid = (int32_t)cursor_u32(&in);
    TRY(cursor_error(&in, "SWITCH_CPU_WIDE record"));
    output_printf(out, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev", pid, tid);
    return NULL;
}

static struct error *write_details(struct output *out, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return write_mmap(out, record);
    case PERF_RECORD_COMM:
        return write_comm(out, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return write_task(out, record);
    case PERF_RECORD_LOST:
        return write_lost(out, record);
    case PERF_RECORD_KSYMBOL:
        return write_ksymbol(out, record);
    case PERF_RECORD_BPF_EVENT:
        return write_bpf_event(out, record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return write_switch(out, record);
    default:
        return NULL;
    }
}

void record_text(struct output *out, const struct record *record)
{
    const char *name = record_type_name(record->type);
    output_text(out, "PERF_RECORD_");
    output_text(out, name ? name : "UNKNOWN");
    CLEANUP(error_freep) UNUSED struct error *too_short = write_details(out, record);
    output_char(out, '\n');
}
