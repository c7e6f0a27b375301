AM_CPPFLAGS = -D_GNU_SOURCE $(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(OPENCL_CFLAGS) $(SNDFILE_CFLAGS) \
	$(ARCHIVE_CFLAGS) $(CHECK_CFLAGS)
# The evaluator is the reference for float arithmetic, so it must not contract any.
AM_CFLAGS = -std=c11 -Wall -Wextra $(WERROR) -ffp-contract=off -pthread

bin_PROGRAMS = millrace
noinst_LIBRARIES = libmillrace.a libcompiler.a $(MPI_ARCHIVE)

# The run time, which every executable links.
libmillrace_a_CFLAGS = $(AM_CFLAGS) -fPIC
libmillrace_a_SOURCES =

# What --mpi adds to it.
if HAS_MPI
MPI_ARCHIVE = libmillrace-mpi.a
endif
libmillrace_mpi_a_CFLAGS = $(AM_CFLAGS) $(MPI_CFLAGS) -fPIC
libmillrace_mpi_a_SOURCES =

libcompiler_a_SOURCES =
nodist_libcompiler_a_SOURCES = $(GENERATED) embedded.c
BUILT_SOURCES = $(GENERATED)
MAINTAINERCLEANFILES = $(GENERATED)

millrace_SOURCES =
LDADD = libcompiler.a libmillrace.a $(GLIB_LIBS) $(JANSSON_LIBS) -lm

include stdlib/sources.am
include samples/sources.am

# The compiler carries all that it needs to build an executable, so it runs from anywhere.
EMBEDDED = \
	profiles/amd-mi210.json \
	profiles/arm-mali-g610.json \
	profiles/generic-cpu.json \
	profiles/generic-gpu.json \
	profiles/intel-arc-a770.json \
	profiles/nvidia-h100.json \
	stdlib/built_in.str \
	$(DSP)
ARCHIVES = libmillrace.a $(MPI_ARCHIVE)
CLEANFILES = embedded.c

embedded.c: $(ARCHIVES) $(EMBEDDED) scripts/embed Makefile
	$(AM_V_GEN)$(SHELL) $(srcdir)/scripts/embed $(srcdir) $(ARCHIVES) $(EMBEDDED) >$@.new && \
	mv $@.new $@

dist_doc_DATA = README.md LICENSE
EXTRA_DIST = $(EMBEDDED) scripts bench .ci tests .clang-format .clang-tidy pyproject.toml

# Each folder lists its own files.
include common/sources.am
include support/sources.am
include frontend/sources.am
include ir/sources.am
include mapper/sources.am
include codegen/sources.am
include runtime/sources.am
include tuner/sources.am
include driver/sources.am
include python/sources.am
include tests/sources.am
include docs/sources.am

nobase_dist_pkgdata_DATA = $(DSP) $(SAMPLES)
dist_man_MANS = share/millrace.1
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = share/millrace.bash
pkgconfigdir = $(datadir)/pkgconfig
pkgconfig_DATA = share/millrace.pc
vimsyntaxdir = $(datadir)/vim/vimfiles/syntax
dist_vimsyntax_DATA = share/vim/syntax/streamit.vim
vimdetectdir = $(datadir)/vim/vimfiles/ftdetect
dist_vimdetect_DATA = share/vim/ftdetect/streamit.vim
vscodedir = $(pkgdatadir)/vscode
dist_vscode_DATA = \
	share/vscode/package.json share/vscode/language-configuration.json \
	share/vscode/streamit.tmLanguage.json

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
	cd $(distdir) && rm -rf tests/units tests/.dirstamp tests/unit/.d* tests/unit/*.o
