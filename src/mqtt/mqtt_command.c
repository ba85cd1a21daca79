#include "base/text.h"
#include "cli/commands.h"
#include "mqtt/bridge.h"
#include "options/password.h"

#include <libavutil/avstring.h>
#include <mosquitto.h>
#include <signal.h>
#include <unistd.h>

enum { MAX_ROOT_BYTES = 64 };

static int check_root(const char *flag, const char *text, const char *forbidden, struct error *error) {
    char printable[MAX_ROOT_BYTES + 1];
    text_printable(printable, sizeof printable, text);
    if (!*text || strcmp(printable, text) != 0 || strpbrk(text, forbidden))
        return FAIL(error, EINVAL, "--%s is 1 to %d bytes of UTF-8, with none of %s", flag, MAX_ROOT_BYTES,
                    forbidden);
    return 0;
}

static int read_login(struct broker_settings *settings, const char *user, const char *password_file,
                      struct error *error) {
    if (user)
        av_strlcpy(settings->user, user, sizeof settings->user);
    if (!*settings->password && getenv("MVEC_MQTT_PASSWORD"))
        av_strlcpy(settings->password, getenv("MVEC_MQTT_PASSWORD"), sizeof settings->password);
    if (password_file &&
        password_read(password_file, "", settings->password, sizeof settings->password, error) < 0)
        return -EINVAL;
    return *settings->password && !*settings->user ? FAIL(error, EINVAL, "a password needs --user") : 0;
}

static int check_tls(const struct broker_settings *settings, struct error *error) {
    const char *const files[] = {settings->ca_file, settings->cert_file, settings->key_file};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (files[i] && !settings->uses_tls)
            return FAIL(error, EINVAL, "certificates need a broker that starts with mqtts://");
        if (files[i] && access(files[i], R_OK) < 0)
            return FAIL(error, EINVAL, "%s: %s", files[i], strerror(errno));
    }
    return !settings->cert_file == !settings->key_file
               ? 0
               : FAIL(error, EINVAL, "--cert-file and --key-file go together");
}

int command_mqtt(int argc, char **argv) {
    char host[MAX_ROOT_BYTES + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *socket = NULL, *url = "", *user = NULL, *password_file = NULL;
    struct broker_settings settings = {0};
    struct topic_roots roots = {host, "homeassistant"};
    struct command_line line = {
        .command = "mvec mqtt",
        .operands = "--broker URL",
        .about = "Publishes the daemon's cameras to an MQTT broker, where Home Assistant finds them: a "
                 "motion sensor\n"
                 "for each zone, counters for each line, the last event's picture, and a switch to arm each "
                 "camera.",
        .flags =
            (const struct flag[]){
                SOCKET_FLAG(&socket),
                {"broker", "URL", "mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS", &url},
                {"user", "NAME", "log in to the broker with this name", &user},
                {"password-file", "FILE", "and the password in this file ($MVEC_MQTT_PASSWORD)",
                 &password_file},
                {"ca-file", "FILE", "trust these certificates, and not the system's", &settings.ca_file},
                {"cert-file", "FILE", "show the broker this certificate", &settings.cert_file},
                {"key-file", "FILE", "the key of that certificate", &settings.key_file},
                {"name", "NAME", "tells this machine from others on the broker (the host's name)",
                 &roots.name},
                {"discovery-prefix", "TOPIC", "where Home Assistant looks (homeassistant)", &roots.discovery},
                {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (broker_settings_parse(&settings, url, &error) < 0 ||
        read_login(&settings, user, password_file, &error) < 0 || check_tls(&settings, &error) < 0 ||
        check_root("name", roots.name, "+#/", &error) < 0 ||
        check_root("discovery-prefix", roots.discovery, "+#", &error) < 0)
        return flags_refuse(line.command, error.text);
    signal(SIGPIPE, SIG_IGN);
    mosquitto_lib_init();
    const int status = bridge_run(socket, &settings, &roots, &error);
    mosquitto_lib_cleanup();
    if (status < 0)
        log_error("%s", error.text);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
