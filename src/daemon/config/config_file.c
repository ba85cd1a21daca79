/* The text is read twice, so that [defaults] may stand anywhere: first all but the streams, then those. */
#include "daemon/config/config_file.h"

#include "base/secret_files.h"
#include "base/stream_name.h"
#include "base/text_file.h"
#include "config.h"
#include "daemon/config/config_comments.h"
#include "daemon/config/ini_text.h"
#include "options/masking.h"
#include "video/input/access.h"

#include <jansson.h>
#include <libavutil/avstring.h>
#include <unistd.h>

enum { RESOLVED_BYTES = INI_TEXT_LINE_BYTES + PATH_MAX };
enum section { OUTSIDE, DAEMON, NATS, DEFAULTS, STREAM };

static const char *const section_names[] = {
    [DAEMON] = "daemon", [NATS] = "nats", [DEFAULTS] = "defaults", [STREAM] = "stream"};

struct parser {
    struct ini_visitor visitor; /* first, so that it leads back here */
    const char *path;
    struct config *config;
    bool reading_streams;
    int titled_streams;
    json_t *section_lines, *key_lines; /* where each was met; the keys are this section's */
    int default_password_line;

    enum section section;
    int section_line;
    struct configured_stream *stream;
    struct stream_options options;
    char url[RESOLVED_BYTES];
};

static int line_of(const json_t *lines, const char *name) {
    return (int)json_integer_value(json_object_get(lines, name));
}

static int note_line(struct parser *self, json_t *lines, const char *name, struct error *error) {
    if (line_of(lines, name))
        return FAIL(error, EINVAL, "%s is already on line %d", name, line_of(lines, name));
    return json_object_set_new(lines, name, json_integer(self->visitor.line)) < 0 ? FAIL_NO_MEMORY(error) : 0;
}

/* A relative path starts at the config's directory. A service's home and variables are not those of the
 * person who wrote the config, so they are not expanded. */
static int resolve_path(const struct parser *self, const char *path, char *out, struct error *error) {
    if (*path == '$' || (*path == '~' && (strchr(path, '/') || !path[1])))
        return FAIL(error, EINVAL, "'%c' is not expanded here; write the path out in full", *path);
    const char *slash = strrchr(self->path, '/');
    int directory = slash && *path && *path != '/' ? (int)(slash - self->path) + 1 : 0;
    snprintf(out, RESOLVED_BYTES, "%.*s%s", directory, self->path, path);
    return 0;
}

static int refuse_key(const struct parser *self, const char *key, struct error *error) {
    const enum daemon_key for_daemon = daemon_key_find(key);
    const struct option_spec *option = option_find(key);
    if (for_daemon < DAEMON_KEYS)
        return FAIL(error, EINVAL, "%s belongs in [daemon]", daemon_keys[for_daemon].name);
    if (option)
        return FAIL(error, EINVAL, "%s belongs in [defaults] or in [stream NAME]", option->key);
    if (option_key_matches("url", key))
        return FAIL(error, EINVAL, "%s",
                    self->section == NATS ? "the key for NATS's URLs is servers"
                                          : "url belongs in [stream NAME]");
    if (fleet_key_find(key) < FLEET_KEYS && fleet_key_find(key) != FLEET_DAEMON_NAME)
        return FAIL(error, EINVAL, "%s belongs in [nats]", fleet_keys[fleet_key_find(key)].name);
    if (self->section == OUTSIDE)
        return FAIL(error, EINVAL, "expected [daemon], [defaults] or [stream NAME]");
    struct nearest nearest = {.typed = key};
    for (size_t i = 0; self->section == DAEMON && i < COUNT_OF(daemon_keys); i++)
        nearest_consider(&nearest, daemon_keys[i].name);
    for (size_t i = 0; self->section == NATS && i < COUNT_OF(fleet_keys); i++)
        nearest_consider(&nearest, fleet_keys[i].name);
    if (self->section == STREAM)
        nearest_consider(&nearest, "url");
    if (self->section >= DEFAULTS)
        options_consider(&nearest);
    return nearest_refuse(&nearest, "key", error);
}

static int set_for_daemon(struct parser *self, enum daemon_key key, const char *value, struct error *error) {
    char path[RESOLVED_BYTES];
    int status = daemon_keys[key].is_path ? resolve_path(self, value, path, error) : 0;
    if (status == 0)
        status =
            daemon_settings_set(&self->config->daemon, key, daemon_keys[key].is_path ? path : value, error);
    return status < 0 ? status : note_line(self, self->key_lines, daemon_keys[key].name, error);
}

static int set_for_fleet(struct parser *self, enum fleet_key key, const char *value, struct error *error) {
    char path[RESOLVED_BYTES];
    int status = fleet_keys[key].is_path ? resolve_path(self, value, path, error) : 0;
    if (status == 0)
        status = fleet_settings_set(&self->config->fleet, key, fleet_keys[key].is_path ? path : value, error);
    return status < 0 ? status : note_line(self, self->key_lines, fleet_keys[key].name, error);
}

