#include "capture/bpf/watch.h"

#include <linux/capability.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/sampling/attribute.h"
#include "capture/scribe/stored_events.h"

void bpf_watch_open(bpf_watch *watch, const struct counters *counters, const struct counters_request *request)
{
    struct event *first = counters->recording->events.items[0];
    if (!first->attr.bpf_event || request->sampling->target->kind == TARGET_CPUS ||
        !events_sample_kernel(counters->recording) || !permissions_include(CAP_SYS_ADMIN))
        return;
    union event_attr watcher = attribute_of_tracker(request->sampling, &first->attr);
    struct perf_event_attr *attr = &watcher.attr;
    attribute_drop_tracking(attr);
    attr->ksymbol = attr->bpf_event = true;
    attr->disabled = attr->enable_on_exec = attr->inherit = false;
    attr->read_format = 0;
    vec_foreach (ring, request->rings) {
        int fd = event_open(attr, (struct event_scope){ANY_TASK, ring->cpu}, NO_GROUP);
        if (fd < 0)
            continue;
        vec_push(watch, fd);
        uint64_t id;
        if (ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 &&
            attr->sample_type & PERF_SAMPLE_IDENTIFIER)
            recording_add_event_id(counters->recording, first, id);
    }
}

void bpf_watch_close(bpf_watch *watch)
{
    vec_foreach (fd, watch)
        close(*fd);
    vec_free(watch);
}
