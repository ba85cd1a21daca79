#include "web/history.h"

#include "base/clock.h"
#include "wire/json_members.h"
#include "wire/number_json.h"
#include "wire/open_events.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, BUSY_MS = 10000 };

/* With a rollback journal, and not a write-ahead log, it can be read on a disk that is full. */
static const char schema[] =
    "PRAGMA auto_vacuum = FULL; BEGIN;"
    "CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, stream TEXT NOT NULL,"
    "    place TEXT NOT NULL, kind TEXT NOT NULL, json TEXT NOT NULL, end_id INTEGER);"
    "CREATE TABLE pictures (id INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, jpeg BLOB NOT NULL);"
    "CREATE INDEX by_time ON events (time);"
    "CREATE INDEX by_stream ON events (stream, time);"
    "CREATE INDEX open_starts ON events (stream, place) WHERE kind = 'motion_start' AND end_id IS NULL;"
    "PRAGMA user_version = 1; COMMIT";

#define IS_OPEN "kind = 'motion_start' AND end_id IS NULL"

struct history {
    sqlite3 *database;
    char path[PATH_MAX];
};

static int fail(const struct history *self, struct error *error) {
    return FAIL(error, EIO, "%s: %s", self->path, sqlite3_errmsg(self->database));
}

/* `types` has a letter for each parameter: s for a text or NULL, f for a double, i for an int64_t, and b for
 * bytes and their size_t. Returns NULL on a failure, which stepping then reports. */
static sqlite3_stmt *prepare(const struct history *self, const char *sql, const char *types, ...) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(self->database, sql, -1, &statement, NULL);
    va_list values;
    va_start(values, types);
    for (int place = 1; statement && *types; types++, place++) {
        if (*types == 's') {
            sqlite3_bind_text(statement, place, va_arg(values, const char *), -1, SQLITE_STATIC);
        } else if (*types == 'f') {
            sqlite3_bind_double(statement, place, va_arg(values, double));
        } else if (*types == 'i') {
            sqlite3_bind_int64(statement, place, va_arg(values, int64_t));
        } else {
            const void *bytes = va_arg(values, const void *);
            sqlite3_bind_blob64(statement, place, bytes, va_arg(values, size_t), SQLITE_STATIC);
        }
    }
    va_end(values);
    return statement;
}

/* Consumes the statement. `number` may be NULL; it gets the first value of the first row, or 0. */
static int run(const struct history *self, sqlite3_stmt *statement, double *number, struct error *error) {
    const int code = statement ? sqlite3_step(statement) : SQLITE_ERROR;
    if (number)
        *number = code == SQLITE_ROW ? sqlite3_column_double(statement, 0) : 0;
    const int status = code == SQLITE_ROW || code == SQLITE_DONE ? 0 : fail(self, error);
    sqlite3_finalize(statement);
    return status;
}

static int run_text(const struct history *self, const char *sql, struct error *error) {
    return sqlite3_exec(self->database, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(self, error);
}

static int set_up(struct history *self, bool create, struct error *error) {
    sqlite3_busy_timeout(self->database, BUSY_MS);
    double version = 0;
    int status = run(self, prepare(self, "PRAGMA user_version", ""), &version, error);
    if (status == 0 && version > FORMAT_VERSION)
        return FAIL(error, EINVAL, "%s: a later release wrote it, in version %.0f of the format", self->path,
                    version);
    if (status == 0 && version == 0)
        status = create ? run_text(self, schema, error)
                        : FAIL(error, ENOENT, "%s: it holds no history", self->path);
    return status < 0 ? status
                      : run_text(self, "PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST", error);
}

/* A reader opens it for writing too if it may, as it may have to undo what a crash has left. */
int history_open(const char *directory, bool create, struct history **history, struct error *error) {
    struct history *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    snprintf(self->path, sizeof self->path, "%s/history.sqlite", directory);
    int status = 0;
    const int code = create || access(self->path, R_OK) == 0 ? 0 : errno;
    if (code)
        status = FAIL(error, code, "%s: %s", self->path, strerror(code));
    else if (sqlite3_open_v2(self->path, &self->database,
                             SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), NULL) != SQLITE_OK)
        status = fail(self, error);
    else
        status = set_up(self, create, error);
    if (status < 0)
        history_close(self);
    else
        *history = self;
    return status;
}