static int set_url(struct parser *self, const char *value, struct error *error) {
    if (url_is_stdin(value))
        return FAIL(error, EINVAL, "standard input can only be given on the daemon's command line");
    if (!url_local_path(value) || url_device_path(value))
        snprintf(self->url, sizeof self->url, "%s", value);
    else if (resolve_path(self, url_local_path(value), self->url, error) < 0)
        return -EINVAL;
    struct stream_spec alone;
    int status = stream_spec_make(&alone, self->url, &STREAM_OPTIONS_DEFAULT, error);
    return status < 0 ? status : note_line(self, self->key_lines, "url", error);
}

static int set_option(struct parser *self, const struct option_spec *spec, const char *key, const char *value,
                      struct error *error) {
    char path[RESOLVED_BYTES];
    int status = spec->type == OPTION_PATH ? resolve_path(self, value, path, error) : 0;
    if (spec->type == OPTION_FFMPEG)
        status = access_check_ffmpeg_option(key + strlen(FFMPEG_PREFIX), error);
    if (status == 0)
        status = options_set(self->section == STREAM ? &self->options : &self->config->defaults, key,
                             spec->type == OPTION_PATH ? path : value, error);
    return status < 0 ? status
                      : note_line(self, self->key_lines, option_is_family(spec) ? key : spec->key, error);
}

static int on_setting(struct ini_visitor *visitor, const char *key, const char *value, struct error *error) {
    struct parser *self = (struct parser *)visitor;
    if (self->reading_streams != (self->section == STREAM))
        return 0;
    if (self->section == DAEMON && daemon_key_find(key) < DAEMON_KEYS)
        return set_for_daemon(self, daemon_key_find(key), value, error);
    if (self->section == NATS && fleet_key_find(key) < FLEET_KEYS)
        return set_for_fleet(self, fleet_key_find(key), value, error);
    if (self->section == STREAM && option_key_matches("url", key))
        return set_url(self, value, error);
    /* The default level is also that of the daemon's own lines, so people look for it in [daemon]. */
    if ((self->section >= DEFAULTS && option_find(key)) ||
        (self->section == DAEMON && option_key_matches("log_level", key)))
        return set_option(self, option_find(key), key, value, error);
    if (av_strstart(value, "//", NULL)) /* a colon also ends a key */
        return FAIL(error, EINVAL, "unknown key; a URL, or a list of them, stands on its key's line");
    return refuse_key(self, key, error);
}

static bool is_doubtful(struct ini_visitor *visitor, const char *key, const char *value, const char *comment,
                        const char *whole) {
    char path[RESOLVED_BYTES];
    const bool exists = resolve_path((struct parser *)visitor, whole, path, &(struct error){0}) == 0 &&
                        access(path, F_OK) == 0;
    return config_comment_is_doubtful(key, value, comment, exists);
}

static int fail_at(struct parser *self, int line) {
    self->visitor.line = line;
    return -EINVAL;
}

static int end_stream(struct parser *self, int password_line, struct error *error) {
    if (!line_of(self->key_lines, "url")) {
        error_format(error, "stream '%s' has no url", self->stream->name);
        return fail_at(self, self->section_line);
    }
    if (password_line && url_has_password(self->url)) {
        error_format(error, "the url has a password already");
        return fail_at(self, password_line);
    }
    self->stream->password_line = password_line ? password_line : self->default_password_line;
    if (stream_spec_make(&self->stream->spec, self->url, &self->options, error) == 0 &&
        masking_check(&self->options.scene, error) == 0)
        return 0;
    error_format(error, "stream '%s': %s", self->stream->name, error->text);
    return fail_at(self, self->section_line);
}

/* A section with no keys is one whose lines have been commented out. */
static int end_nats(struct parser *self, int password_line, struct error *error) {
    self->config->fleet_password_line = password_line;
    if (!json_object_size(self->key_lines))
        return 0;
    return fleet_check_built(error) == 0 && fleet_settings_check(&self->config->fleet, error) == 0
               ? 0
               : fail_at(self, self->section_line);
}

static int end_section(struct parser *self, struct error *error) {
    static const char *const ways[] = {"password", "password_file", "password_credential"};
    int password_line = 0;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        int line = line_of(self->key_lines, ways[i]);
        if (line && password_line) {
            error_format(error, "give only one of password, password_file and password_credential");
            return fail_at(self, max_int(line, password_line));
        }
        password_line += line;
    }
    if (self->section == DEFAULTS && !self->reading_streams)
        self->default_password_line = password_line;
    int status =
        self->section == STREAM && self->reading_streams ? end_stream(self, password_line, error) : 0;
    if (self->section == NATS && !self->reading_streams)
        status = end_nats(self, password_line, error);
    json_object_clear(self->key_lines);
    return status;
}

