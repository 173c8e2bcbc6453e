#include "view/script/sideband.h"

#include "view/record_text.h"

static bool shows_type(const struct shown_records *shown, uint32_t type)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return shown->mmap;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return shown->task;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return shown->context_switch;
    case PERF_RECORD_LOST:
        return shown->lost;
    case PERF_RECORD_NAMESPACES:
        return shown->namespaces;
    case PERF_RECORD_CGROUP:
        return shown->cgroup;
    case PERF_RECORD_KSYMBOL:
        return shown->bpf || shown->text_poke;
    case PERF_RECORD_BPF_EVENT:
        return shown->bpf;
    case PERF_RECORD_TEXT_POKE:
        return shown->text_poke;
    case RECORD_AUXTRACE_ERROR:
        return shown->trace_errors;
    case RECORD_FINISHED_ROUND:
        return shown->round;
    default:
        return false;
    }
}

/* As in perf, the filter on processors is the only one that holds for these records. */
bool sideband_is_shown(const struct script_options *options, const struct other_record *other,
                       const struct profile *profile)
{
    if (!shows_type(&options->shown, other->record.type))
        return false;
    const struct filter on_processors = {.cpus = options->filter->cpus};
    const struct sample stand_in = {.event = other->event, .fields = other->fields};
    return other->fields.cpu < 0 || filter_accepts_moment(&on_processors, profile, &stand_in);
}

struct task_id {
    int32_t pid, tid;
};

/* The thread that a record tells of. Its trailer may name another: the parent, or the tool that wrote it. */
static struct task_id subject_of(const struct other_record *other)
{
    struct cursor in = record_body(&other->record);
    int32_t pid = (int32_t)cursor_u32(&in);
    switch (other->record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_NAMESPACES:
        return (struct task_id){pid, (int32_t)cursor_u32(&in)};
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        cursor_u32(&in); /* the parent's pid */
        return (struct task_id){pid, (int32_t)cursor_u32(&in)};
    default:
        return (struct task_id){other->fields.pid, other->fields.tid};
    }
}

void sideband_print(struct line line, const struct other_record *other)
{
    struct task_id subject = subject_of(other);
    struct sample_fields fields = other->fields;
    if (!other->event->attr.sample_id_all)
        fields = (struct sample_fields){.pid = subject.pid, .tid = subject.tid};
    uint64_t moment = other->moment - (other->record.type == PERF_RECORD_EXIT);
    struct thread_state thread = timeline_thread(profile_timeline(line.profile), subject.pid, subject.tid, moment);
    AUTO_FREE char *nameless = thread.comm ? NULL : xasprintf(":%d", subject.tid);

    line.record = &other->record;
    line.fields = &fields;
    line.comm = thread.comm ? thread.comm : nameless;
    line.kernel_space = thread.kernel_space;
    print_context(&line);
    const struct kernel_namer namer = line_kernel_namer(&line);
    record_text_naming(line.out, &other->record, &namer);
}
