#include "options/flags.h"

#include "base/log.h"
#include "config.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FLAGS = 64, MAX_NAME = 32 };

/* What getopt_long() returns: these, or FIRST_FLAG plus a flag's place in the table. */
enum { HELP = 'h', VERSION_FLAG = 'V', OUTPUT = 'o', FIRST_FLAG = UCHAR_MAX + 1 };

/* The command's own flags, then the stream options. */
struct flag_table {
    struct flag flags[MAX_FLAGS];
    char names[MAX_FLAGS][MAX_NAME];
    int own, count;
};

static const char *argument_of(const struct option_spec *spec) {
    static const char *const names[] = {
        [OPTION_SWITCH] = NULL,         [OPTION_NUMBER] = "N",          [OPTION_DECIMAL] = "N",
        [OPTION_TEXT] = "TEXT",         [OPTION_PATH] = "FILE",         [OPTION_SECRET] = "TEXT",
        [OPTION_FFMPEG] = "NAME=VALUE", [OPTION_ZONE] = "NAME=CORNERS", [OPTION_MASK] = "NAME=CORNERS",
        [OPTION_LINE] = "NAME=POINTS"};
    return spec->choices ? spec->choices : names[spec->type];
}

static void build_table(const struct command_line *line, struct flag_table *table) {
    for (const struct flag *flag = line->flags; flag->name; flag++)
        table->flags[table->count++] = *flag;
    table->own = table->count;
    for (size_t i = 0; line->options && i < option_spec_count; i++) {
        const struct option_spec *spec = &option_specs[i];
        char *name = table->names[table->count];
        snprintf(name, MAX_NAME, "%s", spec->key);
        for (char *underscore = name; (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        table->flags[table->count++] = (struct flag){name, argument_of(spec), spec->help, NULL};
    }
}

static bool table_has_output(const struct flag_table *table) {
    return table->own && !strcmp(table->flags[0].name, "output");
}

static void print_flag(const char *name, const char *argument, const char *help) {
    char left[64];
    snprintf(left, sizeof left, "%s--%s %s", strcmp(name, "output") ? "" : "-o, ", name,
             argument ? argument : "");
    printf("  %-31s %s\n", left, help);
}

static void print_help(const struct command_line *line, const struct flag_table *table) {
    printf("Usage: %s [OPTION ...] %s\n\n%s\n\nOptions:\n", line->command, line->operands, line->about);
    for (const struct flag *flag = table->flags; flag < table->flags + table->count; flag++)
        print_flag(flag->name, flag->argument, flag->help);
    print_flag("help", NULL, "show this help");
    print_flag("version", NULL, "show the version");
    if (line->options)
        puts("\nA stream option that is a switch also takes a value, as in --tls-verify=no.");
}

void flags_print_version(void) {
    printf("%s %s\n", program_invocation_short_name, PACKAGE_VERSION);
}

int flags_refuse(const char *command, const char *mistake) {
    log_error("%s; see '%s --help'", mistake, command);
    return EXIT_USAGE;
}

static int take_setting(struct command_line *line, const struct option_spec *spec, const char *value,
                        struct error *error) {
    struct settings *settings = &line->settings;
    if (settings->count == MAX_SETTINGS)
        return FAIL(error, EINVAL, "there can be at most %d stream options", MAX_SETTINGS);
    char *key = settings->list[settings->count].key;
    const char *equals = strchr(value, '=');
    if (option_is_family(spec) && equals) {
        snprintf(key, sizeof settings->list->key, "%s.%.*s", spec->key, (int)(equals - value), value);
        value = equals + 1;
    } else if (spec->type == OPTION_FFMPEG) {
        return FAIL(error, EINVAL, "--ffmpeg needs NAME=VALUE");
    } else {
        snprintf(key, sizeof settings->list->key, "%s", spec->key);
    }
    settings->list[settings->count++].value = value;
    return options_set(line->options, key, value, error);
}

static int take_flag(struct command_line *line, const struct flag_table *table, int code, const char *word,
                     struct error *error) {
    int length = (int)strcspn(word, "=");
    if (code == ':')
        return FAIL(error, EINVAL, "%.*s needs a value", length, word);
    if (code < FIRST_FLAG && optopt >= FIRST_FLAG)
        return FAIL(error, EINVAL, "%.*s takes no value", length, word);
    if (code < FIRST_FLAG && optopt)
        return FAIL(error, EINVAL, "unknown option -%c", optopt);
    if (code < FIRST_FLAG)
        return FAIL(error, EINVAL, "unknown option %.*s", length, word);
    int index = code - FIRST_FLAG;
    const char *value = optarg ? optarg : "yes";
    if (index >= table->own)
        return take_setting(line, &option_specs[index - table->own], value, error);
    *table->flags[index].value = value;
    return 0;
}

static int take_operands(struct command_line *line, int argc, char **argv, struct error *error) {
    line->words = argv + optind;
    line->word_count = argc - optind;
    if (line->word_count < line->min_operands)
        return FAIL(error, EINVAL, "expected %s", line->operands);
    if (line->word_count > line->max_operands)
        return FAIL(error, EINVAL, "too many arguments");
    return 0;
}

bool flags_parse(struct command_line *line, int argc, char **argv) {
    struct flag_table table = {0};
    build_table(line, &table);
    struct option known[MAX_FLAGS + 3] = {{"help", no_argument, NULL, HELP},
                                          {"version", no_argument, NULL, VERSION_FLAG}};
    for (int i = 0; i < table.count; i++) {
        const struct flag *flag = &table.flags[i];
        int takes = flag->argument ? required_argument : i < table.own ? no_argument : optional_argument;
        known[i + 2] = (struct option){flag->name, takes, NULL, FIRST_FLAG + i};
    }
    struct error error;
    int status = 0;
    for (int code = 0;
         status == 0 &&
         (code = getopt_long(argc, argv, table_has_output(&table) ? ":hVo:" : ":hV", known, NULL)) != -1;) {
        if (code == HELP || code == VERSION_FLAG) {
            code == HELP ? print_help(line, &table) : flags_print_version();
            line->exit_status = 0;
            return false;
        }
        status = take_flag(line, &table, code == OUTPUT ? FIRST_FLAG : code, argv[optind - 1], &error);
    }
    if (status == 0 && line->options)
        status = options_check(line->options, &error);
    if (status == 0)
        status = take_operands(line, argc, argv, &error);
    if (status < 0)
        line->exit_status = flags_refuse(line->command, error.text);
    return status == 0;
}
