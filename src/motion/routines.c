#include "motion/routines.h"

#include "config.h"

#include <libavutil/cpu.h>
#include <sys/auxv.h>

int routines_list_supported(const struct routines *list[MAX_ROUTINES]) {
    int count = 0;
    list[count++] = &scalar_routines;
#ifdef HAVE_AVX2
    const int needed = AV_CPU_FLAG_AVX2 | AV_CPU_FLAG_BMI2;
    const int flags = av_get_cpu_flags();
    if ((flags & needed) == needed)
        list[count++] = &avx2_routines;
    if ((flags & needed) == needed && flags & AV_CPU_FLAG_AVX512)
        list[count++] = &avx512_routines;
#endif
#ifdef HAVE_NEON
    list[count++] = &neon_routines;
#endif
#ifdef HAVE_DOT_PRODUCT
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) /* FFmpeg tells of it only from 6.1 on */
        list[count++] = &neon_routines_dot;
#endif
    return count;
}
