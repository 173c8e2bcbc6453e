#include "capture/bpf/query.h"

#include <sys/syscall.h>

#include "base/file.h"
#include "perfdata/bpf_program.h"
#include "perfdata/encode.h"

/* perf refuses one that is larger than it knows. */
#define STORED_INFO_SIZE 232

struct array_place {
    enum bpf_array array;
    __u64 *pointer;
    uint64_t size;
};

static int ask(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

/* The kernel refuses a request with stray bytes, and an initializer need not clear all of a union. */
static int ask_about_id(enum bpf_cmd command, uint32_t id, union bpf_attr *attr)
{
    memset(attr, 0, sizeof *attr);
    attr->start_id = id;
    return ask(command, attr);
}

static int open_by_id(enum bpf_cmd command, uint32_t id)
{
    union bpf_attr attr;
    return ask_about_id(command, id, &attr);
}

static bool read_info(int fd, void *info, size_t size)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.info.bpf_fd = (uint32_t)fd;
    attr.info.info_len = (uint32_t)size;
    attr.info.info = (uintptr_t)info;
    return fd >= 0 && ask(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
}

uint32_t bpf_query_next(uint32_t id)
{
    union bpf_attr attr;
    return ask_about_id(BPF_PROG_GET_NEXT_ID, id, &attr) == 0 ? attr.next_id : 0;
}

static void encode_program(const struct bpf_prog_info *info, uint64_t stored_arrays, const void *data, size_t size,
                           struct output *out)
{
    size_t info_size = min_u64(sizeof *info, STORED_INFO_SIZE);
    encode_u32(out, (uint32_t)info_size);
    encode_u32(out, (uint32_t)size);
    encode_u64(out, stored_arrays);
    output_bytes(out, info, info_size);
    output_bytes(out, data, size);
}

/* The first question gives the sizes of the arrays, and the second fills them. */
bool bpf_query_program(uint32_t id, struct bpf_prog_info *info, struct output *out)
{
    AUTO_CLOSE int fd = open_by_id(BPF_PROG_GET_FD_BY_ID, id);
    memset(info, 0, sizeof *info);
    if (!read_info(fd, info, sizeof *info))
        return false;
    info->xlated_prog_len = info->nr_map_ids = 0;
    const struct array_place places[] = {
        {STORED_CODE, &info->jited_prog_insns, info->jited_prog_len},
        {STORED_ADDRESSES, &info->jited_ksyms, info->nr_jited_ksyms * sizeof(uint64_t)},
        {STORED_SIZES, &info->jited_func_lens, info->nr_jited_func_lens * sizeof(uint32_t)},
        {STORED_FUNCTIONS, &info->func_info, (uint64_t)info->nr_func_info * info->func_info_rec_size},
        {STORED_LINES, &info->line_info, (uint64_t)info->nr_line_info * info->line_info_rec_size},
        {STORED_LINE_ADDRESSES, &info->jited_line_info,
         (uint64_t)info->nr_jited_line_info * info->jited_line_info_rec_size},
        {STORED_TAGS, &info->prog_tags, (uint64_t)info->nr_prog_tags * BPF_TAG_SIZE},
    };
    size_t size = 0;
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        *places[i].pointer = size;
        size += align_up(places[i].size, sizeof(uint64_t));
    }
    AUTO_FREE uint8_t *data = xcalloc(size + 1, 1);
    uint64_t stored_arrays = 0;
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        *places[i].pointer += (uintptr_t)data;
        stored_arrays |= UINT64_C(1) << places[i].array;
    }
    if (!read_info(fd, info, sizeof *info))
        return false;
    /* The kernel clears the pointer of an array that it will not show, as under kernel.kptr_restrict=2. */
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        if (!*places[i].pointer)
            return false;
        *places[i].pointer -= (uintptr_t)data;
    }
    encode_program(info, stored_arrays, data, size, out);
    return true;
}

void bpf_query_btf(uint32_t id, struct output *out)
{
    AUTO_CLOSE int fd = open_by_id(BPF_BTF_GET_FD_BY_ID, id);
    struct bpf_btf_info info;
    memset(&info, 0, sizeof info);
    if (!read_info(fd, &info, sizeof info))
        return;
    info.btf = (uintptr_t)output_reserve(out, info.btf_size);
    info.name_len = 0;
    if (read_info(fd, &info, sizeof info))
        out->size += info.btf_size;
}
