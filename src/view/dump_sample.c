#include "view/dump_sample.h"

#include <inttypes.h>

#include "base/text.h"
#include "perfdata/features.h"
#include "perfdata/format.h"
#include "view/sample_words.h"

enum {
    FIRST_RESERVED_BRANCH_BIT = 33
};

static void write_word(struct output *out, uint64_t word)
{
    char *digits = output_reserve(out, 16);
    for (int i = 15; i >= 0; i--, word >>= 4)
        digits[i] = "0123456789abcdef"[word & 15];
    out->size += 16;
}

static void start_entry(struct output *out, size_t index, uint64_t word)
{
    output_text(out, "..... ");
    output_unsigned(out, index, 2);
    output_text(out, ": ");
    write_word(out, word);
}

static void write_entry(struct output *out, size_t index, uint64_t word)
{
    start_entry(out, index, word);
    output_char(out, '\n');
}

static void write_entries(struct output *out, const packed_u64 *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        write_entry(out, i, words[i]);
}

void dump_call_chain(struct output *out, const packed_u64 *addresses, size_t count)
{
    output_printf(out, "... FP chain: nr:%zu\n", count);
    write_entries(out, addresses, count);
}

/* The target of the latest call, and then the place of each call. */
static void write_calls(struct output *out, size_t first_index, const struct sample_fields *sample)
{
    if (sample->branch_count)
        write_entry(out, first_index, sample->branches[1]);
    for (size_t i = 0; i < sample->branch_count; i++)
        write_entry(out, first_index + 1 + i, sample->branches[i * BRANCH_WORDS]);
}

/* The kernel's part of the call chain, continued by the calls that the processor remembers. */
static void write_joined_chain(struct output *out, const struct sample_fields *sample)
{
    size_t marker = 0;
    while (marker < sample->callchain_size && sample->callchain[marker] != (uint64_t)PERF_CONTEXT_USER)
        marker++;
    if (marker == sample->callchain_size || !sample->branch_count)
        return;
    output_printf(out, "... LBR call chain: nr:%zu\n", marker + 1 + sample->branch_count + 1);
    write_entries(out, sample->callchain, marker + 1);
    write_calls(out, marker + 1, sample);
}

static void write_branch(struct output *out, size_t index, const packed_u64 *words)
{
    struct perf_branch_entry branch;
    memcpy(&branch, (const void *)words, sizeof branch);
    const char *speculation = branch_speculation_name(&branch);
    start_entry(out, index, branch.from);
    output_text(out, " -> ");
    write_word(out, branch.to);
    output_printf(out, " %u cycles %c%c%c%c %" PRIx64 " %s %s\n", (unsigned)branch.cycles, branch.mispred ? 'M' : ' ',
                  branch.predicted ? 'P' : ' ', branch.abort ? 'A' : ' ', branch.in_tx ? 'T' : ' ',
                  words[2] >> FIRST_RESERVED_BRANCH_BIT, branch_type_name(&branch), speculation ? speculation : "");
}

static uint64_t processor_capability(const struct features *features, const char *name)
{
    uint64_t value;
    vec_foreach (capability, &features->cpu_pmu_capabilities)
        if (text_equals(capability->name, name) && text_to_u64(capability->value, &value))
            return value;
    vec_foreach (capability, &features->pmu_capabilities)
        if (text_equals(capability->name, name) && text_to_u64(capability->value, &value))
            return value;
    return 0;
}

static void write_branches(struct output *out, const struct recording *recording, bool are_calls,
                           const struct sample_fields *sample)
{
    if (are_calls) {
        output_printf(out, "... branch callstack: nr:%u\n", sample->branch_count + 1);
        write_calls(out, 0, sample);
    } else {
        output_printf(out, "... branch stack: nr:%u\n", sample->branch_count);
        for (size_t i = 0; i < sample->branch_count; i++)
            write_branch(out, i, sample->branches + i * BRANCH_WORDS);
    }
    if (!sample->branch_counters)
        return;
    output_printf(out, "... branch stack counters: nr:%u (counter width: %" PRIu64 " max counter nr:%" PRIu64 ")\n",
                  sample->branch_count, processor_capability(recording->features, "branch_counter_width"),
                  processor_capability(recording->features, "branch_counter_nr"));
    write_entries(out, sample->branch_counters, sample->branch_count);
}

