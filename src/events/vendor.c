#include "events/vendor.h"

#include <strings.h>

#include "base/intern.h"
#include "base/text.h"
#include "events/vendor/folder.h"
#include "events/vendor/tables.h"

struct known_pmu {
    const char *name;
    struct vendor_events events;
};

struct vendor_catalog {
    const char *folder;
    VEC(struct known_pmu) pmus;
    struct arena arena;
};

struct vendor_catalog *vendor_catalog_new(const char *folder)
{
    struct vendor_catalog *catalog = xcalloc(1, sizeof *catalog);
    const char *overriding = getenv("SEAR_PMU_EVENTS");
    if (overriding)
        folder = overriding;
    if (folder && *folder)
        catalog->folder = arena_strdup(&catalog->arena, folder);
    return catalog;
}

void vendor_catalog_free(struct vendor_catalog *catalog)
{
    if (!catalog)
        return;
    vec_free(&catalog->pmus);
    arena_free(&catalog->arena);
    free(catalog);
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct vendor_event *)a)->name, ((const struct vendor_event *)b)->name);
}

/* Of several events with one name, the first stays. */
static struct vendor_events settle(const struct vendor_request *request)
{
    CLEANUP(intern_free) struct intern_table names = {0};
    struct vendor_event *items = arena_alloc(request->arena, (request->events.count + 1) * sizeof *items);
    size_t count = 0;
    vec_foreach (event, &request->events) {
        if (!intern_is_new(&names, event->name, strlen(event->name)))
            continue;
        vendor_encoding_adapt(&event->encoding, event->name);
        event->terms = vendor_encoding_text(&event->encoding, request->arena);
        items[count++] = *event;
    }
    qsort(items, count, sizeof *items, compare_names);
    return (struct vendor_events){items, count};
}

struct error *vendor_catalog_events(struct vendor_catalog *catalog, const char *pmu, unsigned cpu,
                                    struct vendor_events *events)
{
    vec_foreach (known, &catalog->pmus)
        if (text_equals(known->name, pmu)) {
            *events = known->events;
            return NULL;
        }
    AUTO_FREE char *processor = vendor_processor_id(cpu);
    struct vendor_request request = {processor, pmu, &catalog->arena};
    struct error *error = catalog->folder ? vendor_folder_read(catalog->folder, &request) : NULL;
    if (!error) {
        vendor_tables_read(&request);
        *events = settle(&request);
        vec_push(&catalog->pmus, (struct known_pmu){arena_strdup(&catalog->arena, pmu), *events});
    }
    vec_free(&request.events);
    return error;
}

const struct vendor_event *vendor_events_find(const struct vendor_events *events, const char *name)
{
    const struct vendor_event wanted = {.name = name};
    return events->count ? bsearch(&wanted, events->items, events->count, sizeof wanted, compare_names) : NULL;
}
