#include "view/dump_cpu_map.h"

enum cpu_map_kind {
    CPU_MAP_LIST,
    CPU_MAP_MASK,
    CPU_MAP_RANGE
};

/* Prints rising numbers as "0-2,5". */
struct cpu_list {
    struct output *out;
    int32_t first, last;
    bool has_run;
};

static void end_run(const struct cpu_list *list)
{
    if (list->has_run)
        output_printf(list->out, list->first == list->last ? "%d" : "%d-%d", list->first, list->last);
}

static void add_cpus(struct cpu_list *list, int32_t first, int32_t last)
{
    if (!list->has_run || first != list->last + 1) {
        end_run(list);
        if (list->has_run)
            output_char(list->out, ',');
        list->first = first;
    }
    list->last = last;
    list->has_run = true;
}

static void add_listed_cpus(struct cpu_list *list, struct cursor *in)
{
    for (uint16_t left = cursor_u16(in); left; left--) {
        uint16_t stored = cursor_u16(in);
        int32_t cpu = stored == UINT16_MAX ? -1 : stored;
        if (in->failed)
            return;
        add_cpus(list, cpu, cpu);
    }
}

static void add_masked_cpus(struct cpu_list *list, struct cursor *in)
{
    uint16_t count = cursor_u16(in);
    int32_t width = cursor_u16(in) == sizeof(uint32_t) ? 32 : 64;
    if (width == 64)
        cursor_u32(in);
    for (int32_t base = 0; base < count * width && !in->failed; base += width) {
        for (uint64_t bits = width == 64 ? cursor_u64(in) : cursor_u32(in); bits; bits &= bits - 1)
            add_cpus(list, base + __builtin_ctzll(bits), base + __builtin_ctzll(bits));
    }
}

static void add_cpu_range(struct cpu_list *list, struct cursor *in)
{
    bool has_any = cursor_u8(in);
    cursor_u8(in);
    uint16_t first = cursor_u16(in);
    uint16_t last = cursor_u16(in);
    if (has_any)
        add_cpus(list, -1, -1);
    if (!in->failed && first <= last)
        add_cpus(list, first, last);
}

void dump_cpu_map(struct output *out, struct cursor *in)
{
    struct cpu_list list = {out};
    uint16_t kind = cursor_u16(in);
    if (kind == CPU_MAP_LIST)
        add_listed_cpus(&list, in);
    else if (kind == CPU_MAP_MASK)
        add_masked_cpus(&list, in);
    else if (kind == CPU_MAP_RANGE)
        add_cpu_range(&list, in);
    else
        cursor_fail(in);
    end_run(&list);
    output_char(out, '\n');
}
