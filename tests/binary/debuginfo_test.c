/* Builds small programs in many ways, and holds the scopes of their code against llvm-symbolizer's. */
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/text.h"
#include "binary/debuginfo.h"
#include "binary/elf_file.h"

enum {
    MAX_SCOPES = 128,
    MAX_ADDRESSES = 3000,
    THREADS = 8
};

static const struct {
    const char *path, *text;
} sources[] = {
    {"shared.h", "namespace shop {\n"
                 "extern volatile int sink;\n"
                 "#define INLINE __attribute__((always_inline)) inline\n"
                 "INLINE void leaf(int n) { sink = n * 12345; }\n"
                 "struct Till { INLINE void ring(int n) const; };\n"
                 "INLINE void Till::ring(int n) const { leaf(n); if (__builtin_expect(sink, 0)) leaf(sink); }\n"
                 "template <int N> INLINE void repeat(int n) { Till().ring(n + N); repeat<N - 1>(sink); }\n"
                 "template <> INLINE void repeat<0>(int) {}\n"
                 "__attribute__((noinline)) inline void in_both(int n) { repeat<3>(n); }\n"
                 "void other(int);\n"
                 "}\n"},
    {"main.cpp", "#include \"shared.h\"\n"
                 "volatile int shop::sink;\n"
                 "int main(int count, char **) {\n"
                 "    auto twice = [&](int n) { shop::repeat<4>(n); shop::in_both(count); };\n"
                 "    for (int i = 0; i < count; i++) twice(i);\n"
                 "    shop::other(count);\n"
                 "}\n"},
    {"other.cpp", "#include \"shared.h\"\n"
                  "void shop::other(int n) { repeat<5>(n); in_both(n); }\n"},
    {"unused.cpp", "#include \"shared.h\"\n"
                   "void unused(int n) { shop::repeat<400>(n); }\n"},
    {"main.rs", "fn main() {\n"
                "    let mut words: Vec<String> = std::env::args().collect();\n"
                "    words.dedup();\n"
                "    println!(\"{:?}\", words);\n"
                "}\n"},
    {"main.go", "package main\n"
                "func main() { println(1) }\n"},
};

#define BOTH_UNITS " -O2 -g main.cpp other.cpp"

static const struct search_options mangled = {.keep_mangled = true};
static char scratch[] = "/tmp/sear-debuginfo-XXXXXX";

PRINTF_LIKE(1, 2) static bool shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *command = xvasprintf(format, arguments);
    va_end(arguments);
    return system(command) == 0;
}

static void need(const char *program)
{
    if (shell("%s --version >/dev/null 2>&1 || %s version >/dev/null 2>&1", program, program))
        return;
    print_message("%s is not installed\n", program);
    skip();
}

/* Runs a command that makes `program`, and starts with an empty cache. */
static void build(const char *tool, const char *command)
{
    need("llvm-symbolizer");
    need("g++");
    need(tool);
    assert_true(shell("rm -rf cache program* *.dwo && %s", command));
}

struct survey {
    struct debuginfo *info;
    uint64_t start, stride;
    size_t count;
    struct output *answers;
};

/* As llvm-symbolizer's GNU style, without the name of the outermost function, which it takes from the symbols. */
static void describe_address(void *context, UNUSED unsigned worker, size_t index)
{
    struct survey *survey = context;
    struct source_scope scopes[MAX_SCOPES];
    size_t count = debuginfo_find_scopes(survey->info, survey->start + index * survey->stride, scopes, MAX_SCOPES);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count)
            output_printf(&survey->answers[index], "%s\n", scopes[i].function ? scopes[i].function : "??");
        if (scopes[i].line)
            output_printf(&survey->answers[index], "%s:%u\n", scopes[i].file, scopes[i].line);
    }
}

