#include "timeline/containers.h"

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/text.h"

struct namespace_version {
    struct namespace_id id;
    uint64_t moment;
    const struct namespace_version *previous;
};

static struct error *add_cgroup(struct containers *containers, struct cursor *in)
{
    uint64_t id = cursor_u64(in);
    char *path = arena_strdup(&containers->arena, cursor_string(in));
    TRY(cursor_error(in, "CGROUP record"));
    text_disarm(path);
    map_set_pointer(&containers->paths, id, path);
    return NULL;
}

static struct error *add_namespaces(struct containers *containers, struct cursor *in, uint64_t moment)
{
    cursor_u32(in); /* the pid */
    uint32_t tid = cursor_u32(in);
    struct namespace_version version = {.moment = moment, .previous = map_get(&containers->namespaces, tid).pointer};
    if (cursor_u64(in) > CGROUP_NS_INDEX) {
        cursor_array(in, CGROUP_NS_INDEX, sizeof(struct namespace_id));
        version.id.device = cursor_u64(in);
        version.id.inode = cursor_u64(in);
    }
    TRY(cursor_error(in, "NAMESPACES record"));
    map_set_pointer(&containers->namespaces, tid, arena_copy(&containers->arena, &version, sizeof version));
    return NULL;
}

struct error *containers_add(struct containers *containers, const struct record *record, uint64_t moment)
{
    struct cursor in = record_body(record);
    return record->type == PERF_RECORD_CGROUP ? add_cgroup(containers, &in) : add_namespaces(containers, &in, moment);
}

void containers_free(struct containers *containers)
{
    map_free(&containers->paths);
    map_free(&containers->namespaces);
    arena_free(&containers->arena);
}

const char *containers_cgroup_path(const struct containers *containers, uint64_t id)
{
    return map_get(&containers->paths, id).pointer;
}

const struct namespace_id *containers_cgroup_namespace(const struct containers *containers, int32_t tid,
                                                       uint64_t moment)
{
    const struct namespace_version *version = map_get(&containers->namespaces, (uint32_t)tid).pointer;
    while (version && version->moment > moment)
        version = version->previous;
    return version ? &version->id : NULL;
}
