#include "worker/file_rules.h"

#include "base/integer.h"
#include "base/secret_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Those that the kernel's headers may lack, and the version of Landlock that brought each. */
enum { ACCESS_REFER = 1 << 13, ACCESS_TRUNCATE = 1 << 14, ACCESS_CONNECT = 1 << 16, SCOPE_SIGNALS = 1 << 1 };
enum { REFER_SINCE = 2, TRUNCATE_SINCE = 3, SCOPES_SINCE = 6, CONNECT_SINCE = 9 };

enum {
    READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    READ_WRITE = READ | LANDLOCK_ACCESS_FS_WRITE_FILE,
};

/* The patterns of each list are parted by colons. */
static const char system_files[] =
    "/usr:/lib*:/opt:/nix/store:/gnu/store:/run/opengl-driver:/proc/self/exe:/dev/urandom:/dev/random:"
    "/proc/loadavg:/proc/cpuinfo:/proc/meminfo:/proc/sys:/sys/devices/system:/etc/ld.so.cache:/etc/"
    "alternatives:"
    "/etc/localtime:/etc/hosts:/etc/host.conf:/etc/resolv.conf:/etc/nsswitch.conf:/etc/gai.conf:/etc/"
    "services:"
    "/etc/mdns.allow:/run/systemd/resolve:/run/resolvconf:/etc/ssl/cert*:/etc/ssl/openssl.cnf:/etc/pki/"
    "ca-trust:"
    "/etc/pki/tls/certs:/etc/pkcs11:/etc/ca-certificates:/var/lib/ca-certificates:/etc/gnutls:/etc/gcrypt:"
    "/etc/crypto-policies";
static const char name_services[] = "/run/nscd:/run/avahi-daemon:/run/systemd/resolve:/var/lib/sss/pipes";
static const char gpu_files[] = "/sys:/proc/driver:/proc/modules:/proc/devices:/proc/filesystems:/etc/nvidia";
static const char gpu_devices[] = "/dev/nvidia*:/dev/dxg";
static const char gpu_services[] = "/run/nvidia*:/tmp/nvidia-mps";

struct builder {
    struct file_rules *rules;
    int ruleset;
    uint64_t handled;
};

static long landlock_version(void) {
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

bool file_rules_are_supported(void) {
    return landlock_version() > 0;
}

static uint64_t handled_access(void) {
    const long version = landlock_version();
    return (ACCESS_REFER - 1) | (version >= REFER_SINCE ? ACCESS_REFER : 0) |
           (version >= TRUNCATE_SINCE ? ACCESS_TRUNCATE : 0) |
           (version >= CONNECT_SINCE ? ACCESS_CONNECT : 0);
}

static int compare_ids(const void *one, const void *other) {
    const struct file_id *a = one, *b = other;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return a->inode < b->inode ? -1 : a->inode > b->inode;
}

/* A file that is not remembered only costs its stream a worker of its own. */
static void remember(struct file_rules *rules, const struct stat *file) {
    if (rules->count == rules->capacity) {
        struct file_id *grown = reallocarray(rules->allowed, 2 * rules->count + 64, sizeof *grown);
        if (!grown)
            return;
        rules->allowed = grown;
        rules->capacity = 2 * rules->count + 64;
    }
    rules->allowed[rules->count++] = (struct file_id){file->st_dev, file->st_ino};
}

/* What cannot be opened here could not be by the worker either. */
static void add_rule(const struct builder *self, const char *path, uint64_t access) {
    const int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0 && !S_ISLNK(file.st_mode)) {
        access &= S_ISDIR(file.st_mode) ? self->handled : self->handled & ~LANDLOCK_ACCESS_FS_READ_DIR;
        const struct landlock_path_beneath_attr rule = {access, fd};
        if (syscall(SYS_landlock_add_rule, self->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0 &&
            access & LANDLOCK_ACCESS_FS_READ_FILE)
            remember(self->rules, &file);
    }
    if (fd >= 0)
        close(fd);
}

/* Other processes' command lines and the disks' devices would give the secrets away too. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the secrets lie. */
static void allow_real(const struct builder *self, const char *path, uint64_t access) {
    const bool is_root = !strcmp(path, "/");
    const enum secrecy secrecy = is_root ? HOLDS_SECRETS : secret_files_judge(path);
    if (secrecy == NOT_SECRET && strcmp(path, "/proc") != 0 && strcmp(path, "/dev") != 0)
        add_rule(self, path, access);
    DIR *directory = secrecy == HOLDS_SECRETS ? opendir(path) : NULL;
    if (!directory)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(directory));) {
        char below[PATH_MAX];
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            snprintf(below, sizeof below, "%s/%s", is_root ? "" : path, entry->d_name) < PATH_MAX)
            allow_real(self, below, access);
    }
    closedir(directory);
}

