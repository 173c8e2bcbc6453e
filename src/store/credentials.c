#include "store/credentials.h"

#include "base/base64.h"
#include "base/file.h"
#include "base/text.h"

enum {
    FILE_LIMIT = 64 * 1024
};

struct identity {
    const char *user, *password, *token;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static struct error *read_identity(const char *path, struct arena *arena, struct identity *identity)
{
    AUTO_FREE char *content = NULL;
    struct error *error = file_read(path, FILE_LIMIT, &content, NULL);
    if (error) {
        /* The path is left out, since a secret is easily given in its place. */
        int number = error->number;
        error_free(error);
        return number ? error_system(number, "cannot read the file of credentials")
                      : error_new("the file of credentials is not a small regular file");
    }
    char *rest = arena_strdup(arena, content);
    for (unsigned number = 1; rest; number++) {
        char *value = strsep(&rest, "\n");
        value[strcspn(value, "\r")] = 0;
        value += strspn(value, " \t");
        if (!*value || *value == '#')
            continue;
        const char *name = strsep(&value, "=");
        const char **field = text_equals(name, "user")       ? &identity->user
                             : text_equals(name, "password") ? &identity->password
                             : text_equals(name, "token")    ? &identity->token
                                                             : NULL;
        if (!field || !value)
            return error_new("line %u of '%s' starts with none of user=, password= and token=", number, path);
        for (size_t end = strlen(value); field != &identity->password && end && strchr(" \t", value[end - 1]); end--)
            value[end - 1] = 0;
        *field = value;
    }
    return NULL;
}

static struct error *use_token(struct credentials *credentials, const struct identity *identity)
{
    if (identity->user || identity->password)
        return error_new("the credentials have both a token and a user or password");
    for (const char *at = identity->token; *at; at++)
        if (*at <= ' ' || *at > '~')
            return error_new("the token holds a blank or a character that is not printable ASCII");
    credentials->secrets[0] = identity->token;
    credentials->header = arena_printf(&credentials->arena, "Authorization: Bearer %s", identity->token);
    return NULL;
}

static struct error *use_password(struct credentials *credentials, const struct identity *identity)
{
    if (!identity->user)
        return error_hint(error_new("the credentials have a password but no user"),
                          "Set SEAR_STORE_USER, or add a line user=NAME to the file.");
    if (strchr(identity->user, ':'))
        return error_new("the name of the user holds a colon, which HTTP would take for the start of the password");
    AUTO_FREE char *pair = xasprintf("%s:%s", identity->user, identity->password ? identity->password : "");
    CLEANUP(output_free) struct output encoded = {0};
    output_base64(&encoded, pair, strlen(pair));
    credentials->secrets[0] = arena_strdup(&credentials->arena, output_string(&encoded));
    credentials->secrets[1] = identity->password;
    credentials->header = arena_printf(&credentials->arena, "Authorization: Basic %s", credentials->secrets[0]);
    return NULL;
}

struct error *credentials_load(struct credentials *credentials, const char *path)
{
    *credentials = (struct credentials){0};
    struct identity identity = {0};
    if (path)
        TRY(read_identity(path, &credentials->arena, &identity));
    else
        identity = (struct identity){variable("SEAR_STORE_USER"), variable("SEAR_STORE_PASSWORD"),
                                     variable("SEAR_STORE_TOKEN")};
    if (identity.token)
        return use_token(credentials, &identity);
    return identity.user || identity.password ? use_password(credentials, &identity) : NULL;
}

void credentials_free(struct credentials *credentials)
{
    arena_free(&credentials->arena);
}

void credentials_redact(const struct credentials *credentials, char *text, size_t size)
{
    for (size_t i = 0; i < ARRAY_SIZE(credentials->secrets); i++) {
        const char *secret = credentials->secrets[i];
        size_t length = secret ? strlen(secret) : 0;
        char *at = text;
        while (length && (at = memmem(at, size - (size_t)(at - text), secret, length))) {
            memset(at, '*', length);
            at += length;
        }
    }
}
