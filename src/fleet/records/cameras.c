#include "fleet/records/cameras.h"

#include "base/clock.h"
#include "options/changes.h"
#include "options/options.h"
#include "video/url.h"
#include "video/url_display.h"
#include "wire/json_members.h"

/* Names a key among the secrets. */
static const char *secret_of(const json_t *record) {
    const char *secret = member_text(record, "secret");
    return secret && *secret && strlen(secret) <= MAX_NAME_BYTES &&
                   !strcmp(subject_key("", secret).text + 1, secret)
               ? secret
               : NULL;
}

static bool may_be_secret(const char *key) {
    const struct option_spec *spec = option_find(key);
    return !spec || spec->type == OPTION_SECRET || spec->type == OPTION_FFMPEG;
}

static json_t *public_part(const struct new_camera *camera) {
    char url[URL_MAX_BYTES];
    url_display(url, sizeof url, camera->url);
    bool hides = strcmp(url, camera->url) != 0;
    json_t *options = json_copy(camera->options);
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        if (!may_be_secret(json_object_iter_key(at)))
            continue;
        json_object_iter_set_new(options, at, json_string("***"));
        hides = true;
    }
    return json_pack("{ss ss so ss*}", "id", camera->id.text, "url", url, "options", options, "secret",
                     hides ? camera->id.text : NULL);
}

/* Any client may have rewritten or copied a camera's record, so all of them are looked at. The secret is not
 * read, as a watcher could overhear that. */
static int erase_unused_secret(struct fleet_connection *conn, const char *secret, struct error *error) {
    struct bucket_cache cameras;
    bucket_cache_open(&cameras, conn, STORE_CAMERAS);
    int status = bucket_cache_sync(&cameras, error);
    bool is_used = false;
    for (size_t i = 0; i < cameras.records.count; i++) {
        const char *named = secret_of(bucket_cache_at(&cameras, i)->camera);
        is_used |= named && !strcmp(named, secret);
    }
    bucket_cache_close(&cameras);
    if (status < 0 || is_used)
        return status;
    enum erasure erasure = ERASE_BY_MARKER;
    status = store_choose_erasure(conn, STORE_SECRETS, &erasure, error);
    return status < 0 ? status : store_erase(conn, STORE_SECRETS, secret, ANY_REVISION, erasure, error);
}

/* The secret goes first, under a key of its own, so the camera appears whole or not at all. */
static int write_camera(struct fleet_connection *conn, struct new_camera *camera, uint64_t revision,
                        struct error *error) {
    /* An earlier try may have been stored and removed, and whoever removed it erases its secret. */
    if (camera->is_in_doubt && revision != camera->tried_revision) {
        camera->id = random_id();
        camera->is_in_doubt = false;
    }
    json_t *shown = public_part(camera);
    int status = secret_of(shown) ? store_ensure(conn, STORE_SECRETS, error) : 0;
    if (status == 0 && secret_of(shown)) {
        status = store_write(conn, STORE_SECRETS, camera->id.text,
                             json_pack("{ss sO}", "url", camera->url, "options", camera->options),
                             ANY_REVISION, error);
        camera->has_secret |= status == 0 || status == -EAGAIN;
    }
    if (status == 0) {
        status = store_write(conn, STORE_CAMERAS, subject_key(CAMERA_KIND, camera->name).text,
                             json_incref(shown), revision, error);
        camera->is_in_doubt |= status == -EAGAIN;
        camera->tried_revision = revision;
    }
    json_decref(shown);
    return status;
}

int camera_add(struct fleet_connection *conn, struct new_camera *camera, struct error *error) {
    struct stored_value present = {0};
    int status = store_ensure(conn, STORE_CAMERAS, error);
    if (status == 0)
        status =
            store_read(conn, STORE_CAMERAS, subject_key(CAMERA_KIND, camera->name).text, &present, error);
    const char *id = member_text(present.value, "id");
    if (status == 0 && !present.value)
        status = write_camera(conn, camera, present.revision, error);
    else if (status == 0 && (!id || strcmp(id, camera->id.text) != 0))
        status = FAIL(error, EEXIST, "there is already a stream named '%s'", camera->name);
    /* A write that NATS has not answered can no longer pass once the key has moved on. */
    if (status == -EEXIST && present.revision > camera->tried_revision &&
        strcmp(member_text_or_empty(present.value, "secret"), camera->id.text) != 0)
        camera->is_in_doubt = false;
    json_decref(present.value);
    return status == -ESTALE ? -EAGAIN : status;
}

