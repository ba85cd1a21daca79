#include "worker/sandbox.h"

#include "base/integer.h"
#include "worker/file_rules.h"

#include <asm/ioctls.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A daemon that runs as root can still read any video, see who is writing it, and listen on any port. */
static void drop_capabilities(void) {
    const uint32_t kept =
        1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH | 1U << CAP_LEASE | 1U << CAP_NET_BIND_SERVICE;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, held) < 0 || !(held[0].permitted | held[1].permitted))
        return;
    const struct __user_cap_data_struct wanted[_LINUX_CAPABILITY_U32S_3] = {
        {held[0].effective & kept, held[0].permitted & kept, 0}};
    syscall(SYS_capset, &header, wanted);
}

#if defined __x86_64__ || defined __aarch64__

/* These are newer than some C libraries, and have the same numbers everywhere. */
enum { CALL_FCHMODAT2 = 452, CALL_SETXATTRAT = 463, CALL_REMOVEXATTRAT = 466, X32_CALLS = 0x40000000 };

/* What would reach into another process, start one, or change a file in a way that Landlock does not see. */
static const unsigned refused_calls[] = {
    SYS_ptrace,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    SYS_pidfd_open,
    SYS_pidfd_getfd,
    SYS_pidfd_send_signal,
    SYS_tkill,
    SYS_execve,
    SYS_execveat,
    SYS_unshare,
    SYS_setns,
    SYS_io_uring_setup,
    SYS_perf_event_open,
    SYS_bpf,
    SYS_add_key,
    SYS_keyctl,
    SYS_request_key,
    SYS_open_by_handle_at,
    SYS_truncate,
    SYS_fchmod,
    SYS_fchmodat,
    CALL_FCHMODAT2,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_fsetxattr,
    CALL_SETXATTRAT,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_fremovexattr,
    CALL_REMOVEXATTRAT,
    SYS_setpriority,
    SYS_ioprio_set,
#ifdef __x86_64__
    SYS_fork,
    SYS_vfork,
    SYS_chmod,
    SYS_chown,
    SYS_lchown,
    SYS_utime,
    SYS_utimes,
    SYS_futimesat,
#endif
};

enum { REFUSE = SECCOMP_RET_ERRNO | EPERM, MAX_INSTRUCTIONS = 2 * COUNT_OF(refused_calls) + 64 };

struct filter {
    struct sock_filter code[MAX_INSTRUCTIONS];
    unsigned short length;
};

static void emit(struct filter *self, uint16_t code, uint32_t value, uint8_t if_true, uint8_t if_false) {
    self->code[self->length++] = (struct sock_filter){code, if_true, if_false, value};
}

static void load(struct filter *self, size_t offset) {
    emit(self, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0, 0);
}

static void answer_if(struct filter *self, uint16_t test, uint32_t value, uint32_t answer) {
    emit(self, BPF_JMP | test | BPF_K, value, 0, 1);
    emit(self, BPF_RET | BPF_K, answer, 0, 0);
}

/* The call is allowed or refused by the low half of one argument. */
static void judge_by_argument(struct filter *self, uint32_t call, size_t argument, uint16_t test,
                              uint32_t value, bool allowed_if_true) {
    emit(self, BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4);
    load(self, offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t));
    answer_if(self, test, value, allowed_if_true ? SECCOMP_RET_ALLOW : REFUSE);
    emit(self, BPF_RET | BPF_K, allowed_if_true ? REFUSE : SECCOMP_RET_ALLOW, 0, 0);
}

static void filter_calls(void) {
#ifdef __x86_64__
    const uint32_t architecture = AUDIT_ARCH_X86_64;
#else
    const uint32_t architecture = AUDIT_ARCH_AARCH64;
#endif
    static const unsigned signalling[] = {SYS_kill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo};
    struct filter filter = {0};
    load(&filter, offsetof(struct seccomp_data, arch));
    emit(&filter, BPF_JMP | BPF_JEQ | BPF_K, architecture, 1, 0);
    emit(&filter, BPF_RET | BPF_K, REFUSE, 0, 0);
    load(&filter, offsetof(struct seccomp_data, nr));
    answer_if(&filter, BPF_JGE, X32_CALLS, REFUSE);
    for (size_t i = 0; i < COUNT_OF(refused_calls); i++)
        answer_if(&filter, BPF_JEQ, refused_calls[i], REFUSE);
    /* A filter cannot see its flags. The C library then makes threads with clone(). */
    answer_if(&filter, BPF_JEQ, SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS);
    judge_by_argument(&filter, SYS_clone, 0, BPF_JSET, CLONE_THREAD, true);
    for (size_t i = 0; i < COUNT_OF(signalling); i++)
        judge_by_argument(&filter, signalling[i], 0, BPF_JEQ, (uint32_t)getpid(), true);
    judge_by_argument(&filter, SYS_prlimit64, 0, BPF_JEQ, 0, true);
    judge_by_argument(&filter, SYS_prctl, 0, BPF_JEQ, PR_SET_PDEATHSIG, false);
    judge_by_argument(&filter, SYS_ioctl, 1, BPF_JEQ, TIOCSTI, false);
    emit(&filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
    /* Without the flag, older kernels would also slow down all of its arithmetic, against Spectre. */
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
            &(struct sock_fprog){filter.length, filter.code});
}

#else

static void filter_calls(void) {}

#endif

int sandbox_enter(int ruleset, struct error *error) {
    drop_capabilities();
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (!file_rules_are_supported())
        prctl(PR_SET_DUMPABLE, 0); /* which then keeps other workers out of its memory */
    else if (file_rules_enforce(ruleset) < 0)
        return FAIL(error, EPERM, "cannot restrict its access to files: %s", strerror(errno));
    close(ruleset);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    filter_calls();
    return 0;
}