/* Writes the addresses that it asks about to `addresses`, and their scopes to the named file. */
static void survey_code(const char *program, const char *answers_path)
{
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    assert_succeeds(elf_file_open(program, &file));
    CLEANUP(debuginfo_closep) struct debuginfo *info = debuginfo_open(file, &mangled);
    assert_non_null(info);
    const struct elf_section *code = elf_file_find_section(file, ".text");
    struct survey survey = {info, code->address, code->size / MAX_ADDRESSES + 1};
    survey.count = code->size / survey.stride;
    survey.answers = xcalloc(survey.count, sizeof *survey.answers);
    parallel_for(THREADS, survey.count, describe_address, &survey);

    FILE *addresses = fopen("addresses", "w"), *answers = fopen(answers_path, "w");
    for (size_t i = 0; i < survey.count; i++) {
        fprintf(addresses, "%#" PRIx64 "\n", survey.start + i * survey.stride);
        fprintf(answers, "%s\n", output_string(&survey.answers[i]));
        output_free(&survey.answers[i]);
    }
    fclose(addresses);
    fclose(answers);
    free(survey.answers);
}

static void ask_llvm(const char *program)
{
    assert_true(shell("llvm-symbolizer --no-demangle -e %s <addresses | awk -v RS= -F '\\n' '{"
                      "for (i = 1; i < NF; i += 2) {"
                      "    if (i + 1 < NF) print $i;"
                      "    place = $(i + 1); sub(/:[0-9]+$/, \"\", place);"
                      "    if (place !~ /:0$/) print place"
                      "} print \"\" }' >expected",
                      program));
    /* Some names prove that there are inlined functions to compare. */
    assert_true(shell("test $(grep -c '^[^:]\\{3,\\}$' expected) -gt 50"));
}

static void assert_as_expected(const char *answers_path)
{
    assert_true(shell("diff expected %s | head -20; cmp -s expected %s", answers_path, answers_path));
}

/* Surveys `program`, first from its DWARF and then from the cache. The reference has the same code. */
static void assert_agrees_with_llvm_on(const char *reference)
{
    survey_code("program", "first");
    survey_code("program", "repeated");
    ask_llvm(reference);
    assert_as_expected("first");
    assert_as_expected("repeated");
}

#define AGREES(name, tool, command, reference)                                                                         \
    TEST(name)                                                                                                         \
    {                                                                                                                  \
        build(tool, command);                                                                                          \
        assert_agrees_with_llvm_on(reference);                                                                         \
    }

#define TWO_PROGRAMS "g++ -o program" BOTH_UNITS " && cp program program.whole && cp program program.twin"

AGREES(reads_gcc_dwarf_2, "g++", "g++ -gdwarf-2 -o program" BOTH_UNITS, "program")
AGREES(reads_gcc_dwarf_4, "g++", "g++ -gdwarf-4 -o program" BOTH_UNITS, "program")
AGREES(reads_gcc_dwarf_5_with_type_units, "g++", "g++ -gdwarf-5 -fdebug-types-section -o program" BOTH_UNITS, "program")
AGREES(reads_gcc_lto, "g++", "g++ -flto -o program" BOTH_UNITS, "program")
AGREES(reads_clang_dwarf_4, "clang++", "clang++ -gdwarf-4 -o program" BOTH_UNITS, "program")
AGREES(reads_clang_dwarf_5, "clang++", "clang++ -gdwarf-5 -ffunction-sections -o program" BOTH_UNITS, "program")
AGREES(reads_64_bit_dwarf, "clang++", "clang++ -gdwarf64 -o program" BOTH_UNITS, "program")
AGREES(reads_rust, "rustc", "rustc -O -g -o program main.rs", "program")
AGREES(reads_go, "go", "GOCACHE=$PWD/go go build -o program main.go", "program")
AGREES(reads_zlib_sections, "g++", "g++ -gz -o program" BOTH_UNITS, "program")
AGREES(reads_dwz_supplement, "dwz", TWO_PROGRAMS " && dwz -m program.common program program.twin", "program.whole")
AGREES(reads_standard_supplement, "dwz", TWO_PROGRAMS " && dwz -5 -m program.common program program.twin",
       "program.whole")
AGREES(reads_gcc_dwo_4, "g++",
       "g++ -gdwarf-4 -o program.whole" BOTH_UNITS " && g++ -gdwarf-4 -gsplit-dwarf -o program" BOTH_UNITS,
       "program.whole")
