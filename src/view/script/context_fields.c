/* The fields that say who, where and when. */
#include "view/script/line.h"

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

void print_comm(const struct line *line)
{
    output_padded(line->out, line->comm, line->layout->has_call_chain ? 0 : 16);
    output_char(line->out, ' ');
}

void print_pid(const struct line *line)
{
    output_signed(line->out, line->fields->pid, 7);
    output_char(line->out, line->layout->fields & FIELD(TID) ? '/' : ' ');
}

void print_tid(const struct line *line)
{
    output_signed(line->out, line->fields->tid, line->layout->fields & FIELD(PID) ? -7 : 7);
    output_char(line->out, ' ');
}

void print_cpu(const struct line *line)
{
    int64_t cpu = line->fields->cpu;
    output_text(line->out, cpu < 0 ? "[-" : "[");
    output_zero_padded(line->out, (uint64_t)llabs(cpu), cpu < 0 ? 2 : 3);
    output_text(line->out, "] ");
}

static const char *mode_letter(const struct record *record)
{
    static const char *const letters[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {"", "K", "U", "H", "G", "g", "", ""};
    return letters[record_cpumode(record)];
}

/* One bit of `misc` means something else in each type of record. */
static const char *detail_letters(const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return record->misc & PERF_RECORD_MISC_MMAP_DATA ? "M" : "";
    case PERF_RECORD_COMM:
        return record->misc & PERF_RECORD_MISC_COMM_EXEC ? "E" : "";
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
            return "";
        return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
    default:
        return "";
    }
}

void print_misc(const struct line *line)
{
    const char *mode = mode_letter(line->record);
    output_text(line->out, mode);
    output_padded(line->out, detail_letters(line->record), (int)strlen(mode) - 6);
}

static uint64_t time_to_show(const struct line *line)
{
    uint64_t time = line->fields->time;
    if (line->options->time_origin == TIME_FROM_BOOT)
        return time;
    uint64_t origin = line->history->origin ? line->history->origin : time;
    line->history->origin = line->options->time_origin == TIME_FROM_FIRST_SAMPLE ? origin : time;
    return time - origin;
}

void print_time(const struct line *line)
{
    uint64_t time = time_to_show(line), fraction = time % NANOSECONDS_PER_SECOND;
    output_unsigned(line->out, time / NANOSECONDS_PER_SECOND, 5);
    output_char(line->out, '.');
    if (line->options->nanoseconds)
        output_zero_padded(line->out, fraction, 9);
    else
        output_zero_padded(line->out, fraction / 1000, 6);
    output_text(line->out, ": ");
}

void print_period(const struct line *line)
{
    output_unsigned(line->out, line->fields->period, 10);
    output_char(line->out, ' ');
}

void print_event(const struct line *line)
{
    output_bytes(line->out, line->layout->event_label.data, line->layout->event_label.size);
}