void history_close(struct history *history) {
    if (history)
        sqlite3_close(history->database);
    free(history);
}

int history_begin(struct history *history, struct error *error) {
    return run_text(history, "BEGIN IMMEDIATE", error);
}

static int prune(struct history *self, struct history_limits limits, struct error *error) {
    int status =
        run(self, prepare(self, "DELETE FROM events WHERE time < ?", "f", clock_unix() - limits.seconds),
            NULL, error);
    for (double bytes = 0; status == 0;) {
        status = run(self,
                     prepare(self,
                             "SELECT (page_count - freelist_count) * page_size "
                             "FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
                             ""),
                     &bytes, error);
        if (status < 0 || bytes <= limits.bytes)
            break;
        status = run_text(self, "DELETE FROM events WHERE id = (SELECT min(id) FROM events)", error);
        if (!sqlite3_changes(self->database))
            break;
    }
    return status;
}

int history_commit(struct history *history, int status, struct history_limits limits, struct error *error) {
    if (status == 0)
        status = prune(history, limits, error);
    if (status == 0)
        status = run_text(history, "COMMIT", error);
    if (status < 0)
        run_text(history, "ROLLBACK", &(struct error){0});
    return status;
}

static const char *place_of(const json_t *event) {
    return member_text_or_empty(event, member_text(event, "line") ? "line" : "zone");
}

static double time_of(const json_t *event) {
    return json_number_value(json_object_get(event, "time"));
}

/* Returns 1 if the start was stored before. Any end that it has was made up when the daemon could not be
 * heard. */
static int take_up(struct history *self, const json_t *start, struct error *error) {
    double id = 0;
    int status = run(
        self,
        prepare(self,
                "SELECT id FROM events WHERE stream = ? AND time = ? AND place = ? AND kind = 'motion_start'",
                "sfs", member_text(start, "stream"), time_of(start), place_of(start)),
        &id, error);
    if (status == 0)
        status = run(
            self,
            prepare(self, "DELETE FROM events WHERE id = (SELECT end_id FROM events WHERE id = ?)", "f", id),
            NULL, error);
    if (status == 0)
        status =
            run(self, prepare(self, "UPDATE events SET end_id = NULL WHERE id = ?", "f", id), NULL, error);
    return status < 0 ? status : id != 0;
}

int history_add(struct history *history, const json_t *event, const uint8_t *picture, size_t size,
                struct error *error) {
    int status = json_is_true(json_object_get(event, "replayed")) ? take_up(history, event, error) : 0;
    if (status != 0)
        return status < 0 ? status : 0;
    const char *stream = member_text(event, "stream");
    char *text = json_dumps(event, JSON_COMPACT | WIRE_PRECISION);
    status =
        run(history,
            prepare(history, "INSERT INTO events (time, stream, place, kind, json) VALUES (?, ?, ?, ?, ?)",
                    "fssss", time_of(event), stream, place_of(event), member_text(event, "event"), text),
            NULL, error);
    free(text);
    const int64_t id = sqlite3_last_insert_rowid(history->database);
    if (status == 0 && event_is_end(event))
        return run(history,
                   prepare(history,
                           "UPDATE events SET end_id = ? WHERE stream = ? AND place = ? AND " IS_OPEN, "iss",
                           id, stream, place_of(event)),
                   NULL, error);
    if (status == 0 && size)
        return run(history, prepare(history, "INSERT INTO pictures VALUES (?, ?)", "ib", id, picture, size),
                   NULL, error);
    return status;
}

