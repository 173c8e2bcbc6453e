#include "view/attr_text.h"

#include <glob.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "events/pmu.h"
#include "perfdata/event_name.h"
#include "perfdata/sample.h"

/* Lies past the end of the structure in older kernel headers. */
#define SIG_DATA_WORD 15

struct bit_name {
    uint64_t bit;
    const char *name;
};

#define BIT(prefix, name)                                                                                              \
    {                                                                                                                  \
        PERF_##prefix##_##name, #name                                                                                  \
    }

/* clang-format off */
static const struct bit_name sample_bits[] = {
    BIT(SAMPLE, IP), BIT(SAMPLE, TID), BIT(SAMPLE, TIME), BIT(SAMPLE, ADDR), BIT(SAMPLE, READ), BIT(SAMPLE, CALLCHAIN),
    BIT(SAMPLE, ID), BIT(SAMPLE, CPU), BIT(SAMPLE, PERIOD), BIT(SAMPLE, STREAM_ID), BIT(SAMPLE, RAW),
    BIT(SAMPLE, BRANCH_STACK), BIT(SAMPLE, REGS_USER), BIT(SAMPLE, STACK_USER), BIT(SAMPLE, IDENTIFIER),
    BIT(SAMPLE, REGS_INTR), BIT(SAMPLE, DATA_SRC), BIT(SAMPLE, WEIGHT), BIT(SAMPLE, PHYS_ADDR), BIT(SAMPLE, AUX),
    BIT(SAMPLE, CGROUP), BIT(SAMPLE, DATA_PAGE_SIZE), BIT(SAMPLE, CODE_PAGE_SIZE), BIT(SAMPLE, WEIGHT_STRUCT), {0},
};

static const struct bit_name read_bits[] = {
    BIT(FORMAT, TOTAL_TIME_ENABLED), BIT(FORMAT, TOTAL_TIME_RUNNING), BIT(FORMAT, ID), BIT(FORMAT, GROUP),
    BIT(FORMAT, LOST), {0},
};

#define BRANCH(name) {PERF_SAMPLE_BRANCH_##name, #name}
static const struct bit_name branch_bits[] = {
    BRANCH(USER), BRANCH(KERNEL), BRANCH(HV), BRANCH(ANY), BRANCH(ANY_CALL), BRANCH(ANY_RETURN), BRANCH(IND_CALL),
    BRANCH(ABORT_TX), BRANCH(IN_TX), BRANCH(NO_TX), BRANCH(COND), BRANCH(CALL_STACK), BRANCH(IND_JUMP), BRANCH(CALL),
    BRANCH(NO_FLAGS), BRANCH(NO_CYCLES), BRANCH(TYPE_SAVE), BRANCH(HW_INDEX), BRANCH(PRIV_SAVE),
    {BRANCH_SAMPLE_COUNTERS, "COUNTERS"}, {0},
};
/* clang-format on */

/* Each file that the pattern matches holds a number, whose name is that many of the folders above the file. */
static void read_numbered_folders(struct map *names, const char *pattern, int depth, struct arena *arena)
{
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        long long number = file_read_number(path, -1);
        *strrchr(path, '/') = 0;
        for (int joined = 1; joined < depth; joined++)
            *strrchr(path, '/') = ':';
        if (number >= 0)
            map_set_pointer(names, (uint64_t)number, arena_strdup(arena, text_base_name(path)));
    }
    globfree(&found);
}

static const char *type_name(struct attr_printer *printer, uint32_t type)
{
    /* perf makes up a "cpu" where the machine has none. */
    static const char *const fixed[] = {[PERF_TYPE_HARDWARE] = "PERF_TYPE_HARDWARE",
                                        [PERF_TYPE_SOFTWARE] = "software",
                                        [PERF_TYPE_TRACEPOINT] = "tracepoint",
                                        [PERF_TYPE_HW_CACHE] = "PERF_TYPE_HW_CACHE",
                                        [PERF_TYPE_RAW] = "cpu",
                                        [PERF_TYPE_BREAKPOINT] = "breakpoint"};
    if (type < PERF_TYPE_RAW)
        return fixed[type];
    if (!printer->has_read_pmus) {
        const char *pattern = arena_printf(&printer->arena, "%s/bus/event_source/devices/*/type", sysfs_root());
        read_numbered_folders(&printer->pmus, pattern, 1, &printer->arena);
    }
    printer->has_read_pmus = true;
    const char *name = map_get(&printer->pmus, type).pointer;
    return name || type >= ARRAY_SIZE(fixed) ? name : fixed[type];
}

static const char *tracepoint_name(struct attr_printer *printer, uint64_t id)
{
    if (!printer->has_read_tracepoints) {
        read_numbered_folders(&printer->tracepoints, "/sys/kernel/tracing/events/*/*/id", 2, &printer->arena);
        if (!printer->tracepoints.count)
            read_numbered_folders(&printer->tracepoints, "/sys/kernel/debug/tracing/events/*/*/id", 2, &printer->arena);
    }
    printer->has_read_tracepoints = true;
    return map_get(&printer->tracepoints, id).pointer;
}

static const char *cache_constants(uint64_t config, struct arena *arena)
{
    const struct generic_event *unit = cache_event_unit((uint8_t)config);
    const struct generic_event *operation = cache_event_operation((uint8_t)(config >> 8));
    const struct generic_event *result = cache_event_result((uint8_t)(config >> 16));
    if (!unit || !operation || !result)
        return NULL;
    return arena_printf(arena, "%s | %s | %s", result->constant, operation->constant, unit->constant);
}

static const char *constant_of(const struct generic_event *event)
{
    return event ? event->constant : NULL;
}

