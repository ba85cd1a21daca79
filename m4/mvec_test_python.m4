# The first python3 on the PATH may be a private one without the system's packages.
AC_DEFUN([MVEC_TEST_PYTHON], [
AC_ARG_VAR([PYTHON], [a Python with pytest and NumPy, for the tests])
AC_CACHE_CHECK([for a Python with pytest and NumPy], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import numpy, pytest, xdist' 2>/dev/null],
      [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [ac_cv_path_PYTHON=no], [$PATH:/usr/bin])])
PYTHON=$ac_cv_path_PYTHON
AS_IF([test "$PYTHON" = no], [python_summary="no (pytest, pytest-xdist and NumPy)"], [python_summary="yes ($PYTHON)"])
AM_CONDITIONAL([HAVE_PYTEST], [test "$PYTHON" != no])
])
