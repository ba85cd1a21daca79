#include "base/integer.h"
#include "base/standard_descriptors.h"
#include "cli/commands.h"
#include "config.h"
#include "video/url_display.h"

#include <stdio.h>
#include <string.h>

/* Stands in for a command that this build leaves out. */
#define ABSENT_COMMAND(name, library)                                                                        \
    int command_##name(int argc, char **argv) {                                                              \
        (void)argc, (void)argv;                                                                              \
        log_error("this mvec has no '" #name "', as it was built without " library);                         \
        return EXIT_FAILURE;                                                                                 \
    }

#if !HAVE_CAIRO
ABSENT_COMMAND(render, "cairo")
#endif
#ifndef HAVE_WEB
ABSENT_COMMAND(web, "SQLite or libmicrohttpd")
ABSENT_COMMAND(history, "SQLite or libmicrohttpd")
#endif
#ifndef HAVE_MQTT
ABSENT_COMMAND(mqtt, "libmosquitto")
#endif

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help;
} commands[] = {
    {"estimate", command_estimate, "print the motion in a video, with no daemon"},
    {"render", command_render, "draw the motion over a video, with no daemon"},
    {"denoise", command_denoise, "remove a video's noise, for an encoder"},
    {"probe", command_probe, "find out why a camera does not work, with no daemon"},
    {"watch", command_watch, "print the motion in the daemon's streams"},
    {"add", command_add, "give the daemon a stream"},
    {"remove", command_remove, "take a stream from the daemon"},
    {"set", command_set, "change a stream's options while it runs"},
    {"reload", command_reload, "have the daemon read its config again"},
    {"status", command_status, "list the daemon's streams"},
    {"snapshot", command_snapshot, "save a stream's current picture"},
    {"web", command_web, "serve a web page of the cameras, and record their events"},
    {"history", command_history, "print the events that 'mvec web' has recorded"},
    {"mqtt", command_mqtt, "show the cameras in Home Assistant, through an MQTT broker"},
};

static void print_help(void) {
    puts("Usage: mvec COMMAND [OPTION ...]\n\nMotion vectors from video, and the client of "
         "mvecd.\n\nCommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-10s %s\n", commands[i].name, commands[i].help);
    puts("\n'mvec COMMAND --help' lists a command's options, and 'mvec --version' shows the version.");
}

static int dispatch(int argc, char **argv) {
    if (argc < 2)
        return flags_refuse("mvec", "expected a command");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
        flags_print_version();
        return EXIT_SUCCESS;
    }
    char shown[100];
    url_display(shown, sizeof shown, argv[1]);
    struct error error;
    error_format(&error, "unknown command '%s'", shown);
    return flags_refuse("mvec", error.text);
}

int main(int argc, char **argv) {
    standard_descriptors_reserve();
    int status = dispatch(argc, argv);
    if (status == EXIT_SUCCESS && fflush(stdout) != 0) {
        log_error("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
