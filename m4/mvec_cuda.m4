# Finds nvcc. Only the kernels need it: the driver is loaded at run time.
AC_DEFUN([MVEC_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [require the CUDA toolkit (by default it is used if found)])],
  [], [with_cuda=auto])
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [flags for the CUDA compiler])
AC_ARG_VAR([CUDA_ARCHS], [compute capabilities to compile for ("75 80 90"); later GPUs use the last one's PTX])
: "${CUDA_ARCHS:=75 80 90}"

AS_CASE([$with_cuda],
  [no], [NVCC=],
  [yes|auto], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:/opt/cuda/bin])],
  [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])

cuda_missing=
AS_IF([test "$with_cuda" = no], [cuda_missing="--without-cuda"],
  [test -z "$NVCC"], [cuda_missing="nvcc was not found"],
  [cuda_release=$($NVCC --version | sed -n 's/.*release \([[0-9.]]*\),.*/\1/p')
   cuda_major=${cuda_release%%.*}
   echo '__global__ void kernel() {}' >conftest.cu
   AS_IF([test "${cuda_major:-0}" -lt 12], [cuda_missing="$NVCC is release $cuda_release, and 12.0 is the oldest that works"],
     [! $NVCC $NVCCFLAGS -fatbin -arch=sm_75 conftest.cu -o conftest.fatbin >&AS_MESSAGE_LOG_FD 2>&1],
     [cuda_missing="$NVCC cannot compile a kernel; see config.log"])
   rm -f conftest.cu conftest.fatbin])

AS_IF([test -z "$cuda_missing"],
  [AC_DEFINE_UNQUOTED([CUDA_TOOLKIT_MAJOR], [$cuda_major], [The CUDA release that builds the kernels.])
   for arch in $CUDA_ARCHS; do
     NVCC_TARGETS="$NVCC_TARGETS -gencode arch=compute_$arch,code=sm_$arch"
   done
   NVCC_TARGETS="$NVCC_TARGETS -gencode arch=compute_$arch,code=compute_$arch"
   cuda_summary="$cuda_release ($NVCC), for compute capabilities $CUDA_ARCHS and later"],
  [test "$with_cuda" = no], [cuda_summary="no ($cuda_missing)"],
  [test "$with_cuda" = auto],
  [cuda_summary="no ($cuda_missing); the toolkit is at https://developer.nvidia.com/cuda-downloads"],
  [AC_MSG_ERROR([CUDA was asked for, but $cuda_missing])])
AC_SUBST([NVCC_TARGETS])
AM_CONDITIONAL([HAVE_CUDA], [test -z "$cuda_missing"])
])
