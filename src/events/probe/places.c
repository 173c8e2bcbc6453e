#include "events/probe/places.h"

#include "events/probe/image.h"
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

static struct error *add_functions(const struct probe_image *image, const char *name, probe_places *out)
{
    AUTO_VEC probe_symbols functions = {0};
    TRY(probe_image_find(image, name, &functions));
    vec_foreach (function, &functions) {
        struct probe_place place = {0};
        TRY(probe_image_offset(image, (*function)->address, &place.offset));
        vec_push(out, place);
    }
    return NULL;
}

struct error *probe_find_places(const char *path, const char *name, probe_places *out)
{
    const struct search_options defaults = {0};
    CLEANUP(probe_image_close) struct probe_image image = {0};
    TRY(probe_image_open(&image, "", path, &defaults));
    return (is_marker_name(name) ? add_markers : add_functions)(&image, name, out);
}
