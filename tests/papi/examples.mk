# Builds the programs of Debian's papi-examples from their installed sources into the current directory.
#   make -f examples.mk PAPI_CFLAGS=... PAPI_LIBS=... [CC=...] [OPENMP_CC=...] [FC=...] [ctests/zero ...]
EXAMPLES = /usr/share/doc/papi-examples/examples
FC = gfortran
OPENMP_CC = $(CC)
# The sources predate C23, and the diagnostics that current compilers treat as errors.
COMPILE_C = $(C_COMPILER) -std=gnu17 -Wno-error=implicit-function-declaration \
	-Wno-error=incompatible-pointer-types $(FLAGS) $(OPTIMISE)
C_COMPILER = $(CC)
FLAGS = -w -pthread $(PAPI_CFLAGS) -I$(EXAMPLES)/testlib -I$(EXAMPLES)/validation_tests
OPTIMISE = -O1
validation_tests/%: private OPTIMISE = -O2

DIRECTORIES = ctests validation_tests components/perf_event/tests \
	components/perf_event_uncore/tests components/sysdetect/tests
SOURCES = $(wildcard $(DIRECTORIES:%=$(EXAMPLES)/%/*.c) $(EXAMPLES)/testlib/*.c)
MAINS := $(shell grep -lE '(^|int +)main *\W' $(SOURCES))
HELPERS = $(patsubst $(EXAMPLES)/%.c,%.o,$(filter-out $(MAINS),$(SOURCES)))

# PAPI's own makefiles exclude these, or need MPI for them.
EXCLUDED = $(addprefix ctests/,cpi filter_helgrind krentel_pthreads_race mpi% native nineth \
	overflow_values pernode sdsc2 val_omp) %/memleak_check %/vector_testcode %/query_device_mpi ftests/nineth
VARIANTS = ctests/sdsc2-mpx ctests/sdsc2-mpx-noreset ctests/profile_force_software
C_PROGRAMS = $(MAINS:$(EXAMPLES)/%.c=%) $(VARIANTS)
FORTRAN_PROGRAMS = $(if $(FC),$(patsubst $(EXAMPLES)/%.F,%,$(wildcard $(EXAMPLES)/ftests/*.F)))
PROGRAMS = $(sort $(filter-out $(EXCLUDED),$(C_PROGRAMS) $(FORTRAN_PROGRAMS)))

vpath %.c $(EXAMPLES)
vpath %.F $(EXAMPLES)

all: $(PROGRAMS)

list:
	@printf '%s\n' $(PROGRAMS)

%omp %omp_hl %omptough ftests/openmp: private FLAGS += -fopenmp
%omp %omp_hl %omptough: private C_COMPILER = $(OPENMP_CC)
%-mpx: private FLAGS += -DMPX
%-mpx-noreset: private FLAGS += -DMPX -DSTARTSTOP
%/mendes-alt: private FLAGS += -DMULTIPLEX
%/profile_force_software: private FLAGS += -DSWPROFILE

# Both archives define do_flops, and the linker uses the first.
ARCHIVES = testlib.a validation.a
validation_tests/%: private ARCHIVES = validation.a testlib.a
testlib.a: $(filter-out validation_tests/%,$(HELPERS))
validation.a: $(filter validation_tests/%,$(HELPERS))
$(ARCHIVES):
	$(AR) rcs $@ $^

%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE_C) -c $< -o $@

LINK_C = mkdir -p $(@D) && $(COMPILE_C) $< $(ARCHIVES) $(PAPI_LIBS) -lm -o $@

%: %.c $(ARCHIVES)
	$(LINK_C)

ctests/sdsc2-mpx ctests/sdsc2-mpx-noreset: $(EXAMPLES)/ctests/sdsc2.c $(ARCHIVES)
	$(LINK_C)

ctests/profile_force_software: $(EXAMPLES)/ctests/profile.c $(ARCHIVES)
	$(LINK_C)

FORTRAN = $(FC) $(FLAGS) -O1 -Dlinux -ffixed-line-length-132

ftests_util.o: $(EXAMPLES)/testlib/ftests_util.F
	$(FORTRAN) -c $< -o $@

ftests/%: ftests/%.F ftests_util.o testlib.a
	@mkdir -p $(@D)
	$(FORTRAN) $^ $(PAPI_LIBS) -o $@

.PHONY: all list