static void write_registers(struct output *out, const struct recording *recording, const char *kind,
                            const struct sample_registers *registers)
{
    if (!registers->values)
        return;
    const char *abi = registers->abi == PERF_SAMPLE_REGS_ABI_64   ? "64-bit"
                      : registers->abi == PERF_SAMPLE_REGS_ABI_32 ? "32-bit"
                                                                  : "unknown";
    output_printf(out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, registers->mask, abi);
    struct register_names names;
    register_names_of(recording, &names);
    const packed_u64 *value = registers->values;
    for (uint64_t bits = registers->mask; bits; bits &= bits - 1) {
        output_text(out, ".... ");
        output_padded(out, names.by_bit[__builtin_ctzll(bits)], -5);
        output_text(out, " 0x");
        write_word(out, *value++);
        output_char(out, '\n');
    }
}

static void write_page_size(struct output *out, const char *kind, uint64_t size)
{
    output_printf(out, " .. %s page size: ", kind);
    page_size_write(out, size);
    output_char(out, '\n');
}

static void write_numbers(struct output *out, uint64_t fields, const struct sample_fields *sample)
{
    if (fields & PERF_SAMPLE_STACK_USER)
        output_printf(out, "... ustack: size %u, offset 0x%x\n", sample->user_stack_size, sample->user_stack_offset);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
        output_printf(out, "... weight: %" PRIu64 ",0x%x,0x%x\n", sample->weight, sample->instruction_latency,
                      sample->weight3);
    else if (fields & PERF_SAMPLE_WEIGHT)
        output_printf(out, "... weight: %" PRIu64 "\n", sample->weight);
    if (fields & PERF_SAMPLE_DATA_SRC)
        output_printf(out, " . data_src: 0x%" PRIx64 "\n", sample->data_source);
    if (fields & PERF_SAMPLE_PHYS_ADDR)
        output_printf(out, " .. phys_addr: 0x%" PRIx64 "\n", sample->physical_address);
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
        write_page_size(out, "data", sample->data_page_size);
    if (fields & PERF_SAMPLE_CODE_PAGE_SIZE)
        write_page_size(out, "code", sample->code_page_size);
    if (fields & PERF_SAMPLE_TRANSACTION)
        output_printf(out, "... transaction: %" PRIx64 "\n", sample->transaction);
}

static void write_counters(struct output *out, const struct event *event, const struct sample_fields *sample)
{
    uint64_t format = event->attr.read_format;
    output_text(out, "... sample_read:\n");
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        output_printf(out, "...... time enabled %016" PRIx64 "\n", sample->time_enabled);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        output_printf(out, "...... time running %016" PRIx64 "\n", sample->time_running);
    if (format & PERF_FORMAT_GROUP)
        output_printf(out, ".... group nr %u\n", sample->counter_count);
    for (size_t i = 0; i < sample->counter_count; i++) {
        struct counter_value counter = sample_counter(event, sample, i);
        output_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64, counter.id, counter.value);
        if (format & PERF_FORMAT_LOST)
            output_printf(out, ", lost %" PRIu64, counter.lost);
        output_char(out, '\n');
    }
}

void dump_sample(struct output *out, const struct recording *recording, const struct event *event,
                 const struct record *record, const struct sample_fields *sample, bool is_whole)
{
    if (record->size < event->layout.fixed_size)
        return;
    output_printf(out, "(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64 "\n", record->misc,
                  sample->pid, sample->tid, sample->ip, sample->period, sample->addr);
    bool are_calls = event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    if (sample->callchain && sample->branches && are_calls)
        write_joined_chain(out, sample);
    if (sample->callchain)
        dump_call_chain(out, sample->callchain, sample->callchain_size);
    if (sample->branches)
        write_branches(out, recording, are_calls, sample);
    write_registers(out, recording, "user", &sample->user_registers);
    write_registers(out, recording, "intr", &sample->interrupt_registers);
    if (!is_whole)
        return;
    write_numbers(out, event->attr.sample_type, sample);
    if (event->attr.sample_type & PERF_SAMPLE_READ)
        write_counters(out, event, sample);
}