int camera_abandon(struct fleet_connection *conn, const struct new_camera *camera, struct error *error) {
    if (!camera->has_secret)
        return 0;
    if (camera->is_in_doubt)
        return FAIL(error, EINPROGRESS, "NATS has not said whether it stored the camera");
    return erase_unused_secret(conn, camera->id.text, error);
}

/* Whatever has been set on either. */
static bool is_same_camera(json_t *one, json_t *other) {
    json_t *copies[] = {json_copy(one), json_copy(other)};
    for (size_t i = 0; i < 2; i++) {
        json_object_del(copies[i], "changes");
        json_object_del(copies[i], "first_revision");
    }
    const bool is_same = json_equal(copies[0], copies[1]);
    json_decref(copies[0]);
    json_decref(copies[1]);
    return is_same;
}

int camera_remove(struct fleet_connection *conn, const char *name, json_t **record, struct error *error) {
    const struct subject key = subject_key(CAMERA_KIND, name);
    struct stored_value present;
    int status = store_read(conn, STORE_CAMERAS, key.text, &present, error);
    if (status == 0 && !present.value && !*record)
        return FAIL(error, ENOENT, "the fleet has no camera named '%s'", name);
    if (!*record)
        *record = json_incref(present.value);
    if (status == 0 && is_same_camera(present.value, *record))
        status = store_delete(conn, STORE_CAMERAS, key.text, present.revision, error);
    json_decref(present.value);
    if (status == 0 && secret_of(*record) &&
        (status = erase_unused_secret(conn, secret_of(*record), error)) < 0)
        error_format(error, "the camera is removed, but its password is still stored: %s", error->text);
    return status == -ESTALE ? -EAGAIN : status;
}

static int check_record(const json_t *record, struct error *error) {
    const json_t *options = json_object_get(record, "options");
    int status = store_check_version(record, error);
    if (status == 0 && (!member_text(record, "url") || (options && !json_is_object(options))))
        return FAIL(error, EINVAL, "its record needs a string as its 'url', and any 'options' as an object");
    return status;
}

/* The changes stand beside the options, of which the secret may hold the whole. Returns NULL if there are
 * none. */
static json_t *options_in_force(const json_t *whole, json_t *changes) {
    json_t *options = json_object_get(whole, "options");
    return json_is_object(changes) && (!options || json_is_object(options)) ? changes_merge(options, changes)
                                                                            : json_incref(options);
}

static int rewrite(struct fleet_connection *conn, const char *key, const struct stored_value *present,
                   json_t *changes, int (*check)(json_t *options, struct error *error), struct error *error) {
    json_t *record = present->value;
    json_t *earlier = json_object_get(record, "changes");
    if (!member_number(record, "first_revision"))
        json_object_set_new(record, "first_revision", json_integer((json_int_t)present->revision));
    if (json_object_set_new(record, "changes",
                            changes_merge(json_is_object(earlier) ? earlier : NULL, changes)) < 0)
        return FAIL_NO_MEMORY(error);
    json_t *options = options_in_force(record, json_object_get(record, "changes"));
    const int status = check ? check(options, error) : 0;
    json_decref(options);
    return status < 0 ? status
                      : store_write(conn, STORE_CAMERAS, key, json_incref(record), present->revision, error);
}

int camera_change(struct fleet_connection *conn, const char *name, json_t *changes,
                  int (*check)(json_t *options, struct error *error), struct error *error) {
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at))
        if (may_be_secret(json_object_iter_key(at)))
            return FAIL(
                error, EINVAL,
                "a password or an option for FFmpeg cannot be set on a fleet's camera; remove the camera, "
                "and add it again");
    const struct subject key = subject_key(CAMERA_KIND, name);
    struct stored_value present = {0};
    int status = store_read(conn, STORE_CAMERAS, key.text, &present, error);
    if (status == 0 && !present.value)
        return FAIL(error, ENOENT, "the fleet has no camera named '%s'", name);
    if (status == 0 && (status = check_record(present.value, error)) == 0)
        status = rewrite(conn, key.text, &present, changes, check, error);
    json_decref(present.value);
    return status == -ESTALE ? -EAGAIN : status;
}

