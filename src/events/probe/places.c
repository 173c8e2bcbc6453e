#include "events/probe/places.h"

#include "events/probe/boundary.h"
#include "events/probe/entries.h"
#include "events/probe/names.h"

static struct error *add_markers(const struct probe_image *image, const char *name, probe_places *out)
{
    AUTO_VEC sdt_markers markers = {0};
    TRY(probe_image_find_markers(image, name, &markers));
    vec_foreach (marker, &markers) {
        struct probe_place place = {0};
        TRY(probe_image_offset(image, marker->address, &place.offset));
        if (marker->semaphore)
            TRY(probe_image_offset(image, marker->semaphore, &place.semaphore_offset));
        vec_push(out, place);
    }
    return NULL;
}

static struct error *add_functions(const struct probe_image *image, const char *name, uint64_t offset,
                                   const struct notifier *notifier, probe_places *out)
{
    AUTO_VEC probe_symbols functions = {0};
    TRY(probe_image_find(image, name, &functions));
    vec_foreach (function, &functions) {
        if (function_forwards(image, *function, name))
            continue;
        uint64_t address =
            offset ? (*function)->address + offset : entry_after_stack_check(image, (*function)->address);
        TRY(check_function_offset(image, (*function)->address, offset));
        if (!offset)
            warn_of_loop(image, address, notifier);
        struct probe_place place = {0};
        TRY(probe_image_offset(image, address, &place.offset));
        vec_push(out, place);
    }
    return NULL;
}

struct error *probe_find_places(const char *path, const char *name, uint64_t offset, const struct notifier *notifier,
                                probe_places *out)
{
    const struct search_options defaults = {0};
    CLEANUP(probe_image_close) struct probe_image image = {0};
    TRY(probe_image_open(&image, "", path, &defaults));
    if (!is_marker_name(name))
        return add_functions(&image, name, offset, notifier, out);
    return offset ? error_new("a marker takes no offset") : add_markers(&image, name, out);
}