static int check_title(struct parser *self, const char *name, struct error *error) {
    if (self->section != STREAM && *name)
        return FAIL(error, EINVAL, "[%s] takes no name", section_names[self->section]);
    if (self->section == STREAM && stream_name_check(name, error) < 0)
        return FAIL(error, EINVAL, "expected [stream NAME]: %s", error->text);
    if (self->section == STREAM && ++self->titled_streams > MAX_STREAMS)
        return FAIL(error, EINVAL, "there can be at most %d streams", MAX_STREAMS);
    char title[MAX_NAME_BYTES + 16];
    snprintf(title, sizeof title, "[%s%s%s]", section_names[self->section], *name ? " " : "", name);
    return note_line(self, self->section_lines, title, error);
}

static int on_section(struct ini_visitor *visitor, char *title, struct error *error) {
    struct parser *self = (struct parser *)visitor;
    int status = end_section(self, error);
    if (status < 0)
        return status;
    char *name = title + strcspn(title, " \t");
    if (*name)
        *name++ = '\0';
    name = ini_text_unquote(name);
    struct nearest nearest = {.typed = title};
    self->section = OUTSIDE;
    self->section_line = visitor->line;
    for (enum section section = DAEMON; section <= STREAM; section++) {
        nearest_consider(&nearest, section_names[section]);
        if (!av_strcasecmp(title, section_names[section]))
            self->section = section;
    }
    if (self->section == OUTSIDE) {
        nearest_refuse(&nearest, "section", error);
        return FAIL(error, EINVAL, "%s (the sections are [daemon], [defaults], [stream NAME] and [nats])",
                    error->text);
    }
    if (!self->reading_streams)
        return check_title(self, name, error);
    if (self->section == STREAM) {
        self->stream = &self->config->streams[self->config->stream_count++];
        snprintf(self->stream->name, sizeof self->stream->name, "%s", name);
        self->options = self->config->defaults;
        if (json_object_set_new(self->config->names, name, json_null()) < 0)
            return FAIL_NO_MEMORY(error);
    }
    return 0;
}

static int visit(struct parser *self, const char *text, struct error *error) {
    self->section = OUTSIDE;
    int status = ini_text_visit(text, &self->visitor, error);
    if (status == 0)
        status = end_section(self, error);
    return status < 0 ? FAIL(error, EINVAL, "%s:%d: %s", self->path, self->visitor.line, error->text) : 0;
}

int config_parse(const char *path, const char *text, const struct settings *flags, struct config *config,
                 struct error *error) {
    *config = (struct config){.daemon = DAEMON_SETTINGS_DEFAULT,
                              .fleet = FLEET_SETTINGS_DEFAULT,
                              .defaults = STREAM_OPTIONS_DEFAULT,
                              .names = json_object(),
                              .blank = !text[strspn(text, " \t\r\n")]};
    struct parser parser = {.visitor = {on_section, on_setting, is_doubtful, 0},
                            .path = path,
                            .config = config,
                            .section_lines = json_object(),
                            .key_lines = json_object()};
    int status = visit(&parser, text, error);
    for (int i = 0; status == 0 && i < flags->count; i++)
        status = options_set(&config->defaults, flags->list[i].key, flags->list[i].value, error);
    if (status == 0 &&
        !(config->streams = calloc((size_t)parser.titled_streams + 1, sizeof *config->streams)))
        status = FAIL_NO_MEMORY(error);
    parser.reading_streams = true;
    if (status == 0)
        status = visit(&parser, text, error);
    json_decref(parser.section_lines);
    json_decref(parser.key_lines);
    return status;
}

int config_load(const char *path, const struct settings *flags, struct config *config, struct error *error) {
    *config = (struct config){0};
    char *text = NULL;
    secret_files_add(path);
    if (path && text_file_read(path, MAX_CONFIG_BYTES, &text, error) < 0)
        return FAIL(error, EINVAL, "%s: %s", path, error->text);
    int status = config_parse(path ? path : "", text ? text : "", flags, config, error);
    free(text);
    return status;
}

int config_read_passwords(struct config *config, const char *path, bool skip_credentials,
                          struct error *error) {
    for (struct configured_stream *stream = config->streams; stream < config->streams + config->stream_count;
         stream++) {
        bool skipped = skip_credentials && *stream->spec.options.input.password_credential;
        if (!skipped && stream_spec_read_password(&stream->spec, error) < 0)
            return FAIL(error, EINVAL, "%s:%d: %s", path, stream->password_line, error->text);
    }
    if (!(skip_credentials && *config->fleet.text[FLEET_PASSWORD_CREDENTIAL]) &&
        fleet_settings_read_password(&config->fleet, error) < 0)
        return FAIL(error, EINVAL, "%s:%d: %s", path, config->fleet_password_line, error->text);
    return 0;
}

bool config_has_stream(const struct config *config, const char *name) {
    return json_object_get(config->names, name);
}

void config_free(struct config *config) {
    free(config->streams);
    config->streams = NULL;
    json_decref(config->names);
    config->names = NULL;
    config->stream_count = 0;
}
