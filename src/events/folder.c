#include "events/folder.h"

#include <dirent.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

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
    vec_sort(&names, compare_names);
    return names;
}
