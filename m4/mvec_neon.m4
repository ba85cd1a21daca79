# Every arm64 has NEON. The code with dot products is chosen at run time, and is left out if CFLAGS names a CPU without them.
AC_DEFUN([MVEC_NEON], [
AC_REQUIRE([AC_CANONICAL_HOST])
have_neon=no
have_dot_product=no
AC_SUBST([DOT_PRODUCT_CFLAGS], [-march=armv8.2-a+dotprod])
AS_IF([test "$host_cpu" = aarch64],
  [have_neon=yes
   AC_DEFINE([HAVE_NEON], [1], [Whether the NEON code is built.])
   mvec_saved_CFLAGS=$CFLAGS
   CFLAGS="$DOT_PRODUCT_CFLAGS -Werror $CFLAGS"
   AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <arm_neon.h>
      uint32x4_t dot(uint32x4_t sums, uint8x16_t bytes) { return vdotq_u32(sums, bytes, bytes); }]])],
     [have_dot_product=yes
      AC_DEFINE([HAVE_DOT_PRODUCT], [1], [Whether the NEON code with dot products is built.])])
   CFLAGS=$mvec_saved_CFLAGS])
AM_CONDITIONAL([HAVE_NEON], [test "$have_neon" = yes])
AM_CONDITIONAL([HAVE_DOT_PRODUCT], [test "$have_dot_product" = yes])
])
