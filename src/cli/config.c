#include "cli/config.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <strings.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/output.h"
#include "base/text.h"

#define FILE_SIZE_LIMIT (128 << 10)
#define FAULTS_SHOWN 10

static struct error *convert_from_utf16(char **text, size_t *size)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_system(errno, "cannot convert from UTF-16");
    size_t room = 2 * *size;
    AUTO_FREE char *original = *text;
    char *from = original, *to = *text = xcalloc(room + 1, 1);
    bool is_valid = iconv(converter, &from, size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    *size = (size_t)(to - *text);
    return is_valid ? NULL : error_new("it is not valid UTF-16");
}

struct error *config_read_text(const char *path, char **text)
{
    bool is_absent = access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
    if (is_absent || text_equals(path, "/dev/null")) {
        *text = xstrdup("");
        return NULL;
    }
    size_t size;
    AUTO_FREE char *content = NULL;
    TRY(file_read(path, FILE_SIZE_LIMIT, &content, &size));
    if (text_starts_with(content, "\xff\xfe") || text_starts_with(content, "\xfe\xff"))
        TRY(error_wrap(convert_from_utf16(&content, &size), "cannot read '%s'", path));
    if (strlen(content) != size)
        return error_hint(error_new("'%s' is no configuration file: it has zero bytes", path),
                          "Save it as UTF-8 text.");
    *text = TAKE(content);
    return NULL;
}

static void set_variable(struct config *config, const char *path, const struct ini_variable *read)
{
    struct config_variable variable = {.name = arena_strdup(&config->arena, read->name),
                                       .value = arena_strdup(&config->arena, read->value),
                                       .path = path,
                                       .line = read->line};
    const struct config_variable *earlier = config_find(config, variable.name);
    if (earlier)
        config->variables.items[earlier - config->variables.items] = variable;
    else
        vec_push(&config->variables, variable);
}

struct error *config_load_file(struct config *config, const char *path)
{
    AUTO_FREE char *text = NULL;
    TRY(config_read_text(path, &text));
    CLEANUP(ini_free) struct ini ini = ini_parse(text);
    path = arena_strdup(&config->arena, path);
    vec_foreach (variable, &ini.variables)
        set_variable(config, path, variable);
    for (size_t i = 0; i < min_u64(ini.faults.count, FAULTS_SHOWN); i++) {
        const struct ini_fault *fault = &ini.faults.items[i];
        vec_push(&config->warnings, arena_printf(&config->arena, "%s, line %u: ignoring '%.200s': %s", path,
                                                 fault->line, fault->text, fault->reason));
    }
    if (ini.faults.count > FAULTS_SHOWN)
        vec_push(&config->warnings,
                 arena_printf(&config->arena, "%s: ignoring %zu more lines", path, ini.faults.count - FAULTS_SHOWN));
    return NULL;
}

char *config_user_path(void)
{
    const char *home = secure_getenv("HOME");
    return home && *home ? xasprintf("%s/.perfconfig", home) : NULL;
}

const char *config_exclusive_path(void)
{
    const char *path = secure_getenv("PERF_CONFIG");
    return path && *path ? path : NULL;
}

static bool parse_number(const char *text, uint64_t *value)
{
    static const char suffixes[] = "kmg";
    size_t length = strlen(text);
    const char *suffix = length ? strchr(suffixes, tolower((unsigned char)text[length - 1])) : NULL;
    uint64_t unit = suffix ? UINT64_C(1) << (10 * (suffix - suffixes + 1)) : 1;
    AUTO_FREE char *digits = xstrndup(text, suffix ? length - 1 : length);
    uint64_t count;
    if (!text_to_u64(digits, &count) || count > UINT64_MAX / unit)
        return false;
    *value = count * unit;
    return true;
}

static int find_choice(const char *const *choices, const char *text)
{
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], text) == 0)
            return i;
    return -1;
}

static bool parse_bool(const char *text, bool *value)
{
    static const char *const yes[] = {"true", "yes", "on", NULL};
    static const char *const no[] = {"false", "no", "off", "", NULL};
    uint64_t number = find_choice(yes, text) >= 0;
    if (!number && find_choice(no, text) < 0 && !parse_number(text, &number))
        return false;
    *value = number != 0;
    return true;
}

static bool environment_says(const char *name)
{
    const char *text = secure_getenv(name);
    bool value;
    return text && parse_bool(text, &value) && value;
}

/* These files are read unasked, so one that is out of reach must not stop the command. */
static void load_standard_file(struct config *config, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    bool is_trusted = status.st_uid == 0 || status.st_uid == geteuid();
    CLEANUP(error_freep)
    struct error *error =
        is_trusted ? config_load_file(config, path) : error_new("'%s' belongs neither to you nor to root", path);
    if (error)
        vec_push(&config->warnings, arena_printf(&config->arena, "%s; ignoring it", error->message));
}

struct error *config_load(struct config *config)
{
    const char *exclusive_path = config_exclusive_path();
    if (exclusive_path)
        return error_wrap(config_load_file(config, exclusive_path), "PERF_CONFIG");
    if (!environment_says("PERF_CONFIG_NOSYSTEM"))
        load_standard_file(config, CONFIG_SYSTEM_PATH);
    AUTO_FREE char *user_path = config_user_path();
    if (user_path && !environment_says("PERF_CONFIG_NOGLOBAL"))
        load_standard_file(config, user_path);
    return NULL;
}

void config_free(struct config *config)
{
    vec_free(&config->variables);
    vec_free(&config->warnings);
    arena_free(&config->arena);
}

const struct config_variable *config_find(const struct config *config, const char *name)
{
    vec_foreach (variable, &config->variables)
        if (strcasecmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

struct error *config_blame(const struct config *config, const char *name, struct error *error)
{
    const struct config_variable *variable = config_find(config, name);
    return variable ? error_wrap(error, "%s, line %u: %s", variable->path, variable->line, variable->name) : error;
}

static struct error *refuse(const struct config *config, const struct config_variable *variable, const char *wanted)
{
    return config_blame(config, variable->name, error_new("'%s' is not %s", variable->value, wanted));
}

const char *config_string(const struct config *config, const char *name, const char *fallback)
{
    const struct config_variable *variable = config_find(config, name);
    return variable ? variable->value : fallback;
}

struct error *config_get_bool(const struct config *config, const char *name, bool *value)
{
    const struct config_variable *variable = config_find(config, name);
    return !variable || parse_bool(variable->value, value) ? NULL : refuse(config, variable, "true or false");
}

struct error *config_get_number(const struct config *config, const char *name, uint64_t *value)
{
    const struct config_variable *variable = config_find(config, name);
    return !variable || parse_number(variable->value, value) ? NULL : refuse(config, variable, "a whole number");
}

struct error *config_get_choice(const struct config *config, const char *name, const char *const *choices, int *value)
{
    const struct config_variable *variable = config_find(config, name);
    if (!variable)
        return NULL;
    int index = find_choice(choices, variable->value);
    if (index >= 0) {
        *value = index;
        return NULL;
    }
    CLEANUP(output_free) struct output wanted = {0};
    for (size_t i = 0; choices[i]; i++)
        output_printf(&wanted, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    return refuse(config, variable, output_string(&wanted));
}
