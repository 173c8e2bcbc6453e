#include "binary/objdump.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/output.h"
#include "base/subprocess.h"

enum {
    LARGEST_LISTING = 1 << 30,
    SECTION_COUNT = 3 /* none, the code, the names */
};

struct image {
    const struct elf_file *model;
    struct output bytes;
};

static void put(struct image *image, uint64_t value, unsigned size)
{
    bool is_big_endian = image->model->bytes[EI_DATA] == ELFDATA2MSB;
    for (unsigned i = 0; i < size; i++)
        output_char(&image->bytes, (char)(value >> 8 * (is_big_endian ? size - 1 - i : i)));
}

static void put_word(struct image *image, uint64_t value)
{
    put(image, value, image->model->is_64_bit ? 8 : 4);
}

static void put_section(struct image *image, uint32_t name, const struct elf_section *section)
{
    put(image, name, 4);
    put(image, section->type, 4);
    put_word(image, section->flags);
    put_word(image, section->address);
    put_word(image, section->offset);
    put_word(image, section->size);
    put(image, 0, 8);   /* link and info */
    put_word(image, 0); /* alignment */
    put_word(image, 0); /* entry size */
}

static void write_image(struct image *image, const struct section *code)
{
    static const char names[] = "\0.text\0.shstrtab";
    const struct elf_file *model = image->model;
    size_t header_size = model->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    size_t section_size = model->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    size_t flags_offset = model->is_64_bit ? offsetof(Elf64_Ehdr, e_flags) : offsetof(Elf32_Ehdr, e_flags);
    size_t names_offset = header_size + SECTION_COUNT * section_size;

    output_bytes(&image->bytes, model->bytes, EI_NIDENT);
    put(image, ET_EXEC, 2);
    put(image, model->machine, 2);
    put(image, EV_CURRENT, 4);
    put_word(image, 0); /* entry point */
    put_word(image, 0); /* program headers */
    put_word(image, header_size);
    output_bytes(&image->bytes, model->bytes + flags_offset, 4);
    put(image, header_size, 2);
    put(image, 0, 4); /* size and number of program headers */
    put(image, section_size, 2);
    put(image, SECTION_COUNT, 2);
    put(image, SECTION_COUNT - 1, 2);

    put_section(image, 0, &(struct elf_section){0});
    put_section(image, 1,
                &(struct elf_section){.type = SHT_PROGBITS,
                                      .flags = SHF_ALLOC | SHF_EXECINSTR,
                                      .address = code->address,
                                      .offset = names_offset + sizeof names,
                                      .size = code->size});
    put_section(image, 1 + sizeof ".text",
                &(struct elf_section){.type = SHT_STRTAB, .offset = names_offset, .size = sizeof names});
    output_bytes(&image->bytes, names, sizeof names);
    output_bytes(&image->bytes, code->bytes, code->size);
}

static struct error *read_back(int fd, char **text)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    return file_read(path, LARGEST_LISTING, text, NULL);
}

static struct error *add_complaint(struct error *error, int errors)
{
    AUTO_FREE char *text = NULL;
    error_free(read_back(errors, &text));
    const char *line = text ? text + strspn(text, "\n") : "";
    return *line ? error_hint(error, "It said: %.*s", (int)strcspn(line, "\n"), line) : error;
}

static struct error *run(const char *program, const char *style, int input, char **listing)
{
    AUTO_CLOSE int output = memfd_create("listing", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("complaints", MFD_CLOEXEC);
    if (output < 0 || errors < 0)
        return error_system(errno, "cannot make a file for objdump's output");
    const char *argv[] = {program, "-d", "-z", "--no-show-raw-insn", "/proc/self/fd/0", style ? "-M" : NULL,
                          style,   NULL};
    struct error *error = subprocess_run(&(struct subprocess){argv, input, output, errors});
    return error ? add_complaint(error, errors) : read_back(output, listing);
}

/* The GNU name of the tools for a machine other than this one, or NULL. */
static const char *foreign_target(const struct elf_file *file)
{
    static const struct {
        uint16_t machine;
        enum arch native_on;
        const char *target;
    } targets[] = {
        {EM_X86_64, ARCH_X86_64, "x86_64-linux-gnu"},  {EM_386, ARCH_X86_64, "x86_64-linux-gnu"},
        {EM_AARCH64, ARCH_ARM64, "aarch64-linux-gnu"}, {EM_ARM, ARCH_ARM64, "arm-linux-gnueabihf"},
        {EM_RISCV, ARCH_OTHER, "riscv64-linux-gnu"},   {EM_PPC64, ARCH_OTHER, "powerpc64le-linux-gnu"},
        {EM_S390, ARCH_OTHER, "s390x-linux-gnu"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
        if (targets[i].machine == file->machine && targets[i].native_on != ARCH_HOST)
            return targets[i].target;
    return NULL;
}

/* Without the cross objdump, one that knows many machines may serve. */
static struct error *run_foreign(const char *target, const char *style, int input, char **listing)
{
    AUTO_FREE char *program = xasprintf("%s-objdump", target);
    CLEANUP(error_freep) struct error *error = run(program, style, input, listing);
    if (!error || error->number != ENOENT)
        return TAKE(error);
    static const char *const substitutes[] = {"objdump", "llvm-objdump"};
    for (size_t i = 0; i < ARRAY_SIZE(substitutes); i++) {
        CLEANUP(error_freep) struct error *failure = run(substitutes[i], style, input, listing);
        if (!failure)
            return NULL;
    }
    return error_hint(TAKE(error), "Install binutils for %s, or name another with --objdump PATH.", target);
}

/* On x86, GNU's objdump passes over a style that it does not know, without a word. */
static struct error *check_x86_styles(const char *styles)
{
    static const char known[] = ",att,intel,att-mnemonic,intel-mnemonic,x86-64,i386,i8086,amd64,intel64,addr64,addr32,"
                                "addr16,data32,data16,suffix,";
    AUTO_FREE char *copy = xstrdup(styles);
    for (char *rest = copy, *style; (style = strtok_r(rest, ", ", &rest));) {
        AUTO_FREE char *entry = xasprintf(",%s,", style);
        if (!strstr(known, entry))
            return error_hint(error_new("'%s' is not a style of x86 assembly", style), "Use -M intel or -M att.");
    }
    return NULL;
}

struct error *objdump_run(const struct elf_file *file, const struct section *code,
                          const struct disassembly_options *options, char **listing)
{
    if (options->style && !options->objdump && (file->machine == EM_X86_64 || file->machine == EM_386))
        TRY(check_x86_styles(options->style));
    AUTO_CLOSE int input = memfd_create("code", MFD_CLOEXEC);
    if (input < 0)
        return error_system(errno, "cannot make a file for objdump");
    struct image image = {.model = file};
    write_image(&image, code);
    int failure = file_write_all(input, image.bytes.data, image.bytes.size);
    output_free(&image.bytes);
    if (failure)
        return error_system(failure, "cannot write a file for objdump");

    const char *target = options->objdump ? NULL : foreign_target(file);
    if (target)
        return run_foreign(target, options->style, input, listing);
    struct error *error = run(options->objdump ? options->objdump : "objdump", options->style, input, listing);
    if (error && error->number == ENOENT)
        return error_hint(error, "Install binutils, or name an objdump with --objdump PATH.");
    return error;
}