int camera_define(struct fleet_connection *conn, const json_t *record, struct camera_definition *definition,
                  struct error *error) {
    *definition = (struct camera_definition){0};
    struct stored_value secret = {0};
    int verdict = check_record(record, &definition->refusal);
    if (verdict == 0 && json_object_get(record, "secret")) {
        int status =
            secret_of(record) ? store_read(conn, STORE_SECRETS, secret_of(record), &secret, error) : 0;
        if (status < 0 && status != -ENOENT)
            return status;
        verdict = secret.value ? check_record(secret.value, &definition->refusal)
                               : FAIL(&definition->refusal, EINVAL,
                                      "its secret is not in the fleet's store; add it again");
    }
    const json_t *whole = verdict == 0 && secret.value ? secret.value : record;
    json_t *options = options_in_force(whole, json_object_get(record, "changes"));
    definition->json =
        json_pack("{ss so*}", "url", member_text_or_empty(whole, "url"), "options", json_deep_copy(options));
    json_decref(options);
    json_decref(secret.value);
    return definition->json ? 0 : FAIL_NO_MEMORY(error);
}

struct lease lease_get(const struct bucket_cache *cameras, const char *name) {
    const struct record *camera = camera_get(cameras, name);
    const struct record *lease = bucket_cache_get(cameras, subject_key(LEASE_KIND, name).text);
    const bool is_held = camera->kind && *lease->daemon && lease->epoch && lease->epoch < MAX_EPOCH &&
                         lease->camera_revision >= camera->first_revision &&
                         lease->camera_revision <= camera->revision;
    return (struct lease){lease->revision, lease->epoch < MAX_EPOCH - 1 ? lease->epoch : 0,
                          is_held ? lease->daemon : NULL};
}

uint64_t lease_floor(const struct bucket_cache *cameras) {
    const uint64_t epoch = bucket_cache_get(cameras, FLOOR_KEY)->epoch;
    return epoch <= MAX_EPOCH / 2 ? epoch : 0;
}

/* Microseconds, as a lone daemon's are, unless a former owner's clock was ahead. */
static uint64_t epoch_after(const struct bucket_cache *cameras, uint64_t epoch) {
    const uint64_t floor = lease_floor(cameras);
    const uint64_t latest = epoch > floor ? epoch : floor;
    const uint64_t now = (uint64_t)(clock_unix() * 1e6);
    return now > latest ? now : latest + 1;
}

static int write_lease(const struct bucket_cache *cameras, const char *name, const char *daemon,
                       uint64_t expected, struct error *error) {
    const struct lease lease = lease_get(cameras, name);
    const uint64_t epoch = daemon ? epoch_after(cameras, lease.epoch) : lease.epoch;
    const uint64_t camera = camera_get(cameras, name)->revision;
    return store_write(
        cameras->consumer.conn, STORE_CAMERAS, subject_key(LEASE_KIND, name).text,
        json_pack("{ss? sI sI}", "daemon", daemon, "epoch", (json_int_t)epoch, "camera", (json_int_t)camera),
        expected, error);
}

/* An erased lease can come back on some replicas, so the cache may never show what the leader has. One that
 * is older than the camera is nobody's. */
int lease_transfer(const struct bucket_cache *cameras, const char *name, const char *daemon,
                   struct error *error) {
    const uint64_t known = lease_get(cameras, name).revision;
    const uint64_t camera = camera_get(cameras, name)->revision;
    int status = write_lease(cameras, name, daemon, known, error);
    if (status != -ESTALE || known > camera)
        return status;
    struct stored_value present;
    status = store_read(cameras->consumer.conn, STORE_CAMERAS, subject_key(LEASE_KIND, name).text, &present,
                        error);
    json_decref(present.value);
    if (status == 0 && (present.revision == known || present.revision > camera))
        return FAIL(error, ESTALE, "cannot write a lease: someone else was quicker");
    return status < 0 ? status : write_lease(cameras, name, daemon, present.revision, error);
}
