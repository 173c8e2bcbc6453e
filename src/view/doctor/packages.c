#include "view/doctor/packages.h"

#include <dirent.h>
#include <fnmatch.h>

#include "base/disarmed.h"
#include "base/file.h"
#include "base/text.h"

#define DPKG_LISTS "/var/lib/dpkg/info"

enum {
    RELEASE_SIZE_LIMIT = 1 << 16,
    LIST_SIZE_LIMIT = 64 << 20
};

DEFINE_CLEANUP(DIR *, closedir)

static bool exists(const char *root, const char *path)
{
    AUTO_FREE char *whole = xasprintf("%s%s", root, path);
    return access(whole, F_OK) == 0;
}

/* A variable of os-release(5) whose value is one word, or "". */
static const char *release_word(struct packages *packages, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/etc/os-release", packages->root);
    AUTO_FREE char *text = NULL;
    CLEANUP(error_freep) struct error *error = file_read(path, RELEASE_SIZE_LIMIT, &text, NULL);
    for (char *rest = error ? NULL : text; rest;) {
        char *value = strsep(&rest, "\n");
        if (text_equals(strsep(&value, "="), name) && value) {
            value += strspn(value, "\"'");
            return arena_copy(&packages->arena, value, strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789._-"));
        }
    }
    return "";
}

static const char *debuginfod_of(const char *distribution)
{
    static const struct {
        const char *pattern, *server;
    } servers[] = {
        {"debian", "https://debuginfod.debian.net"},        {"ubuntu", "https://debuginfod.ubuntu.com"},
        {"fedora", "https://debuginfod.fedoraproject.org"}, {"centos", "https://debuginfod.centos.org"},
        {"opensuse*", "https://debuginfod.opensuse.org"},   {"arch", "https://debuginfod.archlinux.org"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
        if (fnmatch(servers[i].pattern, distribution, 0) == 0)
            return servers[i].server;
    return NULL;
}

struct packages packages_open(const char *root)
{
    struct packages packages = {.root = root};
    if (exists(root, DPKG_LISTS))
        packages.system = PACKAGES_DPKG;
    else if (exists(root, "/var/lib/rpm") || exists(root, "/usr/lib/sysimage/rpm"))
        packages.system = PACKAGES_RPM;

    const char *distribution = release_word(&packages, "ID"), *codename = release_word(&packages, "VERSION_CODENAME");
    packages.debuginfod = debuginfod_of(distribution);
    if (*codename && text_equals(distribution, "debian"))
        packages.debug_archive =
            arena_printf(&packages.arena, "deb http://deb.debian.org/debian-debug %s-debug main", codename);
    else if (*codename && text_equals(distribution, "ubuntu"))
        packages.debug_archive =
            arena_printf(&packages.arena, "deb http://ddebs.ubuntu.com %s main universe", codename);
    return packages;
}

void packages_close(struct packages *packages)
{
    arena_free(&packages->arena);
}

/* A package's symbols are in NAME-dbgsym, but for the few whose maintainers build a package by hand. */
static const char *debug_package_of(struct arena *arena, const char *package)
{
    static const struct {
        const char *pattern;
        const char *cut_at; /* the name ends before this, if it has it */
        const char *suffix;
    } by_hand[] = {
        {"libc6", NULL, "-dbg"},
        {"python3.+([0-9])?(-minimal)", "-", "-dbg"},
        {"libpython3.+([0-9])?(-minimal|-stdlib)", "-", "-dbg"},
        {"openjdk-+([0-9])-j@(re|dk)?(-headless)", "-j", "-dbg"},
        {"perl?(-base)", "-", "-debug"},
        {"@(binutils-*|libbinutils|libctf0|libctf-nobfd0)", NULL, "-dbg"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(by_hand); i++) {
        if (fnmatch(by_hand[i].pattern, package, FNM_EXTMATCH) != 0)
            continue;
        const char *cut = by_hand[i].cut_at ? strstr(package, by_hand[i].cut_at) : NULL;
        return arena_printf(arena, "%.*s%s", (int)(cut ? (size_t)(cut - package) : strlen(package)), package,
                            by_hand[i].suffix);
    }
    return arena_printf(arena, "%s-dbgsym", package);
}

/* /lib and /bin are links into /usr, and a package may list its files under either name. */
static const char *without_usr(const char *path)
{
    return text_starts_with(path, "/usr/") ? path + strlen("/usr") : path;
}

/* A list is called PACKAGE.list or PACKAGE:ARCHITECTURE.list. */
static const char *debug_package_of_list(struct arena *arena, const char *list)
{
    AUTO_FREE char *package =
        text_disarmed(xstrndup(list, min_u64(strcspn(list, ":"), strlen(list) - strlen(".list"))));
    return debug_package_of(arena, package);
}

void packages_find_debug(struct packages *packages, const char *const *paths, size_t count, const char **found)
{
    AUTO_FREE char *folder = xasprintf("%s" DPKG_LISTS, packages->root);
    CLEANUP(closedirp) DIR *lists = opendir(folder);
    for (const struct dirent *entry; lists && (entry = readdir(lists));) {
        if (!text_ends_with(entry->d_name, ".list"))
            continue;
        AUTO_FREE char *list = xasprintf("%s/%s", folder, entry->d_name);
        AUTO_FREE char *text = NULL;
        CLEANUP(error_freep) struct error *error = file_read(list, LIST_SIZE_LIMIT, &text, NULL);
        for (char *rest = error ? NULL : text; rest;) {
            const char *listed = without_usr(strsep(&rest, "\n"));
            for (size_t i = 0; i < count; i++)
                if (paths[i] && text_equals(listed, without_usr(paths[i])))
                    found[i] = debug_package_of_list(&packages->arena, entry->d_name);
        }
    }
}
