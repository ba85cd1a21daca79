# The AVX2 and AVX-512 code is built for any x86-64, and chosen at run time.
AC_DEFUN([MVEC_AVX2], [
AC_REQUIRE([AC_CANONICAL_HOST])
AC_ARG_ENABLE([avx2], [AS_HELP_STRING([--disable-avx2], [leave out the AVX2 and AVX-512 searches])])
have_avx2=no
AS_IF([test "$host_cpu" = x86_64 && test "$enable_avx2" != no],
  [have_avx2=yes
   AC_DEFINE([HAVE_AVX2], [1], [Whether the AVX2 code is built.])])
AM_CONDITIONAL([HAVE_AVX2], [test "$have_avx2" = yes])
])
