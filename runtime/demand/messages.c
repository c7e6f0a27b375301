#include "runtime/demand/messages.h"

#include "runtime/base/support.h"
#include "runtime/launch/batch.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_LEDGER_LENGTH = 1024, FIRST_PIECES = 4 };

typedef struct Letter Letter;
struct Letter {
    Letter *next;
    int64_t firing, serial;
    MrMessage message;
    MrScalar arguments[];
};

/* The letters on one route, which arrive in the order that they were sent. */
typedef struct Box Box;
struct Box {
    const MrRoute *route;
    Letter *first, *last;
    Box *next_from, *next_to; /* with the same sender, and the same receiver */
};

struct MrMail {
    const MrProgram *program;
    const int64_t *fired, *limits;
    Box *boxes;        /* by route */
    Box **from, **to;  /* by node */
    MrLedger *ledgers; /* by node; only a dynamic filter on some route has marks */
    int64_t *counts;
    int64_t serial;
    Letter *taken;
};

static bool has_ended(const MrMail *mail, int32_t node) {
    return mail->fired[node] >= mail->limits[node];
}

static void post(MrFiring *firing, MrMessage message) {
    MrMail *mail = firing->services->mail;
    mail->serial++;
    for (Box *box = mail->from[firing->node]; box; box = box->next_from) {
        const MrRoute *route = box->route;
        if (route->portal != message.portal || route->latency != message.latency ||
            has_ended(mail, route->receiver))
            continue;
        Letter *letter = mr_zeroed(1, sizeof *letter + sizeof(MrScalar) * message.length);
        *letter = (Letter){NULL, firing->first + firing->completed + 1, mail->serial, message};
        letter->message.arguments =
            memcpy(letter->arguments, message.arguments, sizeof(MrScalar) * message.length);
        *(box->first ? &box->last->next : &box->first) = letter;
        box->last = letter;
    }
}

static void open_ledger(MrMail *mail, int32_t id) {
    const MrNode *node = &mail->program->nodes[id];
    MrLedger *ledger = &mail->ledgers[id];
    if (!node->is_dynamic || ledger->marks)
        return;
    *ledger =
        (MrLedger){.marks = MR_NEW(MrMark, FIRST_LEDGER_LENGTH), .capacity = FIRST_LEDGER_LENGTH};
    ledger->marks->produced =
        node->output_count ? mr_output_of(mail->program, node, 0)->enqueued : 0;
}

MrMail *mr_mail_create(const MrProgram *program, const int64_t *fired, const int64_t *limits,
                       MrServices *services) {
    const int32_t nodes = program->node_count;
    MrMail *mail = MR_NEW(MrMail, 1);
    *mail = (MrMail){program,
                     fired,
                     limits,
                     MR_NEW(Box, program->route_count),
                     MR_NEW(Box *, nodes),
                     MR_NEW(Box *, nodes),
                     MR_NEW(MrLedger, nodes),
                     .counts = MR_NEW(int64_t, nodes)};
    for (int32_t i = 0; i < program->route_count; i++) {
        const MrRoute *route = &program->routes[i];
        mail->boxes[i] = (Box){route, .next_from = mail->from[route->sender],
                               .next_to = mail->to[route->receiver]};
        mail->from[route->sender] = mail->to[route->receiver] = &mail->boxes[i];
        for (int32_t j = 0; j < route->channel_count; j++) {
            open_ledger(mail, program->channels[route->channels[j]].flow.producer);
            open_ledger(mail, program->channels[route->channels[j]].flow.consumer);
        }
    }
    services->send = post;
    services->mail = mail;
    return mail;
}

static void take_first(MrMail *mail, Box *box) {
    free(mail->taken);
    mail->taken = box->first;
    box->first = box->first->next;
}

void mr_mail_destroy(MrMail *mail) {
    for (Box *box = mail->boxes; box < mail->boxes + mail->program->route_count; box++)
        while (box->first)
            take_first(mail, box);
    for (int32_t id = 0; id < mail->program->node_count; id++) {
        free(mail->ledgers[id].marks);
        free(mail->ledgers[id].pieces);
    }
    free(mail->taken);
    free(mail->boxes);
    free(mail->from);
    free(mail->to);
    free(mail->ledgers);
    free(mail->counts);
    free(mail);
}

static MrArrival arrival_of(const MrMail *mail, const Box *box, int64_t firing) {
    return mr_route_arrival(box->route, mail->program->channels, mail->ledgers, mail->counts,
                            firing);
}

int64_t mr_mail_known_until(MrMail *mail, int32_t receiver, int32_t *sender) {
    int64_t known = MR_UNLIMITED;
    for (const Box *box = mail->to[receiver]; box; box = box->next_to) {
        if (has_ended(mail, box->route->sender))
            continue;
        MrArrival arrival = box->first ? arrival_of(mail, box, box->first->firing) : (MrArrival){0};
        if (!arrival.may_grow)
            arrival = arrival_of(mail, box, mail->fired[box->route->sender] + 1);
        if (arrival.firings < known && sender)
            *sender = box->route->sender;
        known = mr_min(known, arrival.firings);
    }
    return known;
}

