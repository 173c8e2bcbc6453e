#include <errno.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/intern.h"
#include "base/output.h"
#include "base/path.h"
#include "base/sort.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/console.h"

struct settings {
    bool list, user, system;
};

static const struct option_spec options[] = {
    {'l', "list", OPTION_FLAG, offsetof(struct settings, list), NULL, "print every variable that is set"},
    {0, "user", OPTION_FLAG, offsetof(struct settings, user), NULL, "read and write only ~/.perfconfig"},
    {0, "system", OPTION_FLAG, offsetof(struct settings, system), NULL, "read and write only " CONFIG_SYSTEM_PATH},
    {0},
};

/* The file that is written, for the caller to free. */
static struct error *choose_file(const struct settings *settings, char **path)
{
    if (settings->system)
        *path = xstrdup(CONFIG_SYSTEM_PATH);
    else if (!settings->user && config_exclusive_path())
        *path = xstrdup(config_exclusive_path());
    else
        *path = config_user_path();
    return *path ? NULL : error_new("there is no ~/.perfconfig, since HOME is not set");
}

static struct error *load(const struct settings *settings, struct config *config)
{
    if (!settings->user && !settings->system)
        return config_load(config);
    AUTO_FREE char *path = NULL;
    TRY(choose_file(settings, &path));
    return config_load_file(config, path);
}

static void print_variable(struct output *out, const struct config_variable *variable)
{
    output_printf(out, "%s=%s\n", variable->name, variable->value);
}

/* Section by section, in the order of their first lines. */
static void print_all(struct output *out, const struct config *config)
{
    CLEANUP(intern_free) struct intern_table sections = {0};
    AUTO_VEC VEC(struct sort_item) order = {0};
    vec_foreach (variable, &config->variables)
        vec_push(&order, (struct sort_item){intern(&sections, variable->name, strcspn(variable->name, ".")), variable});
    sort_by_key(order.items, order.count);
    vec_foreach (item, &order)
        print_variable(out, item->value);
}

/* A link stays a link, and the file keeps its owner and its mode. */
static struct error *replace_file(const char *path, const char *text)
{
    TRY(path_check_links(path));
    AUTO_FREE char *target = realpath(path, NULL);
    struct stat old;
    bool exists = target && stat(target, &old) == 0;
    if (exists && access(target, W_OK) != 0)
        return error_system(errno, "cannot write '%s'", path);
    CLEANUP(new_file_discard) struct new_file file = {0};
    TRY(new_file_open(&file, exists ? target : path, exists ? 0600 : 0666));
    int failure = file_write_all(file.fd, text, strlen(text));
    if (!failure && exists && file.temporary_path) {
        bool owner_is_lost = fchown(file.fd, old.st_uid, old.st_gid) != 0 && old.st_uid != geteuid();
        if (owner_is_lost || fchmod(file.fd, old.st_mode & ACCESSPERMS) != 0 || fsync(file.fd) != 0)
            failure = errno;
    }
    return failure ? error_system(failure, "cannot write '%s'", path) : new_file_commit(&file);
}

static char *operand_name(const char *operand)
{
    return xstrndup(operand, strcspn(operand, "="));
}

static struct error *check_operand(const char *operand)
{
    AUTO_FREE char *name = operand_name(operand);
    const char *sign = strchr(operand, '=');
    /* A quoted subsection may have any name, so a query is held to less. */
    if (sign ? !ini_is_name(name) : name[0] == '.' || !strchr(name, '.'))
        return error_hint(error_new("'%s' is not the name of a variable", name),
                          "Give SECTION.NAME or SECTION.NAME=VALUE, such as report.children=false.");
    if (sign && !sign[1])
        return error_new("'%s' has no value", operand);
    if (strchr(operand, '\r'))
        return error_new("the value of %s has a carriage return, which the file cannot hold", name);
    return NULL;
}

/* All of the assignments reach the file, or none. */
static struct error *assign(const struct settings *settings, char *const *operands)
{
    AUTO_FREE char *path = NULL;
    AUTO_FREE char *text = NULL;
    for (; *operands; operands++) {
        const char *sign = strchr(*operands, '=');
        if (!sign)
            continue;
        if (!text) {
            TRY(choose_file(settings, &path));
            TRY(config_read_text(path, &text));
        }
        AUTO_FREE char *name = operand_name(*operands);
        char *changed = ini_set(text, name, sign + 1);
        free(text);
        text = changed;
    }
    return text ? replace_file(path, text) : NULL;
}

static struct error *print(const struct settings *settings, char *const *operands)
{
    CLEANUP(config_free) struct config config = {0};
    TRY(load(settings, &config));
    vec_foreach (warning, &config.warnings)
        notify_warning(console_notifier(false), "%s", *warning);
    CLEANUP(output_free) struct output out = console_output();
    if (!*operands)
        print_all(&out, &config);
    for (; *operands; operands++) {
        const struct config_variable *variable = config_find(&config, *operands);
        if (variable)
            print_variable(&out, variable);
    }
    return output_flush(&out);
}

static struct error *run_config(struct invocation *call)
{
    struct settings settings = {0};
    TRY(options_parse(&config_command, &settings, call));
    if (settings.user && settings.system)
        return error_new("--user and --system cannot be used together");
    if (settings.list && call->argc > 0)
        return error_hint(error_new("--list takes no variable"), "For one variable: sear config %s", call->argv[0]);
    for (int i = 0; i < call->argc; i++)
        TRY(check_operand(call->argv[i]));
    TRY(assign(&settings, call->argv));
    return print(&settings, call->argv);
}

const struct command config_command = {
    .name = "config",
    .summary = "Print or set the variables of perf's configuration files",
    .usage = "[--user | --system] [-l]\n"
             "[--user | --system] SECTION.NAME[=VALUE]...",
    .description = "sear reads " CONFIG_SYSTEM_PATH " and then ~/.perfconfig, or only the file that PERF_CONFIG names. "
                   "Setting a variable changes the last of these, and keeps its comments and other lines.",
    .groups = (const struct option_group[]){{options}, {0}},
    .run = run_config,
};
