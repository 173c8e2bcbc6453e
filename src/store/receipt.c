#include "store/receipt.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"

#define VERSION "sear-receipt-1"

enum {
    KEPT_SECONDS = 7 * 24 * 3600,
    LINE_SIZE = 128 /* always, so that one write replaces it */
};

/* NULL if the user has no home. */
static char *folder_path(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return xasprintf("%s/sear/pushed", state);
    return home && *home ? xasprintf("%s/.local/state/sear/pushed", home) : NULL;
}

static bool parse(struct receipt *receipt, char *line)
{
    const char *words[5];
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (!(words[i] = strsep(&line, " ")))
            return false;
    snprintf(receipt->content.text, sizeof receipt->content.text, "%s", words[2]);
    receipt->is_in_doubt = text_equals(words[4], "doubt");
    receipt->is_complete = text_equals(words[4], "complete");
    return text_equals(words[0], VERSION) && text_to_u64(words[1], &receipt->start_ns) &&
           text_to_u64(words[3], &receipt->accepted);
}

struct error *receipt_open(struct receipt *receipt, const char *destination, const struct digest *piece)
{
    *receipt = (struct receipt){.fd = -1};
    AUTO_FREE char *folder = folder_path();
    if (!folder)
        return error_hint(error_new("there is no place to note what has been sent"), "Set HOME or XDG_STATE_HOME.");
    TRY(error_hint(file_make_directories(folder, S_IRWXU), "sear notes there what it has sent. Set XDG_STATE_HOME."));
    AUTO_FREE char *path = xasprintf("%s/%s-%s", folder, piece->text, digest_of(destination, strlen(destination)).text);
    receipt->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    char line[LINE_SIZE + 1] = {0};
    if (receipt->fd < 0 || flock(receipt->fd, LOCK_EX) != 0 || read(receipt->fd, line, LINE_SIZE) < 0)
        return error_system(errno, "cannot use '%s'", path);
    futimens(receipt->fd, NULL);
    if (*line && !parse(receipt, line))
        return error_hint(error_new("'%s' is damaged", path), "Remove it to send the piece again.");
    return NULL;
}

struct error *receipt_save(const struct receipt *receipt)
{
    const char *state = receipt->is_complete ? "complete" : receipt->is_in_doubt ? "doubt" : "partial";
    AUTO_FREE char *words = xasprintf(VERSION " %" PRIu64 " %s %" PRIu64 " %s", receipt->start_ns,
                                      receipt->content.text, receipt->accepted, state);
    AUTO_FREE char *line = xasprintf("%-*s\n", LINE_SIZE - 1, words);
    if (pwrite(receipt->fd, line, LINE_SIZE, 0) != LINE_SIZE || fdatasync(receipt->fd) != 0)
        return error_system(errno, "cannot note what has been sent");
    return NULL;
}

void receipt_close(struct receipt *receipt)
{
    close_at_exit_of_scope(&receipt->fd);
}

void receipts_expire(void)
{
    AUTO_FREE char *path = folder_path();
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder)
        return;
    time_t oldest = time(NULL) - KEPT_SECONDS;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mtime < oldest)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}