static void allow(const struct builder *self, const char *path, uint64_t access) {
    char real[PATH_MAX];
    if (realpath(path, real))
        allow_real(self, real, access);
}

static void allow_list(const struct builder *self, const char *patterns, uint64_t access) {
    for (; patterns && *patterns; patterns += strspn(patterns, ":")) {
        char pattern[PATH_MAX];
        const size_t length = strcspn(patterns, ":");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        patterns += length;
        glob_t matches = {0};
        if (glob(pattern, GLOB_NOSORT, NULL, &matches) == 0)
            for (size_t i = 0; i < matches.gl_pathc; i++)
                allow(self, matches.gl_pathv[i], access);
        globfree(&matches);
    }
}

/* Libraries that are loaded later, such as libavdevice, lie beside FFmpeg's others. */
static int find_ffmpeg(struct dl_phdr_info *library, size_t size, void *directory) {
    (void)size;
    const char *name = strstr(library->dlpi_name, "/libavformat.");
    if (name)
        snprintf(directory, PATH_MAX, "%.*s", (int)(name - library->dlpi_name), library->dlpi_name);
    return name != NULL;
}

static void allow_needed(const struct builder *self, const struct needed_file *needed) {
    struct stat file;
    if (stat(needed->path, &file) == 0 && S_ISCHR(file.st_mode))
        allow_real(self, needed->path, READ_WRITE);
    else if (needed->grows || secret_files_judge(needed->path) == IN_SECRET_DIRECTORY)
        add_rule(self, needed->path, READ);
    else
        allow_real(self, needed->path, READ);
}

static void allow_all(const struct builder *self, const struct file_needs *needs, bool uses_gpu) {
    char ffmpeg[PATH_MAX] = "";
    dl_iterate_phdr(find_ffmpeg, ffmpeg);
    allow(self, ffmpeg, READ);
    allow_list(self, system_files, READ);
    allow_list(self, getenv("LD_LIBRARY_PATH"), READ);
    allow_list(self, name_services, ACCESS_CONNECT);
    allow(self, "/dev/null", READ_WRITE);
    if (uses_gpu) {
        allow_list(self, gpu_files, READ);
        allow_list(self, gpu_devices, READ_WRITE);
        allow_list(self, gpu_services, READ_WRITE | ACCESS_CONNECT);
        allow_list(self, getenv("CUDA_MPS_PIPE_DIRECTORY"), READ_WRITE | ACCESS_CONNECT);
    }
    if (needs->reads_files) {
        allow_list(self, "/:/dev/shm", READ);
        add_rule(self, "/", LANDLOCK_ACCESS_FS_READ_DIR); /* to find the images of a sequence */
    }
    for (int i = 0; i < needs->count; i++)
        allow_needed(self, &needs->files[i]);
}

int file_rules_create(struct file_rules *rules, const struct file_needs *needs, bool uses_gpu,
                      struct error *error) {
    const uint64_t handled = handled_access();
    /* The access to files and to the network that is restricted, and the scopes. */
    const uint64_t attributes[] = {handled, 0, landlock_version() >= SCOPES_SINCE ? SCOPE_SIGNALS : 0};
    const int ruleset = (int)syscall(SYS_landlock_create_ruleset, attributes, sizeof attributes, 0);
    if (ruleset < 0)
        return FAIL(error, EIO, "%s", strerror(errno));
    allow_all(&(struct builder){rules, ruleset, handled}, needs, uses_gpu);
    if (rules->count)
        qsort(rules->allowed, rules->count, sizeof *rules->allowed, compare_ids);
    return ruleset;
}

static bool covers(const struct file_rules *rules, const struct needed_file *needed) {
    for (int i = 0; rules->count && i < needed->depth; i++)
        if (bsearch(&needed->ancestry[i], rules->allowed, rules->count, sizeof *rules->allowed, compare_ids))
            return true;
    return false;
}

bool file_rules_cover(const struct file_rules *rules, const struct file_needs *needs) {
    for (int i = 0; i < needs->count; i++)
        if (!covers(rules, &needs->files[i]))
            return false;
    return true;
}

void file_rules_free(struct file_rules *rules) {
    free(rules->allowed);
    *rules = (struct file_rules){0};
}

int file_rules_enforce(int ruleset) {
    struct file_rules unused = {0};
    const struct builder builder = {&unused, ruleset, handled_access()};
    /* The CUDA driver reads its own memory map, and fails if it cannot name its threads. Only the process
     * itself can say where those files are. */
    allow(&builder, "/proc/self", READ);
    allow(&builder, "/proc/self/task", READ_WRITE | ACCESS_TRUNCATE);
    file_rules_free(&unused);
    open("/proc/self", O_PATH | O_CLOEXEC); /* kept open, or the kernel could forget that directory */
    return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}
