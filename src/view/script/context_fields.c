/* The fields that say who, where and when. */
#include "perfdata/features.h"
#include "trace/sink.h"
#include "view/script/line.h"

enum {
    WIDEST_COLUMN = 16
};

static void write_id(struct output *out, int32_t id, char next)
{
    output_signed(out, id, 7);
    output_char(out, next);
}

/* NULL for a record of the host. */
static const struct event_place *guest_place(const struct line *line)
{
    const struct recording *recording = profile_recording(line->profile);
    struct line_history *history = line->history;
    for (; history->known_places < recording->event_places.count; history->known_places++)
        map_set_number(&history->places, recording->event_places.items[history->known_places].id,
                       history->known_places + 1);
    size_t number = map_get(&history->places, line->fields->id).number;
    const struct event_place *place = number ? &recording->event_places.items[number - 1] : NULL;
    return place && place->machine_pid ? place : NULL;
}

void print_machine(const struct line *line)
{
    const struct event_place *place = guest_place(line);
    if (place)
        output_printf(line->out, "VM:%5d ", (int)place->machine_pid);
}

void print_virtual_cpu(const struct line *line)
{
    const struct event_place *place = guest_place(line);
    if (place)
        output_printf(line->out, "VCPU:%03d ", (int)place->vcpu);
}

void print_comm(const struct line *line)
{
    size_t size = strlen(line->comm);
    size_t width = line->layout->has_call_chain ? size : max_u64(size, WIDEST_COLUMN);
    char *start = output_reserve(line->out, size + WIDEST_COLUMN + 1);
    memset(start, ' ', WIDEST_COLUMN);
    memcpy(start + width - size, line->comm, size);
    start[width] = ' ';
    line->out->size += width + 1;
}

void print_pid(const struct line *line)
{
    write_id(line->out, line->fields->pid, line->layout->fields & FIELD(TID) ? '/' : ' ');
}

void print_tid(const struct line *line)
{
    if (line->layout->fields & FIELD(PID)) {
        output_signed(line->out, line->fields->tid, -7);
        output_char(line->out, ' ');
    } else {
        write_id(line->out, line->fields->tid, ' ');
    }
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
    bool is_decoded = line->sample && line->record->misc & SAMPLE_MISC_HAS_DETAIL;
    const char *mode = is_decoded ? "" : mode_letter(line->record);
    output_text(line->out, mode);
    output_padded(line->out, detail_letters(line->record), (int)strlen(mode) - 6);
}

void print_time_of_day(const struct line *line)
{
    const struct features *features = profile_recording(line->profile)->features;
    uint64_t time = features->clock.wall_ns + (line->fields->time - features->clock.clock_ns);
    time_t seconds = (time_t)(time / NANOSECONDS_PER_SECOND);
    struct tm parts;
    char date[sizeof "2000-01-01 00:00:00."];
    if (localtime_r(&seconds, &parts))
        output_bytes(line->out, date, strftime(date, sizeof date, "%F %T.", &parts));
    uint64_t fraction = time % NANOSECONDS_PER_SECOND;
    output_zero_padded(line->out, line->options->nanoseconds ? fraction : fraction / 1000,
                       line->options->nanoseconds ? 9 : 6);
    output_char(line->out, ' ');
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
    uint64_t time = time_to_show(line);
    size_t size = fraction_size(line->options->nanoseconds);
    output_unsigned(line->out, time / NANOSECONDS_PER_SECOND, 5);
    output_char(line->out, '.');
    store_fraction(output_reserve(line->out, size), time % NANOSECONDS_PER_SECOND, line->options->nanoseconds);
    line->out->size += size;
}

void print_period(const struct line *line)
{
    output_unsigned(line->out, line->fields->period, PERIOD_WIDTH);
    output_char(line->out, ' ');
}

void print_event(const struct line *line)
{
    output_bytes(line->out, line->layout->event_label.data, line->layout->event_label.size);
}

void print_context(const struct line *line)
{
    for (size_t i = 0; i < line->layout->context_printer_count; i++)
        line->layout->printers[i](line);
}

void print_new_head(const struct line *sample_line, const struct brief *sample)
{
    const struct sample_fields fields = {
        .time = sample->time, .period = sample->period, .pid = sample->pid, .tid = sample->tid, .cpu = sample->cpu};
    struct line line = *sample_line;
    line.fields = &fields;
    line.comm = sample->comm;
    const struct layout *layout = line.layout;
    bool in_nanoseconds = line.options->nanoseconds;
    size_t start = line.out->size;
    print_context(&line);
    size_t fraction_offset = line.out->size - start - fraction_size(in_nanoseconds);
    for (size_t i = layout->context_printer_count; i < layout->head_printer_count; i++)
        layout->printers[i](&line);
    size_t size = line.out->size - start;
    if (size > LONGEST_KNOWN_HEAD)
        return;
    struct known_head *head = head_slot(layout->heads, sample);
    *head = (struct known_head){
        .comm = sample->comm,
        .second = sample->time - sample->time % NANOSECONDS_PER_SECOND,
        .period = sample->period,
        .pid = sample->pid,
        .tid = sample->tid,
        .cpu = sample->cpu,
        .size = (uint8_t)size,
        .fraction_offset = (uint8_t)fraction_offset,
        .has_period = layout->fields & FIELD(PERIOD),
        .in_nanoseconds = in_nanoseconds,
    };
    memcpy(head->bytes, line.out->data + start, size);
}

void print_cgroup(const struct line *line)
{
    const struct containers *containers = timeline_containers(profile_timeline(line->profile));
    const char *path = containers_cgroup_path(containers, line->fields->cgroup);
    output_char(line->out, ' ');
    output_text(line->out, path ? path : "unknown");
}
