/* Who ran, and where: threads, processors and containers. */
#include <inttypes.h>

#include "perfdata/features.h"
#include "view/report/keys/cells.h"

#define TID_WIDTH 8 /* with its colon */

/* perf sizes the columns of commands and threads by the last name that a thread had. */

static struct cell identify_with_comm(const struct key_source *source)
{
    return (struct cell){source->captured, {source->last_comm}};
}

static struct key_value capture_comm(const struct observation *observation)
{
    return (struct key_value){observation->sample->thread.comm};
}

static size_t comm_width(const struct cell *cell)
{
    return strlen(cell->detail.object);
}

static struct key_value capture_tid(const struct observation *observation)
{
    return number_value((uint32_t)observation->sample->fields.tid);
}

static struct key_value capture_pid(const struct observation *observation)
{
    return number_value((uint32_t)observation->sample->fields.pid);
}

/* A process is called as its first thread is. */
static struct cell identify_process(const struct key_source *source)
{
    int32_t pid = (int32_t)source->captured.number;
    const char *comm = timeline_thread(profile_timeline(source->order->profile), pid, pid, UINT64_MAX - 1).last_comm;
    return (struct cell){source->captured, {comm ? comm : source->last_comm}};
}

static size_t thread_width(const struct cell *cell)
{
    return TID_WIDTH + comm_width(cell);
}

static void print_thread(const struct cell *cell, size_t width, struct output *out)
{
    output_signed(out, (int32_t)cell->identity.number, TID_WIDTH - 1);
    output_char(out, ':');
    print_fitted(cell->detail.object, width > TID_WIDTH ? width - TID_WIDTH : 0, out);
}

static struct key_value capture_cpu(const struct observation *observation)
{
    return number_value((uint32_t)observation->sample->fields.cpu);
}

static void print_cpu(const struct cell *cell, size_t width, struct output *out)
{
    output_printf(out, "%.*d", (int)width, (int32_t)cell->identity.number);
}

static struct cell identify_socket(const struct key_source *source)
{
    const struct features *features = profile_recording(source->order->profile)->features;
    uint64_t cpu = source->captured.number;
    int32_t socket = cpu < features->cpu_places.count ? features->cpu_places.items[cpu].socket : -1;
    return (struct cell){number_value((uint32_t)socket)};
}

static void print_socket(const struct cell *cell, size_t width, struct output *out)
{
    output_printf(out, "%*.*d", (int)width, (int)width - 3, (int32_t)cell->identity.number);
}

static const struct containers *containers_of(const struct sort_order *order)
{
    return timeline_containers(profile_timeline(order->profile));
}

static struct key_value capture_cgroup(const struct observation *observation)
{
    return number_value(observation->sample->fields.cgroup);
}

static struct cell identify_cgroup(const struct key_source *source)
{
    uint64_t id = source->captured.number;
    const char *path = containers_cgroup_path(containers_of(source->order), id);
    return (struct cell){{!id ? "N/A" : path ? path : "unknown", id}};
}

static struct key_value capture_namespace(const struct observation *observation)
{
    const struct sample *sample = observation->sample;
    return (struct key_value){
        containers_cgroup_namespace(containers_of(observation->order), sample->fields.tid, sample_moment(sample))};
}

static struct cell identify_namespace(const struct key_source *source)
{
    const struct namespace_id *known = source->captured.object;
    struct namespace_id id = known ? *known : (struct namespace_id){0};
    output_printf(begin_text(source), "%" PRIu64 "/0x%" PRIx64, id.device, id.inode);
    struct cell cell = text_cell(source);
    cell.identity.number = id.inode;
    return cell;
}

static const struct cell_format comm_format = {compare_texts, comm_width, print_text};
static const struct cell_format thread_format = {compare_numbers, thread_width, print_thread};
static const struct cell_format cpu_format = {compare_numbers, NULL, print_cpu};
static const struct cell_format socket_format = {compare_numbers, NULL, print_socket};
static const struct cell_format cgroup_format = {compare_numbers, text_width, print_unpadded};
static const struct cell_format namespace_format = {compare_numbers_downward, text_width, print_unpadded};

const struct sort_key thread_keys[] = {
    {"pid", "    Pid:Command", capture_tid, identify_with_comm, &thread_format, KEY_IS_STEADY | KEY_IS_PURE},
    {"comm", "Command", capture_comm, identify_with_comm, &comm_format, KEY_IS_STEADY | KEY_IS_PURE},
    {"tid", "    Tid:Command", capture_tid, identify_with_comm, &thread_format, KEY_IS_STEADY | KEY_IS_PURE},
    {"tgid", "   Tgid:Command", capture_pid, identify_process, &thread_format, KEY_IS_STEADY | KEY_IS_PURE},
    {"cpu", "CPU", capture_cpu, identify_captured, &cpu_format, KEY_IS_STEADY | KEY_IS_PURE},
    {"socket", "Socket", capture_cpu, identify_socket, &socket_format, KEY_IS_STEADY},
    {"cgroup", "Cgroup", capture_cgroup, identify_cgroup, &cgroup_format, KEY_IS_STEADY},
    {"cgroup_id", "cgroup id (dev/inode)", capture_namespace, identify_namespace, &namespace_format},
    {0},
};
