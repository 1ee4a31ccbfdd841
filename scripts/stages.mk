# The stages of ./dev test and their dependencies. scripts/stage implements them.
DEFAULT_GUESTS = arm64 armv7
# These stages run only when they are named. tests/core/guests runs a part of them by default.
NAMED_GUESTS = mips64 power x86-64
GUESTS = $(DEFAULT_GUESTS) $(NAMED_GUESTS)
SANITIZERS = asan tsan

# Each line "NAME ARGUMENTS" of tests/AREA/guests declares the stage AREA.NAME.
DECLARED := $(shell awk '/^[[:alnum:]]/ { split(FILENAME, path, "/"); print path[2] "." $$1 }' \
	$(wildcard tests/*/guests) /dev/null)

# The longest single-threaded stages start first, so that no core is idle at the end.
X86_STAGES = $(filter x86.%,$(DECLARED))
OTHER_STAGES = $(filter-out $(X86_STAGES),$(DECLARED))
DEFAULT_STAGES = lint build-host $(X86_STAGES) build-asan host user $(DEFAULT_GUESTS:%=build-%) \
	$(SANITIZERS) install options $(DEFAULT_GUESTS) $(OTHER_STAGES)
STAGES = $(DEFAULT_STAGES) $(NAMED_GUESTS:%=build-%) $(NAMED_GUESTS)

.PHONY: all list list-guests $(STAGES)
all: $(DEFAULT_STAGES)

$(STAGES):
	+@scripts/stage $@

host user build-asan build-x86-64 $(X86_STAGES): build-host
asan $(filter %.asan,$(DECLARED)): build-asan
$(GUESTS): %: build-%
$(OTHER_STAGES): build-arm64 build-x86-64

list:
	@printf '%s\n' $(STAGES)

list-guests:
	@printf '%s\n' $(GUESTS)
