#include <elfutils/version.h>
#include <errno.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

#define REFERENCE_PERF_VERSION "6.12"

struct version_settings {
    bool build_options;
};

static const struct option_spec version_options[] = {
    {0, "build-options", OPTION_FLAG, offsetof(struct version_settings, build_options), NULL,
     "also list what this build can do, and the libraries behind it"},
    {0},
};

/* Under perf's names for these features, which scripts look for. Every build of sear has them all. */
static void print_build_options(struct output *out)
{
    AUTO_FREE char *elfutils = xasprintf("built in, and elfutils 0.%d for probes", _ELFUTILS_VERSION);
    AUTO_FREE char *zlib = xasprintf("zlib %s", zlibVersion());
    AUTO_FREE char *lzma = xasprintf("liblzma %s", lzma_version_string());
    AUTO_FREE char *zstd = xasprintf("libzstd %s", ZSTD_versionString());
    const char *const features[][2] = {
        {"dwarf", elfutils},    {"dwarf-unwind", "built in: x86-64 and arm64"},
        {"libelf", "built in"}, {"demangle", "libiberty: C++, Rust and D"},
        {"lzma", lzma},         {"zlib", zlib},
        {"zstd", zstd},         {"libtraceevent", "for the formats of tracepoints"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(features); i++)
        output_printf(out, "%22s: [ on  ]  # %s\n", features[i][0], features[i][1]);
}

static struct error *run_version(struct invocation *call)
{
    struct version_settings settings = {0};
    TRY(options_parse(&version_command, &settings, call));
    if (call->argc)
        return error_new("sear version takes no argument, but got '%s'", call->argv[0]);
    CLEANUP(output_free) struct output out = console_output();
    /* Tools that drive perf choose its flags by this number. */
    if (text_equals(program_invocation_short_name, "perf"))
        output_text(&out, "perf version " REFERENCE_PERF_VERSION " (sear " SEAR_VERSION ")\n");
    else
        output_text(&out, "sear version " SEAR_VERSION "\n");
    if (settings.build_options)
        print_build_options(&out);
    return output_flush(&out);
}

const struct command version_command = {
    .name = "version",
    .summary = "Print sear's version",
    .usage = "[--build-options]",
    .groups = (const struct option_group[]){{version_options, 0}, {0}},
    .run = run_version,
};
