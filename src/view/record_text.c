#include "view/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/disarmed.h"
#include "perfdata/sideband.h"

enum {
    NAMESPACES_IN_A_LINE = 4,
    POKED_BYTES_IN_A_LINE = 16,
    TRACE_ERROR_MESSAGE_SIZE = 64
};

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
    output_disarmed(out, map.path);
    return NULL;
}

static struct error *write_comm(struct output *out, const struct record *record)
{
    struct comm_record comm;
    TRY(decode_comm(record, &comm));
    output_text(out, comm.is_exec ? " exec: " : ": ");
    output_disarmed(out, comm.name);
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
    output_disarmed(out, symbol.name);
    return NULL;
}

static struct error *write_bpf_event(struct output *out, const struct record *record)
{
    struct cursor in = record_body(record);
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

    struct cursor in = record_body(record);
    int32_t pid = (int32_t)cursor_u32(&in);
    int32_t tid = (int32_t)cursor_u32(&in);
    TRY(cursor_error(&in, "SWITCH_CPU_WIDE record"));
    output_printf(out, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev", pid, tid);
    return NULL;
}

static struct error *write_namespaces(struct output *out, const struct record *record)
{
    static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    struct cursor in = record_body(record);
    int32_t pid = (int32_t)cursor_u32(&in);
    int32_t tid = (int32_t)cursor_u32(&in);
    uint64_t count = cursor_u64(&in);
    const packed_u64 *links = cursor_array(&in, count, 2 * sizeof *links);
    TRY(cursor_error(&in, "NAMESPACES record"));
    output_printf(out, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", pid, tid, count);
    for (size_t i = 0; i < count; i++) {
        if (i)
            output_text(out, i % NAMESPACES_IN_A_LINE ? ", " : ", \n\t\t ");
        output_printf(out, "%zu/%s: %" PRIu64 "/%#" PRIx64, i, i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN",
                      links[2 * i], links[2 * i + 1]);
    }
    output_char(out, ']');
    return NULL;
}

static struct error *write_cgroup(struct output *out, const struct record *record)
{
    struct cursor in = record_body(record);
    uint64_t id = cursor_u64(&in);
    const char *path = cursor_string(&in);
    TRY(cursor_error(&in, "CGROUP record"));
    output_printf(out, " cgroup: %" PRIu64 " ", id);
    output_disarmed(out, path);
    return NULL;
}

static struct error *write_aux(struct output *out, const struct record *record)
{
    struct cursor in = record_body(record);
    uint64_t offset = cursor_u64(&in);
    uint64_t size = cursor_u64(&in);
    uint64_t flags = cursor_u64(&in);
    TRY(cursor_error(&in, "AUX record"));
    output_printf(out, " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64 " [%s%s%s]", offset, size, flags,
                  flags & PERF_AUX_FLAG_TRUNCATED ? "T" : "", flags & PERF_AUX_FLAG_OVERWRITE ? "O" : "",
                  flags & PERF_AUX_FLAG_PARTIAL ? "P" : "");
    return NULL;
}

static struct error *write_itrace_start(struct output *out, const struct record *record)
{
    struct cursor in = record_body(record);
    uint32_t pid = cursor_u32(&in);
    uint32_t tid = cursor_u32(&in);
    TRY(cursor_error(&in, "ITRACE_START record"));
    output_printf(out, " pid: %u tid: %u", pid, tid);
    return NULL;
}

static struct error *write_hardware_id(struct output *out, const struct record *record)
{
    struct cursor in = record_body(record);
    uint64_t id = cursor_u64(&in);
    TRY(cursor_error(&in, "AUX_OUTPUT_HW_ID record"));
    output_printf(out, " hw_id: %#" PRIx64, id);
    return NULL;
}

static void write_poked_bytes(struct output *out, const char *label, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (i % POKED_BYTES_IN_A_LINE == 0)
            output_printf(out, "\n%15s bytes:", label);
        output_printf(out, " %02x", bytes[i]);
    }
}

static struct error *write_text_poke(struct output *out, const struct record *record, const struct kernel_namer *namer)
{
    struct cursor in = record_body(record);
    uint64_t address = cursor_u64(&in);
    uint16_t old_size = cursor_u16(&in);
    uint16_t new_size = cursor_u16(&in);
    const uint8_t *old_bytes = cursor_bytes(&in, old_size);
    const uint8_t *new_bytes = cursor_bytes(&in, new_size);
    TRY(cursor_error(&in, "TEXT_POKE record"));
    output_printf(out, " %" PRIx64 " ", address);
    struct kernel_function function;
    if (namer && namer->find(namer->context, address, &function)) {
        output_disarmed(out, function.name);
        output_printf(out, "+0x%" PRIx64, address - function.start);
    }
    output_printf(out, " old len %u new len %u", old_size, new_size);
    write_poked_bytes(out, "Old", old_bytes, old_size);
    write_poked_bytes(out, "New", new_bytes, new_size);
    return NULL;
}

struct error *record_text_details(struct output *out, const struct record *record, const struct kernel_namer *namer)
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
    case PERF_RECORD_NAMESPACES:
        return write_namespaces(out, record);
    case PERF_RECORD_CGROUP:
        return write_cgroup(out, record);
    case PERF_RECORD_AUX:
        return write_aux(out, record);
    case PERF_RECORD_ITRACE_START:
        return write_itrace_start(out, record);
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
        return write_hardware_id(out, record);
    case PERF_RECORD_TEXT_POKE:
        return write_text_poke(out, record, namer);
    default:
        return NULL;
    }
}

