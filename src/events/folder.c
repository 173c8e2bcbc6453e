#include "events/folder.h"
#include "base/text.h"

#include <dirent.h>

folder_names folder_list_unsorted(const char *path, struct arena *arena)
{
    folder_names names = {0};
    DIR *folder = opendir(path);
    if (!folder)
        return names;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            vec_push(&names, arena_strdup(arena, entry->d_name));
    closedir(folder);
    return names;
}

folder_names folder_list(const char *path, struct arena *arena)
{
    folder_names names = folder_list_unsorted(path, arena);
    vec_sort(&names, text_compare_items);
    return names;
}