static json_t *json_in(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

/* Consumes the statement, whose columns are an id, an event, whether it has a picture, and its end or NULL.
 */
static int collect(const struct history *self, sqlite3_stmt *rows, json_t **events, struct error *error) {
    *events = json_array();
    int code = SQLITE_ERROR;
    while (rows && (code = sqlite3_step(rows)) == SQLITE_ROW) {
        json_t *event = json_in(rows, 1);
        json_object_set_new(event, "id", json_integer(sqlite3_column_int64(rows, 0)));
        if (!sqlite3_column_int(rows, 2))
            json_object_del(event, "picture");
        json_object_set_new(event, "end", json_in(rows, 3));
        json_array_append_new(*events, event);
    }
    const int status = code == SQLITE_DONE ? 0 : fail(self, error);
    sqlite3_finalize(rows);
    return status;
}

int history_interrupt(struct history *history, struct error *error) {
    double latest = 0;
    json_t *starts = NULL;
    int status = run(history, prepare(history, "SELECT max(time) FROM events", ""), &latest, error);
    if (status == 0)
        status = collect(history, prepare(history, "SELECT id, json, 0, NULL FROM events WHERE " IS_OPEN, ""),
                         &starts, error);
    for (size_t i = 0; status == 0 && i < json_array_size(starts); i++) {
        json_t *end =
            open_events_interrupt_start(&(struct open_events){0}, json_array_get(starts, i), latest);
        json_object_del(end, "id");
        status = history_add(history, end, NULL, 0, error);
        json_decref(end);
    }
    json_decref(starts);
    return status;
}

int history_list(struct history *history, const struct history_query *query, json_t **events,
                 struct error *error) {
    char sql[1024];
    snprintf(sql, sizeof sql,
             "SELECT id, json, id IN (SELECT id FROM pictures), %s FROM events AS listed "
             "WHERE time BETWEEN ?1 AND ?2 AND %s AND (?4 IS NULL OR place = ?4) AND %s LIMIT ?6",
             query->newest_first ? "(SELECT json FROM events WHERE id = listed.end_id)" : "NULL",
             query->stream ? "stream = ?3" : "?3 IS NULL",
             query->newest_first
                 ? "kind != 'motion_end' AND (time < ?2 OR id < ?5) ORDER BY time DESC, id DESC"
                 : "(time > ?1 OR id > ?5) ORDER BY time, id");
    return collect(history,
                   prepare(history, sql, "ffssii", query->from, query->until, query->stream, query->place,
                           query->edge, (int64_t)query->limit),
                   events, error);
}

json_t *history_places(struct history *history, const char *stream) {
#define PLACES_WHERE(condition)                                                                              \
    "SELECT DISTINCT place FROM (SELECT place FROM events WHERE " condition                                  \
    " ORDER BY time DESC LIMIT 20000) WHERE place != ''"
    sqlite3_stmt *rows =
        prepare(history, stream ? PLACES_WHERE("stream = ?") : PLACES_WHERE("? IS NULL"), "s", stream);
    json_t *places = json_array();
    while (rows && sqlite3_step(rows) == SQLITE_ROW)
        json_array_append_new(places, json_string((const char *)sqlite3_column_text(rows, 0)));
    sqlite3_finalize(rows);
    return places;
}

int history_picture(struct history *history, int64_t id, uint8_t **file, size_t *size, struct error *error) {
    sqlite3_stmt *row = prepare(history, "SELECT jpeg FROM pictures WHERE id = ?", "i", id);
    const int code = row ? sqlite3_step(row) : SQLITE_ERROR;
    int status = code == SQLITE_ROW    ? 0
                 : code == SQLITE_DONE ? FAIL(error, ENOENT, "that event has no picture")
                                       : fail(history, error);
    if (status == 0) {
        const void *stored = sqlite3_column_blob(row, 0);
        *size = (size_t)sqlite3_column_bytes(row, 0);
        if (stored && (*file = malloc(*size)))
            memcpy(*file, stored, *size);
        else
            status = FAIL_NO_MEMORY(error);
    }
    sqlite3_finalize(row);
    return status;
}

double history_latest(struct history *history, const char *stream) {
    double time = 0;
    run(history, prepare(history, "SELECT max(time) FROM events WHERE stream = ?", "s", stream), &time,
        &(struct error){0});
    return time;
}

bool history_parse_time(struct history *history, const char *text, bool is_end, double *time) {
    const char *shift = is_end && strlen(text) == strlen("2026-12-30") ? "+1 day" : "+0 days";
    run(history,
        prepare(history,
                "SELECT strftime('%s', ?1, ?2, 'utc') WHERE date(substr(?1, 1, 10), '+0 days') = substr(?1, "
                "1, 10)",
                "ss", text, shift),
        time, &(struct error){0});
    return *time != 0;
}
