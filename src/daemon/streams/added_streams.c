#include "daemon/streams/added_streams.h"

#include "base/secret_files.h"
#include "base/stream_name.h"
#include "base/text_file.h"
#include "daemon/bounds.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

#define FILE_NAME "streams.json"
#define DRAFT_NAME "streams.json.new"

static const char *name_of(const json_t *entry) {
    return json_string_value(json_object_get(entry, "name"));
}

static int adopt(struct added_streams *self, json_t *file, struct error *error) {
    int version = 0;
    json_t *list = NULL;
    if (json_unpack(file, "{si}", "version", &version) == 0 && version > FORMAT_VERSION)
        return FAIL(error, EINVAL, "a later release wrote it, in version %d of the format", version);
    if (version != FORMAT_VERSION || json_unpack(file, "{so}", "streams", &list) < 0 || !json_is_array(list))
        return FAIL(error, EINVAL, "it is not a list of streams");
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(list, i, entry) {
        if (json_unpack_ex(entry, NULL, JSON_VALIDATE_ONLY, "{ss ss s{}}", "name", "url", "options") < 0 ||
            stream_name_check(name_of(entry), error) < 0)
            return FAIL(error, EINVAL, "stream %zu lacks a valid name, url or options", i + 1);
    }
    return json_array_extend(self->list, list) < 0 ? FAIL_NO_MEMORY(error) : 0;
}

static int load(struct added_streams *self, struct error *error) {
    char *text = NULL;
    secret_files_add(self->path);
    int status = text_file_read(self->path, MAX_STATE_BYTES, &text, error);
    if (status < 0)
        return status == -ENOENT ? 0 : status;
    json_error_t where;
    json_t *file = json_loads(text, 0, &where);
    /* jansson's own message quotes the text, which holds passwords. */
    status = file ? adopt(self, file, error) : FAIL(error, EINVAL, "line %d is not JSON", where.line);
    json_decref(file);
    free(text);
    return status;
}

static bool is_held(const struct added_streams *self) {
    struct stat held;
    struct stat named;
    return self->directory >= 0 && fstat(self->directory, &held) == 0 &&
           stat(self->directory_path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

/* It may have been deleted, or replaced, since it was last used. */
static int hold_directory(struct added_streams *self, struct error *error) {
    if (is_held(self))
        return 0;
    const char *path = self->directory_path;
    const int fd =
        mkdir(path, 0700) == 0 || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return FAIL(error, EIO, "%s: cannot open the state directory: %s", path, strerror(errno));
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        close(fd);
        return FAIL(error, EIO, "%s: another daemon is using this state directory", path);
    }
    if (self->directory >= 0)
        close(self->directory);
    self->directory = fd;
    secret_files_add(path);
    return 0;
}

int added_streams_open(struct added_streams *added, const char *directory, struct error *error) {
    *added = (struct added_streams){.list = json_array(), .texts = json_object(), .directory = -1};
    if (!*directory)
        return 0;
    if (!(added->directory_path = strdup(directory)) ||
        asprintf(&added->path, "%s/" FILE_NAME, directory) < 0) {
        added->path = NULL;
        return FAIL_NO_MEMORY(error);
    }
    int status = hold_directory(added, error);
    if (status == 0 && load(added, error) < 0)
        return FAIL(error, EINVAL, "%s: %s; mend it, or move it away", added->path, error->text);
    return status;
}

/* Returns NULL if memory is short. */
static const char *text_of(const struct added_streams *self, const json_t *entry) {
    if (!json_object_get(self->texts, name_of(entry))) {
        char *text = json_dumps(entry, 0);
        json_object_set_new(self->texts, name_of(entry), json_string_nocheck(text));
        free(text);
    }
    return json_string_value(json_object_get(self->texts, name_of(entry)));
}

static bool print_list(const struct added_streams *self, const json_t *list, FILE *out) {
    bool complete = fprintf(out, "{\"version\": %d, \"streams\": [", FORMAT_VERSION) > 0;
    for (size_t i = 0; complete && i < json_array_size(list); i++) {
        const char *text = text_of(self, json_array_get(list, i));
        complete = text && fputs(i ? ",\n  " : "\n  ", out) >= 0 && fputs(text, out) >= 0;
    }
    return complete && fputs("\n]}\n", out) >= 0 && fflush(out) == 0;
}

/* Returns false with errno set. */
static bool write_draft(const struct added_streams *self, const json_t *list) {
    if (unlinkat(self->directory, DRAFT_NAME, 0) < 0 && errno != ENOENT)
        return false;
    int fd = openat(self->directory, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    FILE *out = fdopen(fd, "w");
    char buffer[64 * 1024];
    bool written = out && setvbuf(out, buffer, _IOFBF, sizeof buffer) == 0 && print_list(self, list, out) &&
                   fsync(fd) == 0;
    int code = errno;
    if (out)
        fclose(out);
    else
        close(fd);
    errno = code;
    return written;
}

static int save(struct added_streams *self, const json_t *list, struct error *error) {
    if (hold_directory(self, error) < 0)
        return -EIO;
    int status = 0;
    if (!write_draft(self, list) || renameat(self->directory, DRAFT_NAME, self->directory, FILE_NAME) < 0)
        status = FAIL(error, EIO, "%s: cannot save the streams: %s", self->path, strerror(errno));
    fsync(self->directory);
    secret_files_add(self->path);
    return status;
}

/* Puts `entry` in the place of any stream of that name, or last. With NULL it only takes that out. */
static int replace(struct added_streams *self, const char *name, json_t *entry, struct error *error) {
    json_t *list = json_array();
    bool complete = list;
    size_t i = 0;
    json_t *other = NULL;
    json_array_foreach(self->list, i, other) {
        const bool is_namesake = !strcmp(name_of(other), name);
        complete &= (is_namesake && !entry) || json_array_append(list, is_namesake ? entry : other) == 0;
        entry = is_namesake ? NULL : entry;
    }
    complete &= !entry || json_array_append(list, entry) == 0;
    json_object_del(self->texts, name);
    int status = !complete ? FAIL_NO_MEMORY(error) : self->path ? save(self, list, error) : 0;
    if (status < 0)
        json_object_del(self->texts, name);
    json_decref(status < 0 ? list : self->list);
    if (status == 0)
        self->list = list;
    return status;
}

json_t *added_streams_find(const struct added_streams *added, const char *name) {
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(added->list, i, entry)
        if (!strcmp(name_of(entry), name))
            return entry;
    return NULL;
}

int added_streams_put(struct added_streams *added, json_t *entry, struct error *error) {
    return replace(added, name_of(entry), entry, error);
}

int added_streams_drop(struct added_streams *added, const char *name, struct error *error) {
    return added_streams_find(added, name) ? replace(added, name, NULL, error) : 0;
}

void added_streams_close(struct added_streams *added) {
    json_decref(added->list);
    json_decref(added->texts);
    free(added->path);
    free(added->directory_path);
    if (added->directory >= 0)
        close(added->directory);
}
