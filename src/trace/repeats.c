#include "trace/repeats.h"

bool trace_error_is_repeated(struct map *counts, const struct trace_setup *setup, const struct trace_context *context,
                             const struct record *record)
{
    struct cursor in = record_body(record);
    cursor_u32(&in); /* the type */
    if (cursor_u32(&in) != TRACE_ERROR_NO_CODE)
        return false;
    struct trace_buffer buffer = {.setup = setup, .context = context, .cpu = (int32_t)cursor_u32(&in)};
    struct trace_thread thread = {.pid = (int32_t)cursor_u32(&in)};
    buffer.tid = thread.tid = (int32_t)cursor_u32(&in);
    cursor_u32(&in); /* the version */
    uint64_t ip = cursor_u64(&in), time = cursor_u64(&in);

    struct trace_code code;
    if (trace_code_at(&buffer, &thread, time, ip, &code) || !code.missing_file)
        return false;
    uint64_t count = map_get(counts, (uintptr_t)code.missing_file).number + 1;
    map_set_number(counts, (uintptr_t)code.missing_file, count);
    return count > (code.came_with_process ? 1 : 2); /* as many as perf shows */
}
