AC_PREREQ([2.70])
AC_INIT([Millrace], [0.2.0.dev0], [], [millrace])
AC_CONFIG_SRCDIR([driver/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_RANLIB
AM_PROG_AR

dnl Every missing package is named at once, at the end.
missing=

dnl A tarball holds the generated scanner and parser.
AC_CHECK_PROGS([FLEX], [flex])
AC_CHECK_PROGS([BISON], [bison])
AS_IF([test -z "$FLEX" && test ! -f "$srcdir/frontend/syntax/scanner.c"], [missing="$missing flex"])
AS_IF([test -z "$BISON" && test ! -f "$srcdir/frontend/syntax/parser.c"], [missing="$missing bison"])

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([missing package: pkg-config])])
AC_CHECK_PROGS([HAS_PKG_CONFIG], [pkg-config pkgconf])
AS_IF([test -z "$HAS_PKG_CONFIG$PKG_CONFIG"], [AC_MSG_ERROR([missing package: pkg-config])])
PKG_PROG_PKG_CONFIG
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.70], [], [missing="$missing libglib2.0-dev"])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.10], [], [missing="$missing libjansson-dev"])
dnl These are loaded at run time, so only their headers are used.
PKG_CHECK_MODULES([OPENCL], [OpenCL], [], [missing="$missing ocl-icd-opencl-dev"])
PKG_CHECK_MODULES([SNDFILE], [sndfile libmpg123], [],
    [missing="$missing libsndfile1-dev libmpg123-dev"])
PKG_CHECK_MODULES([ARCHIVE], [libarchive], [], [missing="$missing libarchive-dev"])
AC_CHECK_HEADER([csv.h], [], [missing="$missing libcsv-dev"])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing packages, by their Debian names:$missing])])

PKG_CHECK_MODULES([CHECK], [check], [has_check=yes], [has_check=no])
AM_CONDITIONAL([HAS_CHECK], [test "$has_check" = yes])
AS_IF([test "$has_check" = no], [AC_MSG_WARN([make check needs the package check])])
AC_CHECK_PROGS([DOT], [dot])
AS_IF([test -z "$DOT"], [AC_MSG_WARN([--dump-graph=svg needs the package graphviz])])

AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out --mpi, even if Open MPI is found])])
has_mpi=no
AS_IF([test "$with_mpi" != no], [PKG_CHECK_MODULES([MPI], [ompi-c], [has_mpi=yes], [MPI_LIBS=])])
AS_IF([test "$with_mpi$has_mpi" = yesno], [AC_MSG_ERROR([missing package: libopenmpi-dev])])
AM_CONDITIONAL([HAS_MPI], [test "$has_mpi" = yes])
AC_DEFINE_UNQUOTED([MILLRACE_MPI_FLAGS], ["$MPI_LIBS"], [How --mpi links; empty without MPI.])

dnl The package's build gives PYTHON_CFLAGS itself, for the Python that runs it.
PKG_CHECK_MODULES([PYTHON], [python3 >= 3.10], [has_python=yes], [has_python=no])
AM_CONDITIONAL([HAS_PYTHON], [test "$has_python" = yes])
AS_IF([test "$has_python" = no], [AC_MSG_WARN([the Python package needs the package python3-dev])])

AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

dnl For generated programs. GCC compares constant tables pairwise, which takes it minutes for a
dnl large graph, and clang stops at 256 levels of brackets.
plain_cc=$CC
program_cc=$CC
for flag in -fno-ipa-icf-variables -fbracket-depth=8000; do
    AC_MSG_CHECKING([whether $plain_cc takes $flag])
    CC="$plain_cc $flag"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [AC_MSG_RESULT([yes]); program_cc="$program_cc $flag"],
                      [AC_MSG_RESULT([no])])
done
CC=$plain_cc

dnl Executables link the run time, so they need what it was built with, such as a sanitizer.
AC_DEFINE_UNQUOTED([MILLRACE_CC], ["$program_cc"], [The C compiler for generated programs.])
AC_DEFINE_UNQUOTED([MILLRACE_LINK_FLAGS], ["$LDFLAGS $LIBS -lm -pthread"],
                   [How generated programs are linked.])

AC_CONFIG_FILES([Makefile share/millrace.pc])
AC_OUTPUT
