#include "runtime/jit_lines.h"

#include "base/sort.h"

enum {
    LINE_BIAS = 0x40
};

/* V8 and LLVM add the size of an ELF header to the address of each line, to suit the files that perf inject makes.
 * It shows in that the first lines of functions begin there, and never before. */
struct jit_lines jit_lines_begin(struct jitdump dump)
{
    uint64_t lowest = UINT64_MAX;
    CLEANUP(error_freep) struct error *damage = NULL;
    for (struct jit_record record; !(damage = jitdump_next(&dump, &record)) && record.type != JIT_END;) {
        struct jit_line first;
        if (record.type == JIT_DEBUG_INFO && jitdump_next_line(&record.debug_info, &first))
            lowest = min_u64(lowest, first.address - record.debug_info.address);
    }
    return (struct jit_lines){.bias = lowest == LINE_BIAS ? LINE_BIAS : 0};
}

void jit_lines_free(struct jit_lines *lines)
{
    map_free(&lines->place_by_address);
    vec_free(&lines->waiting);
    arena_free(&lines->tables);
}

void jit_lines_add(struct jit_lines *lines, const struct jit_debug_info *info)
{
    vec_push(&lines->waiting, *info);
    map_set_number(&lines->place_by_address, info->address, lines->waiting.count);
}

static void sort_lines(struct jit_line *items, size_t count)
{
    AUTO_FREE struct jit_line *unsorted = xmemdup(items, count * sizeof *items);
    AUTO_FREE struct sort_item *order = xcalloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sort_item){unsorted[i].address, &unsorted[i]};
    sort_by_key(order, count);
    for (size_t i = 0; i < count; i++)
        items[i] = *(const struct jit_line *)order[i].value;
}

/* Some versions of V8 write freed memory in place of a file's name. That puts the entries out of step. */
static struct jit_line_table read_table(struct jit_lines *lines, struct jit_debug_info info, uint64_t code_size)
{
    struct jit_line *items = arena_alloc(&lines->tables, (info.count + 1) * sizeof *items);
    size_t count = 0;
    bool is_sorted = true;
    for (struct jit_line line; jitdump_next_line(&info, &line); items[count++] = line) {
        int64_t offset = (int64_t)(line.address - info.address - lines->bias);
        line.address = offset < 0 ? 0 : (uint64_t)offset;
        if (offset < -LINE_BIAS || line.address > code_size + LINE_BIAS)
            return (struct jit_line_table){0};
        is_sorted &= !count || items[count - 1].address <= line.address;
    }
    if (info.entries.failed || cursor_left(&info.entries) > sizeof(uint64_t))
        return (struct jit_line_table){0};
    if (!is_sorted)
        sort_lines(items, count);
    return (struct jit_line_table){items, count};
}

struct jit_line_table jit_lines_take(struct jit_lines *lines, const struct jit_load *load)
{
    uint64_t place = map_get(&lines->place_by_address, load->address).number;
    if (!place || !lines->waiting.items)
        return (struct jit_line_table){0};
    map_set_number(&lines->place_by_address, load->address, 0);
    return read_table(lines, lines->waiting.items[place - 1], load->size);
}