void record_text_name(struct output *out, uint32_t type)
{
    const char *name = record_type_name(type);
    output_text(out, "PERF_RECORD_");
    output_text(out, name ? name : "UNKNOWN");
}

void record_text_naming(struct output *out, const struct record *record, const struct kernel_namer *namer)
{
    record_text_name(out, record->type);
    error_free(record_text_details(out, record, namer));
    output_char(out, '\n');
}

void record_text(struct output *out, const struct record *record)
{
    record_text_naming(out, record, NULL);
}

/* The record's version 1 added the time, and version 2 the guest. */
void trace_error_text(struct output *out, const struct record *record)
{
    const uint64_t second = 1000000000;
    struct cursor in = record_body(record);
    uint32_t type = cursor_u32(&in);
    uint32_t code = cursor_u32(&in);
    int32_t cpu = (int32_t)cursor_u32(&in);
    int32_t pid = (int32_t)cursor_u32(&in);
    int32_t tid = (int32_t)cursor_u32(&in);
    uint32_t version = cursor_u32(&in);
    uint64_t ip = cursor_u64(&in);
    uint64_t time = version ? cursor_u64(&in) : 0;
    if (in.failed) {
        output_text(out, " malformed trace error\n");
        return;
    }
    AUTO_FREE char *message = xstrndup((const char *)in.at, min_u64(cursor_left(&in), TRACE_ERROR_MESSAGE_SIZE));
    cursor_bytes(&in, TRACE_ERROR_MESSAGE_SIZE);
    int32_t machine_pid = (int32_t)cursor_u32(&in);
    int32_t vcpu = (int32_t)cursor_u32(&in);

    output_printf(out, " %s error type %u time %" PRIu64, type == 1 ? "instruction trace" : "unknown AUX", type,
                  time / second);
    if (time)
        output_printf(out, ".%09" PRIu64, time % second);
    if (version >= 2 && machine_pid)
        output_printf(out, " machine_pid %d vcpu %d", machine_pid, vcpu);
    output_printf(out, " cpu %d pid %d tid %d ip %#" PRIx64 " code %u: ", cpu, pid, tid, ip, code);
    output_disarmed(out, message);
    output_char(out, '\n');
}