AGREES(reads_gcc_dwo_5, "g++",
       "g++ -o program.whole" BOTH_UNITS " && g++ -gsplit-dwarf -fdebug-types-section -o program" BOTH_UNITS,
       "program.whole")
AGREES(reads_clang_dwo, "clang++", "clang++ -gsplit-dwarf -o program" BOTH_UNITS, "program")
AGREES(reads_dwp_4, "dwp",
       "g++ -gdwarf-4 -o program.whole" BOTH_UNITS " && g++ -gdwarf-4 -gsplit-dwarf -o program" BOTH_UNITS
       " && dwp -e program && rm *.dwo",
       "program.whole")

TEST(reads_dwp_5)
{
    need("llvm-dwp");
    build("clang++", "clang++ -o program.whole" BOTH_UNITS " && clang++ -gsplit-dwarf -o program" BOTH_UNITS
                     " && llvm-dwp -o program.dwp *.dwo && rm *.dwo");
    assert_agrees_with_llvm_on("program.whole");
}

TEST(reads_zstd_sections)
{
    build("g++", TWO_PROGRAMS);
    if (!shell("objcopy --compress-debug-sections=zstd program")) {
        print_message("objcopy cannot compress with zstd\n");
        skip();
    }
    assert_agrees_with_llvm_on("program.whole");
}

/* The unused function is so long that its addresses, which count from zero, reach over the live code. */
TEST(discarded_function_names_no_live_code)
{
    build("g++", "g++ -c -O2 -g -ffunction-sections -ftemplate-depth=500 unused.cpp && "
                 "g++ -Wl,--gc-sections -o program.whole" BOTH_UNITS " && "
                 "g++ -Wl,--gc-sections -o program unused.o" BOTH_UNITS);
    assert_agrees_with_llvm_on("program.whole");
}

static void assert_no_inlined_function_in(const char *answers_path)
{
    assert_false(shell("grep -q '^_Z' %s", answers_path));
}

TEST(dwo_of_another_build_is_refused_and_its_absence_is_not_cached)
{
    build("g++", "g++ -o program.whole" BOTH_UNITS " && g++ -gsplit-dwarf -o program" BOTH_UNITS
                 " && mkdir program.saved && mv *.dwo program.saved && cp program program.saved"
                 " && g++ -gsplit-dwarf -Dleaf=twig -o program" BOTH_UNITS " && cp program.saved/program .");
    survey_code("program", "first");
    assert_no_inlined_function_in("first");
    assert_true(shell("mv program.saved/*.dwo ."));
    assert_agrees_with_llvm_on("program.whole");
}

static void overwrite(const char *path, uint64_t offset, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "r+");
    assert_int_equal(fseek(file, (long)offset, SEEK_SET), 0);
    assert_int_equal(fwrite(bytes, size, 1, file), 1);
    fclose(file);
}

TEST(repeated_run_reads_no_dwarf)
{
    build("g++", "g++ -Wl,--build-id -o program" BOTH_UNITS);
    assert_agrees_with_llvm_on("program");
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    assert_succeeds(elf_file_open("program", &file));
    const struct elf_section *entries = elf_file_find_section(file, ".debug_info");
    AUTO_FREE void *zeros = xcalloc(entries->size, 1);
    overwrite("program", entries->offset, zeros, entries->size);

    survey_code("program", "repeated");
    assert_as_expected("repeated");
    assert_true(shell("rm -r cache"));
    survey_code("program", "first");
    assert_false(shell("grep -q . first"));
}

TEST(names_are_demangled_and_a_cut_chain_ends_in_the_real_function)
{
    build("g++", "g++ -o program" BOTH_UNITS);
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    assert_succeeds(elf_file_open("program", &file));
    static const struct search_options defaults;
    CLEANUP(debuginfo_closep) struct debuginfo *info = debuginfo_open(file, &defaults);
    const struct elf_section *code = elf_file_find_section(file, ".text");
    size_t found = 0;
    for (uint64_t address = code->address; address < code->address + code->size; address++) {
        struct source_scope scopes[2];
        if (debuginfo_find_scopes(info, address, scopes, 2) == 2 && scopes[0].line == 4 &&
            text_equals(scopes[0].function, "shop::leaf(int)") && text_ends_with(scopes[0].file, "/shared.h"))
            found += text_equals(scopes[1].function, "shop::other(int)") && scopes[1].line == 2;
    }
    assert_true(found > 0);
}