static int64_t first_arrival(const MrMail *mail, const Box *box) {
    if (!box->first)
        return MR_UNLIMITED;
    const MrArrival arrival = arrival_of(mail, box, box->first->firing);
    return arrival.may_grow ? MR_UNLIMITED : arrival.firings;
}

int64_t mr_mail_next_arrival(MrMail *mail, int32_t receiver) {
    int64_t next = MR_UNLIMITED;
    for (const Box *box = mail->to[receiver]; box; box = box->next_to)
        next = mr_min(next, first_arrival(mail, box));
    return next;
}

/* What follows the last firing comes before what precedes the next. Senders run ahead as they
 * please, so the order of sending is that of prints: by iteration, position and firing. */
static bool comes_before(const MrMail *mail, const Box *a, const Box *b) {
    const MrNode *first = &mail->program->nodes[a->route->sender];
    const MrNode *second = &mail->program->nodes[b->route->sender];
    if (a->route->is_upstream != b->route->is_upstream)
        return a->route->is_upstream;
    const int64_t lead = mr_iteration_of(second, b->first->firing - 1) -
                         mr_iteration_of(first, a->first->firing - 1);
    if (first->part != second->part)
        return first->part < second->part;
    if (lead != 0)
        return lead > 0;
    return first == second ? a->first->serial < b->first->serial : first < second;
}

const MrMessage *mr_mail_take(MrMail *mail, int32_t receiver, bool will_fire) {
    Box *chosen = NULL;
    for (Box *box = mail->to[receiver]; box; box = box->next_to)
        if (box->first && (will_fire || box->route->is_upstream) &&
            first_arrival(mail, box) <= mail->fired[receiver] &&
            (!chosen || comes_before(mail, box, chosen)))
            chosen = box;
    if (!chosen)
        return NULL;
    take_first(mail, chosen);
    return &mail->taken->message;
}

/* Drops the marks that no message, sent or to come, can ask for. */
static void make_room(const MrMail *mail, int32_t node) {
    MrLedger *ledger = &mail->ledgers[node];
    int64_t oldest = ledger->fired;
    for (const Box *box = mail->boxes; box < mail->boxes + mail->program->route_count; box++) {
        if (has_ended(mail, box->route->receiver))
            continue;
        mail->counts[node] = MR_UNLIMITED;
        arrival_of(mail, box,
                   box->first ? box->first->firing : mail->fired[box->route->sender] + 1);
        oldest = mr_min(oldest, mail->counts[node]);
    }
    oldest = mr_max(ledger->first, oldest - 1);
    const int64_t length = ledger->fired - oldest + 1;
    ledger->capacity = mr_max(2 * length, FIRST_LEDGER_LENGTH);
    MrMark *marks = memcpy(MR_NEW(MrMark, ledger->capacity),
                           ledger->marks + (oldest - ledger->first), sizeof *marks * length);
    free(ledger->marks);
    ledger->marks = marks;
    ledger->first = oldest;
}

void mr_mail_note_reading(MrMail *mail, int32_t node, int64_t reach, int64_t consumed) {
    mail->ledgers[node].reach = mr_max(mail->ledgers[node].reach, reach);
    mail->ledgers[node].consumed = consumed;
}

/* Likewise for pieces. */
static void make_room_for_pieces(const MrMail *mail, int32_t node) {
    MrLedger *ledger = &mail->ledgers[node];
    int64_t oldest = ledger->piece_count;
    for (const Box *box = mail->boxes; box < mail->boxes + mail->program->route_count; box++) {
        const MrRoute *route = box->route;
        if (route->is_upstream || has_ended(mail, route->receiver) || node == route->sender ||
            node == route->receiver)
            continue;
        mail->counts[node] = -1;
        arrival_of(mail, box, box->first ? box->first->firing : mail->fired[route->sender] + 1);
        if (mail->counts[node] >= 0)
            oldest = mr_min(oldest, mr_route_first_piece(route, mail->program->channels,
                                                         mail->ledgers, mail->counts, node));
    }
    oldest = mr_max(0, oldest - 1);
    ledger->piece_count -= oldest;
    ledger->piece_capacity = 2 * ledger->piece_count + FIRST_PIECES;
    MrMark *pieces = MR_NEW(MrMark, ledger->piece_capacity);
    if (ledger->piece_count)
        memcpy(pieces, ledger->pieces + oldest, sizeof *pieces * ledger->piece_count);
    free(ledger->pieces);
    ledger->pieces = pieces;
}

void mr_mail_note_piece(MrMail *mail, int32_t node, int64_t produced) {
    MrLedger *ledger = &mail->ledgers[node];
    if (!ledger->marks)
        return;
    if (ledger->piece_count == ledger->piece_capacity)
        make_room_for_pieces(mail, node);
    ledger->pieces[ledger->piece_count++] = (MrMark){ledger->reach, produced};
}

void mr_mail_note_firing(MrMail *mail, int32_t node, int64_t produced) {
    MrLedger *ledger = &mail->ledgers[node];
    if (!ledger->marks)
        return;
    if (ledger->fired - ledger->first + 1 == ledger->capacity)
        make_room(mail, node);
    ledger->marks[++ledger->fired - ledger->first] = (MrMark){ledger->reach, produced};
}
