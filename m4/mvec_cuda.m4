# Finds nvcc. Only the kernels need it: the driver is loaded at run time.
AC_DEFUN([MVEC_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [require the CUDA toolkit (by default it is used if found)])],
  [], [with_cuda=auto])
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [flags for the CUDA compiler])
AC_ARG_VAR([CUDA_ARCHS],
  [compute capabilities that get machine code: a list such as "86 90", "all" (the default), or "native" for this machine's GPUs])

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
   _MVEC_CUDA_TARGETS
   cuda_summary="$cuda_release ($NVCC); machine code for compute capabilities ${cuda_archs:-(none)}, and PTX for others"],
  [test "$with_cuda" = no], [cuda_summary="no ($cuda_missing)"],
  [test "$with_cuda" = auto],
  [cuda_summary="no ($cuda_missing); the toolkit is at https://developer.nvidia.com/cuda-downloads"],
  [AC_MSG_ERROR([CUDA was asked for, but $cuda_missing])])
AC_SUBST([NVCC_TARGETS])
AM_CONDITIONAL([HAVE_CUDA], [test -z "$cuda_missing"])
])

# Sets cuda_archs and NVCC_TARGETS.
AC_DEFUN([_MVEC_CUDA_TARGETS], [
AS_CASE([${CUDA_ARCHS:-all}],
  dnl Code for 80 also runs on 86, but not on 87 (Orin), as NVIDIA's integrated GPUs need an exact match.
  [all], [cuda_archs=$(_MVEC_CUDA_KNOWN([75 80 87 89 90 100 120]))],
  dnl With no GPU here, 90 is the target on which the kernels are tuned and tested.
  [native], [cuda_found=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | grep -x '[[0-9]]*')
   cuda_archs=$(_MVEC_CUDA_KNOWN([${cuda_found:-90}]))],
  [cuda_archs=$CUDA_ARCHS])
AC_DEFINE_UNQUOTED([CUDA_TARGETS], ["$cuda_archs"], [The compute capabilities that get machine code.])

dnl The driver can compile PTX only for the same or a later GPU, so it is that of the oldest one. The machine code is
dnl assembled from the same PTX, which saves running the C++ compiler for each target. Compute capability 12 has
dnl source code of its own, in kernels/sad.cuh.
NVCC_TARGETS="-gencode arch=compute_75,code=compute_75"
for arch in $cuda_archs; do
  AS_CASE([$arch], [12?], [cuda_ptx=$arch], [cuda_ptx=75])
  NVCC_TARGETS="$NVCC_TARGETS -gencode arch=compute_$cuda_ptx,code=sm_$arch"
done

dnl The tighter mode needs driver 550. CUDA 13 needs a later one anyway, but CUDA 12 runs on 525.
NVCC_TARGETS="$NVCC_TARGETS -Xfatbin=-compress-all"
AS_IF([test "$cuda_major" -ge 13], [NVCC_TARGETS="$NVCC_TARGETS --compress-mode=size"])
])

# Prints those of the compute capabilities $1 that nvcc knows and the kernels support.
AC_DEFUN([_MVEC_CUDA_KNOWN], [for arch in $1; do
     test "$arch" -ge 75 && $NVCC --list-gpu-code | grep -qx "sm_$arch" && echo "$arch"
   done | sort -nu | xargs])
