#include "base/disarmed.h"
#include "base/intern.h"
#include "binary/buildid_cache.h"
#include "binary/buildid_entries.h"
#include "binary/sdt.h"
#include "events/probe/names.h"
#include "view/list/kinds.h"

static void gather_of_file(const struct gathering *gathering, const char *directory, const struct buildid_entry *entry)
{
    AUTO_FREE char *path = buildid_cache_path(directory, &entry->id, "elf");
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    if (path)
        error_free(elf_file_open(path, &file));
    if (!file)
        return;
    struct arena *arena = &gathering->list->arena;
    const char *description = text_disarmed(arena_printf(arena, "In %s", entry->path));
    CLEANUP(intern_free) struct intern_table seen = {0};
    AUTO_VEC sdt_markers markers = sdt_read(file);
    vec_foreach (marker, &markers) {
        const char *name = text_disarmed(arena_printf(arena, MARKER_PREFIX "%s:%s", marker->provider, marker->name));
        if (intern_is_new(&seen, name, strlen(name)))
            gathering_offer(gathering, (struct list_entry){name, "SDT event", .description = description});
    }
}

void gather_markers(const struct gathering *gathering)
{
    AUTO_FREE char *directory = buildid_cache_root(NULL);
    CLEANUP(buildid_entries_free) struct buildid_entries entries = {0};
    if (directory && gathering_wants_pmu(gathering, "tracepoint"))
        buildid_entries_read(&entries, directory);
    vec_foreach (entry, &entries.list)
        gather_of_file(gathering, directory, entry);
}
