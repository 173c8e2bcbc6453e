#include "cli/open_log.h"

#include <unistd.h>

#include "capture/event_open.h"
#include "view/attr_text.h"

#define RULE_WIDTH 60

static void print_rule(struct output *out)
{
    output_repeat(out, '-', RULE_WIDTH);
    output_char(out, '\n');
}

static void print_attr(const struct perf_event_attr *attr, struct output *out)
{
    union event_attr whole = {0};
    memcpy(&whole, attr, min_u64(max_u64(attr->size, PERF_ATTR_SIZE_VER0), sizeof whole));
    CLEANUP(attr_printer_free) struct attr_printer printer = {.layout = ATTR_LAYOUT_LINES};
    print_rule(out);
    output_text(out, "perf_event_attr:\n");
    attr_print(&printer, &whole, out);
    print_rule(out);
}

static void print_attempt(const struct open_attempt *attempt)
{
    CLEANUP(output_free) struct output out = output_to(STDERR_FILENO, "standard error");
    print_attr(attempt->attr, &out);
    output_printf(&out, "sys_perf_event_open: pid %d  cpu %d  group_fd %d  flags %#lx", attempt->scope.tid,
                  attempt->scope.cpu, attempt->group_fd, attempt->flags);
    if (attempt->result >= 0)
        output_printf(&out, " = %d\n", attempt->result);
    else
        output_printf(&out, "\nsys_perf_event_open failed, error %d\n", attempt->result);
    error_free(output_flush(&out));
}

void open_log_start(void)
{
    event_open_observe(print_attempt);
}
