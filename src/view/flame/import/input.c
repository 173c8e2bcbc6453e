#include "view/flame/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/growth.h"
#include "base/text.h"
#include "view/export/pprof_file.h"

/* Every recording has a zero byte this early, in the size of its header. So have programs and archives. */
enum {
    TELLING_BYTES = 16,
    PPROF_TELLING_BYTES = 64
};

static struct error *recognise(struct flame_input *input)
{
    TRY(decoder_add_gzip(&input->decoder));
    TRY(decoder_add_utf16(&input->decoder));
    TRY(decoder_fill(input->decoder, PPROF_TELLING_BYTES));
    const struct stream *window = &input->decoder->window;
    size_t size = min_u64(stream_size(window), TELLING_BYTES);
    input->is_pprof = pprof_file_is_likely(window->at, stream_size(window));
    input->is_text = !input->is_pprof && size && !memchr(window->at, 0, size);
    return NULL;
}

/* Replaces the input by a file in memory that holds it decoded. */
static struct error *unpack(struct flame_input *input)
{
    AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
    struct stream *window = &input->decoder->window;
    int failure = fd < 0 ? errno : 0;
    while (!failure && stream_size(window)) {
        failure = file_write_all(fd, window->at, stream_size(window));
        stream_consume(window, stream_size(window));
        TRY(growth_check_held(window->offset, input->decoder->source->window.offset));
        TRY(decoder_fill(input->decoder, 1));
    }
    if (!failure && (lseek(fd, 0, SEEK_SET) != 0 || dup3(fd, input->fd, O_CLOEXEC) < 0))
        failure = errno;
    if (failure)
        return error_system(failure, "it cannot be unpacked in memory");
    decoder_free(input->decoder);
    input->decoder = decoder_new(input->fd);
    return NULL;
}

static struct error *examine(struct flame_input *input)
{
    off_t start = lseek(input->fd, 0, SEEK_CUR);
    input->decoder = decoder_new(input->fd);
    TRY(recognise(input));
    if (input->is_text || input->is_pprof)
        return NULL;
    if (input->decoder->source)
        TRY(unpack(input));
    else if (start >= 0 && lseek(input->fd, start, SEEK_SET) == start)
        return NULL;
    input->recording = &input->decoder->window;
    return NULL;
}

struct error *flame_input_open(struct flame_input *input, const char *path)
{
    bool is_standard_input = text_equals(path, "-");
    *input = (struct flame_input){
        .name = is_standard_input ? xstrdup("standard input") : xasprintf("'%s'", path),
        .fd = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
    };
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0 || S_ISDIR(status.st_mode) || isatty(input->fd))
        return NULL;
    return error_wrap(examine(input), "cannot read %s", input->name);
}

void flame_input_close(struct flame_input *input)
{
    if (input->name && input->fd >= 0)
        close(input->fd);
    decoder_free(input->decoder);
    free(input->name);
}
