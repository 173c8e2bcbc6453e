#include "store/pprof_push.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/base64.h"
#include "base/json_text.h"
#include "base/wall_clock.h"
#include "store/receipt.h"

#define SECOND_NS UINT64_C(1000000000)

struct delivery {
    const struct pprof_protocol *protocol;
    struct server *server;
    const struct piece *piece;
    struct receipt receipt;
    pprof_part_list parts;
};

static void delivery_free(struct delivery *delivery)
{
    receipt_close(&delivery->receipt);
    pprof_parts_free(&delivery->parts);
}

static void write_label(struct output *out, const char *name, const char *value)
{
    output_printf(out, "{\"name\":\"%s\",\"value\":", name);
    output_json_string(out, value);
    output_char(out, '}');
}

static void write_body(const struct delivery *delivery, const struct pprof_part *part, struct output *body)
{
    CLEANUP(output_free) struct output labels = {0};
    output_char(&labels, '[');
    write_label(&labels, "__name__", part->name);
    vec_foreach (label, &delivery->piece->labels) {
        output_char(&labels, ',');
        write_label(&labels, label->name, label->value);
    }
    output_char(&labels, ']');

    CLEANUP(output_free) struct output profile = {0};
    output_char(&profile, '"');
    output_base64(&profile, part->profile.data, part->profile.size);
    output_char(&profile, '"');
    delivery->protocol->write_body(body, output_string(&labels), output_string(&profile));
}

static struct digest identify_content(const struct delivery *delivery)
{
    CLEANUP(output_free) struct output all = {0};
    vec_foreach (part, &delivery->parts)
        write_body(delivery, part, &all);
    return digest_of(all.data, all.size);
}

static struct error *check_time(const struct pprof_protocol *protocol, uint64_t start_ns)
{
    uint64_t now = wall_clock_ns() / SECOND_NS, start = start_ns / SECOND_NS;
    bool is_old = protocol->oldest_s && start + protocol->oldest_s <= now;
    if (!is_old && !(protocol->furthest_s && start >= now + protocol->furthest_s))
        return NULL;
    return error_hint(error_new("%s takes nothing that is more than %" PRIu64 " minutes %s", protocol->name,
                                (is_old ? protocol->oldest_s : protocol->furthest_s) / 60, is_old ? "old" : "ahead"),
                      "--retime stamps a piece with the present.");
}

static struct error *in_doubt(const struct pprof_protocol *protocol, struct error *error)
{
    return error_hint(error, "%s would count it twice, so it is not sent again. If it is not there, add --again.",
                      protocol->name);
}

static bool is_json_object(const struct output *text)
{
    json_t *value = text->size ? json_loadb(text->data, text->size, 0, NULL) : NULL;
    bool is_object = json_is_object(value);
    json_decref(value);
    return is_object;
}

static struct error *post_part(const struct delivery *delivery, const struct pprof_part *part, struct reply *reply)
{
    const struct pprof_protocol *protocol = delivery->protocol;
    const char *tenant = delivery->server->options.tenant;
    AUTO_FREE char *tenant_line = tenant ? xasprintf("%s: %s", protocol->tenant_header, tenant) : NULL;
    CLEANUP(output_free) struct output body = {0};
    write_body(delivery, part, &body);
    const struct request request = {protocol->path,
                                    {"Content-Type: application/json", tenant_line},
                                    body.data,
                                    body.size,
                                    .counts_again = !protocol->drops_repeats};
    TRY(server_post(delivery->server, &request, reply));
    return is_json_object(&reply->body) ? NULL : server_is_not(delivery->server, protocol->name);
}

/* The doubt is noted first, so that it stands if this process is killed. */
static struct error *send_next_part(struct delivery *delivery)
{
    const struct pprof_protocol *protocol = delivery->protocol;
    struct receipt *receipt = &delivery->receipt;
    const struct pprof_part *part = &delivery->parts.items[receipt->accepted];
    if (protocol->bytes_per_second)
        server_pace(delivery->server, part->plain_size, protocol->bytes_per_second);
    bool was_in_doubt = receipt->is_in_doubt;
    receipt->is_in_doubt = true;
    TRY(receipt_save(receipt));

    CLEANUP(reply_free) struct reply reply = {0};
    CLEANUP(error_freep) struct error *error = post_part(delivery, part, &reply);
    receipt->is_in_doubt = error && (was_in_doubt || reply.leaves_doubt);
    receipt->accepted += !error;
    receipt->is_complete = receipt->accepted == delivery->parts.count;
    TRY(receipt_save(receipt));
    return receipt->is_in_doubt && !protocol->drops_repeats ? in_doubt(protocol, TAKE(error)) : TAKE(error);
}

/* No two parts get the same millisecond. */
static uint64_t fresh_time(const struct server *server)
{
    return max_u64(wall_clock_ns(), server->last_stamp_ns + PPROF_PART_DISTANCE_NS);
}

/* What was begun is continued with the very same parts. */
static struct error *prepare(struct delivery *delivery, bool retime)
{
    const struct pprof_protocol *protocol = delivery->protocol;
    struct receipt *receipt = &delivery->receipt;
    if (receipt->is_in_doubt && !protocol->drops_repeats)
        return in_doubt(protocol, error_new("it was sent before, and no answer came"));
    bool is_begun = receipt->accepted || receipt->is_in_doubt;
    if (!is_begun)
        receipt->start_ns = retime ? fresh_time(delivery->server) : delivery->piece->stacks.start_ns;
    struct error *error = check_time(protocol, receipt->start_ns);
    if (error)
        return is_begun ? error_hint(error, "Some of it may be there. --again --retime sends all of it anew.") : error;
    TRY(pprof_parts_cut(&delivery->piece->stacks, receipt->start_ns, protocol->limits, &delivery->parts));
    if (retime)
        delivery->server->last_stamp_ns = receipt->start_ns + delivery->parts.count * PPROF_PART_DISTANCE_NS;

    struct digest content = identify_content(delivery);
    if (is_begun && strcmp(content.text, receipt->content.text) != 0)
        return error_hint(error_new("some of it was sent before, with other labels or names"),
                          "Repeat the earlier command, or send all of it anew with --again.");
    receipt->content = content;
    return NULL;
}

struct error *pprof_push(const struct pprof_protocol *protocol, struct server *server, const struct piece *piece,
                         struct push_options options, enum push_outcome *outcome)
{
    CLEANUP(delivery_free) struct delivery delivery = {protocol, server, piece};
    const char *tenant = server->options.tenant;
    AUTO_FREE char *destination = xasprintf("%s%s %s", server->url, protocol->path, tenant ? tenant : "");
    TRY(receipt_open(&delivery.receipt, destination, &piece->id));
    if (options.again)
        delivery.receipt = (struct receipt){.fd = delivery.receipt.fd};
    *outcome = delivery.receipt.is_complete ? PUSH_KNOWN : PUSH_SENT;
    if (delivery.receipt.is_complete)
        return NULL;
    TRY(prepare(&delivery, options.retime));
    while (delivery.receipt.accepted < delivery.parts.count)
        TRY(send_next_part(&delivery));
    return NULL;
}
