#include "view/report/figure.h"

#include <linux/perf_event.h>
#include <math.h>

#define AT(member) offsetof(struct charge, member)

const struct figure figures[FIGURE_COUNT] = {
    [FIGURE_OVERHEAD] = {"overhead", "Overhead", AT(self.weight), 8, true},
    [FIGURE_KERNEL] = {"overhead_sys", "sys", AT(by_privilege[PRIVILEGE_KERNEL]), 8, true},
    [FIGURE_USER] = {"overhead_us", "usr", AT(by_privilege[PRIVILEGE_USER]), 8, true},
    [FIGURE_GUEST_KERNEL] = {"overhead_guest_sys", "guest sys", AT(by_privilege[PRIVILEGE_GUEST_KERNEL]), 9, true},
    [FIGURE_GUEST_USER] = {"overhead_guest_us", "guest usr", AT(by_privilege[PRIVILEGE_GUEST_USER]), 9, true},
    [FIGURE_CHILDREN] = {"overhead_children", "Children", AT(with_children), 8, true},
    [FIGURE_SAMPLES] = {"sample", "Samples", AT(self.samples), 12, false},
    [FIGURE_PERIOD] = {"period", "Period", AT(self.weight), 12, false},
    [FIGURE_ERROR] = {"overhead_error", "Error", AT(self.weight), 9, .is_error = true},
    [FIGURE_CHILDREN_ERROR] = {"overhead_children_error", "Ch. Error", AT(with_children), 9, .is_error = true},
};

/* The longer side of Wilson's interval, which unlike the plain one holds for few samples. Where periods vary, an
 * entry whose own samples are heavier than the mean has fewer of them than its share says. */
double figure_error(const struct figure *figure, const struct charge *charge, struct amount total)
{
    const double quantile = 1.959964;
    double share = fmin(percent_of(figure_value(figure, charge), total.weight) / 100, 1);
    double samples = (double)max_u64(total.samples, 1);
    if (figure == &figures[FIGURE_ERROR] && charge->self.samples && charge->self.samples < total.samples)
        samples = 1 / (share * (1 - share) *
                       (1 / (double)charge->self.samples + 1 / (double)(total.samples - charge->self.samples)));
    double pull = quantile * quantile / fmin(samples, (double)max_u64(total.samples, 1));
    return 100 * (pull * fabs(0.5 - share) + sqrt(pull * share * (1 - share) + pull * pull / 4)) / (1 + pull);
}

void charge_add_own(struct charge *charge, struct amount amount, uint32_t cpumode)
{
    static const uint32_t cpumodes[PRIVILEGE_COUNT] = {
        [PRIVILEGE_KERNEL] = PERF_RECORD_MISC_KERNEL,
        [PRIVILEGE_USER] = PERF_RECORD_MISC_USER,
        [PRIVILEGE_GUEST_KERNEL] = PERF_RECORD_MISC_GUEST_KERNEL,
        [PRIVILEGE_GUEST_USER] = PERF_RECORD_MISC_GUEST_USER,
    };
    amount_add(&charge->self, amount);
    for (size_t i = 0; i < PRIVILEGE_COUNT; i++)
        charge->by_privilege[i] += cpumodes[i] == cpumode ? amount.weight : 0;
}

void charge_add(struct charge *sum, const struct charge *more)
{
    amount_add(&sum->self, more->self);
    sum->with_children += more->with_children;
    for (size_t i = 0; i < PRIVILEGE_COUNT; i++)
        sum->by_privilege[i] += more->by_privilege[i];
}