static void assert_damage_is_survived(const struct elf_file *sound, const struct elf_section *section, unsigned seed)
{
    uint8_t *bytes = xmemdup(sound->bytes, sound->size);
    for (unsigned i = 0; i <= seed % 4; i++)
        bytes[section->offset + rand_r(&seed) % section->size] = rand_r(&seed) % 3 ? rand_r(&seed) : UINT8_MAX;
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    assert_succeeds(elf_file_from_memory("damaged", bytes, sound->size, &file));
    CLEANUP(debuginfo_closep) struct debuginfo *info = debuginfo_open(file, &mangled);
    const struct elf_section *code = elf_file_find_section(file, ".text");
    for (uint64_t offset = 0; offset < code->size; offset += 16) {
        struct source_scope scopes[4];
        size_t count = debuginfo_find_scopes(info, code->address + offset, scopes, ARRAY_SIZE(scopes));
        assert_in_range(count, 0, ARRAY_SIZE(scopes));
        for (size_t i = 0; i < count; i++)
            assert_true(!scopes[i].function || strlen(scopes[i].function) < sound->size);
    }
}

TEST(damage_to_any_section_is_survived)
{
    const char *const compilers[] = {"g++ -gdwarf-4", "g++ -flto", "clang++"};
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        need(compilers[i]);
        assert_true(shell("%s -Wl,--build-id=none -o program" BOTH_UNITS, compilers[i]));
        CLEANUP(elf_file_closep) struct elf_file *sound = NULL;
        assert_succeeds(elf_file_open("program", &sound));
        vec_foreach (section, &sound->sections)
            for (unsigned seed = 0; seed < 200 && text_starts_with(section->name, ".debug_"); seed++)
                assert_damage_is_survived(sound, section, seed);
    }
}

__attribute__((constructor)) static void enter_scratch(void)
{
    if (!mkdtemp(scratch) || chdir(scratch))
        abort();
    AUTO_FREE char *cache = xasprintf("%s/cache", scratch);
    setenv("XDG_CACHE_HOME", cache, true);
    setenv("DEBUGINFOD_URLS", "", true);
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        FILE *file = fopen(sources[i].path, "w");
        fputs(sources[i].text, file);
        fclose(file);
    }
}

__attribute__((destructor)) static void remove_scratch(void)
{
    shell("rm -rf %s", scratch);
}

RUN_TESTS(cmocka_unit_test(reads_gcc_dwarf_2), cmocka_unit_test(reads_gcc_dwarf_4),
          cmocka_unit_test(reads_gcc_dwarf_5_with_type_units), cmocka_unit_test(reads_gcc_lto),
          cmocka_unit_test(reads_clang_dwarf_4), cmocka_unit_test(reads_clang_dwarf_5),
          cmocka_unit_test(reads_64_bit_dwarf), cmocka_unit_test(reads_rust), cmocka_unit_test(reads_go),
          cmocka_unit_test(reads_zlib_sections), cmocka_unit_test(reads_dwz_supplement),
          cmocka_unit_test(reads_standard_supplement), cmocka_unit_test(reads_gcc_dwo_4),
          cmocka_unit_test(reads_gcc_dwo_5), cmocka_unit_test(reads_clang_dwo), cmocka_unit_test(reads_dwp_4),
          cmocka_unit_test(reads_dwp_5), cmocka_unit_test(reads_zstd_sections),
          cmocka_unit_test(discarded_function_names_no_live_code),
          cmocka_unit_test(dwo_of_another_build_is_refused_and_its_absence_is_not_cached),
          cmocka_unit_test(repeated_run_reads_no_dwarf),
          cmocka_unit_test(names_are_demangled_and_a_cut_chain_ends_in_the_real_function),
          cmocka_unit_test(damage_to_any_section_is_survived))