static const char *config_name(struct attr_printer *printer, const struct perf_event_attr *attr)
{
    switch (attr->type) {
    case PERF_TYPE_HARDWARE:
        return constant_of(hardware_event(attr->config));
    case PERF_TYPE_SOFTWARE:
        return constant_of(software_event(attr->config));
    case PERF_TYPE_TRACEPOINT:
        return tracepoint_name(printer, attr->config);
    case PERF_TYPE_HW_CACHE:
        return cache_constants(attr->config, &printer->arena);
    default:
        return NULL;
    }
}

struct field_list {
    enum attr_layout layout;
    struct output *out;
    bool has_started;
};

static void begin_field(struct field_list *list, const char *name)
{
    if (list->has_started)
        output_text(list->out, list->layout == ATTR_LAYOUT_LINES ? "\n" : ", ");
    list->has_started = true;
    if (list->layout == ATTR_LAYOUT_LINES)
        output_printf(list->out, "  %-32s ", name);
    else
        output_printf(list->out, "%s%s", name, list->layout == ATTR_LAYOUT_HEADER ? " = " : ": ");
}

static void print_meaning(struct field_list *list, const char *meaning)
{
    if (meaning)
        output_printf(list->out, " (%s)", meaning);
}

static void print_decimal(struct field_list *list, const char *name, uint64_t value)
{
    if (!value)
        return;
    begin_field(list, name);
    output_unsigned(list->out, value, 0);
}

static void print_hex(struct field_list *list, const char *name, uint64_t value)
{
    if (!value)
        return;
    begin_field(list, name);
    output_printf(list->out, "%#" PRIx64, value);
}

static void print_bits(struct field_list *list, const char *name, uint64_t value, const struct bit_name *bits)
{
    if (!value)
        return;
    begin_field(list, name);
    const char *separator = "";
    for (; bits->name; bits++) {
        if (value & bits->bit) {
            output_printf(list->out, "%s%s", separator, bits->name);
            separator = "|";
        }
    }
    if (!*separator)
        output_printf(list->out, "%#" PRIx64, value);
}

#define DECIMAL(field) print_decimal(list, #field, attr->field)
#define HEX(field) print_hex(list, #field, attr->field)

/* By position, since the kernel headers at hand may lack the later ones. */
static void print_flags(struct field_list *list, const struct perf_event_attr *attr)
{
    /* clang-format off */
    static const char *const names[] = {
        "disabled", "inherit", "pinned", "exclusive", "exclude_user", "exclude_kernel", "exclude_hv", "exclude_idle",
        "mmap", "comm", "freq", "inherit_stat", "enable_on_exec", "task", "watermark", "precise_ip", "mmap_data",
        "sample_id_all", "exclude_host", "exclude_guest", "exclude_callchain_kernel", "exclude_callchain_user",
        "mmap2", "comm_exec", "use_clockid", "context_switch", "write_backward", "namespaces", "ksymbol", "bpf_event",
        "aux_output", "cgroup", "text_poke", "build_id", "inherit_thread", "remove_on_exec", "sigtrap",
        "defer_callchain", "defer_output",
    };
    /* clang-format on */
    uint64_t flags;
    memcpy(&flags, (const char *)attr + offsetof(struct perf_event_attr, read_format) + sizeof flags, sizeof flags);
    for (unsigned i = 0, used = 0; i < ARRAY_SIZE(names); i++) {
        unsigned width = text_equals(names[i], "precise_ip") ? 2 : 1;
        unsigned shift = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? used : 64 - used - width;
        print_decimal(list, names[i], flags >> shift & ((1U << width) - 1));
        used += width;
    }
}

static void print_later_fields(struct field_list *list, const struct perf_event_attr *attr)
{
    print_decimal(list, "{ wakeup_events, wakeup_watermark }", attr->wakeup_events);
    DECIMAL(bp_type);
    print_hex(list, "{ bp_addr, config1 }", attr->config1);
    print_hex(list, "{ bp_len, config2 }", attr->config2);
    print_bits(list, "branch_sample_type", attr->branch_sample_type, branch_bits);
    HEX(sample_regs_user);
    DECIMAL(sample_stack_user);
    if (attr->clockid) {
        begin_field(list, "clockid");
        output_signed(list->out, attr->clockid, 0);
    }
    HEX(sample_regs_intr);
    DECIMAL(aux_watermark);
    DECIMAL(sample_max_stack);
    DECIMAL(aux_sample_size);
}

void attr_print(struct attr_printer *printer, const union event_attr *attr, struct output *out)
{
    struct field_list list = {printer->layout, out};
    begin_field(&list, "type");
    output_unsigned(out, attr->attr.type, 0);
    print_meaning(&list, type_name(printer, attr->attr.type));
    print_decimal(&list, "size", attr->attr.size);
    begin_field(&list, "config");
    output_printf(out, "%#llx", attr->attr.config);
    print_meaning(&list, config_name(printer, &attr->attr));
    print_decimal(&list, "{ sample_period, sample_freq }", attr->attr.sample_period);
    print_bits(&list, "sample_type", attr->attr.sample_type, sample_bits);
    print_bits(&list, "read_format", attr->attr.read_format, read_bits);
    print_flags(&list, &attr->attr);
    print_later_fields(&list, &attr->attr);
    print_decimal(&list, "sig_data", attr->words[SIG_DATA_WORD]);
    if (printer->layout == ATTR_LAYOUT_LINES)
        output_char(out, '\n');
}

void attr_printer_free(struct attr_printer *printer)
{
    map_free(&printer->pmus);
    map_free(&printer->tracepoints);
    arena_free(&printer->arena);
}
