/* Layouts are those of perf 6.12, without the blanks at the ends of lines. */
#include "view/stat/stat.h"

#include <ftw.h>
#include <stdio.h>

#include "base/file.h"
#include "unit.h"

#define SECOND 1000000000ULL
#define CACHE_READ(cache, result) (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* A session under construction. */
struct bench {
    struct stat_setup setup;
    struct event_spec specs[16];
    struct stat_event events[16];
    struct stat_reading readings[32];
    size_t reading_count;
};

static struct event_spec *add_event(struct bench *bench, const char *name, uint32_t type, uint64_t config)
{
    size_t index = bench->setup.event_count++;
    bool is_clock = type == PERF_TYPE_SOFTWARE && config <= PERF_COUNT_SW_TASK_CLOCK;
    bench->specs[index] = (struct event_spec){
        .attr = {.type = type, .config = config},
        .name = name,
        .unit = is_clock ? "msec" : "",
        .scale = is_clock ? 1e-6 : 1,
        .first_alike = index,
        .leader = index,
    };
    bench->events[index].spec = &bench->specs[index];
    bench->setup.events = bench->events;
    bench->setup.subject_text = "true";
    return &bench->specs[index];
}

/* Of the event that was added last. */
static struct stat_reading *add_reading(struct bench *bench, int cpu, uint64_t value)
{
    struct stat_reading *reading = &bench->readings[bench->reading_count++];
    *reading = (struct stat_reading){
        .event = bench->setup.event_count - 1, .cpu = cpu, .tid = -1, .value = value, .enabled = 1000, .running = 1000};
    return reading;
}

static struct stat_reading *count(struct bench *bench, const char *name, uint32_t type, uint64_t config, uint64_t value)
{
    add_event(bench, name, type, config);
    return add_reading(bench, -1, value);
}

static struct stat_reading *count_hardware(struct bench *bench, const char *name, uint64_t config, uint64_t value)
{
    return count(bench, name, PERF_TYPE_HARDWARE, config, value);
}

static void count_clock(struct bench *bench, uint64_t ns)
{
    count(bench, "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, ns);
}

static struct stat_snapshot snapshot_at(const struct bench *bench, uint64_t ns)
{
    return (struct stat_snapshot){.readings = bench->readings, .reading_count = bench->reading_count, .elapsed_ns = ns};
}

/* An expected text that starts with '=' is all of the output; any other is a part. Frees the output. */
static void assert_holds(struct output *out, const char *expected)
{
    CLEANUP(output_free) struct output trimmed = {0};
    for (const char *text = output_string(out); *text; text++)
        if (*text != ' ' || text[strspn(text, " ")] != '\n')
            output_char(&trimmed, *text);
    output_free(out);
    bool is_whole = expected[0] == '=';
    if (is_whole || !strstr(output_string(&trimmed), expected))
        assert_string_equal(output_string(&trimmed), expected + is_whole);
}

/* One run of two seconds. */
static void print_run(const struct bench *bench, struct output *out)
{
    CLEANUP(stat_view_freep) struct stat_view *view = stat_view_new(&bench->setup);
    struct stat_snapshot snapshot = snapshot_at(bench, 2 * SECOND);
    stat_view_add_run(view, &snapshot);
    stat_view_print_runs(view, out);
}

static void assert_prints(const struct bench *bench, const char *expected)
{
    struct output out = {0};
    print_run(bench, &out);
    assert_holds(&out, expected);
}

static void use_csv(struct bench *bench)
{
    bench->setup.style.format = STAT_CSV;
    bench->setup.style.separator = ",";
}

static void count_pipeline(struct bench *bench)
{
    count_clock(bench, SECOND);
    count_hardware(bench, "cycles", PERF_COUNT_HW_CPU_CYCLES, 3000000000);
    count_hardware(bench, "instructions", PERF_COUNT_HW_INSTRUCTIONS, 1500000000)->running = 500;
    count_hardware(bench, "stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 600000000);
    count_hardware(bench, "stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 900000000);
    count_hardware(bench, "bus-cycles", PERF_COUNT_HW_BUS_CYCLES, 0)->running = 0;
}

TEST(text_has_scaled_counts_and_derived_figures)
{
    struct bench bench = {0};
    count_pipeline(&bench);
    count_hardware(&bench, "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 400000000);
    count_hardware(&bench, "branch-misses", PERF_COUNT_HW_BRANCH_MISSES, 10000000);
    count(&bench, "LLC-loads", PERF_TYPE_HW_CACHE, CACHE_READ(LL, ACCESS), 8000);
    count(&bench, "LLC-load-misses", PERF_TYPE_HW_CACHE, CACHE_READ(LL, MISS), 1000);
    count(&bench, "node-load-misses", PERF_TYPE_HW_CACHE, CACHE_READ(NODE, MISS), 1000);
    count_hardware(&bench, "ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES, 0)->not_supported = true;
    assert_prints(&bench,
                  "=\n Performance counter stats for 'true':\n\n"
                  "           1000.00 msec task-clock                       #    0.500 CPUs utilized\n"
                  "        3000000000      cycles                           #    3.000 GHz\n"
                  "        3000000000      instructions                     #    1.00  insn per cycle\n"
                  "                                                  #    0.30  stalled cycles per insn"
                  "     (50.00%)\n"
                  "         600000000      stalled-cycles-frontend          #   20.00% frontend cycles idle\n"
                  "         900000000      stalled-cycles-backend           #   30.00% backend cycles idle\n"
                  "     <not counted>      bus-cycles                      "
                  "                                        (0.00%)\n"
                  "         400000000      branches                         #  400.000 M/sec\n"
                  "          10000000      branch-misses                    #    2.50% of all branches\n"
                  "              8000      LLC-loads                        #    8.000 K/sec\n"
                  "              1000      LLC-load-misses                  #   12.50% of all LL-cache accesses\n"
                  "              1000      node-load-misses                 # 1000.000 /sec\n"
                  "   <not supported>      ref-cycles\n\n"
                  "       2.000000000 seconds time elapsed\n\n");
}

TEST(csv_has_perfs_fields)
{
    struct bench bench = {0};
    count_pipeline(&bench);
    use_csv(&bench);
    assert_prints(&bench, "=1000.00,msec,task-clock,1000,100.00,0.500,CPUs utilized\n"
                          "3000000000,,cycles,1000,100.00,3.000,GHz\n"
                          "3000000000,,instructions,500,50.00,1.00,insn per cycle\n"
                          ",,,,,0.30,stalled cycles per insn\n"
                          "600000000,,stalled-cycles-frontend,1000,100.00,20.00,frontend cycles idle\n"
                          "900000000,,stalled-cycles-backend,1000,100.00,30.00,backend cycles idle\n"
                          "<not counted>,,bus-cycles,0,0.00,,\n");
    bench.setup.style.no_scale = true;
    assert_prints(&bench, "\n1500000000,,instructions,500,50.00,0.50,insn per cycle\n");
}

TEST(json_has_perfs_members)
{
    struct bench bench = {.setup.style.format = STAT_JSON};
    count_pipeline(&bench);
    assert_prints(&bench, "{\"counter-value\" : \"3000000000.000000\", \"unit\" : \"\", \"event\" : \"instructions\", "
                          "\"event-runtime\" : 500, \"pcnt-running\" : 50.00, \"metric-value\" : \"1.000000\", "
                          "\"metric-unit\" : \"insn per cycle\"}\n"
                          "{\"metric-value\" : \"0.300000\", \"metric-unit\" : \"stalled cycles per insn\"}\n");
}

TEST(a_high_miss_ratio_is_coloured_on_a_terminal_if_that_is_wanted)
{
    struct bench bench = {0};
    count_hardware(&bench, "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 1000);
    count_hardware(&bench, "branch-misses", PERF_COUNT_HW_BRANCH_MISSES, 101);
    assert_prints(&bench, "#   10.10% of all branches\n");

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    CLEANUP(output_free) struct output terminal = output_to(ends[1], "the terminal");
    terminal.terminal = true;
    const char *const expected[] = {"#   10.10% of all branches           \n",
                                    "# \033[35m  10.10%\033[m of all branches           \n"};
    for (int is_colored = 0; is_colored <= 1; is_colored++) {
        bench.setup.style.is_colored = is_colored;
        print_run(&bench, &terminal);
        assert_succeeds(output_flush(&terminal));
        char shown[1024] = "";
        assert_true(read(ends[0], shown, sizeof shown - 1) > 0);
        assert_non_null(strstr(shown, expected[is_colored]));
    }
    close(ends[0]);
    close(ends[1]);
}

TEST(companions_have_the_same_modifiers_and_cgroup)
{
    struct bench bench = {0};
    use_csv(&bench);
    count_hardware(&bench, "cycles", PERF_COUNT_HW_CPU_CYCLES, 1000);
    count_hardware(&bench, "instructions:u", PERF_COUNT_HW_INSTRUCTIONS, 5);
    count_hardware(&bench, "cycles:u", PERF_COUNT_HW_CPU_CYCLES, 10);
    bench.specs[1].attr.exclude_kernel = bench.specs[2].attr.exclude_kernel = true;
    assert_prints(&bench, "\n5,,instructions:u,1000,100.00,0.50,insn per cycle\n");
    bench.events[1].cgroup = "web";
    assert_prints(&bench, "\n5,,instructions:u,web,1000,100.00,,\n10,,cycles:u,,1000,100.00,,\n");
}

TEST(each_cpu_is_scaled_before_the_sum)
{
    struct bench bench = {0};
    use_csv(&bench);
    add_event(&bench, "r1", PERF_TYPE_RAW, 1);
    add_reading(&bench, 0, 100)->running = 250;
    add_reading(&bench, 1, 7);
    assert_prints(&bench, "=407,,r1,1250,62.50,,\n");
}

TEST(intervals_show_differences_and_the_summary_totals)
{
    struct bench bench = {.setup.style.after_intervals = true};
    use_csv(&bench);
    count_clock(&bench, SECOND / 2);
    CLEANUP(stat_view_freep) struct stat_view *view = stat_view_new(&bench.setup);
    struct output out = {0};
    struct stat_snapshot snapshot = snapshot_at(&bench, SECOND);
    stat_view_print_interval(view, &snapshot, &out);
    snapshot.elapsed_ns += SECOND;
    stat_view_print_interval(view, &snapshot, &out);
    snapshot.elapsed_ns += SECOND / 2;
    bench.readings[0] = (struct stat_reading){.cpu = -1, .value = SECOND, .enabled = 1400, .running = 1400};
    stat_view_print_interval(view, &snapshot, &out);
    stat_view_add_run(view, &snapshot);
    stat_view_print_runs(view, &out);
    assert_holds(&out, "=1.000000000,500.00,msec,task-clock,1000,100.00,0.500,CPUs utilized\n"
                       "2.000000000,<not counted>,msec,task-clock,0,100.00,,\n"
                       "2.500000000,500.00,msec,task-clock,400,100.00,1.000,CPUs utilized\n"
                       "summary,1000.00,msec,task-clock,1400,100.00,0.400,CPUs utilized\n");
}

TEST(repeated_runs_show_the_mean_and_its_error)
{
    static const uint64_t times_ns[] = {21790000, 16090000, 20760000};
    struct bench bench = {.setup.style = {.repeated = true, .table = true}};
    count(&bench, "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 0);
    CLEANUP(stat_view_freep) struct stat_view *view = stat_view_new(&bench.setup);
    for (size_t run = 0; run < ARRAY_SIZE(times_ns); run++) {
        bench.readings[0].value = 73 + (run > 0);
        struct stat_snapshot snapshot = snapshot_at(&bench, times_ns[run]);
        stat_view_add_run(view, &snapshot);
    }
    struct output out = {0};
    stat_view_print_runs(view, &out);
    assert_holds(&out, "=\n Performance counter stats for 'true' (3 runs):\n\n"
                       "                74      faults                          "
                       "                                        ( +-  0.45% )\n\n"
                       "           # Table of individual measurements:\n"
                       "           0.02179 (+0.00224) ###\n"
                       "           0.01609 (-0.00346) #####\n"
                       "           0.02076 (+0.00121) ##\n\n"
                       "           # Final result:\n"
                       "           0.01955 +- 0.00175 seconds time elapsed  ( +-  8.97% )\n\n");
}

/* A thread runs for 1000 ns. While a counter runs, it counts three cycles a nanosecond. */
static void count_hybrid(struct bench *bench, uint64_t core_ns, uint64_t atom_ns)
{
    static struct pmu pmus[] = {{.name = "cpu_core"}, {.name = "cpu_atom"}};
    use_csv(bench);
    count_clock(bench, 1000);
    for (uint64_t i = 0; i < 2; i++) {
        const char *name = i ? "cpu_atom/cycles/" : "cpu_core/cycles/";
        struct event_spec *spec = add_event(bench, name, PERF_TYPE_HARDWARE, (4 + i) << 32);
        spec->plain_name = "cycles";
        spec->pmu = &pmus[i];
        spec->is_hybrid = true;
        spec->first_alike = 1;
        uint64_t ns = i ? atom_ns : core_ns;
        add_reading(bench, -1, 3 * ns)->running = ns;
    }
}

TEST(time_on_the_other_kind_of_core_is_not_scaled_up)
{
    struct bench bench = {0};
    count_hybrid(&bench, 800, 200);
    assert_prints(&bench,
                  "\n2400,,cpu_core/cycles/,800,100.00,3.000,GHz\n600,,cpu_atom/cycles/,200,100.00,3.000,GHz\n");
    bench.setup.style.hybrid_merge = true;
    assert_prints(&bench, "\n3000,,cycles,1000,100.00,3.000,GHz\n");
}

TEST(multiplexing_on_a_hybrid_processor_is_scaled)
{
    struct bench bench = {0};
    count_hybrid(&bench, 400, 100);
    assert_prints(&bench, "\n2400,,cpu_core/cycles/,400,50.00,3.000,GHz\n600,,cpu_atom/cycles/,100,50.00,3.000,GHz\n");
    bench.readings[1].has_residence = bench.readings[2].has_residence = true;
    bench.readings[1].residence = 400;
    bench.readings[2].residence = 600;
    assert_prints(&bench,
                  "\n1200,,cpu_core/cycles/,400,100.00,3.000,GHz\n1800,,cpu_atom/cycles/,100,16.67,3.000,GHz\n");
}

TEST(one_kind_of_core_alone_is_marked_but_not_scaled)
{
    struct bench bench = {0};
    count_hybrid(&bench, 800, 200);
    bench.setup.event_count--;
    bench.reading_count--;
    assert_prints(&bench, "\n2400,,cpu_core/cycles/,800,80.00,3.000,GHz\n");
}

TEST(uncore_events_are_merged_unless_asked)
{
    struct pmu pmus[] = {{.name = "uncore_imc_0"}, {.name = "uncore_imc_1"}};
    struct bench bench = {0};
    use_csv(&bench);
    for (uint32_t i = 0; i < 2; i++) {
        struct event_spec *spec = add_event(&bench, i ? "cas [uncore_imc_1]" : "cas [uncore_imc_0]", 20 + i, 4);
        spec->plain_name = "cas";
        spec->pmu = &pmus[i];
        spec->first_alike = 0;
        spec->unit = "MiB";
        spec->scale = 0.5;
        add_reading(&bench, 0, 5 + i);
    }
    assert_prints(&bench, "=5.50,MiB,cas,2000,100.00,,\n");
    bench.setup.style.no_merge = true;
    assert_prints(&bench, "=2.50,MiB,cas [uncore_imc_0],1000,100.00,,\n3.00,MiB,cas [uncore_imc_1],1000,100.00,,\n");
}

TEST(a_merged_member_that_lacks_one_kind_of_core_is_not_supported)
{
    struct pmu kinds[] = {{.name = "cpu_core", .is_core = true}, {.name = "cpu_atom", .is_core = true}};
    struct bench bench = {.setup.style.hybrid_merge = true};
    use_csv(&bench);
    for (size_t i = 0; i < 2; i++) {
        count(&bench, "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 7)->not_supported = i == 1;
        bench.specs[i].is_hybrid = bench.specs[i].is_copy = true;
        bench.specs[i].pmu = &kinds[i];
        bench.specs[i].plain_name = "cs";
        bench.specs[i].first_alike = 0;
    }
    assert_prints(&bench, "=<not supported>,,cs,0,100.00,,\n");
}

TEST(an_unmerged_event_has_the_whole_name_of_its_pmu)
{
    struct pmu pmu = {.name = "uncore_imc_1", .is_uncore = true};
    struct bench bench = {.setup.style.no_merge = true};
    use_csv(&bench);
    count(&bench, "imc_1/reads/", 20, 4, 5);
    count(&bench, "mine", 20, 4, 6);
    count(&bench, "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 7);
    bench.specs[0].pmu = bench.specs[1].pmu = &pmu;
    bench.specs[1].has_custom_name = true;
    assert_prints(&bench,
                  "=5,,uncore_imc_1/reads/,1000,100.00,,\n6,,mine,1000,100.00,,\n7,,cs [software],1000,100.00,,\n");
}

TEST(a_threads_name_stays_text)
{
    struct bench bench = {.setup.style.grouping = STAT_PER_THREAD};
    struct stat_reading *reading = count(&bench, "r1", PERF_TYPE_RAW, 1, 5);
    reading->tid = 12;
    reading->comm = "a,\"\n\033\xff";
    assert_prints(&bench, "\n          a,\"??\xff-12                       5      r1\n");
    use_csv(&bench);
    assert_prints(&bench, "=a?\"??\xff-12,5,,r1,1000,100.00,,\n");
    bench.setup.style.format = STAT_JSON;
    assert_prints(&bench, "{\"thread\" : \"a,\\\"\\u000a\\u001b\\u00ff-12\", ");
}

/* CPU n reads 2 to the power of n. */
static void count_on_eight_cpus(struct bench *bench)
{
    add_event(bench, "r1", PERF_TYPE_RAW, 1);
    for (int cpu = 0; cpu < 8; cpu++)
        add_reading(bench, cpu, 1U << cpu);
}

TEST(cpus_are_summed_by_the_topology)
{
    static const char *const expected[] = {
        [STAT_PER_CPU] = "\nCPU6                   64      r1\nCPU7                  128      r1\n",
        [STAT_PER_CORE] = "\nS0-D0-C1              2                 34      r1\nS1-D0-C0              2        ",
        [STAT_PER_CACHE] = "\nS1-D0-L3-ID2              4                204      r1\n",
        [STAT_PER_CLUSTER] = "\nS1-D0-CLS7              4                204      r1\n",
        [STAT_PER_DIE] = "\nS1-D0           4                204      r1\n",
        [STAT_PER_SOCKET] = "\nS0        4                 51      r1\nS1        4                204      r1\n",
        [STAT_PER_NODE] = "\nN0        4                204      r1\nN1        4                 51      r1\n",
    };
    struct bench bench = {0};
    count_on_eight_cpus(&bench);
    for (enum stat_grouping grouping = STAT_PER_CPU; grouping <= STAT_PER_NODE; grouping++) {
        bench.setup.style.grouping = grouping;
        assert_prints(&bench, expected[grouping]);
    }
}

TEST(a_per_package_event_is_counted_once_in_each_package)
{
    struct bench bench = {0};
    use_csv(&bench);
    count_on_eight_cpus(&bench);
    bench.specs[0].is_per_package = true;
    assert_prints(&bench, "=5,,r1,2000,100.00,,\n");
}

TEST(a_percore_event_sums_the_threads_of_a_core)
{
    struct bench bench = {.setup.style.grouping = STAT_PER_CPU};
    use_csv(&bench);
    count_on_eight_cpus(&bench);
    bench.specs[0].overrides.per_core.value = 1;
    assert_prints(&bench, "S0-D0-C0,17,,r1,2000,100.00,,\nS0-D0-C1,34,,r1,2000,100.00,,\n");
}

static void write_attribute(const char *root, int cpu, const char *folder, const char *name, int value)
{
    AUTO_FREE char *directory = xasprintf("%s/devices/system/cpu/cpu%d/%s", root, cpu, folder);
    AUTO_FREE char *path = xasprintf("%s/%s", directory, name);
    assert_succeeds(file_make_directories(directory, 0700));
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%d\n", value);
    fclose(file);
}

/* Two sockets of two cores. CPUs n and n + 4 share a core, and the nodes are numbered against the sockets. */
static void describe_machine(const char *root)
{
    for (int cpu = 0; cpu < 8; cpu++) {
        int socket = cpu / 2 % 2;
        write_attribute(root, cpu, "topology", "physical_package_id", socket);
        write_attribute(root, cpu, "topology", "cluster_id", 7 * socket);
        write_attribute(root, cpu, "topology", "core_id", cpu % 2);
        write_attribute(root, cpu, socket ? "node0" : "node1", "distance", 10);
        write_attribute(root, cpu, "cache/index0", "level", 1);
        write_attribute(root, cpu, "cache/index1", "level", 3);
        write_attribute(root, cpu, "cache/index1", "shared_cpu_list", 2 * socket);
    }
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind, UNUSED struct FTW *walk)
{
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_has_scaled_counts_and_derived_figures),
        cmocka_unit_test(csv_has_perfs_fields),
        cmocka_unit_test(json_has_perfs_members),
        cmocka_unit_test(a_high_miss_ratio_is_coloured_on_a_terminal_if_that_is_wanted),
        cmocka_unit_test(companions_have_the_same_modifiers_and_cgroup),
        cmocka_unit_test(each_cpu_is_scaled_before_the_sum),
        cmocka_unit_test(intervals_show_differences_and_the_summary_totals),
        cmocka_unit_test(repeated_runs_show_the_mean_and_its_error),
        cmocka_unit_test(time_on_the_other_kind_of_core_is_not_scaled_up),
        cmocka_unit_test(multiplexing_on_a_hybrid_processor_is_scaled),
        cmocka_unit_test(one_kind_of_core_alone_is_marked_but_not_scaled),
        cmocka_unit_test(uncore_events_are_merged_unless_asked),
        cmocka_unit_test(a_merged_member_that_lacks_one_kind_of_core_is_not_supported),
        cmocka_unit_test(an_unmerged_event_has_the_whole_name_of_its_pmu),
        cmocka_unit_test(a_threads_name_stays_text),
        cmocka_unit_test(cpus_are_summed_by_the_topology),
        cmocka_unit_test(a_per_package_event_is_counted_once_in_each_package),
        cmocka_unit_test(a_percore_event_sums_the_threads_of_a_core),
    };
    char root[] = "/tmp/sear-sysfs-XXXXXX";
    if (!mkdtemp(root) || setenv("SYSFS_PATH", root, true) || setenv("LC_ALL", "C", true))
        return 1;
    describe_machine(root);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
